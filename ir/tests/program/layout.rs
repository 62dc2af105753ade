use crate::{instructions, program, program_without};
use opwright_ir::*;

#[test]
fn transposes_that_cancel_are_dropped() {
    let build = |inputs: &mut crate::Inputs| {
        let x = transpose(inputs.f32(&[2, 3, 4]), &[2, 0, 1]);
        [transpose(reverse(narrow(tanh(x), 0, 1, 2), &[2]), &[1, 2, 0])]
    };
    assert_eq!(instructions(&program(build)), "tanh slice reverse");
    let as_built = program_without(&["layout"], Target::Cpu, build);
    assert_eq!(instructions(&as_built), "transpose tanh slice reverse transpose");
}

#[test]
fn a_pointwise_op_runs_before_the_broadcast() {
    let program = program(|inputs| [tanh(broadcast_to(inputs.f32(&[3]), &[100, 3]))]);
    assert_eq!(instructions(&program), "tanh broadcast_in_dim");
}

#[test]
fn reshapes_merge() {
    let program = program(|inputs| [reshape(reshape(inputs.f32(&[2, 6]), &[12, 1]), &[3, 4])]);
    assert_eq!(instructions(&program), "reshape");
}

#[test]
fn no_reshape_stands_between_an_input_and_its_update() {
    let program = program(|inputs| [inputs.f32(&[4, 1, 3]) - inputs.f32(&[4, 1, 3])]);
    assert_eq!(instructions(&program), "subtract");
}

#[test]
fn a_chain_of_convolutions_is_transposed_only_at_its_ends() {
    let program = program(|inputs| {
        let (kernel, bias) = (inputs.weight(&[4, 4, 3, 3]), inputs.weight(&[4]));
        let how = Convolving::new(vec![Slide { size: 3, padding: (1, 1), ..Slide::STILL }; 2]);
        let block = |x, _| {
            let y = maximum(reshape(bias, &[4, 1, 1]) + convolve(x, kernel, &how), 0.0);
            y * reshape(sum_over(y, &[2, 3]), &[2, 4, 1, 1])
        };
        [(0..3).fold(inputs.f32(&[2, 4, 5, 6]), block)]
    });
    let names = instructions(&program);
    assert_eq!([names.matches("convolution").count(), names.matches("transpose").count()], [3, 2]);
}

#[test]
fn lay_out_puts_a_transpose_before_a_loop() {
    let program = program(|inputs| {
        let (x, matrix) = (inputs.f32(&[3, 3]), transpose(inputs.f32(&[3, 3]), &[1, 0]));
        let matrix = lay_out(matrix, &[0, 1]);
        while_loop([x], |_| false.into(), |[x]| [dot(x, matrix)])
    });
    assert_eq!(instructions(&program), "transpose while dot_general");
}
