//! The region of a reduction, a scatter or a sort, applied to many elements at once.

use crate::copy::copy_axes;
use crate::expression::{Expression, ExpressionBuilder, Node};
use crate::planner::is_alias;
use crate::{Error, Memory, Result};
use opwright_ir::program::{Binary, Block, Op, ValueId, ValueInfo};
use opwright_ir::{DType, Program, encode};
use opwright_kernels::Axis;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Whether all that `region` does is to add its two arguments.
pub(crate) fn is_addition(region: &Block) -> bool {
    matches!(&region.instructions[..], [only] if only.op == Op::Binary(Binary::Add)
        && *only.operands == region.arguments && *only.results == region.results)
}

pub(crate) struct Combiner {
    /// Its inputs are the region's arguments, and then its constants.
    expression: Expression,
    constants: Vec<Memory>,
    /// The bytes in an element of each result.
    widths: Vec<usize>,
}

impl Combiner {
    pub fn of_region(program: &Program, region: &Block) -> Result<Self> {
        let dtype = |value: &ValueId| program.values[value.index()].ty.dtype;
        let (mut builder, mut constants) = (ExpressionBuilder::default(), Vec::new());
        let mut nodes: FxHashMap<ValueId, Node> = region
            .arguments
            .iter()
            .map(|argument| (*argument, builder.input(dtype(argument))))
            .collect();
        for value in
            region.instructions.iter().flat_map(|each| &each.operands).chain(&region.results)
        {
            if let ValueInfo { ty, splat: Some(number) } = &program.values[value.index()] {
                constants.push(Memory::copy_of(&encode(ty.dtype, *number))?);
                nodes.insert(*value, builder.input(ty.dtype));
            }
        }
        for instruction in &region.instructions {
            let operands: Vec<Node> =
                instruction.operands.iter().map(|operand| nodes[operand]).collect();
            let result = instruction.results[0];
            let is_number = program.values[result.index()].ty.numel() == 1;
            let node = match (&instruction.op, instruction.operands.last()) {
                (Op::Store | Op::OptimizationBarrier | Op::Broadcast(_), _) if is_number => {
                    operands[0]
                }
                _ if is_number && is_alias(program, instruction) => operands[0],
                (op, Some(last)) if is_number && op.is_pointwise() => {
                    builder.apply(op, &operands, dtype(last), dtype(&result))?
                }
                (op, _) => {
                    return Err(Error::Unsupported(format!(
                        "{op:?} in a function of single elements"
                    )));
                }
            };
            nodes.insert(result, node);
        }
        let results: Vec<_> =
            region.results.iter().map(|result| (nodes[result], dtype(result))).collect();
        let widths = results.iter().map(|(_, dtype)| dtype.bytes()).collect();
        Ok(Self { expression: builder.finish(&results), constants, widths })
    }

    /// One instruction on two elements.
    pub fn of_op(op: &Op, dtype: DType) -> Result<Self> {
        let mut builder = ExpressionBuilder::default();
        let operands = [builder.input(dtype), builder.input(dtype)];
        let result = builder.apply(op, &operands, dtype, dtype)?;
        let expression = builder.finish(&[(result, dtype)]);
        Ok(Self { expression, constants: Vec::new(), widths: vec![dtype.bytes()] })
    }

    pub fn cost(&self) -> usize {
        self.expression.cost
    }

    /// The registers with which one thread applies it to as many as `lanes` elements at once.
    pub fn evaluator(&self, lanes: usize) -> Evaluator<'_> {
        let Expression { inputs, outputs, registers, .. } = self.expression;
        let (arguments, each) =
            (inputs - self.constants.len(), self.expression.register_bytes(lanes));
        let own = self.constants.len() + outputs + registers;
        let mut scratch = vec![0_u128; own * each / size_of::<u128>()];
        let start = scratch.as_mut_ptr().cast::<u8>();
        let pointers = std::iter::repeat_n(start, arguments)
            .chain((0..own).map(|index| start.wrapping_add(index * each)));
        let pointers: SmallVec<_> = pointers.collect();
        for (constant, &register) in self.constants.iter().zip(&pointers[arguments..]) {
            let width = constant.bytes().len();
            let axis = Axis { size: lanes, strides: [width as isize, 0] };
            // SAFETY: a register has room for that many of the widest element.
            unsafe { copy_axes(register, constant.start(), &[axis], width) }
        }
        Evaluator { combiner: self, lanes, pointers, _scratch: scratch }
    }
}

pub(crate) struct Evaluator<'a> {
    combiner: &'a Combiner,
    lanes: usize,
    pointers: SmallVec<[*mut u8; 16]>,
    _scratch: Vec<u128>,
}

impl Evaluator<'_> {
    /// Gives the registers that hold the results.
    ///
    /// # Safety
    /// Each of the region's arguments must have `count` elements, which is at most the lanes.
    pub unsafe fn evaluate(
        &mut self,
        arguments: impl Iterator<Item = *mut u8>,
        count: usize,
    ) -> &[*mut u8] {
        let expression = &self.combiner.expression;
        self.pointers.iter_mut().zip(arguments).for_each(|(pointer, argument)| *pointer = argument);
        // SAFETY: the caller's promise. The other pointers are to registers of its own.
        unsafe { expression.evaluate(&self.pointers, count) };
        &self.pointers[expression.inputs..][..expression.outputs]
    }

    /// Writes the combination of `count` elements of `left` and of `right` to `out`. Each has a pointer
    /// for each result. Up to the lanes, all are read before any is written.
    ///
    /// # Safety
    /// All those elements must lie within their memory.
    pub unsafe fn combine(
        &mut self,
        out: &[*mut u8],
        left: &[*mut u8],
        right: &[*mut u8],
        count: usize,
    ) {
        let (widths, lanes) = (&self.combiner.widths, self.lanes);
        for start in (0..count).step_by(lanes) {
            let moved = |(pointer, width): (&*mut u8, &usize)| pointer.wrapping_add(start * width);
            let arguments = left.iter().zip(widths).chain(right.iter().zip(widths)).map(moved);
            let count = lanes.min(count - start);
            // SAFETY: the caller's promise.
            unsafe {
                for (&result, (out, width)) in
                    self.evaluate(arguments, count).iter().zip(out.iter().zip(widths))
                {
                    moved((out, width)).copy_from_nonoverlapping(result, count * width);
                }
            }
        }
    }
}
