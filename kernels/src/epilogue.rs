//! Pointwise steps that a kernel applies to its `f32` result, part by part, while that is in the cache.
//!
//! A plan that has an epilogue starts with minus the number of its steps. Each step is then four numbers: its
//! place in [`FUNCTIONS`], and its three arguments. An argument of 0 is the kernel's result, and one of `n`
//! that of the `n`th step. The last step gives the output. Each rounds as it would in a loop of its own.
#![allow(unsafe_code)]

use crate::threads::{Team, Threads};
use crate::vector_math::{self, maximum, minimum};
use crate::{Call, InvalidCall, KernelError, scratch};
use pulp::{Simd, WithSimd};
use std::mem::MaybeUninit;
use std::slice::{from_raw_parts, from_raw_parts_mut};

const MOST_STEPS: usize = 32;
/// The elements that go through all the steps together.
const CHUNK: usize = 512;
const TASK: usize = 8 * CHUNK;

#[derive(Clone, Copy, PartialEq)]
enum Function {
    /// The next of the call's last operands, repeated until it is as long as the output.
    Operand,
    /// The number whose bits are the first argument.
    Constant,
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    /// These two give 1 or 0.
    Less,
    LessOrEqual,
    Select,
    Negate,
    Exp,
    Expm1,
    Log1p,
    Logistic,
    Tanh,
    Erf,
    /// No plan has these. Each stands for two steps, and rounds after both.
    MultiplyThenAdd,
    TimesLogistic,
}
use Function::*;

const FUNCTIONS: [Function; 18] = [
    Operand,
    Constant,
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    Less,
    LessOrEqual,
    Select,
    Negate,
    Exp,
    Expm1,
    Log1p,
    Logistic,
    Tanh,
    Erf,
];

enum EpilogueStep<'a> {
    /// An operand that is as long as the output, or at least as a chunk.
    Long(&'a [f32]),
    /// A shorter one. From `start` on, `repeated` has a period of it and a chunk more.
    Periodic {
        start: usize,
        period: usize,
    },
    Apply(Function, [usize; 3]),
    /// One that a later step has taken over.
    Merged,
}

#[derive(Default)]
pub(crate) struct Epilogue<'a> {
    steps: Vec<EpilogueStep<'a>>,
    repeated: Vec<f32>,
}

impl<'a> Epilogue<'a> {
    /// Takes the epilogue's numbers and operands out of `call`, if it has one.
    pub fn take(call: &mut Call<'_, 'a>) -> Result<Self, KernelError> {
        let (mut epilogue, unfit) = (Self::default(), || InvalidCall("a faulty epilogue"));
        let (&[count @ ..0, ref rest @ ..], [output]) = (call.plan, &mut *call.results) else {
            return Ok(epilogue);
        };
        let count = Some(count.unsigned_abs() as usize).filter(|&count| count <= MOST_STEPS);
        let (steps, plan) =
            count.and_then(|count| rest.split_at_checked(4 * count)).ok_or_else(unfit)?;
        let steps = steps.as_chunks::<4>().0;
        let given = steps.iter().filter(|[code, ..]| *code == Operand as i64).count();
        let (own, mut operands) =
            call.operands.split_at(call.operands.len().checked_sub(given).ok_or_else(unfit)?);
        (call.plan, call.operands) = (plan, own);
        let length = output.elements::<f32>()?.len();
        for (earlier, &[code, x, y, z]) in steps.iter().enumerate() {
            let arguments = [x, y, z].map(|argument| argument as usize);
            let step = match *FUNCTIONS.get(code as usize).ok_or_else(unfit)? {
                Operand => match operands.split_off_first().ok_or_else(unfit)?.elements()? {
                    elements if length.checked_rem(elements.len()) != Some(0) => {
                        return Err(unfit());
                    }
                    elements if elements.len() >= length.min(CHUNK) => EpilogueStep::Long(elements),
                    elements => epilogue.repeat(elements)?,
                },
                Constant => epilogue.repeat(&[f32::from_bits(x as u32)])?,
                _ if arguments.iter().any(|&argument| argument > earlier) => return Err(unfit()),
                function => EpilogueStep::Apply(function, arguments),
            };
            epilogue.steps.push(step);
        }
        (0..steps.len()).for_each(|place| epilogue.merge_into(place));
        Ok(epilogue)
    }

    /// A batch norm and SiLU are each two steps, which cost less as one.
    fn merge_into(&mut self, place: usize) {
        let EpilogueStep::Apply(function, [x, y, _]) = self.steps[place] else { return };
        for (inner, other) in
            [(x, y), (y, x)].into_iter().filter(|&(inner, other)| inner > 0 && inner != other)
        {
            let reads_it = |step: &&EpilogueStep| matches!(step, EpilogueStep::Apply(_, arguments) if arguments.contains(&inner));
            let merged = match (function, &self.steps[inner - 1]) {
                _ if self.steps.iter().filter(reads_it).count() > 1 => continue,
                (Add, &EpilogueStep::Apply(Multiply, [a, b, _])) => {
                    EpilogueStep::Apply(MultiplyThenAdd, [a, b, other])
                }
                (Multiply, &EpilogueStep::Apply(Logistic, [a, ..])) => {
                    EpilogueStep::Apply(TimesLogistic, [other, a, a])
                }
                _ => continue,
            };
            return (self.steps[inner - 1], self.steps[place]) = (EpilogueStep::Merged, merged);
        }
    }

    fn repeat(&mut self, elements: &[f32]) -> Result<EpilogueStep<'a>, KernelError> {
        let (start, period) = (self.repeated.len(), elements.len());
        scratch::reserve(&mut self.repeated, period + CHUNK)?;
        self.repeated.extend_from_slice(elements);
        while let left @ 1.. = start + period + CHUNK - self.repeated.len() {
            self.repeated.extend_from_within(start..self.repeated.len().min(start + left));
        }
        Ok(EpilogueStep::Periodic { start, period })
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// About how long it takes for this many elements.
    pub fn cycles(&self, elements: usize) -> f64 {
        0.15 * self.steps.len() as f64 * elements as f64
    }

    /// Applies it to `part`, which starts at this place in the output.
    pub fn apply<S: Simd>(&self, simd: S, first: usize, part: &mut [f32]) {
        if !self.is_empty() {
            simd.vectorize(ApplyEpilogue { epilogue: self, first, part });
        }
    }

    /// Applies it in a pass of its own.
    pub fn apply_to_all<S: Simd>(&self, simd: S, output: &mut [f32], threads: &dyn Threads) {
        if self.is_empty() {
            return;
        }
        let team = Team::for_work(threads, self.cycles(output.len()));
        team.share(output.chunks_mut(TASK).enumerate(), |parts| {
            parts.for_each(|(index, part)| self.apply(simd, index * TASK, part));
        });
    }
}

/// The arguments of [`Epilogue::apply`].
struct ApplyEpilogue<'a> {
    epilogue: &'a Epilogue<'a>,
    first: usize,
    part: &'a mut [f32],
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register(#[allow(dead_code, reason = "it is read through pointers")] [f32; CHUNK]);

impl WithSimd for ApplyEpilogue<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let mut registers = [MaybeUninit::uninit(); MOST_STEPS];
        let mut values = [std::ptr::null(); MOST_STEPS + 1];
        for (index, chunk) in self.part.chunks_mut(CHUNK).enumerate() {
            self.epilogue.chunk(self.first + index * CHUNK, chunk, &mut registers, &mut values);
        }
    }
}

impl Epilogue<'_> {
    #[inline(always)]
    fn chunk(
        &self,
        first: usize,
        chunk: &mut [f32],
        registers: &mut [MaybeUninit<Register>; MOST_STEPS],
        values: &mut [*const f32; MOST_STEPS + 1],
    ) {
        let (Self { steps, repeated }, output, count) = (self, chunk.as_mut_ptr(), chunk.len());
        let registers = registers.as_mut_ptr();
        values[0] = output;
        for (place, step) in steps.iter().enumerate() {
            values[place + 1] = match *step {
                EpilogueStep::Merged => continue,
                EpilogueStep::Long(elements) => {
                    // SAFETY: the step has this register to itself.
                    let room = unsafe { from_raw_parts_mut(registers.add(place).cast(), count) };
                    wrapping_around(elements, first, room).as_ptr()
                }
                EpilogueStep::Periodic { start, period: 1 } => repeated[start..].as_ptr(),
                EpilogueStep::Periodic { start, period } => {
                    repeated[start + first % period..].as_ptr()
                }
                EpilogueStep::Apply(function, [x, y, z]) => {
                    let is_output = place + 1 == steps.len() && x != 0 && y != 0 && z != 0;
                    let result =
                        if is_output { output } else { registers.wrapping_add(place).cast() };
                    // SAFETY: each value has `count` elements, and the result is none of the arguments.
                    unsafe {
                        let read = |argument: usize| from_raw_parts(values[argument], count);
                        function.apply(
                            from_raw_parts_mut(result, count),
                            read(x),
                            read(y),
                            read(z),
                        );
                    }
                    result
                }
            };
        }
        if values[steps.len()] != output {
            // SAFETY: the value has `count` elements, apart from the output.
            unsafe { output.copy_from_nonoverlapping(values[steps.len()], count) }
        }
    }
}

/// As many of the repeated `elements` as `room` has, from `first` on. They are copied there only if they wrap around.
#[inline(always)]
fn wrapping_around<'a>(elements: &'a [f32], first: usize, room: &'a mut [f32]) -> &'a [f32] {
    let rest = &elements[if first < elements.len() { first } else { first % elements.len() }..];
    let Some((end, start)) =
        room.split_at_mut_checked(rest.len()).filter(|(_, start)| !start.is_empty())
    else {
        return rest;
    };
    end.copy_from_slice(rest);
    start.copy_from_slice(&elements[..start.len()]);
    room
}

impl Function {
    /// As parameters, the slices are known not to overlap, which the vectoriser needs.
    #[inline(always)]
    fn apply(self, out: &mut [f32], first: &[f32], second: &[f32], third: &[f32]) {
        macro_rules! each {
            (|$x:pat_param, $y:pat_param, $z:pat_param| $value:expr) => {
                for (((out, &$x), &$y), &$z) in out.iter_mut().zip(first).zip(second).zip(third) {
                    *out = $value;
                }
            };
        }
        match self {
            Operand | Constant => {}
            Add => each!(|x, y, _| x + y),
            Subtract => each!(|x, y, _| x - y),
            Multiply => each!(|x, y, _| x * y),
            Divide => each!(|x, y, _| x / y),
            Maximum => each!(|x, y, _| maximum(x, y)),
            Minimum => each!(|x, y, _| minimum(x, y)),
            Less => each!(|x, y, _| if x < y { 1.0 } else { 0.0 }),
            LessOrEqual => each!(|x, y, _| if x <= y { 1.0 } else { 0.0 }),
            Select => each!(|x, y, z| if x != 0.0 { y } else { z }),
            Negate => each!(|x, _, _| -x),
            Exp => each!(|x, _, _| vector_math::exp(x)),
            Expm1 => each!(|x, _, _| vector_math::expm1(x)),
            Log1p => each!(|x, _, _| vector_math::log1p(x)),
            Logistic => each!(|x, _, _| vector_math::logistic(x)),
            Tanh => each!(|x, _, _| vector_math::tanh(x)),
            MultiplyThenAdd => each!(|x, y, z| x * y + z),
            TimesLogistic => each!(|x, y, _| x * vector_math::logistic(y)),
            Erf => each!(|x, _, _| vector_math::erf(x)),
        }
    }
}
