//! What is chosen for each target: kernels, and the forms that XLA's CPU code runs fastest.

use crate::{Inputs, instructions, program_without};
use opwright_ir::*;

/// The instructions for the CPU with kernels, the plain CPU, and an accelerator.
fn by_target(build: impl Fn(&mut Inputs) -> Value) -> [String; 3] {
    [Target::CpuWithKernels, Target::Cpu, Target::Accelerator].map(|target| {
        instructions(&program_without(&["guard-rounding"], target, |inputs| [build(inputs)]))
    })
}

#[test]
fn a_kernel_reads_a_products_factors_as_they_lie() {
    let names =
        by_target(|inputs| dot(inputs.f32(&[2, 3]), transpose(inputs.f32(&[4, 3]), &[1, 0])));
    assert_eq!(names, ["contract", "transpose dot_general", "transpose dot_general"]);
}

#[test]
fn a_narrow_weight_is_not_widened_first() {
    for (stored, used) in
        [(DType::F16, DType::F16), (DType::I8, DType::F32), (DType::I8, DType::F16)]
    {
        let [kernels, ..] = by_target(|inputs| {
            let weight = cast(inputs.add(stored, &[4, 3], true), used);
            dot(inputs.f32(&[2, 3]), transpose(widen(weight), &[1, 0]))
        });
        assert_eq!(kernels, "contract_narrow");
    }
}

#[test]
fn many_tiny_products_and_doubles_stay_with_xla() {
    let tiny = by_target(|inputs| dot(inputs.f32(&[100, 2, 2]), inputs.f32(&[100, 2, 2])));
    let doubles = by_target(|inputs| {
        let x = inputs.add(DType::F64, &[9, 9], false);
        dot(x, x)
    });
    assert_eq!([&tiny[0], &doubles[0]], ["dot_general"; 2]);
}

#[test]
fn a_factorization_is_one_call_with_only_the_results_that_it_has() {
    let [kernels, plain, _] = by_target(|inputs| {
        composite(Composite::Svd { is_full: false }, [inputs.f32(&[2, 5])], [], |[a], []| {
            [cast(max_over(a, &[1]), DType::F64)]
        })[0]
    });
    assert_eq!([kernels, plain], ["svd", "reduce maximum convert"]);
}

#[test]
fn many_tiny_systems_stay_with_xla() {
    let kind = Composite::TriangularSolve { is_upper: false, has_unit_diagonal: true };
    let names = [[1000, 4, 4], [1000, 5, 5], [10, 4, 4]].map(|sizes| {
        let [kernels, ..] = by_target(|inputs| {
            let operands = [inputs.f32(&sizes), inputs.f32(&sizes)];
            composite(kind.clone(), operands, [], |[a, b], []| [b - a])[0]
        });
        kernels
    });
    assert_eq!(names, ["subtract", "solve_triangular", "solve_triangular"]);
}

#[test]
fn a_long_sum_of_products_is_one_call() {
    let sum =
        |length| by_target(|inputs| sum_over(inputs.f32(&[length]) * inputs.f32(&[length]), &[0]));
    assert_eq!(sum(100), ["reduce", "multiply reduce add", "multiply reduce add"]);
    assert_eq!(sum(8)[0], "multiply reduce add");
}

#[test]
fn a_broadcast_is_not_stored_for_a_kernel() {
    let names = by_target(|inputs| sum_over(broadcast_to(inputs.f32(&[3]), &[100, 3]), &[0]));
    assert_eq!(names[0], "broadcast_in_dim reduce add");
}

#[test]
fn a_depthwise_convolution_takes_another_form_on_each_target() {
    let window = vec![Slide { size: 3, padding: (1, 1), ..Slide::STILL }];
    let correlation = Correlation { window, groups: 4 };
    let [kernels, cpu, accelerator] =
        by_target(|inputs| correlation.apply(inputs.f32(&[2, 4, 9]), inputs.weight(&[4, 1, 3])));
    assert_eq!(kernels, "transpose reshape depthwise transpose");
    assert_eq!((cpu.matches("multiply").count(), cpu.contains("convolution")), (3, false));
    assert_eq!(accelerator, "transpose reshape convolution transpose");
}

#[test]
fn a_small_window_becomes_slices_on_the_cpu() {
    let pooled = |size| {
        let window = [Slide { size, stride: 2, ..Slide::STILL }];
        by_target(|inputs| {
            reduce_window([inputs.f32(&[40])], [0.into()], &window, |[a], [b]| [a + b])[0]
        })
    };
    assert_eq!(pooled(2), ["slice slice add", "slice slice add", "reduce_window add"]);
    assert_eq!(pooled(20)[1], "reduce_window add");
}

#[test]
fn a_value_is_stored_by_a_call_only_where_there_are_kernels() {
    let names = by_target(|inputs| stored(inputs.f32(&[3])));
    assert_eq!(names, [STORE_TARGET, "optimization_barrier", "optimization_barrier"]);
}
