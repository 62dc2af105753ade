//! Where each guard acts, and that it adds nothing elsewhere.

use crate::{Inputs, ZERO, instructions, program, program_without};
use opwright_ir::*;

#[test]
fn zero_is_subtracted_from_a_product_before_a_sum() {
    let guarded = |build: fn(Value, Value) -> Value| {
        let program =
            program_without(&[], Target::Cpu, |inputs| [build(inputs.f32(&[3]), inputs.f32(&[3]))]);
        (instructions(&program), program.parameters.iter().any(|each| each.input == ZERO))
    };
    let with_zero =
        |before, after| (format!("{before}convert broadcast_in_dim subtract {after}"), true);
    assert_eq!(guarded(|a, b| a * b + a), with_zero("multiply ", "add"));
    assert_eq!(guarded(|a, _| a + 0), with_zero("", "add"));
    assert_eq!(guarded(maximum), with_zero("", "maximum"));
    assert_eq!(guarded(|a, b| (a + 1) * b * a), ("add multiply multiply".into(), false));
}

#[test]
fn a_function_is_written_out_only_for_the_dtypes_that_need_it() {
    let names = |dtype, function: fn(Value) -> Value| {
        instructions(&program(|inputs| [function(inputs.add(dtype, &[3], false))]))
    };
    assert_eq!(names(DType::F32, rsqrt), "sqrt divide");
    assert_eq!(names(DType::C64, rsqrt), "rsqrt");
    assert_eq!(names(DType::F64, log), "log");
    assert!(names(DType::F32, log).contains("select log"));
    assert_eq!(names(DType::F64, erf), "erf");
    assert!(names(DType::F32, erf).ends_with("erf select"));
    assert!(names(DType::C64, |z| z * z).ends_with("add complex"));
}

#[test]
fn negative_padding_becomes_a_slice() {
    let padded = |low, high| {
        instructions(&program(|inputs| {
            [pad(inputs.f32(&[5]), 0, &[Padding { low, high, interior: 0 }])]
        }))
    };
    assert_eq!([padded(1, 2), padded(1, -2), padded(-1, -2)], ["pad", "pad slice", "slice"]);
}

#[test]
fn an_update_that_reads_its_target_is_stored_first() {
    let updated = |target, reads_target: bool| {
        let build = |inputs: &mut Inputs| {
            let (x, other) = (inputs.f32(&[9]), inputs.f32(&[9]));
            [update_slice(x, narrow(if reads_target { x } else { other }, 0, 0, 8), &[1.into()])]
        };
        instructions(&program_without(&[], target, build))
    };
    assert_eq!(updated(Target::CpuWithKernels, false), "slice dynamic_update_slice");
    assert_eq!(
        updated(Target::CpuWithKernels, true),
        format!("slice {STORE_TARGET} dynamic_update_slice")
    );
    assert!(updated(Target::Cpu, true).ends_with("select"));
}
