//! The guards of the builder and the passes. Without each, the plugin crashes, fails or differs from PyTorch.

use crate::device::XLA;
use opwright_ir::*;
use opwright_runtime::backend::Backend;

/// The input that holds a zero.
pub const ZERO: usize = usize::MAX;

pub fn program_of(build: impl FnOnce(&Graph) -> Vec<Value>) -> Result<Program> {
    program_for(Target::Cpu, build)
}

pub fn program_for(target: Target, build: impl FnOnce(&Graph) -> Vec<Value>) -> Result<Program> {
    program_without(&[], target, build)
}

/// The program with all the passes but those that are `skipped`.
pub fn program_without(
    skipped: &[&str],
    target: Target,
    build: impl FnOnce(&Graph) -> Vec<Value>,
) -> Result<Program> {
    let graph = Graph::open(target);
    let outputs = graph.lower("test", None, || Ok(build(&graph)))?;
    graph.zero_parameter(ZERO)?;
    graph.finish_without(skipped, &outputs)
}

/// Runs a graph of constants. The verdicts of its checks, if it has any, come last.
pub fn evaluate(build: impl FnOnce() -> Vec<Value>) -> Result<Vec<HostTensor>> {
    Ok(run(&program_of(|_| build())?))
}

pub fn run(program: &Program) -> Vec<HostTensor> {
    run_on(program, &[])
}

pub fn run_on(program: &Program, inputs: &[HostTensor]) -> Vec<HostTensor> {
    let zero = HostTensor::from_slice(&[], &[0.0_f32]).unwrap();
    let argument = |parameter: &Parameter| {
        let input = if parameter.input == ZERO { &zero } else { &inputs[parameter.input] };
        ((input.dtype(), input.sizes().to_vec()), XLA.upload(input.clone()).unwrap())
    };
    let (types, arguments): (Vec<_>, Vec<_>) = program.parameters.iter().map(argument).unzip();
    let executable = XLA.compile(&program.to_string(), &types);
    let executable = executable.unwrap_or_else(|error| panic!("{error}\n{program}"));
    let outputs = XLA.execute(&executable, &arguments).unwrap();
    outputs.iter().map(|buffer| XLA.download(buffer).unwrap()).collect()
}

fn numbers(build: impl FnOnce() -> Vec<Value>) -> Vec<Vec<f64>> {
    evaluate(build)
        .unwrap()
        .iter()
        .map(|tensor| tensor.scalars().map(Scalar::to_f64).collect())
        .collect()
}

fn refusal(build: impl FnOnce() -> Value) -> String {
    evaluate(|| vec![build()]).unwrap_err().to_string()
}

#[test]
fn dividing_integer_constants_by_zero_fails_a_check() {
    let divisions: [fn(Value, Value) -> Value; 2] = [checked_div, checked_rem];
    for divide in divisions {
        let failed = |divisor: i64| {
            numbers(|| {
                vec![divide(constants(DType::I32, [7, 8]), constants(DType::I32, [2, divisor]))]
            })[1][0]
        };
        assert_eq!([failed(0), failed(3)], [1.0, 0.0]);
    }
    assert!(refusal(|| iota(&[2], 0) / 0).contains("use `checked_div`"));
    assert!(refusal(|| 1 % iota(&[2], 0)).contains("use `checked_div`"));
}

#[test]
fn the_least_integer_over_minus_one_does_not_trap() {
    for dtype in [DType::I32, DType::I64] {
        let least = || constants(dtype, [lowest(dtype)]);
        let results = numbers(|| {
            vec![
                checked_div(least(), constants(dtype, [-1])),
                checked_rem(least(), -1),
                least() / -1,
            ]
        });
        assert_eq!(results[..3], [[lowest(dtype).to_f64()], [0.0], [lowest(dtype).to_f64()]]);
    }
}

#[test]
fn what_crashes_the_compiler_is_refused() {
    let complex_one = || constants(DType::C64, [1]);
    assert_eq!(
        refusal(|| complex_one() % complex_one()),
        "XLA's `stablehlo.remainder` does not take c64."
    );
    assert_eq!(
        refusal(|| bitcast(constants(DType::Bool, [true]), DType::U8)),
        "XLA cannot read the bits of bool as u8."
    );
    assert!(refusal(|| broadcast_to(1.0.into(), &[1 << 32, 1 << 32])).contains("too large"));
    assert!(
        refusal(|| pad(iota(&[2], 0), 0, &[Padding { low: i64::MAX, ..Padding::default() }]))
            .contains("too large")
    );
}

#[test]
fn half_precision_accumulates_in_f32() {
    for dtype in [DType::BF16, DType::F16] {
        let ones = || cast(ge(iota(&[1, 4096], 1), 0), dtype);
        assert_eq!(
            numbers(|| vec![sum_over(ones(), &[1]), dot(ones(), transpose(ones(), &[1, 0]))]),
            [[4096.0]; 2]
        );
    }
}

#[test]
fn a_float_wraps_into_a_small_integer() {
    let wrapped = |dtype| cast(constants(DType::F32, [300.0, -1.0, 2.9]), dtype);
    assert_eq!(
        numbers(|| vec![wrapped(DType::U8), wrapped(DType::I8)]),
        [[44.0, 255.0, 2.0], [44.0, -1.0, 2.0]]
    );
}

#[test]
fn what_xla_refuses_and_pytorch_answers_has_an_answer() {
    let results = numbers(|| {
        let (flags, bytes) =
            (constants(DType::Bool, [true, false]), constants(DType::U8, [200, 0]));
        let empty = zeros(&Meta::contiguous(DType::F32, &[0]).unwrap());
        let sorted = sort_by([cast(5, DType::F32)], 0, |[a], [b]| lt(a, b))[0];
        vec![
            flags + flags,
            flags * !flags,
            abs(bytes),
            sign(bytes),
            sorted,
            gather(empty, &[0], &[cast(empty, DType::I64)]),
        ]
    });
    assert_eq!(results, [&[1.0, 0.0][..], &[0.0, 0.0], &[200.0, 0.0], &[1.0, 0.0], &[5.0], &[]]);
}

/// What `compute` gives for these vectors. It must not matter whether the compiler folds it.
#[track_caller]
fn folded_and_run<const N: usize>(
    dtype: DType,
    vectors: [&[impl Into<Scalar> + Copy]; N],
    compute: impl Fn([Value; N]) -> Value,
) -> String {
    let vectors = vectors.map(|vector| Vec::from_iter(vector.iter().map(|&number| number.into())));
    let folded = evaluate(|| vec![compute(vectors.clone().map(|vector| constants(dtype, vector)))]);
    let sizes = vec![vectors[0].len() as i64];
    let program = program_of(|graph| {
        let parameter = |input| graph.parameter(input, dtype, &sizes, false).unwrap();
        vec![compute(std::array::from_fn(parameter))]
    });
    let inputs = vectors.map(|vector| HostTensor::from_scalars(dtype, &sizes, &vector).unwrap());
    let [folded, run] = [folded.unwrap(), run_on(&program.unwrap(), &inputs)].map(|results| {
        let result = &results[0];
        result.scalars().map(|number| number.to_string()).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(folded, run);
    run
}

#[test]
fn nan_survives_the_folding_of_constants() {
    let pairs = [&[f64::NAN, 1.0, 2.0][..], &[1.0, f64::NAN, 3.0]];
    for dtype in [DType::BF16, DType::F32, DType::F64] {
        assert_eq!(folded_and_run(dtype, pairs, |[a, b]| maximum(a, b)), "NaN NaN 3.0");
        assert_eq!(folded_and_run(dtype, pairs, |[a, b]| minimum(a, b)), "NaN NaN 2.0");
    }
    let (dtype, edges) = (DType::F32, [&[0.0, f64::INFINITY, 2.0][..]]);
    assert_eq!(folded_and_run(dtype, edges, |[x]| maximum(x / x, 0)), "NaN NaN 1.0");
    assert_eq!(folded_and_run(dtype, edges, |[x]| minimum(x * 0.0, 1)), "0.0 NaN 0.0");
    assert_eq!(folded_and_run(dtype, edges, |[x]| x - x), "0.0 NaN 0.0");
    assert!(numbers(|| vec![maximum(f64::NAN, cast(0, dtype))])[0][0].is_nan());
    // These become constants only within XLA.
    let hidden: [fn(Value) -> Value; 3] = [
        |x| select(eq(cast(1, DType::I32), 1), f64::NAN, x),
        |x| narrow(concatenate(&[full(x, f64::NAN), x], 0), 0, 0, 3),
        |x| full(x, sum_over(narrow(x, 0, 0, 0), &[0]) / 0.0),
    ];
    for nan in hidden {
        assert_eq!(folded_and_run(dtype, edges, |[x]| maximum(nan(x), 0)), "NaN NaN NaN");
        let one = |x| full(x, 2) - 1;
        assert_eq!(folded_and_run(dtype, edges, |[x]| minimum(nan(x), one(x))), "NaN NaN NaN");
    }
}

#[test]
fn what_the_specification_leaves_open_is_as_in_pytorch() {
    use DType::{F32, I8, I16, I32, I64, U8};
    let shifts = [&[-7_i64; 3][..], &[7, 8, -1]];
    assert_eq!(folded_and_run(I8, shifts, |[a, b]| shift_left(a, b)), "-128 0 0");
    assert_eq!(folded_and_run(I8, shifts, |[a, b]| shift_right_arithmetic(a, b)), "-1 -1 -1");
    assert_eq!(folded_and_run(I8, [&[127_i64, -128], &[1, -1]], |[a, b]| a + b), "-128 127");
    assert_eq!(folded_and_run(I32, [&[300_i64, -129]], |[x]| cast(x, I8)), "44 127");
    let ties = [&[(1_i64 << 24) + 1, (1 << 24) + 3][..]];
    assert_eq!(folded_and_run(I32, ties, |[x]| cast(x, F32)), "16777216.0 16777220.0");
    assert_eq!(folded_and_run(I16, [&[0x0102_i64]], |[x]| bitcast(x, U8)), "2 1");
    let put =
        |[at, new]: [Value; 2]| scatter(constants(I64, [0, 0]), &[0], &[at], new, |_, new| new);
    assert_eq!(folded_and_run(I64, [&[1_i64, 1, 0, 1], &[1, 2, 3, 4]], put), "3 4");
}

#[test]
fn the_power_of_integers_is_not_left_to_xla() {
    let message = refusal(|| pow(constants(DType::U8, [2]), 64));
    assert_eq!(message, "XLA's `stablehlo.power` does not take u8.");
}

#[test]
fn a_large_number_becomes_a_constant_as_in_pytorch() {
    let results =
        evaluate(|| vec![cast(1e19, DType::U64), cast((1_i64 << 60) + (1 << 36) + 1, DType::F32)]);
    let results = results.unwrap();
    assert_eq!(results[0].as_slice::<u64>().unwrap(), [10_000_000_000_000_000_000]);
    assert_eq!(f64::from(results[1].as_slice::<f32>().unwrap()[0]), 1.1529216420458004e18);
}

#[test]
fn constants_keep_their_values_in_every_dtype() {
    let values =
        [0.0, -0.0, 1.0, 1e-3, 3e30, -2.5, f64::INFINITY, f64::NEG_INFINITY].map(Scalar::Float);
    let results =
        evaluate(|| DType::ALL.iter().map(|&dtype| constants(dtype, values)).collect()).unwrap();
    for (result, &dtype) in results.iter().zip(DType::ALL) {
        assert_eq!(
            result.bytes(),
            HostTensor::from_scalars(dtype, &[8], &values).unwrap().bytes(),
            "{dtype}"
        );
    }
}

#[test]
fn loops_and_branches_see_values_from_outside() {
    let results = numbers(|| {
        let (step, zero) = (constants(DType::I64, [1, 10]), cast(0, DType::I64));
        let [count, total] = while_loop(
            [zero, zeros(step)],
            |[count, _]| lt(count, 3),
            |[count, total]| [count + 1, total + step],
        );
        [3, 4].map(|wanted| if_else(eq(count, wanted), || [total], || [-step])[0]).into()
    });
    assert_eq!(results, [[3.0, 30.0], [-1.0, -10.0]]);
}

#[test]
fn equal_loops_are_one_and_others_stay_apart() {
    let program = program_of(|_| {
        let start = cast(1, DType::I64);
        let grown = |factor: i64| while_loop([start], |[x]| lt(x, 100), |[x]| [x * factor])[0];
        vec![grown(2), grown(3), grown(2)]
    });
    let program = program.unwrap();
    assert_eq!(program.to_string().matches("stablehlo.while").count(), 2);
    let results: Vec<i64> = run(&program).iter().map(|each| each.as_slice().unwrap()[0]).collect();
    assert_eq!(results, [128, 243, 128]);
}
