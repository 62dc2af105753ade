//! The two sides share their memory, and neither overwrites a value that can still be read.

use crate::device::{Device, XLA};
use crate::gate::Gate;
use fastrand::Rng;
use opwright_interpreter::Memory;
use opwright_ir::{DType, HostTensor, Tensor};
use opwright_runtime::CompilePolicy::Auto;
use opwright_runtime::CompileRequest;
use opwright_runtime::backend::Backend;
use std::sync::Arc;

/// Runs `target += source * step`. An odd step is on XLA, and an even one on the interpreter.
fn add_to(device: &Device, target: &Tensor, source: &Tensor, step: i64) {
    let sum = device.probe("add", [target.into(), source.into(), step.into()]).unwrap();
    device.assign(target, &sum).unwrap();
    drop(sum);
    let before = device.report().compiled.count;
    CompileRequest::new(step as usize % 2).during(|| device.flush()).unwrap();
    assert_eq!(device.report().compiled.count - before, step as usize % 2);
}

#[test]
fn a_buffer_and_its_memory_lie_at_one_address() {
    let memory = Arc::new(Memory::from(HostTensor::zeros(DType::F32, &[64, 64]).unwrap()));
    let buffer = XLA.buffer_of(Arc::clone(&memory), DType::F32, &[64, 64]).unwrap();
    assert_eq!(XLA.memory_of(&buffer).unwrap().bytes().as_ptr(), memory.bytes().as_ptr());
}

#[test]
fn updates_that_change_sides_copy_nothing_and_leave_earlier_values_alone() {
    // The larger is computed while the program goes on.
    for length in [3, 200_000] {
        let (gate, mut rng) = (Gate::open(), Rng::with_seed(5));
        let device = Device::over(gate.clone(), Auto, |_| {});
        let mut model = [1_i64, 2, 3];
        let tensors = model.map(|number| device.vector(&vec![number; length]));
        let mut snapshots = Vec::new();
        for _ in 0..120 {
            let (target, source, step) = (rng.usize(..3), rng.usize(..3), rng.i64(2..4));
            add_to(&device, &tensors[target], &tensors[source], step);
            model[target] = model[target].wrapping_add(model[source].wrapping_mul(step));
            if rng.u8(..5) == 0 {
                let kept = rng.usize(..3);
                snapshots.push((device.copy(&tensors[kept], &tensors[kept]).unwrap(), model[kept]));
            }
        }
        assert_eq!(gate.copies(), 0);
        assert!(device.modules().iter().any(|module| module.contains("tf.aliasing_output")));
        for (tensor, expected) in snapshots.into_iter().chain(tensors.into_iter().zip(model)) {
            let actual = device.download(&tensor).unwrap();
            assert!(actual.bytes() == expected.to_ne_bytes().repeat(length));
        }
    }
}

#[test]
fn a_result_that_is_an_input_is_not_overwritten_with_it() {
    for steps in [[2, 3], [3, 2]] {
        let device = Device::on(Auto);
        let x = device.vector(&[1, 2]);
        add_to(&device, &x, &x, steps[0]);
        let same = device.probe("partly", [(&x).into()]).unwrap();
        device.flush().unwrap();
        steps.iter().for_each(|&step| add_to(&device, &x, &x, step));
        assert_eq!(device.read(&same).unwrap(), [1 + steps[0], 2 + 2 * steps[0]]);
        assert_eq!(device.read(&x).unwrap()[0], 12 * (1 + steps[0]));
    }
}
