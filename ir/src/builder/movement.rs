//! Ops that cut, pad and join tensors. Each works in its operand's own order of axes.

use super::in_place::may_read_target;
use super::state::{Instruction, Ssa, or_keep_error};
use super::{
    Symbol, Target, Value, broadcast_along, broadcast_to, cast, leader, positions_in, print,
    reshape, select, stored, target, verify, verify_axes,
};
use crate::{DType, Result};
use itertools::{Itertools, izip};

/// Every `step`th index of one axis, from `start` and below `end`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Span {
    pub start: i64,
    pub end: i64,
    pub step: i64,
}

impl Span {
    /// `count` indices, `step` apart.
    pub fn stepping(start: i64, count: i64, step: i64) -> Self {
        Self { start, end: start + if count == 0 { 0 } else { (count - 1) * step + 1 }, step }
    }
}

/// What [`pad`] adds to one axis. A negative amount at an edge cuts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Padding {
    pub low: i64,
    pub high: i64,
    /// Between neighbours.
    pub interior: i64,
}

/// The items of `per_axis` in `order`, as an attribute.
fn attribute<T>(order: &[usize], per_axis: &[T], field: impl Fn(&T) -> i64) -> String {
    print::array(&order.iter().map(|&axis| field(&per_axis[axis])).collect_vec())
}

/// Emits an instruction whose result has these logical sizes and lies in `order`.
fn emit_in_order(
    instruction: Instruction,
    dtype: DType,
    sizes: &[i64],
    order: Vec<usize>,
) -> Result<Value> {
    let ssa = instruction.emit(dtype, order.iter().map(|&axis| sizes[axis]).collect_vec())?;
    Ok(Value::laid_out(ssa, sizes, order))
}

/// The index along `axis`, at every place of an `i64` tensor with these sizes.
pub fn iota(sizes: &[i64], axis: usize) -> Value {
    or_keep_error(0.into(), || {
        verify_axes(&[axis], sizes.len())?;
        let indices = Instruction::new("stablehlo.iota", [])
            .attribute("iota_dimension", print::integer(0))
            .emit(DType::I64, [sizes[axis]])?;
        Ok(broadcast_along(Value::of(indices), sizes, &[axis]))
    })
}

/// The elements within one span for each axis.
pub fn slice(x: Value, spans: &[Span]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        let fits = |(span, &size): (&Span, &i64)| {
            0 <= span.start && span.start <= span.end && span.end <= size && span.step > 0
        };
        verify!(
            spans.len() == symbol.sizes.len() && spans.iter().zip(&symbol.sizes).all(fits),
            "{spans:?} is no slice of the sizes {:?}",
            symbol.sizes
        );
        let count =
            |span: &Span| (span.end - span.start).unsigned_abs().div_ceil(span.step as u64) as i64;
        let sizes = spans.iter().map(count).collect_vec();
        let order = symbol.axes.clone();
        if symbol.sizes_of(&order) == order.iter().map(|&axis| sizes[axis]).collect_vec()
            && !sizes.contains(&0)
        {
            return Ok(Symbol { sizes, ..symbol }.register());
        }
        let instruction = Instruction::new("stablehlo.slice", [symbol.in_order(&order)?])
            .attribute("start_indices", attribute(&order, spans, |span| span.start))
            .attribute("limit_indices", attribute(&order, spans, |span| span.end))
            .attribute("strides", attribute(&order, spans, |span| span.step));
        emit_in_order(instruction, symbol.dtype, &sizes, order)
    })
}

/// `length` indices of one axis, from `start`.
pub fn narrow(x: Value, axis: usize, start: i64, length: i64) -> Value {
    or_keep_error(x, || {
        let mut spans = x.sizes().iter().map(|&size| Span::stepping(0, size, 1)).collect_vec();
        verify_axes(&[axis], spans.len())?;
        spans[axis] = Span::stepping(start, length, 1);
        Ok(slice(x, &spans))
    })
}

/// `x` with `fill` around and between its elements, by one [`Padding`] for each axis.
pub fn pad(x: Value, fill: impl Into<Value>, padding: &[Padding]) -> Value {
    let fill = fill.into();
    or_keep_error(x, || {
        let symbol = x.symbol();
        verify!(
            padding.len() == symbol.sizes.len(),
            "{padding:?} does not pad the sizes {:?}",
            symbol.sizes
        );
        if padding.iter().all(|&padding| padding == Padding::default()) {
            return Ok(x);
        }
        let padded = |(&size, padding): (&i64, &Padding)| {
            let gaps = (size - 1).max(0).saturating_mul(padding.interior);
            [gaps, padding.low, padding.high].into_iter().fold(size, i64::saturating_add)
        };
        let sizes = symbol.sizes.iter().zip(padding).map(padded).collect_vec();
        let fill = reshape(fill.adapted_to(symbol.dtype)?, &[]);
        if x.numel() == 0 || sizes.contains(&0) {
            return Ok(broadcast_to(fill, &sizes));
        }
        if padding.iter().any(|padding| padding.low.min(padding.high) < 0) {
            return Ok(pad_and_cut(x, fill, padding, &sizes));
        }
        let order = symbol.cheapest_order();
        let instruction = Instruction::new(
            "stablehlo.pad",
            [symbol.in_order(&order)?, fill.symbol().in_logical_order()?],
        )
        .attribute("edge_padding_low", attribute(&order, padding, |padding| padding.low))
        .attribute("edge_padding_high", attribute(&order, padding, |padding| padding.high))
        .attribute("interior_padding", attribute(&order, padding, |padding| padding.interior));
        emit_in_order(instruction, symbol.dtype, &sizes, order)
    })
}

/// XLA's CPU code counts on the algebraic simplifier to turn negative padding into a slice.
fn pad_and_cut(x: Value, fill: Value, padding: &[Padding], sizes: &[i64]) -> Value {
    let grown = |each: &Padding| Padding { low: each.low.max(0), high: each.high.max(0), ..*each };
    let kept =
        |(each, &size): (&Padding, _)| Span::stepping(each.low.min(0).saturating_neg(), size, 1);
    let padded = pad(x, fill, &padding.iter().map(grown).collect_vec());
    slice(padded, &padding.iter().zip(sizes).map(kept).collect_vec())
}

/// `x` with the order of the elements reversed along `axes`.
pub fn reverse(x: Value, axes: &[usize]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        verify_axes(axes, symbol.sizes.len())?;
        let positions = positions_in(&symbol.axes, axes);
        if positions.is_empty() {
            return Ok(x);
        }
        let instruction = Instruction::new("stablehlo.reverse", [symbol.in_order(&symbol.axes)?])
            .attribute("dimensions", print::array(&positions));
        emit_in_order(instruction, symbol.dtype, &symbol.sizes, symbol.axes.clone())
    })
}

/// Joins tensors that differ only in their size along `axis`.
pub fn concatenate(parts: &[Value], axis: usize) -> Value {
    or_keep_error(false.into(), || {
        let symbols = parts.iter().map(|part| part.symbol()).collect_vec();
        let Some(first) = leader(&symbols) else {
            return Err(crate::Error::FaultyEntry("there is nothing to concatenate".into()));
        };
        verify_axes(&[axis], first.sizes.len())?;
        let mut sizes = first.sizes.clone();
        sizes[axis] = 0;
        for part in &symbols {
            let same = |(index, a, b)| index == axis || a == b;
            let fits = part.sizes.len() == sizes.len() && izip!(0.., &part.sizes, &sizes).all(same);
            verify!(
                fits && part.dtype == first.dtype,
                "the parts to concatenate differ in dtype or sizes"
            );
            sizes[axis] = sizes[axis].saturating_add(part.sizes[axis]);
        }
        let order = first.cheapest_order();
        let placed: Vec<Ssa> = symbols.iter().map(|part| part.in_order(&order)).try_collect()?;
        let instruction = Instruction::new("stablehlo.concatenate", placed)
            .attribute("dimension", print::integer(positions_in(&order, &[axis])[0]));
        emit_in_order(instruction, first.dtype, &sizes, order)
    })
}

/// `x` and then its `starts`, as the operands of a dynamic slice in `order`.
fn with_starts(mut operands: Vec<Ssa>, starts: &[Value], order: &[usize]) -> Result<Vec<Ssa>> {
    verify!(
        starts.len() == order.len(),
        "{} starts were given for {} axes",
        starts.len(),
        order.len()
    );
    for &axis in order {
        operands.push(reshape(cast(starts[axis], DType::I64), &[]).symbol().in_logical_order()?);
    }
    Ok(operands)
}

/// A block of `sizes` from computed `starts`, which XLA moves so that the block lies within `x`.
pub fn dynamic_slice(x: Value, starts: &[Value], sizes: &[i64]) -> Value {
    or_keep_error(x, || {
        let symbol = x.symbol();
        verify!(
            sizes.len() == symbol.sizes.len(),
            "{sizes:?} is no block of the sizes {:?}",
            symbol.sizes
        );
        let order = symbol.cheapest_order();
        let operands = with_starts(vec![symbol.in_order(&order)?], starts, &order)?;
        let instruction = Instruction::new("stablehlo.dynamic_slice", operands)
            .attribute("slice_sizes", attribute(&order, sizes, |&size| size));
        emit_in_order(instruction, symbol.dtype, sizes, order)
    })
}

/// `x` with the block at `starts` replaced by `update`.
pub fn update_slice(x: Value, update: Value, starts: &[Value]) -> Value {
    or_keep_error(x, || {
        let (symbol, block) = (x.symbol(), update.adapted_to(x.dtype())?.symbol());
        verify!(
            block.sizes.len() == symbol.sizes.len(),
            "{:?} is no block of {:?}",
            block.sizes,
            symbol.sizes
        );
        if block.sizes == symbol.sizes {
            return Ok(block.register());
        }
        let order = symbol.cheapest_order();
        let (old, mut new) = (symbol.in_order(&order)?, block.in_order(&order)?);
        if may_read_target(old, new) {
            if target() == Target::Cpu {
                return Ok(merge_slice(x, block.register(), starts));
            }
            let laid_out = Value::laid_out(new, &block.sizes, order.iter().copied());
            new = stored(laid_out).symbol().in_order(&order)?;
        }
        overwrite(&symbol, old, new, starts, order)
    })
}

fn overwrite(x: &Symbol, old: Ssa, new: Ssa, starts: &[Value], order: Vec<usize>) -> Result<Value> {
    let operands = with_starts(vec![old, new], starts, &order)?;
    let instruction = Instruction::new("stablehlo.dynamic_update_slice", operands);
    emit_in_order(instruction, x.dtype, &x.sizes, order)
}

/// [`update_slice`] into new memory, for where nothing can stop a fusion.
fn merge_slice(x: Value, update: Value, starts: &[Value]) -> Value {
    let among_zeros = |block: Value| {
        or_keep_error(x, || {
            let zeros = broadcast_to(cast(0, block.dtype()), &x.sizes()).symbol();
            let order = x.symbol().cheapest_order();
            let (old, new) = (zeros.in_order(&order)?, block.symbol().in_order(&order)?);
            overwrite(&zeros, old, new, starts, order)
        })
    };
    let is_new = among_zeros(broadcast_to(cast(1, DType::Bool), &update.sizes()));
    select(is_new, among_zeros(update), x)
}
