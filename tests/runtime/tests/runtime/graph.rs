//! When graphs are cut, compiled and found in the cache.

use crate::device::Device;
use opwright_ir::{Arg, HostTensor};
use opwright_runtime::CompilePolicy::Always;
use opwright_runtime::{Error, Scalars};

#[test]
fn nothing_is_compiled_until_a_read_and_then_only_for_new_sizes() {
    let device = Device::on(Always);
    let doubled = |values: &[i64]| {
        let x = device.vector(values);
        device.add(&device.add(&x, &x), 0)
    };
    let first = doubled(&[1, 2]);
    assert_eq!(device.report().compiles, 0);
    assert_eq!(device.read(&first).unwrap(), [2, 4]);
    assert_eq!(device.read(&doubled(&[5, 6])).unwrap(), [10, 12]);
    assert_eq!(device.report().compiles, 1);
    assert_eq!(device.read(&doubled(&[1, 2, 3])).unwrap(), [2, 4, 6]);
    assert_eq!(device.report().compiles, 2);
}

#[test]
fn one_tensor_twice_and_two_tensors_do_not_share_a_graph() {
    for device in Device::on_each_side() {
        let (x, y) = (device.vector(&[1]), device.vector(&[10]));
        assert_eq!(device.read(&device.add(&x, &x)).unwrap(), [2]);
        assert_eq!(device.read(&device.add(&x, &y)).unwrap(), [11]);
    }
}

#[test]
fn a_new_scalar_compiles_again_only_as_a_constant() {
    for (scalars, compiles) in [(Scalars::Constants, 3), (Scalars::Parameters, 1)] {
        let device = Device::with(Always, |options| options.scalars = scalars);
        let x = device.upload(HostTensor::from_slice(&[1], &[1.0_f32]).unwrap()).unwrap();
        for rate in [2, 3, 4] {
            let sum = device
                .probe("add", [(&x).into(), (rate as f64 * 10.0).into(), rate.into()])
                .unwrap();
            assert_eq!(device.read(&sum).unwrap(), [1 + 10 * rate * rate]);
        }
        assert_eq!(device.report().compiles, compiles);
    }
}

#[test]
fn a_read_keeps_the_live_tensors_on_its_way_and_leaves_the_rest() {
    for device in Device::on_each_side() {
        let x = device.vector(&[1]);
        let on_the_way = device.add(&x, 1);
        let elsewhere = device.add(&x, 2);
        device.read(&device.add(&on_the_way, 3)).unwrap();
        assert_eq!(device.read(&on_the_way).unwrap(), [2]);
        assert_eq!(device.modules().len(), 1);
        assert_eq!(device.read(&elsewhere).unwrap(), [3]);
        assert_eq!(device.modules().len(), 2);
    }
}

#[test]
fn a_long_chain_is_cut_into_graphs_that_repeat() {
    for device in Device::on_each_side() {
        let total = (0..12_500).fold(device.vector(&[0]), |total, _| device.add(&total, 1));
        assert_eq!(device.read(&total).unwrap(), [12_500]);
        let sizes: Vec<usize> =
            device.modules().iter().map(|module| module.matches("stablehlo.add").count()).collect();
        assert!(sizes.len() == 2 && sizes[0] <= 3000, "one full graph and the rest, not {sizes:?}");
    }
}

#[test]
fn a_chain_is_cut_even_while_other_values_are_read() {
    for device in Device::on_each_side() {
        let mut total = device.vector(&[0]);
        for step in 0..3500 {
            total = device.add(&total, 1);
            if step % 500 == 0 {
                device.read(&device.add(&device.vector(&[0, 0]), 1)).unwrap();
            }
        }
        assert_eq!(device.read(&total).unwrap(), [3500]);
        assert!(
            device.modules().iter().all(|module| module.matches("stablehlo.add").count() <= 3000)
        );
    }
}

#[test]
fn threads_that_record_and_sync_at_once_each_get_their_own_answer() {
    for device in Device::on_each_side_with(|options| options.scalars = Scalars::Parameters) {
        let shared = device.add(&device.vector(&[1, 2]), 0);
        std::thread::scope(|scope| {
            for thread in 0..4_i64 {
                let (device, shared) = (&device, &shared);
                scope.spawn(move || {
                    for step in 0..25 {
                        let own = device.add(&device.vector(&[thread, step]), shared);
                        if step % 5 == 0 {
                            device.sync().unwrap();
                        }
                        assert_eq!(
                            device.read(&device.strided(&own, &[2, 1], &[1, 1], 0)).unwrap(),
                            [thread + 1, step + 2]
                        );
                    }
                });
            }
        });
    }
}

#[test]
fn an_absent_output_is_none() {
    for device in Device::on_each_side() {
        let results = device
            .call("probe::extremes", vec![device.vector(&[3, 1]).into(), false.into()])
            .unwrap();
        let [Arg::Tensor(least), Arg::None] = &results[..] else { panic!("{results:?}") };
        assert_eq!(device.read(least).unwrap(), [1]);
    }
}

#[test]
fn a_bad_call_is_an_error_that_names_the_op() {
    let device = Device::on(Always);
    let x = device.vector(&[1, 2]);
    let message = |name, args: Vec<Arg>| device.call(name, args).unwrap_err().to_string();
    assert!(
        matches!(device.call("probe::absent", vec![]), Err(Error::MissingOp { op, .. }) if op == "probe::absent")
    );
    assert_eq!(
        message("probe::add", vec![(&x).into()]),
        "probe::add: The argument `b` is missing."
    );
    assert_eq!(
        message("probe::add", vec![(&x).into(), "two".into()]),
        "probe::add: `b` must be a tensor, not \"two\"."
    );
    assert_eq!(
        message("probe::add", vec![(&x).into(), device.vector(&[1, 2, 3]).into()]),
        "probe::add: The sizes [2] and [3] do not broadcast.\n  with a=i64[2], b=i64[3], alpha=1"
    );
    assert!(
        message("probe::wrong_lowering", vec![x.into(), i64::MAX.into()])
            .contains("A size is out of range")
    );
    assert!(message("probe::noise", vec![[1 << 40, 1 << 40].into()]).contains("too large"));
}

#[test]
fn a_lowering_that_disagrees_with_its_rule_is_an_error_and_the_runtime_goes_on() {
    for device in Device::on_each_side() {
        let x = device.vector(&[1, 2]);
        let wrong = device.probe("wrong_lowering", [(&x).into(), 2.into()]).unwrap();
        let message = device.read(&wrong).unwrap_err().to_string();
        let expected = "probe::wrong_lowering: the registry entry is faulty: the result is i64[2], but the rule gives i64[4]";
        assert!(message.starts_with(expected), "{message}");
        assert_eq!(device.read(&device.add(&x, 1)).unwrap(), [2, 3]);
    }
}
