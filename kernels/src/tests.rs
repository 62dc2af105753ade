//! Each kernel against the plain loops that define it, on every instruction set that is here.

use crate::{Call, InvalidCall, KernelError, Operand, Threads, run, run_on, scratch};
use fastrand::Rng;
use half::{bf16, f16};
use itertools::izip;
use pulp::Arch;

pub(crate) struct Spawning(pub usize);

impl Threads for Spawning {
    fn count(&self) -> usize {
        self.0
    }

    fn spawn(&self, task: Box<dyn FnOnce() + Send>, _: f64) {
        std::thread::spawn(task);
    }
}

pub(crate) fn instruction_sets() -> Vec<Arch> {
    let mut sets = vec![Arch::Scalar, Arch::new()];
    #[cfg(target_arch = "x86_64")]
    sets.extend(pulp::x86::V3::try_new().map(Arch::V3));
    sets
}

/// What an untouched element of an output holds.
pub(crate) const UNWRITTEN: f32 = 12345.0;

fn run_floats(
    arch: Arch,
    kernel: &str,
    plan: &[i64],
    operands: &[&[f32]],
    output: &mut [f32],
    threads: &dyn Threads,
) -> Result<(), KernelError> {
    let operands: &Vec<Operand> = &operands.iter().map(|&operand| operand.into()).collect();
    run_on(arch, kernel, Call { plan, operands, results: &mut [output.into()], threads })
}

pub(crate) fn assert_gives(kernel: &str, plan: &[i64], operands: &[&[f32]], expected: &[f32]) {
    let operands: Vec<Operand> = operands.iter().map(|&operand| operand.into()).collect();
    assert_gives_from(kernel, plan, &operands, expected);
}

pub(crate) fn assert_gives_from(
    kernel: &str,
    plan: &[i64],
    operands: &[Operand],
    expected: &[f32],
) {
    for (arch, threads) in instruction_sets().into_iter().zip([1, 3, 2]) {
        let mut output = vec![UNWRITTEN; expected.len()];
        let (results, threads) = (&mut [(&mut output[..]).into()], &Spawning(threads));
        run_on(arch, kernel, Call { plan, operands, results, threads }).unwrap();
        let differs = |(a, b): (&f32, &f32)| a != b && !(a.is_nan() && b.is_nan());
        assert_eq!(output.iter().zip(expected).position(differs), None, "{plan:?} on {arch:?}");
    }
}

/// Small integers, whose sums are exact in any order.
pub(crate) fn integers(rng: &mut Rng, count: i64) -> Vec<f32> {
    (0..count).map(|_| rng.i8(-3..=3).into()).collect()
}

/// The start, the strides and the buffer's length.
type TestLayout = (i64, Vec<i64>, i64);

/// What a layout may have besides any order of its axes. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Freedom {
    Dense,
    Gaps,
    Mirrors,
}

/// A layout of the axes that are `present`.
fn layout(rng: &mut Rng, sizes: &[i64], present: &[bool], freedom: Freedom) -> TestLayout {
    let mut order: Vec<usize> = (0..sizes.len()).filter(|&axis| present[axis]).collect();
    rng.shuffle(&mut order);
    let (mut start, mut strides, mut length) = (0, vec![0; sizes.len()], 1);
    for axis in order {
        length += i64::from(freedom >= Freedom::Gaps && rng.u8(..8) == 0);
        let is_mirrored = freedom == Freedom::Mirrors && rng.u8(..8) == 0;
        strides[axis] = if is_mirrored { -length } else { length };
        start += if is_mirrored { (sizes[axis] - 1).max(0) * length } else { 0 };
        length *= sizes[axis].max(1);
    }
    (start, strides, length)
}

fn plan_of(sizes: &[i64], layouts: &[&TestLayout]) -> Vec<i64> {
    let mut plan = vec![sizes.len() as i64];
    plan.extend(layouts.iter().map(|layout| layout.0));
    for (axis, &size) in sizes.iter().enumerate() {
        plan.push(size);
        plan.extend(layouts.iter().map(|layout| layout.1[axis]));
    }
    plan
}

fn offsets(sizes: &[i64], (start, strides, _): &TestLayout) -> Vec<usize> {
    let extended = |offsets: Vec<i64>, (&size, &step): (&i64, &i64)| {
        offsets
            .iter()
            .flat_map(|offset| (0..size).map(move |index| offset + index * step))
            .collect()
    };
    let all = sizes.iter().zip(strides).fold(vec![*start], extended);
    all.into_iter().map(|offset| offset as usize).collect()
}

fn sizes(rng: &mut Rng, count: usize, most: i64) -> Vec<i64> {
    let choices = [1, 2, 3, 5, 7, 8, 13, 16, 24, 32, 49, 64, 80, 130, 288, 1100];
    loop {
        let sizes: Vec<i64> = (0..count).map(|_| choices[rng.usize(..choices.len())]).collect();
        if sizes.iter().product::<i64>() <= most {
            return sizes;
        }
    }
}

#[test]
fn contractions_of_any_layout_are_the_sums_of_their_products() {
    let mut rng = Rng::with_seed(1);
    // Whether an axis moves in each operand and in the output.
    let [row, column, term, item] =
        [[true, false, true], [false, true, true], [true, true, false], [true; 3]];
    let others = [row, column, term, item, [false, false, true], [true, false, false]];
    for case in 0..600 {
        let mut parts = vec![row, if case % 3 == 0 { item } else { column }, term];
        parts.extend((0..rng.usize(..3)).map(|_| others[rng.usize(..others.len())]));
        let mut sizes =
            sizes(&mut rng, parts.len(), if case % 10 == 0 { 3_000_000 } else { 100_000 });
        sizes[2] *= i64::from(case % 50 != 1);
        let [a, b, out] = [0, 1, 2].map(|buffer| {
            let present: Vec<bool> = parts.iter().map(|part| part[buffer]).collect();
            layout(
                &mut rng,
                &sizes,
                &present,
                if buffer < 2 { Freedom::Mirrors } else { Freedom::Dense },
            )
        });
        assert_contracts(&mut rng, &sizes, [&a, &b, &out]);
    }
}

fn assert_contracts(rng: &mut Rng, sizes: &[i64], layouts @ [a, b, out]: [&TestLayout; 3]) {
    let (x, y) = (integers(rng, a.2), integers(rng, b.2));
    let mut expected = vec![0.0; out.2 as usize];
    let [in_a, in_b, in_out] = layouts.map(|layout| offsets(sizes, layout));
    for ((a, b), out) in in_a.into_iter().zip(in_b).zip(in_out) {
        expected[out] += x[a] * y[b];
    }
    let axis = rng.usize(..sizes.len());
    let is_split = sizes[axis] > 1 && out.1[axis] != 0;
    let plan =
        if is_split { in_two_phases(sizes, layouts, axis) } else { plan_of(sizes, &layouts) };
    assert_gives("contract", &plan, &[&x, &y], &expected);
    if rng.bool() {
        let (epilogue, [scale, residual]) = with_epilogue(rng, &mut expected);
        assert_gives(
            "contract",
            &[epilogue, plan].concat(),
            &[&x, &y, &scale, &residual],
            &expected,
        );
    }
}

/// The plan and the operands of `max(sum * scale + residual, -5)`, which it applies to `sums`.
pub(crate) fn with_epilogue(rng: &mut Rng, sums: &mut [f32]) -> (Vec<i64>, [Vec<f32>; 2]) {
    let length = sums.len() as i64;
    let periods: Vec<i64> = (1..=length.min(1500)).filter(|period| length % period == 0).collect();
    let [scale, residual] =
        [periods[rng.usize(..periods.len())], length].map(|count| integers(rng, count));
    for (at, sum) in sums.iter_mut().enumerate() {
        *sum = (*sum * scale[at % scale.len()] + residual[at]).max(-5.0);
    }
    let floor = (-5.0_f32).to_bits().into();
    let steps = [[0; 4], [4, 0, 1, 0], [0; 4], [2, 3, 2, 3], [1, floor, 0, 0], [6, 4, 5, 4]];
    ([&[-6], steps.as_flattened()].concat(), [scale, residual])
}

/// A nest for the even indices of `axis`, and one for the odd.
fn in_two_phases(sizes: &[i64], layouts: [&TestLayout; 3], axis: usize) -> Vec<i64> {
    let phase = |first: i64| {
        let (mut sizes, mut layouts) = (sizes.to_vec(), layouts.map(TestLayout::clone));
        sizes[axis] = (sizes[axis] - first + 1) / 2;
        for (start, strides, _) in &mut layouts {
            *start += first * strides[axis];
            strides[axis] *= 2;
        }
        plan_of(&sizes, &layouts.each_ref())
    };
    [0, 1].map(phase).concat()
}

#[test]
fn convolutions_and_their_gradients_take_weights_as_they_are_stored() {
    let mut rng = Rng::with_seed(4);
    for (side, taken, given) in [(3, 64, 80), (5, 40, 24), (9, 12, 130), (2, 128, 256), (12, 3, 16)]
    {
        // The axes are the rows and the columns of the image and of the kernel, and both channels.
        let (sizes, padded) = ([side, side, 3, 3, taken, given], side + 2);
        let image =
            (0, vec![padded * taken, taken, padded * taken, taken, 1, 0], padded * padded * taken);
        let result = (0, vec![side * given, given, 0, 0, 0, 1], side * side * given);
        let weight = (0, vec![0, 0, 3, 1, 9, 9 * taken], 9 * taken * given);
        let swapped_and_mirrored = (8, vec![0, 0, -3, -1, 9 * given, 9], 9 * taken * given);
        for layouts in [
            [&image, &weight, &result],
            [&image, &swapped_and_mirrored, &result],
            [&image, &result, &weight],
        ] {
            assert_contracts(&mut rng, &sizes, layouts);
        }
    }
}

#[test]
fn narrow_weights_are_read_as_they_lie() {
    let mut rng = Rng::with_seed(5);
    for case in 0..72 {
        let mut sizes =
            sizes(&mut rng, 3, 400_000).into_iter().map(|size| size.max(2)).collect::<Vec<_>>();
        sizes[0] = if case % 4 == 0 { 1 } else { sizes[0] };
        let [m, n, k] = sizes[..] else { unreachable!() };
        let [left, out] = [(0, vec![k, 0, 1], m * k), (0, vec![n, 1, 0], m * n)];
        let right = (0, if case % 5 < 3 { vec![0, k, 1] } else { vec![0, 1, n] }, n * k);
        let (x, weight, mut expected) =
            (integers(&mut rng, m * k), integers(&mut rng, n * k), vec![0.0; (m * n) as usize]);
        let [in_x, in_weight, in_out] = [&left, &right, &out].map(|layout| offsets(&sizes, layout));
        izip!(in_x, in_weight, in_out).for_each(|(a, b, out)| expected[out] += x[a] * weight[b]);
        let (epilogue, [scale, residual]) = with_epilogue(&mut rng, &mut expected);
        let plan = [epilogue, plan_of(&sizes, &[&left, &right, &out])].concat();
        let [narrow_x, brains] =
            [&x, &weight].map(|all| Vec::from_iter(all.iter().map(|&x| bf16::from_f32(x))));
        let (halves, bytes): (Vec<_>, Vec<_>) =
            weight.iter().map(|&x| (f16::from_f32(x), x as i8)).unzip();
        for weight in [brains[..].into(), halves[..].into(), bytes[..].into()] {
            let x = if case % 3 == 0 { x[..].into() } else { narrow_x[..].into() };
            assert_gives_from(
                "contract_narrow",
                &plan,
                &[x, weight, scale[..].into(), residual[..].into()],
                &expected,
            );
        }
    }
}

#[test]
fn every_f16_is_widened_exactly() {
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let expected: Vec<f32> = halves.iter().map(|half| half.to_f32()).collect();
    let operands = [[1.0_f32][..].into(), halves[..].into()];
    assert_gives_from("contract_narrow", &[1, 0, 0, 0, 1 << 16, 0, 1, 1], &operands, &expected);
}

#[test]
fn padding_makes_no_nan_of_an_infinite_weight() {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let padded = [0.0, 1.0, 0.0, -2.0, 3.0, 0.0];
    let interior = plan_of(&[4], &[&(1, vec![1], 6)]);
    let sliding =
        plan_of(&[4, 3], &[&(0, vec![1, 1], 6), &(0, vec![0, 1], 3), &(0, vec![1, 0], 4)]);
    let plan = [interior, sliding].concat();
    for (weights, expected) in [
        ([1.0, 2.0, 3.0], [2.0, -5.0, 5.0, 4.0]),
        ([inf, 2.0, 3.0], [2.0, inf, nan, -inf]),
        ([1.0, 2.0, nan], [nan, nan, nan, 4.0]),
    ] {
        assert_gives("contract_unpadded", &plan, &[&padded, &weights], &expected);
    }
}

#[test]
fn an_embedding_is_its_view_among_zeros() {
    let mut rng = Rng::with_seed(2);
    for rank in (0..5).cycle().take(200) {
        let sizes = sizes(&mut rng, rank, 200_000);
        let [from, to] = [Freedom::Mirrors, Freedom::Gaps]
            .map(|freedom| layout(&mut rng, &sizes, &vec![true; rank], freedom));
        let to = (to.0 + 3, to.1, to.2 + 5);
        let (x, mut expected) = (integers(&mut rng, from.2), vec![0.0; to.2 as usize]);
        for (from, to) in offsets(&sizes, &from).into_iter().zip(offsets(&sizes, &to)) {
            expected[to] = x[from];
        }
        assert_gives("pad", &plan_of(&sizes, &[&from, &to]), &[&x], &expected);
    }
}

#[test]
fn folds_are_sums_and_maxima_and_keep_nan() {
    let mut rng = Rng::with_seed(3);
    for case in 0..200 {
        let sizes = sizes(&mut rng, 3, 100_000);
        let (outer, length) = (sizes[0], sizes[1] * if case % 4 == 0 { 9 } else { 1 });
        let inner = if case % 3 == 0 { 1 } else { sizes[2] };
        let [mut x, y] = [(); 2].map(|()| integers(&mut rng, outer * length * inner));
        let place = rng.usize(..x.len());
        x[place] = [f32::NAN, 9.0, f32::NEG_INFINITY, -9.0, 4.0][case % 5];
        let folded = |start: f32, join: &dyn Fn(f32, usize) -> f32| -> Vec<f32> {
            let terms = |at: i64| {
                (0..length).map(move |term| (at / inner * length + term) * inner + at % inner)
            };
            (0..outer * inner)
                .map(|at| terms(at).fold(start, |all, term| join(all, term as usize)))
                .collect()
        };
        let larger = |all: f32, at: usize| if all.is_nan() || all > x[at] { all } else { x[at] };
        assert_gives("reduce", &[0, length, inner], &[&x], &folded(0.0, &|all, at| all + x[at]));
        assert_gives(
            "reduce",
            &[0, length, inner],
            &[&x, &y],
            &folded(0.0, &|all, at| all + x[at] * y[at]),
        );
        assert_gives("reduce", &[1, length, inner], &[&x], &folded(f32::NEG_INFINITY, &larger));
    }
}

/// The device's tests compare these with PyTorch, but only on the widest instruction set.
#[test]
fn norms_and_recurrent_layers_agree_on_every_instruction_set_and_number_of_threads() {
    let mut rng = Rng::with_seed(7);
    let (rows, columns, all) = (301, 83, 301 * 83);
    let (steps, batch, units) = (5, 13, 90);
    let (state, states) = (batch * units, steps * batch * units);
    let mut cases = vec![
        ("softmax", vec![columns, 0], vec![all], vec![all]),
        ("softmax", vec![columns, 2], vec![all], vec![all]),
        ("rms_norm", vec![columns], vec![all, 1, columns], vec![all]),
        ("layer_norm", vec![columns], vec![all, 1, columns, columns], vec![all, rows, rows]),
        (
            "layer_norm_gradient",
            vec![columns],
            vec![all, all, rows, rows, columns],
            vec![all, columns, columns],
        ),
        (
            "batch_norm",
            vec![columns],
            vec![all, 1, columns, columns],
            vec![all, columns, columns, columns],
        ),
        (
            "batch_norm_gradient",
            vec![columns],
            vec![all, all, columns, columns, columns],
            vec![all, columns, columns],
        ),
    ];
    for (cell, gates) in (0..).zip([4, 3, 1, 1]) {
        let (plan, shares, weight) =
            (vec![cell, cell % 2, steps, batch, units], gates * states, 128 * gates * units);
        cases.push((
            "recurrent",
            plan.clone(),
            vec![shares, state, state, weight, gates * units],
            vec![states, state, states, if cell == 0 { gates * state } else { shares }],
        ));
        let operands = vec![states, state, state, weight, shares, shares, states, states];
        cases.push((
            "recurrent_gradient",
            plan,
            operands,
            vec![state, state, shares, if cell == 1 { shares } else { 1 }],
        ));
    }
    for (kernel, plan, operands, results) in cases {
        let drawn = |&length: &i64| {
            Vec::from_iter(
                (0..length).map(|_| if length == 1 { 0.1 } else { (rng.f32() - 0.5) / 4.0 }),
            )
        };
        let operands: Vec<Vec<f32>> = operands.iter().map(drawn).collect();
        let operands: &Vec<Operand> = &operands.iter().map(|each| each[..].into()).collect();
        let on = |(arch, threads)| {
            let mut all =
                Vec::from_iter(results.iter().map(|&length| vec![UNWRITTEN; length as usize]));
            let results = &mut Vec::from_iter(all.iter_mut().map(|each| (&mut each[..]).into()));
            run_on(
                arch,
                kernel,
                Call { plan: &plan, operands, results, threads: &Spawning(threads) },
            )
            .unwrap();
            all.concat()
        };
        let outputs: Vec<_> = instruction_sets().into_iter().zip([1, 3, 2]).map(on).collect();
        for (a, b) in outputs[1..].iter().flat_map(|other| outputs[0].iter().zip(other)) {
            assert!(
                *a != UNWRITTEN && (a - b).abs() <= 1e-5 * a.abs().max(1.0),
                "{kernel}: {a}, {b}"
            );
        }
    }
}

#[test]
fn a_long_sum_does_not_stall() {
    // In `f32` alone, adding ones stops at 2²⁴.
    let ones = vec![1.0; 1 << 26];
    assert_gives("reduce", &[0, 1 << 26, 1], &[&ones], &[(1 << 26) as f32]);
    assert_gives("reduce", &[0, 1 << 25, 2], &[&ones], &[(1 << 25) as f32; 2]);
    assert_gives("contract", &[1, 0, 0, 0, 1 << 26, 1, 1, 0], &[&ones, &ones], &[(1 << 26) as f32]);
}

#[test]
fn a_plan_that_does_not_fit_is_refused_and_nothing_is_written() {
    let leaves = "a plan that leaves its buffers";
    let has_gaps = "a plan that does not cover its output";
    let cases: [(&str, &[i64], usize, &str); 19] = [
        ("shuffle", &[], 1, "an unknown name"),
        ("contract", &[1, 0, 0], 2, "a short plan"),
        ("contract", &[1, 0, 0, 0, 5, 1, 0, 0], 2, leaves),
        ("contract", &[1, 0, 0, 0, 2, -1, 0, 1], 2, leaves),
        ("contract", &[1, 0, 0, 0, i64::MAX, i64::MAX, 0, 0], 2, leaves),
        ("contract", &[2, 0, 0, 0, 2, 1, 0, 1, 2, 0, 1, 1], 2, "writes that overlap"),
        ("contract", &[], 2, has_gaps),
        ("contract", &[1, 0, 0, 0, 3, 1, 1, 1], 2, has_gaps),
        ("contract", &[1, 0, 0, 0, 2, 1, 1, 2, 1, 0, 0, 0, 2, 1, 1, 2], 2, has_gaps),
        ("contract", &[1, 0, 0, 0, 2, 1, 1, 1, 1, 0, 0, 3, 2, 1, 1, 1], 2, leaves),
        ("contract", &[-1, 2, 0], 2, "a faulty epilogue"),
        ("contract", &[-1, 2, 0, 1, 0, 1, 0, 0, 0, 4, 1, 1, 1], 2, "a faulty epilogue"),
        ("contract", &[-1, 99, 0, 0, 0, 1, 0, 0, 0, 4, 1, 1, 1], 2, "a faulty epilogue"),
        ("depthwise", &[1, 2, 1, 1, 1, 1, 1, 0, 1, 0, 3, 2, 2, 1, 1, 0, 1, 0], 2, leaves),
        ("softmax", &[3, 0], 1, leaves),
        ("recurrent", &[0, 0, 1, 1, 1], 2, leaves),
        ("pad", &[1, 0, 0, 2, 1, 0], 1, "writes that overlap"),
        ("pad", &[1, 0, 0, -2, 1, 1], 1, "a negative size"),
        ("reduce", &[0, 2, 1], 1, leaves),
    ];
    for (kernel, plan, operands, reason) in cases {
        let (operands, mut output) = (&vec![&[1.0; 4][..]; operands], [UNWRITTEN; 4]);
        let outcome = run_floats(Arch::new(), kernel, plan, operands, &mut output, &Spawning(1));
        assert_eq!(outcome, Err(InvalidCall(reason)), "{plan:?}");
        assert_eq!(output, [UNWRITTEN; 4]);
    }
}

#[test]
fn a_buffer_of_another_dtype_is_refused() {
    let (operands, mut output) = (&[[1_i32; 4][..].into()], [UNWRITTEN]);
    let results = &mut [(&mut output[..]).into()];
    let call = Call { plan: &[0, 4, 1], operands, results, threads: &Spawning(1) };
    assert_eq!(run("reduce", call), Err(InvalidCall("a buffer of the wrong dtype")));
}

#[test]
fn scratch_memory_that_cannot_be_had_is_an_error() {
    let too_much = Some(KernelError::OutOfMemory(1 << 60));
    assert_eq!(scratch::filled(0_u32, 1 << 58).err(), too_much);
    assert_eq!(scratch::AlignedBuffer::default().room(1 << 58).err(), too_much);
}

#[test]
fn a_pool_that_never_helps_delays_nothing() {
    struct Busy(parking_lot::Mutex<Vec<Box<dyn FnOnce() + Send>>>);
    impl Threads for Busy {
        fn count(&self) -> usize {
            4
        }
        fn spawn(&self, task: Box<dyn FnOnce() + Send>, _: f64) {
            self.0.lock().push(task);
        }
    }
    let (pool, ones, mut output) = (Busy(Default::default()), vec![1.0; 1 << 20], [0.0; 16]);
    run_floats(Arch::new(), "reduce", &[0, 1 << 16, 1], &[&ones], &mut output, &pool).unwrap();
    assert_eq!(output, [65536.0; 16]);
    // Helpers that come after the end find nothing to touch.
    drop(ones);
    let late = pool.0.into_inner();
    assert_eq!(late.is_empty(), std::thread::available_parallelism().unwrap().get() == 1);
    late.into_iter().for_each(|task| task());
}
