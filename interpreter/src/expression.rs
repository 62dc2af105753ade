//! Pointwise instructions, as calls of vector functions on registers that hold one tile each.

use crate::elements::{self, LaneFunction, Lanes};
use crate::{Error, Result};
use opwright_ir::DType;
use opwright_ir::program::Op;
use smallvec::SmallVec;

/// The most elements in a tile. The registers of a usual expression then fit the first-level cache.
pub(crate) const TILE: usize = 512;

/// An input of an expression that is being built, or the result of one of its calls.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Node {
    Input(u32),
    Call(u32),
}

#[derive(Default)]
pub(crate) struct ExpressionBuilder {
    inputs: u32,
    calls: Vec<(LaneFunction, [Node; 3])>,
    widest: usize,
    cost: usize,
}

/// It works on a table of pointers: those of its inputs, its outputs, and then its registers.
pub(crate) struct Expression {
    calls: Vec<LaneCall>,
    pub inputs: usize,
    pub outputs: usize,
    pub registers: usize,
    /// The bytes of its widest element.
    pub widest: usize,
    /// About how many additions take as long as it does for one element.
    pub cost: usize,
}

struct LaneCall {
    function: LaneFunction,
    result: u32,
    operands: [u32; 3],
}

impl ExpressionBuilder {
    pub fn input(&mut self, dtype: DType) -> Node {
        self.widest = self.widest.max(dtype.bytes());
        self.inputs += 1;
        Node::Input(self.inputs - 1)
    }

    /// The result of a pointwise instruction, whose last operand is of `from`.
    pub fn apply(&mut self, op: &Op, operands: &[Node], from: DType, to: DType) -> Result<Node> {
        if from.widened() == from || *op == Op::Select || (*op == Op::Convert && to == DType::F32) {
            return self.call(op, operands, from, to);
        }
        // Half precision is computed in single precision, and rounded after each instruction.
        let widen = |&operand: &Node| self.call(&Op::Convert, &[operand], from, DType::F32);
        let operands: SmallVec<[Node; 2]> = operands.iter().map(widen).collect::<Result<_>>()?;
        if *op == Op::Convert || to != from {
            return self.call(op, &operands, DType::F32, to);
        }
        let wide = self.call(op, &operands, DType::F32, DType::F32)?;
        self.call(&Op::Convert, &[wide], DType::F32, to)
    }

    fn call(&mut self, op: &Op, operands: &[Node], from: DType, to: DType) -> Result<Node> {
        let unsupported = || Error::Unsupported(format!("{op:?} from {from} to {to}"));
        self.widest = self.widest.max(to.bytes());
        self.cost += elements::cost(op, from);
        Ok(self.push(elements::function(op, from, to).ok_or_else(unsupported)?, operands))
    }

    fn push(&mut self, function: LaneFunction, operands: &[Node]) -> Node {
        let operands = std::array::from_fn(|place| *operands.get(place).unwrap_or(&operands[0]));
        self.calls.push((function, operands));
        Node::Call(self.calls.len() as u32 - 1)
    }

    /// Assigns the registers. Each output is written by a call of its own.
    pub fn finish(mut self, outputs: &[(Node, DType)]) -> Expression {
        let mut places: SmallVec<[Option<u32>; 32]> = SmallVec::from_elem(None, self.calls.len());
        for (place, &(node, dtype)) in (self.inputs..).zip(outputs) {
            match node {
                Node::Call(call) if places[call as usize].is_none() => {
                    places[call as usize] = Some(place)
                }
                _ => {
                    self.push(elements::identity(dtype), &[node]);
                    places.push(Some(place));
                }
            }
        }
        // From the last call back, a register is taken at its value's last use, and is free before
        // the call that writes it.
        let first_register = self.inputs + outputs.len() as u32;
        let (mut free, mut registers) = (SmallVec::<[u32; 8]>::new(), 0);
        let mut calls = Vec::with_capacity(self.calls.len());
        for (index, &(function, operands)) in self.calls.iter().enumerate().rev() {
            let Some(result) = places[index] else { continue };
            let operands = operands.map(|operand| match operand {
                Node::Input(input) => input,
                Node::Call(call) => *places[call as usize].get_or_insert_with(|| {
                    free.pop().unwrap_or_else(|| {
                        registers += 1;
                        first_register + registers - 1
                    })
                }),
            });
            free.extend((result >= first_register).then_some(result));
            calls.push(LaneCall { function, result, operands });
        }
        calls.reverse();
        let (inputs, registers) = (self.inputs as usize, registers as usize);
        Expression {
            calls,
            inputs,
            outputs: outputs.len(),
            registers,
            widest: self.widest,
            cost: self.cost,
        }
    }
}

impl Expression {
    /// The distance between registers of this many elements. It is no multiple of a page, at which
    /// a load would wait for a store to another register.
    pub fn register_bytes(&self, elements: usize) -> usize {
        (elements * self.widest).next_multiple_of(64) + 64
    }

    /// # Safety
    /// Each of `pointers` must have room for `count` elements. No output or register may overlap another
    /// of them.
    pub unsafe fn evaluate(&self, pointers: &[*mut u8], count: usize) {
        for LaneCall { function, result, operands } in &self.calls {
            let operands = operands.map(|operand| pointers[operand as usize].cast_const());
            // SAFETY: the caller's promise. No call's result has the place of one of its operands.
            unsafe { function(Lanes { out: pointers[*result as usize], operands, count }) }
        }
    }
}
