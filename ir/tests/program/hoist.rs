use crate::{instructions, program};
use opwright_ir::*;

fn linear(x: Value, weight: Value) -> Value {
    dot(x, transpose(weight, &[1, 0]))
}

#[test]
fn a_weights_transpose_becomes_one_parameter() {
    let program = program(|inputs| {
        let (x, weight) = (inputs.f32(&[2, 3]), inputs.weight(&[4, 3]));
        [linear(x, weight), linear(tanh(x), weight)]
    });
    assert_eq!(instructions(&program), "dot_general tanh dot_general");
    let of_weight: Vec<_> = program.parameters.iter().filter(|each| each.input == 1).collect();
    let relayout =
        Relayout { stored_sizes: vec![4, 3], sizes: vec![4, 3], permutation: vec![1, 0] };
    assert_eq!(of_weight.len(), 1);
    assert_eq!((&of_weight[0].sizes, &of_weight[0].relayout), (&vec![3, 4], &Some(relayout)));
}

#[test]
fn another_inputs_transpose_stays() {
    let program = program(|inputs| [linear(inputs.f32(&[2, 3]), inputs.f32(&[4, 3]))]);
    assert_eq!(instructions(&program), "transpose dot_general");
}

#[test]
fn a_narrow_weight_is_hoisted_as_it_is_and_widened_later() {
    let program = program(|inputs| {
        [linear(inputs.f32(&[2, 3]), widen(inputs.add(DType::BF16, &[4, 3], true)))]
    });
    assert_eq!(instructions(&program), "convert dot_general");
    let relaid = program.parameters.iter().find(|each| each.relayout.is_some());
    assert_eq!(relaid.unwrap().dtype, DType::BF16);
}
