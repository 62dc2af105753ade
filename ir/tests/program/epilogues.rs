//! Which of the instructions after a product its kernel takes.

use crate::{Inputs, instructions, program_without};
use opwright_ir::*;

fn after_a_product<const N: usize>(then: impl FnOnce(&mut Inputs, Value) -> [Value; N]) -> String {
    instructions(&program_without(&["guard-rounding"], Target::CpuWithKernels, |inputs| {
        let product = dot(inputs.f32(&[100, 3]), inputs.f32(&[3, 64]));
        then(inputs, product)
    }))
}

#[test]
fn a_bias_an_activation_and_a_residual_are_part_of_the_call() {
    let names = after_a_product(|inputs, product| {
        let biased = product + inputs.f32(&[64]);
        [biased * (erf(biased) + 1) + inputs.f32(&[100, 64])]
    });
    assert_eq!(names, "contract");
}

#[test]
fn it_ends_at_a_value_that_is_needed_itself() {
    let names = after_a_product(|_, product| {
        let shifted = product + 1;
        [shifted, tanh(shifted)]
    });
    assert_eq!(names, "contract tanh");
    assert_eq!(after_a_product(|_, product| [product, product + 1]), "contract add");
}

#[test]
fn nothing_large_is_stored_for_it() {
    let by_row = after_a_product(|inputs, product| [product * inputs.f32(&[100, 1])]);
    assert_eq!(by_row, "contract reshape broadcast_in_dim multiply");
    let computed = after_a_product(|inputs, product| [product + sqrt(inputs.f32(&[100, 64]))]);
    assert_eq!(computed, "contract sqrt add");
}

#[test]
fn the_later_of_two_products_takes_their_sum() {
    let names =
        after_a_product(|inputs, first| [first + dot(inputs.f32(&[100, 5]), inputs.f32(&[5, 64]))]);
    assert_eq!(names, "contract contract");
}
