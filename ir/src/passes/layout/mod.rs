//! Chooses the order in which each tensor's axes lie in memory.
//!
//! Transposes, broadcasts and most reshapes are dropped, and only change a [`View`]. Pointwise ops,
//! slices, pads and reductions work in the order that their operand already has. What is pending is
//! carried out where an op needs a given order. So a chain of convolutions stays channels-last, and
//! is transposed only at its ends.

mod attention;
mod convolution;
mod dot;
mod plan;
mod view;

use crate::builder::picked;
use crate::builder::state::{Builder, with_builder};
use crate::program::{Axes, AxisOrder, Block, Contraction, Instruction, Op, ValueId};
use crate::{Result, other_axes};
use smallvec::SmallVec;
use std::mem::take;
use std::rc::Rc;
use view::{View, leader, positions_in};

pub(super) fn assign_layouts(main: &mut Block) -> Result<()> {
    with_builder(|builder| {
        let mut views = Vec::new();
        views.resize_with(builder.values.len(), || None);
        for (&argument, parameter) in main.arguments.iter().zip(&builder.parameters) {
            let is_weight = parameter.is_weight;
            views[argument.index()] =
                Some(Rc::new(View { is_weight, ..View::of(builder, argument) }));
        }
        Layout { builder, views }.block(main, false)
    })
}

struct Layout<'a> {
    builder: &'a mut Builder,
    /// For each value of the old program. One that has none lies as it did.
    views: Vec<Option<Rc<View>>>,
}

impl Layout<'_> {
    fn view(&self, value: ValueId) -> Rc<View> {
        self.views[value.index()].clone().unwrap_or_else(|| Rc::new(View::of(self.builder, value)))
    }

    /// Replaces each of `values` by one that has its axes in their logical order.
    fn settle(&mut self, values: &mut [ValueId]) -> Result<()> {
        for value in values {
            if let Some(view) = &self.views[value.index()] {
                *value = view.in_order(self.builder, &view.logical_order())?;
            }
        }
        Ok(())
    }

    fn block(&mut self, block: &mut Block, captures: bool) -> Result<()> {
        let Block { arguments, instructions, mut results } = take(block);
        let location = self.builder.location;
        self.builder.open_block(arguments, captures, instructions.len());
        instructions.into_iter().try_for_each(|instruction| self.instruction(instruction))?;
        self.builder.location = location;
        self.settle(&mut results)?;
        *block = self.builder.close_block(results);
        Ok(())
    }

    fn instruction(&mut self, mut instruction: Box<Instruction>) -> Result<()> {
        self.builder.location = instruction.location;
        let captures = instruction.op.captures();
        instruction.regions.iter_mut().try_for_each(|region| self.block(region, captures))?;
        let mut operands = SmallVec::<[Rc<View>; 4]>::new();
        instruction.operands.iter().for_each(|&operand| operands.push(self.view(operand)));
        if let Some(view) = self.as_view(&instruction, &operands)? {
            self.views[instruction.results[0].index()] = Some(Rc::new(view));
            return Ok(());
        }
        if let Some(views) = attention::for_kernel(self.builder, &instruction, &operands)? {
            for (result, view) in instruction.results.iter().zip(views) {
                self.views[result.index()] = Some(Rc::new(view));
            }
            return Ok(());
        }
        let Some(order) = self.reorder(&mut instruction, &operands)? else {
            self.settle(&mut instruction.operands)?;
            self.builder.push(instruction);
            return Ok(());
        };
        for &result in &instruction.results {
            let ty = &mut self.builder.values[result.index()].ty;
            let view = View::new(result, ty.clone(), &order);
            ty.sizes = view.sizes_of(&order);
            self.views[result.index()] = Some(Rc::new(view));
        }
        self.builder.push(instruction);
        Ok(())
    }

    /// The result of an instruction that is dropped, or replaced by others.
    fn as_view(
        &mut self,
        instruction: &Instruction,
        operands: &[Rc<View>],
    ) -> Result<Option<View>> {
        let Some(x) = operands.first() else { return Ok(None) };
        let ty = self.builder.ty(instruction.results[0]).clone();
        Ok(Some(match &instruction.op {
            Op::Transpose(order) => x.relabelled(ty.sizes, |axis| positions_in(order, &[axis])[0]),
            Op::Broadcast(axes) => x.relabelled(ty.sizes, |axis| axes[axis]),
            Op::Reshape => x.reshaped(self.builder, &ty.sizes)?,
            Op::Slice(_) if x.axes.iter().all(|&axis| x.sizes[axis] == ty.sizes[axis]) => {
                x.relabelled(ty.sizes, |axis| axis)
            }
            Op::Reverse(axes) if !axes.iter().any(|axis| x.axes.contains(axis)) => View::clone(x),
            Op::Convert if x.is_weight && x.dtype.widened() == ty.dtype => {
                View { dtype: ty.dtype, ..View::clone(x) }
            }
            Op::LayOut(AxisOrder::Given(order)) => x.laid_out(self.builder, order)?,
            Op::LayOut(AxisOrder::RightFactor) => x.laid_out(self.builder, &x.logical_order())?,
            Op::Dot => dot::for_xla(self.builder, x, &operands[1], ty)?,
            Op::Contraction(Contraction::Dot) => {
                dot::for_kernel(self.builder, x, &operands[1], ty)?
            }
            Op::Convolution { how, .. } => {
                convolution::for_xla(self.builder, x, &operands[1], how, ty)?
            }
            Op::Contraction(Contraction::Convolution(how)) => {
                convolution::for_kernel(self.builder, x, &operands[1], how, ty)?
            }
            _ => return Ok(None),
        }))
    }

    /// Makes an instruction work in its operands' own order, if it can, and gives its results' order.
    fn reorder(
        &mut self,
        instruction: &mut Instruction,
        views: &[Rc<View>],
    ) -> Result<Option<Axes>> {
        let Instruction { op, operands, results, .. } = instruction;
        let Some((tensors, order)) = self.operand_order(op, views, results) else {
            return Ok(None);
        };
        let (reordered, others) = operands.split_at_mut(tensors);
        for (operand, view) in reordered.iter_mut().zip(views) {
            *operand = view.in_order(self.builder, &order)?;
        }
        self.settle(others)?;
        Ok(Some(permute_attributes(op, others, views, order)))
    }

    /// How many of the first operands can take any order, and the one that suits them best.
    fn operand_order(
        &self,
        op: &Op,
        views: &[Rc<View>],
        results: &[ValueId],
    ) -> Option<(usize, Axes)> {
        let x = views.first()?;
        let is_pointwise_bitcast =
            *op == Op::BitcastConvert && self.builder.ty(results[0]).sizes == x.sizes;
        Some(match op {
            _ if op.is_pointwise() || is_pointwise_bitcast => {
                (views.len(), self.pointwise_order(views))
            }
            Op::Slice(_) | Op::Reverse(_) | Op::OptimizationBarrier | Op::Store => {
                (1, x.axes.clone())
            }
            Op::Pad(_) | Op::DynamicSlice | Op::Gather(_) => (1, x.cheapest_order()),
            Op::DynamicUpdateSlice => (2, x.cheapest_order()),
            Op::Concatenate { .. } => (views.len(), leader(views).cheapest_order()),
            Op::Reduce { .. } | Op::ReduceWindow(_) | Op::Sort { .. } => {
                (results.len(), leader(&views[..results.len()]).cheapest_order())
            }
            _ => return None,
        })
    }

    /// A pointwise op works only along the axes that vary.
    fn pointwise_order(&self, views: &[Rc<View>]) -> Axes {
        let varies = |axis: &usize| views.iter().any(|view| view.axes.contains(axis));
        let leader = leader(views);
        let mut order = leader.cheapest_order();
        order.retain(|axis| varies(axis) || leader.sizes[*axis] == 1);
        // XLA updates a donated input in place only if no reshape stands between it and the output.
        if !leader.lies_in(self.builder, &order) {
            order.retain(|axis| varies(axis));
        }
        order
    }
}

/// Rewrites what `op` says of each axis, for tensors that lie in `order`, and gives its results' order.
/// `others` are the operands that follow the tensors.
fn permute_attributes(
    op: &mut Op,
    others: &mut [ValueId],
    views: &[Rc<View>],
    order: Axes,
) -> Axes {
    let rank = views[0].sizes.len();
    match op {
        Op::Slice(spans) => *spans = picked(spans, &order),
        Op::Pad(padding) => *padding = picked(padding, &order),
        Op::ReduceWindow(window) => *window = picked(window, &order),
        Op::Reverse(axes) => *axes = positions_in(&order, axes),
        Op::Concatenate { axis } | Op::Sort { axis } => *axis = positions_in(&order, &[*axis])[0],
        Op::DynamicSlice | Op::DynamicUpdateSlice => {
            others.copy_from_slice(&picked::<_, Vec<_>>(others, &order));
        }
        // One element is not worth a call.
        Op::Store if order.is_empty() => *op = Op::OptimizationBarrier,
        Op::Reduce { axes, .. } => {
            let kept = other_axes(rank, axes);
            *axes = positions_in(&order, axes);
            axes.sort_unstable();
            return positions_in(&kept, &order);
        }
        Op::Gather(axes) => {
            let (batch, rest) = (views[1].sizes.len() - 1, other_axes(rank, axes));
            *axes = positions_in(&order, axes);
            return (0..batch)
                .chain(positions_in(&rest, &order).iter().map(|at| batch + at))
                .collect();
        }
        _ => {}
    }
    order
}
