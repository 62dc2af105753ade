//! The way to the host and back.

use crate::device::Device;
use opwright_ir::{Arg, DType};
use opwright_runtime::CompilePolicy::Always;
use opwright_runtime::{Error, FallbackCall};

#[test]
fn a_shim_computes_pending_inputs_wherever_they_stand_and_writes_back_through_a_view() {
    for device in Device::on_each_side() {
        let extremes =
            device.call("probe::extremes", vec![device.vector(&[1, 20]).into()]).unwrap();
        let [Arg::Tensor(least), Arg::Tensor(greatest)] = &extremes[..] else {
            panic!("{extremes:?}")
        };
        let counts = device.vector(&[0, 10, 0, 30]);
        let every_other = device.strided(&counts, &[2], &[2], 1);
        let (list, slots) = ([least, least], [None, Some(greatest)]);
        let total = device.probe(
            "tally",
            [list.into(), slots.into(), device.add(least, 299).into(), every_other.into()],
        );

        assert_eq!(device.modules().len(), 1, "one graph computes all the inputs");
        assert_eq!(device.read(&total.unwrap()).unwrap(), [322]);
        assert_eq!(device.read(&counts).unwrap(), [0, 11, 0, 31]);
        let fallbacks = device.report().fallbacks;
        let tally = &fallbacks["probe::tally"];
        assert_eq!(
            (fallbacks.len(), tally.count, tally.bytes, tally.reason.as_str()),
            (1, 1, 72, "It is a probe.")
        );
    }
}

#[test]
fn a_partial_op_falls_back_only_when_it_says_and_keeps_the_rules_strides() {
    for device in Device::on_each_side() {
        let vector = device.vector(&[1, 2, 3, 4]);
        assert_eq!(
            device.read(&device.probe("partly", [(&vector).into()]).unwrap()).unwrap(),
            [1, 2, 3, 4]
        );
        assert!(device.report().fallbacks.is_empty());

        let result =
            device.probe("partly", [device.strided(&vector, &[2, 2], &[1, 2], 0).into()]).unwrap();
        assert_eq!(
            (result.strides(), device.read(&result).unwrap()),
            (&[1, 2][..], vec![1, 3, 2, 4])
        );
        assert_eq!(device.report().fallbacks["probe::partly"].count, 1);
        device.reset_report();
        assert!(device.report().fallbacks.is_empty());
    }
}

#[test]
fn a_strict_runtime_refuses_a_fallback_before_any_work() {
    for device in Device::on_each_side_with(|options| options.strict = true) {
        let pending = device.add(&device.ints(&[1, 1], &[1]), 1);
        let error = device.probe("partly", [pending.into()]).unwrap_err();
        assert!(
            matches!(
                       error,
                       Error::Fallback { ref op, ref reason, .. }
            if op == "probe::partly" && reason == "Matrices go to the host."
                   ),
            "{error}"
        );
        assert_eq!(device.modules().len(), 0);
    }
}

#[test]
fn an_op_with_no_kernel_says_that_it_needs_python() {
    let device = Device::on(Always);
    let error = device.probe("in_python", [device.vector(&[1]).into()]).unwrap_err();
    assert!(matches!(error, Error::NeedsPython { op: "probe::in_python", .. }), "{error}");
}

#[test]
fn a_kernels_result_is_held_to_the_rules_bound() {
    let device = Device::on(Always);
    assert_eq!(device.probe("wrong_kernel", [device.vector(&[]).into()]).unwrap().sizes(), [0]);
    let error = device.probe("wrong_kernel", [device.vector(&[1, 2]).into()]).unwrap_err();
    assert!(
        error.to_string().contains("the result is i64[2], but the rule gives i64[at most 1]"),
        "{error}"
    );
}

#[test]
fn a_frontends_kernel_is_held_to_the_rule_too() {
    let device = Device::on(Always);
    let op = device.ops().get("probe::in_python").unwrap();
    let mut call = FallbackCall::begin(&device, op.name, "It is a probe.").unwrap();
    call.expect(&device, op, vec![device.vector(&[1, 2]).into()]);
    call.confirm(&[Some((DType::I64, &[2]))]).unwrap();
    for wrong in [&[Some((DType::I64, &[3][..]))][..], &[Some((DType::I32, &[2]))], &[None], &[]] {
        let error = call.confirm(wrong).unwrap_err().to_string();
        assert!(error.starts_with("probe::in_python: the registry entry is faulty"), "{error}");
    }
}
