//! Common subexpressions and dead code.

use crate::{instructions, program};
use opwright_ir::*;

#[test]
fn equal_instructions_become_one() {
    let program = program(|inputs| {
        let x = inputs.f32(&[3]);
        [tanh(x + 1) / tanh(x + 1)]
    });
    assert_eq!(instructions(&program), "add tanh divide");
}

#[test]
fn what_differs_in_a_constant_an_attribute_or_a_type_stays() {
    let program = program(|inputs| {
        let x = inputs.f32(&[3]);
        let casts = [DType::F16, DType::BF16].map(|dtype| cast(x, dtype));
        [x / 0.0, x / -0.0, narrow(x, 0, 0, 1), narrow(x, 0, 1, 1), casts[0], casts[1]]
    });
    assert_eq!(instructions(&program), "convert convert divide divide slice slice");
}

#[test]
fn loops_are_equal_only_if_their_bodies_are() {
    let program = program(|inputs| {
        let [x, a, b] = [(); 3].map(|()| inputs.f32(&[]));
        let grown = |by: Value| while_loop([x], |[x]| lt(x, 9), |[x]| [x + by])[0];
        [grown(a), grown(b), grown(a), while_loop([x], |[x]| lt(x, 9), |[x]| [a + x])[0]]
    });
    assert_eq!(instructions(&program).matches("while").count(), 3);
}

#[test]
fn what_no_result_or_check_needs_is_dropped() {
    let program = program(|inputs| {
        let [kept, unused, checked] = [(); 3].map(|()| inputs.f32(&[]));
        _ = sin(unused);
        check(is_finite(checked), "It must be finite.");
        [tanh(kept)]
    });
    let names = instructions(&program);
    assert!(!names.contains("sine") && names.contains("is_finite"), "{names}");
    let inputs: Vec<usize> = program.parameters.iter().map(|each| each.input).collect();
    assert_eq!(inputs, [0, 2, crate::ZERO]);
}
