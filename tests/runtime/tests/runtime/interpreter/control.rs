//! Loops and branches, whose state is updated in place.

use super::case::{Case, assert_equal};
use opwright_interpreter::{Memory, Plan};
use opwright_ir::*;
use std::sync::Arc;

fn rounds(case: &mut Case) -> Value {
    case.drawn(DType::I64, &[], |rng| rng.i64(0..6).into())
}

#[test]
fn a_state_that_is_shared_swapped_or_captured_is_not_overwritten() {
    assert_equal(30, |case| {
        let sizes = [6, case.among(&[3, 700])];
        let x = case.dense(DType::I64, &sizes);
        let (doubled, limit) = (x * 2, rounds(case));
        let tensors =
            [x, doubled, case.strided(DType::I64, &sizes), case.dense(DType::I64, &sizes)];
        let [a, b, outer] = [(); 3].map(|()| case.among(&tensors));
        let choices = [(); 2].map(|()| case.rng.u8(..7));
        let step = |[round, a, b]: [Value; 3]| {
            let [first, second] = choices.map(|choice| match choice {
                0 => a,
                1 => b,
                2 => outer,
                3 => a + b * round,
                4 => update_slice(a, narrow(b, 0, 5, 1) + 1, &[round, 0.into()]),
                5 => reverse(b, &[0]) - outer,
                _ => scatter(b, &[0], &[round], sum_over(outer, &[0]), |old, new| old + new),
            });
            [round + 1, first, second]
        };
        let [_, a, b] =
            while_loop([cast(0, DType::I64), a, b], |[round, ..]| lt(round, limit), step);
        if case.rng.bool() { vec![a, b] } else { vec![a + case.among(&tensors), b] }
    });
}

#[test]
fn loops_and_branches_within_each_other() {
    assert_equal(8, |case| {
        let (outer, limit) = (case.strided(DType::I64, &[40, 30]) + 1, rounds(case));
        let (seen, zero) = (reverse(outer, &[1]), cast(0, DType::I64));
        let inner = |round, x| {
            let step = |[count, x]: [Value; 2]| [count + 1, x + reshape(seen, &[1200])];
            [while_loop([zero, x], |[count, _]| lt(count, round), step)[1]]
        };
        let step = |[round, x, empty]: [Value; 3]| {
            let [x] = if_else(eq(round & 1, 1), || inner(round, x), || [x * 3 - max_over(x, &[0])]);
            [round + 1, x, empty]
        };
        let start = [zero, case.dense(DType::I64, &[1200]), case.dense(DType::F32, &[0])];
        let [_, x, empty] = while_loop(start, |[round, ..]| lt(round, limit), step);
        let [either] = if_else(gt(limit, 2), || [outer], || [seen]);
        vec![x, empty, either + 1, reshape(seen, &[1200]) * 2]
    });
}

#[test]
fn a_loop_updates_an_argument_that_nothing_else_holds_where_it_lies() {
    let graph = Graph::open(Target::Interpreter);
    let x = graph.parameter(0, DType::I64, &[4], false).unwrap();
    let step =
        |[round, x]: [Value; 2]| [round + 1, update_slice(x, reshape(round, &[1]), &[round])];
    let [_, filled] = while_loop([cast(0, DType::I64), x], |[round, _]| lt(round, 3), step);
    let plan = Plan::new(&graph.finish(&[filled * 2]).unwrap()).unwrap();
    let argument = Memory::from(HostTensor::from_slice(&[4], &[9_i64; 4]).unwrap());
    let address = argument.bytes().as_ptr();
    let (results, _) = plan.run(vec![Arc::new(argument)]).unwrap();
    assert_eq!(results[0].bytes(), [0, 2, 4, 18].map(i64::to_ne_bytes).as_flattened());
    assert_eq!(results[0].bytes().as_ptr(), address);
}

#[test]
fn a_huge_program_is_planned_in_little_memory_and_its_run_is_an_error() {
    const HUGE: i64 = 1 << 50;
    let builds: [fn(Value) -> Value; 3] = [
        |x| fourier(broadcast_to(cast(x, DType::C64), &[HUGE]), 0),
        |x| scatter(broadcast_to(x, &[HUGE, 2]), &[1], &[cast(x, DType::I64)], x, |_, new| new),
        // The padded copy has 2⁶⁴ bytes.
        |x| {
            let (size, stride) = (1 << 31, 1 << 30);
            let slide = Slide { size: 2, stride, dilation: 1, padding: (size - 1, 0) };
            reduce_window([reshape(x, &[1, 1])], [0.into()], &[slide; 2], |[a], [b]| [a + b])[0]
        },
    ];
    for build in builds {
        let graph = Graph::open(Target::Interpreter);
        let result = build(graph.parameter(0, DType::F32, &[], false).unwrap());
        let plan = Plan::new(&graph.finish(&[result]).unwrap()).unwrap();
        let argument = HostTensor::from_slice(&[], &[0.0_f32]).unwrap();
        let error = plan.run(vec![Arc::new(argument.into())]).err().unwrap();
        assert!(matches!(error, opwright_interpreter::Error::OutOfMemory(_)), "{error}");
    }
}
