//! Builds many random cases into one program, and runs that on both sides.

use crate::builder::{ZERO, program_for, run_on};
use fastrand::Rng;
use opwright_interpreter::{Memory, Plan, set_thread_limit};
use opwright_ir::*;
use std::sync::Arc;

/// One dtype of each width.
pub const WIDTHS: [DType; 5] = [DType::U8, DType::I16, DType::F32, DType::I64, DType::C128];

/// A tensor's elements repeat after this many. It is a prime, so that no wrong stride goes unseen.
const PERIOD: usize = 1009;

/// What builds one case. Its tensors are parameters, so that XLA folds none.
pub struct Case<'a> {
    pub rng: Rng,
    graph: &'a Graph,
    inputs: &'a mut Vec<HostTensor>,
}

impl Case<'_> {
    pub fn among<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Sizes around the edges of vectors and tiles. One time in three, they are worth several threads.
    pub fn sizes(&mut self, rank: usize) -> Vec<i64> {
        let counts = if self.rng.u8(..3) == 0 { 60_000..200_000 } else { 1..6000 };
        let most = counts.end;
        loop {
            let size = |_| match self.rng.u8(..4) {
                0 => self.rng.i64(1..6),
                1 => self.among(&[7, 8, 15, 16, 17, 32, 33, 64]),
                2 => self.among(&[127, 128, 129, 255, 256, 257, 511, 512, 513, 1030]),
                _ => self.rng.i64(1..most) >> self.rng.u8(..14) | 1,
            };
            let sizes: Vec<i64> = (0..rank).map(size).collect();
            if counts.contains(&sizes.iter().fold(1, |count, &size| size.saturating_mul(count))) {
                return sizes;
            }
        }
    }

    pub fn any_sizes(&mut self) -> Vec<i64> {
        let rank = self.rng.usize(1..5);
        self.sizes(rank)
    }

    pub fn order(&mut self, rank: usize) -> Vec<usize> {
        let mut order = other_axes(rank, &[]);
        self.rng.shuffle(&mut order);
        order
    }

    /// At least one axis.
    pub fn axes(&mut self, rank: usize) -> Vec<usize> {
        let mut axes = self.order(rank);
        axes.truncate(self.rng.usize(1..=rank));
        axes.sort_unstable();
        axes
    }

    /// Other sizes with as many elements.
    pub fn refactored(&mut self, sizes: &[i64]) -> Vec<i64> {
        let mut others = vec![1; self.rng.usize(1..4)];
        for mut size in sizes.iter().copied() {
            while size > 1 {
                let factor = (2..20).find(|factor| size % factor == 0).unwrap_or(size);
                let place = self.rng.usize(..others.len());
                (others[place], size) = (others[place] * factor, size / factor);
            }
        }
        others
    }

    pub fn parameter(&mut self, tensor: HostTensor) -> Value {
        let value = self.graph.parameter(self.inputs.len(), tensor.dtype(), tensor.sizes(), false);
        self.inputs.push(tensor);
        value.unwrap()
    }

    /// A dense tensor of what `draw` gives. It gives each part of a complex number.
    pub fn drawn(
        &mut self,
        dtype: DType,
        sizes: &[i64],
        mut draw: impl FnMut(&mut Rng) -> Scalar,
    ) -> Value {
        let (count, part) = (sizes.iter().product::<i64>() as usize, dtype.real());
        let parts = count.min(PERIOD) * dtype.bytes() / part.bytes();
        let period: Vec<u8> = (0..parts).flat_map(|_| encode(part, draw(&mut self.rng))).collect();
        let bytes = &period.repeat(count.div_ceil(PERIOD))[..count * dtype.bytes()];
        self.parameter(HostTensor::from_bytes(dtype, sizes, bytes).unwrap())
    }

    /// Small integers, whose sums are exact in any order.
    pub fn dense(&mut self, dtype: DType, sizes: &[i64]) -> Value {
        let range = if dtype.is_bool() { 0..=1 } else { -3..=3 };
        self.drawn(dtype, sizes, |rng| rng.i64(range.clone()).into())
    }

    /// The same, as any mixture of a slice, a reversal, a transpose, a broadcast and a reshape.
    pub fn strided(&mut self, dtype: DType, sizes: &[i64]) -> Value {
        if self.rng.u8(..5) == 0 && !sizes.contains(&0) {
            let others = self.refactored(sizes);
            return reshape(self.strided(dtype, &others), sizes);
        }
        let mut order = self.order(sizes.len());
        if self.rng.u8(..3) > 0 {
            order.sort_unstable();
        }
        order.retain(|_| self.rng.u8(..6) > 0);
        let span = |&axis: &usize| match self.rng.u8(..4) {
            0 => Span::stepping(self.rng.i64(0..3), sizes[axis], self.rng.i64(1..3)),
            _ => Span::stepping(0, sizes[axis], 1),
        };
        let spans: Vec<Span> = order.iter().map(span).collect();
        let stored = self.dense(dtype, &spans.iter().map(|span| span.end).collect::<Vec<_>>());
        let reversed: Vec<usize> = (0..order.len()).filter(|_| self.rng.u8(..5) == 0).collect();
        broadcast_along(reverse(slice(stored, &spans), &reversed), sizes, &order)
    }

    /// An index below `size`, which now and then is out of range.
    pub fn indices(&mut self, sizes: &[i64], size: i64) -> Value {
        self.drawn(DType::I64, sizes, |rng| match rng.u8(..12) {
            0 => [-1, size, i32::MAX.into(), i32::MIN.into()][rng.usize(..4)].into(),
            _ => rng.i64(0..size).into(),
        })
    }
}

/// The program of `count` cases, with its inputs and the case that each result is of.
fn built(
    target: Target,
    count: usize,
    build: &impl Fn(&mut Case, usize) -> Vec<Value>,
) -> (Program, Vec<HostTensor>, Vec<usize>) {
    let (mut inputs, mut owners) = (Vec::new(), Vec::new());
    let program = program_for(target, |graph| {
        let each = (0..count).flat_map(|number| {
            let rng = Rng::with_seed(number as u64);
            let results = build(&mut Case { rng, graph, inputs: &mut inputs }, number);
            owners.extend(results.iter().map(|_| number));
            results
        });
        each.collect()
    });
    (program.unwrap(), inputs, owners)
}

/// The results' bytes. They must not depend on whether the plan may overwrite its arguments.
fn interpret(program: &Program, inputs: &[HostTensor]) -> Vec<Arc<Memory>> {
    set_thread_limit(4);
    let zero = HostTensor::from_slice(&[], &[0.0_f32]).unwrap();
    let given = || {
        let input = |each: &Parameter| if each.input == ZERO { &zero } else { &inputs[each.input] };
        program.parameters.iter().map(input)
    };
    let arguments = || given().map(|input| Arc::new(input.clone().into())).collect();
    let (plan, kept): (_, Vec<Arc<Memory>>) = (Plan::new(program).unwrap(), arguments());
    let [(results, _), (in_place, _)] =
        [kept.clone(), arguments()].map(|all| plan.run(all).unwrap());
    assert!(kept.iter().zip(given()).all(|(after, before)| after.bytes() == before.bytes()));
    for (place, (result, in_place)) in results.iter().zip(in_place).enumerate() {
        assert!(result.bytes() == in_place.bytes(), "result {place} differs in place");
    }
    results
}

/// The real numbers in a tensor, with two for each complex one.
fn parts(dtype: DType, bytes: &[u8]) -> Vec<Scalar> {
    let count = (bytes.len() / dtype.real().bytes()) as i64;
    HostTensor::from_bytes(dtype.real(), &[count], bytes).unwrap().scalars().collect()
}

/// Both sides give equal numbers. Zeros of either sign are equal, and so are NaNs.
pub fn assert_equal(count: usize, build: impl Fn(&mut Case) -> Vec<Value>) {
    assert_close(count, |case, _| build(case), |_, _, _| 0.0);
}

/// `allowed` is given the case's number, the dtype and XLA's number, and gives the largest error.
pub fn assert_close(
    count: usize,
    build: impl Fn(&mut Case, usize) -> Vec<Value>,
    allowed: impl Fn(usize, DType, f64) -> f64,
) {
    let (program, inputs, owners) = built(Target::Interpreter, count, &build);
    let results = interpret(&program, &inputs);
    let expected = run_on(&built(Target::Cpu, count, &build).0, &inputs);
    assert_eq!([results.len(), expected.len()], [owners.len(); 2]);
    let mut faults = Vec::new();
    for ((ours, theirs), &number) in results.iter().zip(&expected).zip(&owners) {
        let (dtype, sizes) = (theirs.dtype(), theirs.sizes());
        assert_eq!(ours.bytes().len(), theirs.bytes().len(), "case {number}");
        if ours.bytes() == theirs.bytes() {
            continue;
        }
        let differs = |(_, (ours, theirs)): &(usize, (Scalar, Scalar))| {
            let (a, b) = (ours.to_f64(), theirs.to_f64());
            let is_near = b.is_finite() && (a - b).abs() <= allowed(number, dtype, b);
            match dtype.is_integral() {
                true => ours != theirs,
                false => !(a == b || is_near || (a.is_nan() && b.is_nan())),
            }
        };
        let pairs = parts(dtype, ours.bytes()).into_iter().zip(parts(dtype, theirs.bytes()));
        faults.extend(pairs.enumerate().filter(differs).take(3).map(|(place, (ours, theirs))| {
            format!("case {number}, {dtype}{sizes:?} at {place}: {ours}, but XLA gives {theirs}")
        }));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The distance from 1 to the next number.
pub fn epsilon(dtype: DType) -> f64 {
    match dtype.real() {
        DType::BF16 => 0.5_f64.powi(7),
        DType::F16 => 0.5_f64.powi(10),
        DType::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}
