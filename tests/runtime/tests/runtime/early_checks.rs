//! Checks whose values are at hand raise at the call.

use crate::device::Device;
use opwright_ir::Tensor;
use opwright_runtime::{Capture, RandomState, Result};

fn devices() -> [Device; 2] {
    Device::on_each_side_with(|options| options.defers_checks = false)
}

/// In a table that is pending.
fn lookup(device: &Device, indices: &Tensor) -> Result<Tensor> {
    device.probe("lookup", [device.add(&device.vector(&[9, 19]), 1).into(), indices.into()])
}

#[test]
fn uploaded_indices_are_checked_at_the_call_through_views_and_integer_ops() {
    for device in devices() {
        let ids = device.vector(&[0, 1, 2]);
        let part = |start| device.strided(&ids, &[2], &[1], start);
        for bad in [ids.clone(), part(1), device.add(&part(0), 1)] {
            assert!(lookup(&device, &bad).unwrap_err().to_string().contains("Index 2"));
        }
        let report = device.report();
        assert_eq!(report.interpreted.count + report.compiled.count, 0);
        assert_eq!(device.read(&lookup(&device, &part(0)).unwrap()).unwrap(), [10, 20]);
        assert!(!device.modules().pop().unwrap().contains("stablehlo.reduce"));
    }
}

#[test]
fn indices_that_take_much_work_are_checked_with_their_graph() {
    for device in devices() {
        let far = (0..100).fold(device.vector(&[0]), |sum, _| device.add(&sum, 1));
        let _result = lookup(&device, &far).unwrap();
        assert!(device.sync().unwrap_err().to_string().contains("Index 100"));
    }
}

#[test]
fn a_replay_is_checked_at_the_call() {
    for device in devices() {
        let arguments = |index| [device.vector(&[10, 20]), device.vector(&[index])];
        let capture = Capture::new(&device, &arguments(0)).unwrap();
        let args = capture.stand_ins.iter().map(Into::into).collect();
        let result = capture.runtime.call("probe::lookup", args).unwrap().remove(0);
        let captured = capture.finish(&[result.into_tensor().unwrap()], false).unwrap();
        let replay = |index| captured.replay(&device, &arguments(index), &RandomState::default);
        assert_eq!(device.read(&replay(1).unwrap()[0]).unwrap(), [20]);
        assert!(replay(2).unwrap_err().to_string().contains("Index 2"));
    }
}
