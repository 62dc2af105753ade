//! Errors that need the values: when they are raised, and what they poison.

use crate::device::Device;
use opwright_ir::{HostTensor, Tensor};

fn lookup(device: &Device, indices: &[i64]) -> Tensor {
    device
        .probe("lookup", [device.vector(&[10, 20]).into(), device.vector(indices).into()])
        .unwrap()
}

#[test]
fn a_failure_names_the_op_the_index_and_the_call() {
    for device in Device::on_each_side() {
        let op = device.ops().get("probe::lookup_twice").unwrap();
        let args = vec![device.vector(&[7, 0]).into(), device.vector(&[0, 1]).into()];
        let _result = device.call_at(op, args, Some("model.py:88".into())).unwrap();
        assert_eq!(
            device.sync().unwrap_err().to_string(),
            "probe::lookup: Index 7 is too large.\n  with table=i64[2], indices=i64[2]\n  \
         as part of probe::lookup_twice\n  called from model.py:88"
        );
    }
}

#[test]
fn a_check_runs_although_its_output_was_dropped_and_raises_once() {
    for device in Device::on_each_side() {
        drop(lookup(&device, &[0, 5]));
        let unrelated = device.add(&device.vector(&[1]), 1);
        assert!(device.read(&unrelated).unwrap_err().to_string().contains("Index 5"));
        assert_eq!(device.read(&unrelated).unwrap(), [2]);
        device.sync().unwrap();
    }
}

#[test]
fn a_failure_poisons_what_depends_on_it_and_nothing_else() {
    for device in Device::on_each_side() {
        let (good, bad) = (lookup(&device, &[1]), lookup(&device, &[2]));
        let (in_the_run, outside_it) = (device.add(&bad, 1), device.add(&bad, 2));
        device.download_all(&[good.clone(), in_the_run.clone()]).unwrap_err();
        let made_later = device.add(&good, &bad);
        device.sync().unwrap();
        for poisoned in [&bad, &in_the_run, &outside_it, &made_later, &bad] {
            assert!(device.read(poisoned).unwrap_err().to_string().contains("Index 2"));
        }
        assert_eq!(device.read(&good).unwrap(), [20]);
    }
}

#[test]
fn only_a_whole_overwrite_cures_a_poisoned_tensor() {
    for device in Device::on_each_side() {
        let bad = lookup(&device, &[2, 2]);
        device.sync().unwrap_err();
        device.assign(&device.strided(&bad, &[1], &[1], 0), &device.vector(&[1])).unwrap();
        device.read(&bad).unwrap_err();
        device.assign(&bad, &device.vector(&[3, 4])).unwrap();
        assert_eq!(device.read(&bad).unwrap(), [3, 4]);
    }
}

#[test]
fn a_cached_graph_checks_each_run_anew() {
    for device in Device::on_each_side() {
        let outcomes = [0, 9, 1].map(|index| device.read(&lookup(&device, &[index])).ok());
        assert_eq!(outcomes, [Some(vec![10]), None, Some(vec![20])]);
        assert_eq!(device.modules().len(), 1);
    }
}

#[test]
fn a_dropped_call_runs_only_if_it_checks_and_the_stream_advances_only_if_it_draws() {
    for device in Device::on_each_side() {
        let quotient = |operand: &Tensor, is_noisy: bool| {
            let args = [operand.clone().into(), operand.clone().into(), is_noisy.into()];
            drop(device.probe("quotient", args).unwrap());
            (device.sync().is_ok(), device.modules().len(), device.random_state().counter)
        };
        let floats = device.upload(HostTensor::from_slice(&[1], &[0.0_f32]).unwrap()).unwrap();
        let integers = device.vector(&[0]);
        assert_eq!(quotient(&floats, false), (true, 0, 0));
        assert_eq!(quotient(&integers, true), (true, 0, 1));
        assert_eq!(quotient(&integers, false), (false, 1, 1));
        assert_eq!(quotient(&floats, false), (true, 1, 1));
    }
}
