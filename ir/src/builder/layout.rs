//! Pending layout. Transposes, broadcasts and most reshapes emit nothing: they change a value's
//! note of how its axes run. The note passes through pointwise ops and reductions, and is acted on
//! only where an op needs a given order. So a chain of convolutions stays channels-last.

use super::state::{Instruction, Ssa, or_keep_error, type_of, with_builder};
use super::{Source, Symbol, Value, emit_constant, print, relaid_parameter, verify};
use crate::{Result, element_count, memory_order, reshaped_strides};
use itertools::Itertools;

impl Symbol {
    /// The sizes of these axes.
    pub fn sizes_of(&self, axes: &[usize]) -> Vec<i64> {
        axes.iter().map(|&axis| self.sizes[axis]).collect()
    }

    /// An order of all the axes that needs no transpose.
    pub fn cheapest_order(&self) -> Vec<usize> {
        let all = 0..self.sizes.len();
        if self.axes.is_sorted() {
            return all.collect();
        }
        all.filter(|axis| !self.axes.contains(axis)).chain(self.axes.iter().copied()).collect()
    }

    /// Whether its source has exactly the axes of `order`, those of size 1 too.
    pub fn lies_in(&self, order: &[usize]) -> bool {
        matches!(self.source, Source::Computed(ssa) if type_of(ssa).sizes == self.sizes_of(order))
    }

    pub fn in_logical_order(&self) -> Result<Ssa> {
        self.in_order(&(0..self.sizes.len()).collect_vec())
    }

    /// An SSA value that has the axes of `order`, in that order. It must list all of `self.axes`.
    pub fn in_order(&self, order: &[usize]) -> Result<Ssa> {
        let sizes = self.sizes_of(order);
        let source = match self.source {
            Source::Constant(scalar) => return emit_constant(self.dtype, &sizes, &[scalar]),
            Source::Computed(source) => source,
        };
        let (positions, varying): (Vec<usize>, Vec<usize>) =
            order.iter().enumerate().filter(|(_, axis)| self.axes.contains(axis)).unzip();
        let mut ssa = self.transposed(source, &varying)?;
        // A weight's widening waits until here, so that its transpose is of the parameter itself.
        if type_of(ssa).dtype != self.dtype {
            ssa = Instruction::new("stablehlo.convert", [ssa])
                .emit(self.dtype, type_of(ssa).sizes)?;
        }
        if sizes.iter().filter(|&&size| size != 1).count() == varying.len() {
            return emit_reshape(ssa, &sizes);
        }
        Instruction::new(
            "stablehlo.broadcast_in_dim",
            [emit_reshape(ssa, &self.sizes_of(&varying))?],
        )
        .attribute("broadcast_dimensions", print::array(&positions))
        .emit(self.dtype, sizes)
    }

    fn transposed(&self, source: Ssa, wanted: &[usize]) -> Result<Ssa> {
        if wanted == self.axes {
            return Ok(source);
        }
        let (sizes, permutation) = (self.sizes_of(&self.axes), positions_in(&self.axes, wanted));
        if let Some(parameter) = relaid_parameter(source, &sizes, &permutation)? {
            return Ok(parameter);
        }
        Instruction::new("stablehlo.transpose", [emit_reshape(source, &sizes)?])
            .attribute("permutation", print::array(&permutation))
            .emit(type_of(source).dtype, self.sizes_of(wanted))
    }

    /// The same elements under other sizes, with each old axis at the place that `moved` gives.
    fn relabelled(self, sizes: Vec<i64>, moved: impl Fn(usize) -> usize) -> Result<Value> {
        if element_count(&sizes)? == 0 {
            return Ok(Symbol { sizes, ..Symbol::constant(0.into(), self.dtype) }.register());
        }
        let axes = self.axes.iter().map(|&axis| moved(axis)).collect();
        Ok(Symbol { sizes, axes, ..self }.register())
    }
}

/// Where each of `axes` stands in `order`.
pub(super) fn positions_in(order: &[usize], axes: &[usize]) -> Vec<usize> {
    axes.iter().filter_map(|axis| order.iter().position(|other| other == axis)).collect()
}

/// The step along each axis of a dense buffer that has the axes of `order`, and no others.
pub(super) fn steps(sizes: &[i64], order: &[usize]) -> Vec<i64> {
    let mut steps = vec![0; sizes.len()];
    order.iter().rev().fold(1_i64, |step, &axis| {
        steps[axis] = step;
        step.saturating_mul(sizes[axis])
    });
    steps
}

/// Fails unless `axes` are distinct axes of a tensor of this rank.
pub(super) fn verify_axes(axes: &[usize], rank: usize) -> Result<()> {
    let valid = axes.iter().all_unique() && axes.iter().all(|&axis| axis < rank);
    verify!(valid, "{axes:?} are not distinct axes of a tensor of rank {rank}");
    Ok(())
}

/// The axes of a tensor of this rank that are not among `axes`.
pub fn other_axes(rank: usize, axes: &[usize]) -> Vec<usize> {
    (0..rank).filter(|axis| !axes.contains(axis)).collect()
}

/// The axes of a tensor of this rank, with that of the channels moved to the end.
#[doc(hidden)]
pub fn channels_last(rank: usize, channels: usize) -> Vec<usize> {
    (0..channels).chain(channels + 1..rank).chain([channels]).collect()
}

/// XLA can make a copy of a reshape that adds axes of size 1, so no reshape is of another.
pub(super) fn emit_reshape(ssa: Ssa, sizes: &[i64]) -> Result<Ssa> {
    if type_of(ssa).sizes == sizes {
        return Ok(ssa);
    }
    let ssa = with_builder(|builder| {
        let reshape = builder.definition(ssa).filter(|each| each.name == "stablehlo.reshape");
        reshape.map_or(ssa, |reshape| reshape.operands[0])
    });
    let ty = type_of(ssa);
    if ty.sizes == sizes {
        return Ok(ssa);
    }
    Instruction::new("stablehlo.reshape", [ssa]).emit(ty.dtype, sizes)
}

/// The operand whose order an op on all of them should keep: the largest, and among equals one
/// that is permuted, since a convolution put it so and the next will want it so.
pub(super) fn leader(symbols: &[Symbol]) -> Option<&Symbol> {
    let elements = |symbol: &Symbol| symbol.sizes_of(&symbol.axes).iter().product::<i64>();
    symbols.iter().rev().max_by_key(|symbol| (elements(symbol), !symbol.axes.is_sorted()))
}

/// Axis `i` of the result is axis `permutation[i]` of `x`.
pub fn transpose(x: Value, permutation: &[usize]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        verify_axes(permutation, symbol.sizes.len())?;
        verify!(permutation.len() == symbol.sizes.len(), "{permutation:?} leaves out an axis");
        let sizes = symbol.sizes_of(permutation);
        symbol.relabelled(sizes, |axis| positions_in(permutation, &[axis])[0])
    })
}

/// `x` with axis `from` moved so that it becomes axis `to`.
pub fn move_axis(x: Value, from: usize, to: usize) -> Value {
    let mut permutation = other_axes(x.rank(), &[from]);
    permutation.insert(to.min(permutation.len()), from);
    transpose(x, &permutation)
}

/// Repeats `x` to `sizes`. Axis `i` of `x` becomes axis `axes[i]`, and has its size or size 1.
pub fn broadcast_along(x: Value, sizes: &[i64], axes: &[usize]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        verify_axes(axes, sizes.len())?;
        let fits = |(&size, &axis): (&i64, &usize)| size == 1 || size == sizes[axis];
        verify!(
            axes.len() == symbol.sizes.len() && symbol.sizes.iter().zip(axes).all(fits),
            "the sizes {:?} do not broadcast to {sizes:?} along {axes:?}",
            symbol.sizes
        );
        symbol.relabelled(sizes.to_vec(), |axis| axes[axis])
    })
}

/// Repeats `x` to `sizes`, with the last axes aligned, as PyTorch broadcasts.
pub fn broadcast_to(x: Value, sizes: &[i64]) -> Value {
    broadcast_along(x, sizes, &(sizes.len().saturating_sub(x.rank())..sizes.len()).collect_vec())
}

/// The same elements in row-major order, under other sizes.
pub fn reshape(x: Value, sizes: &[i64]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        let count = element_count(sizes)?;
        verify!(count == x.numel(), "the sizes {:?} do not reshape to {sizes:?}", symbol.sizes);
        if count == 0 {
            return symbol.relabelled(sizes.to_vec(), |axis| axis);
        }
        // The layout stays pending exactly where PyTorch's `view` would need no copy.
        let strides = steps(&symbol.sizes, &symbol.axes);
        let Some(strides) = reshaped_strides(&symbol.sizes, &strides, sizes) else {
            return Ok(Value::laid_out(symbol.in_logical_order()?, sizes, 0..sizes.len()));
        };
        let mut axes = memory_order(&strides);
        axes.retain(|&axis| sizes[axis] != 1 && strides[axis] != 0);
        Ok(Symbol { sizes: sizes.to_vec(), axes, ..symbol }.register())
    })
}

/// `x`, laid out now with its axes in `order`, outermost first. The sizes and the values are the
/// same. It puts a transpose before a loop or before many slices, and sets the order of what follows.
pub fn lay_out(x: Value, order: &[usize]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        verify_axes(order, symbol.sizes.len())?;
        verify!(order.len() == symbol.sizes.len(), "{order:?} leaves out an axis");
        Ok(Value::laid_out(symbol.in_order(order)?, &symbol.sizes, order.iter().copied()))
    })
}

/// `x`, hidden from XLA's rewrites. An accelerator also fuses nothing across it; the CPU may, and
/// [`stored`](super::stored) stops that.
pub fn barrier(x: Value) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        let ssa =
            Instruction::new("stablehlo.optimization_barrier", [symbol.in_order(&symbol.axes)?])
                .emit(symbol.dtype, symbol.sizes_of(&symbol.axes))?;
        Ok(Value::laid_out(ssa, &symbol.sizes, symbol.axes))
    })
}
