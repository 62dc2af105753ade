//! Common subexpressions, dead code, and results that nothing reads.

use crate::{instructions, program, program_without};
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

#[test]
fn a_recurrent_layer_records_every_step_only_if_that_is_read() {
    let call = |wanted: usize| {
        let program = program_without(&[], Target::CpuWithKernels, |inputs| {
            let operands =
                [&[5, 2, 64][..], &[2, 16], &[2, 16], &[64, 16]].map(|each| inputs.f32(each));
            let layer = Composite::RecurrentLayer { cell: RecurrentCell::Lstm, is_reversed: false };
            let results =
                composite(layer, operands, [None, None], |[gates, hidden, cell, _], _| {
                    let states = narrow(gates, 2, 0, 16);
                    [hidden, cell, states, -states, gates]
                });
            [results[wanted]]
        });
        let text = program.to_string();
        text.lines().find(|line| line.contains("\"recurrent\"")).unwrap().to_owned()
    };
    let (cells_of_one_step, gates_of_one_step) = ("<1x2x16xf32>", "<1x2x64xf32>");
    let shrunk =
        |wanted| [cells_of_one_step, gates_of_one_step].map(|ty| call(wanted).contains(ty));
    assert_eq!([shrunk(2), shrunk(3), shrunk(4)], [[true, true], [false, true], [true, false]]);
}
