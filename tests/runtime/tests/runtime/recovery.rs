//! A failure costs only the op that failed, and what depends on it.

use crate::device::{Device, take_warnings};
use crate::gate::{FAULT, Gate};
use opwright_ir::{DType, Meta, Tensor};
use opwright_runtime::backend::BackendError;
use opwright_runtime::{CompilePolicy, Error};

fn lookup(device: &Device, index: i64) -> Tensor {
    let args = [device.vector(&[10, 20]).into(), device.vector(&[index]).into()];
    device.probe("lookup", args).unwrap()
}

fn add_to(device: &Device, target: &Tensor, term: impl Into<opwright_ir::Arg>) {
    device.assign(target, &device.add(target, term)).unwrap();
}

fn filled(device: &Device, length: i64, value: i64) -> Tensor {
    device.full(Meta::contiguous(DType::I64, &[length]).unwrap(), value.into()).unwrap()
}

#[test]
fn a_tensor_keeps_its_writes_up_to_the_first_that_is_poisoned() {
    for device in Device::on_each_side() {
        let (uploaded, pending) = (device.vector(&[1, 2]), filled(&device, 2, 5));
        let part = device.strided(&uploaded, &[1], &[1], 1);
        for index in [0, 1, 7, 0] {
            let term = lookup(&device, index);
            [&part, &pending].iter().for_each(|total| add_to(&device, total, &term));
        }
        assert!(device.sync().unwrap_err().to_string().contains("Index 7"));
        device.sync().unwrap();
        assert_eq!([&uploaded, &pending].map(|x| device.read(x).unwrap()), [[1, 32], [35, 35]]);
    }
}

#[test]
fn a_result_that_starts_from_zeros_is_poisoned_and_not_left_at_zero() {
    for device in Device::on_each_side() {
        let (bad, gradient) = (lookup(&device, 7), filled(&device, 1, 0));
        add_to(&device, &gradient, &bad);
        device.sync().unwrap_err();
        device.read(&gradient).unwrap_err();
    }
}

#[test]
fn a_later_write_of_a_poisoned_value_raises_and_changes_nothing() {
    for device in Device::on_each_side() {
        let bad = lookup(&device, 7);
        device.sync().unwrap_err();
        let weight = filled(&device, 1, 3);
        device.assign(&weight, &bad).unwrap_err();
        let error = device.assign(&weight, &device.add(&weight, &bad)).unwrap_err();
        assert!(error.to_string().contains("Index 7"));
        assert_eq!(device.read(&weight).unwrap(), [3]);
    }
}

#[test]
fn a_lack_of_memory_names_its_op_and_costs_no_other_work() {
    for device in Device::on_each_side() {
        let (counter, total) = (device.vector(&[0]), device.vector(&[1]));
        add_to(&device, &counter, 1);
        let rows = device.strided(&counter, &[1 << 22, 1], &[0, 0], 0);
        let huge = device.probe("linear", [rows.clone().into(), rows.into()]).unwrap();
        add_to(&device, &total, device.strided(&huge, &[1], &[1], 0));
        add_to(&device, &counter, 1);
        let error = device.sync().unwrap_err();
        assert!(matches!(error, Error::Backend(BackendError::OutOfMemory(_))), "{error}");
        assert!(error.to_string().contains("probe::linear"), "{error}");
        device.sync().unwrap();
        assert_eq!([&counter, &total].map(|x| device.read(x).unwrap()), [[2], [1]]);
    }
}

#[test]
fn a_constant_that_has_no_room_fails_only_what_needs_it() {
    for device in Device::on_each_side() {
        let huge = filled(&device, 1 << 44, 2);
        let huge = device.copy(&huge, huge.meta()).unwrap();
        device.sync().unwrap_err();
        device.sync().unwrap();
        assert_eq!(
            device.read(&device.add(&device.strided(&huge, &[1], &[1], 5), 1)).unwrap(),
            [3]
        );
    }
}

#[test]
fn an_op_that_xla_cannot_compile_costs_no_other_work() {
    let device = Device::over(Gate::refusing("stablehlo.gather"), CompilePolicy::Always, |_| {});
    let (counter, total) = (device.vector(&[0]), device.vector(&[1]));
    add_to(&device, &counter, 1);
    add_to(&device, &total, lookup(&device, 0));
    add_to(&device, &counter, 1);
    assert!(device.sync().unwrap_err().to_string().contains(FAULT));
    assert_eq!([&counter, &total].map(|x| device.read(x).unwrap()), [[2], [1]]);
}

/// One step with momentum, in two graphs, of which the second donates.
fn step(device: &Device, [weight, momentum]: &[Tensor; 2]) -> bool {
    let gradient = device.add(weight, lookup(device, 0));
    device.flush().is_ok() && {
        add_to(device, momentum, &gradient);
        add_to(device, weight, momentum);
        device.flush().is_ok()
    }
}

#[test]
fn a_failure_at_any_compile_or_run_of_a_step_leaves_a_state_that_goes_on() {
    let train = |gate| {
        let device = Device::over(gate, CompilePolicy::Always, |_| {});
        let state = [device.vector(&[1]), device.vector(&[0])];
        let read = || state.each_ref().map(|x| device.read(x).unwrap()[0]);
        let each = (0..3).map(|_| {
            let ([weight, momentum], succeeded) = (read(), step(&device, &state));
            let new = momentum + weight + 10;
            let (whole, halfway) = ([weight + new, new], [weight, new]);
            assert!(
                read() == whole || !succeeded && [halfway, [weight, momentum]].contains(&read())
            );
            succeeded
        });
        each.filter(|succeeded| !succeeded).count()
    };
    let gate = Gate::open();
    assert_eq!(train(gate.clone()), 0);
    for length in [1, 4] {
        let failed = (0..gate.calls()).map(|call| train(Gate::failing_at(call..call + length)));
        assert!(failed.sum::<usize>() > 0);
    }
}

#[test]
fn an_error_that_nothing_has_read_is_reported_at_the_end() {
    for device in Device::on_each_side() {
        drop(lookup(&device, 7));
        drop(device);
        assert!(matches!(&take_warnings()[..], [warning] if warning.contains("Index 7")));
    }
}
