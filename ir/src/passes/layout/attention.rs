//! Writes the plans of attention's kernels, which read their operands as they lie.

use super::dot::rows_first;
use super::plan::Strided;
use super::view::{View, strides};
use crate::builder::picked;
use crate::builder::state::Builder;
use crate::program::{Axes, Contraction, Instruction, Kernel, Op, Sizes, TensorType, ValueIds};
use crate::{AttentionForm, Result};
use itertools::chain;
use std::rc::Rc;

/// A plan's last axes. The batch's come before them.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Group,
    Queries,
    Keys,
    Features,
    Channels,
}
use Role::{Channels, Features, Group, Keys, Queries};

const QUERY: &[Role] = &[Group, Queries, Features];
const KEY: &[Role] = &[Keys, Features];
const VALUE: &[Role] = &[Keys, Channels];
const SCORES: &[Role] = &[Group, Queries, Keys];
const STATISTICS: &[Role] = &[Group, Queries];
const OUTPUT: &[Role] = &[Group, Queries, Channels];

/// The last axes of each buffer that a plan has strides for. The fifth is dropout's stream, and the last
/// three are the gradients.
const BUFFERS: [&[Role]; 10] =
    [QUERY, KEY, VALUE, SCORES, SCORES, STATISTICS, OUTPUT, QUERY, KEY, VALUE];

/// The results of `instruction`, if it is attention for a kernel. Each lies as the operand of its
/// sizes does, so heads that were split off by a transpose can be joined again with no copy.
pub(super) fn for_kernel(
    builder: &mut Builder,
    instruction: &Instruction,
    views: &[Rc<View>],
) -> Result<Option<Vec<View>>> {
    let (form, kernel, required) = match &instruction.op {
        Op::Contraction(Contraction::Attention(form)) => (form, Kernel::Attention, 4),
        Op::Contraction(Contraction::AttentionGradient(form)) => {
            (form, Kernel::AttentionGradient, 8)
        }
        _ => return Ok(None),
    };
    let is_forward = kernel == Kernel::Attention;
    let mask = (views.len() > required + usize::from(form.dropout.is_some())).then_some(required);
    let (mut operands, mut layouts) = (ValueIds::new(), <[Sizes; 10]>::default());
    for (place, view) in views.iter().enumerate() {
        let buffer = match place {
            0..=2 => place,
            _ if Some(place) == mask => 3,
            4 if !is_forward => 6,
            _ => {
                operands.push(view.in_order(builder, &view.logical_order())?);
                continue;
            }
        };
        let Strided { buffer: operand, strides, .. } = Strided::of(builder, view)?;
        operands.push(operand);
        layouts[buffer] = strides;
    }
    let statistics: Axes = (0..views[0].sizes.len() - 1).collect();
    layouts[4] = form.dropout.as_ref().map_or_else(Sizes::new, |each| row_major(&each.sizes));
    layouts[5] = row_major(&views[0].sizes[..statistics.len()]);

    let orders = match is_forward {
        true => [rows_first(&views[0]), statistics.clone(), statistics],
        false => [0, 1, 2].map(|place| rows_first(&views[place])),
    };
    let types = [0, 1, 2].map(|place| builder.ty(instruction.results[place]).clone());
    for (place, buffer) in (if is_forward { 6..7 } else { 7..10 }).enumerate() {
        layouts[buffer] = strides(&types[place].sizes, &orders[place]);
    }
    let call = Op::KernelCall { kernel, plan: plan(form, views, &layouts) };
    let physical = |(ty, order): (&TensorType, &Axes)| TensorType {
        dtype: ty.dtype,
        sizes: picked(&ty.sizes, order),
    };
    let results =
        builder.emit_all(call, operands, Vec::new(), types.iter().zip(&orders).map(physical))?;
    let each = results.into_iter().zip(types).zip(&orders);
    Ok(Some(each.map(|((result, ty), order)| View::new(result, ty, order)).collect()))
}

/// Strides with which an axis of size 1 broadcasts.
fn row_major(sizes: &[i64]) -> Sizes {
    strides(sizes, &(0..sizes.len()).filter(|&axis| sizes[axis] != 1).collect::<Axes>())
}

/// `layouts` has the strides of each of [`BUFFERS`], or none if the call lacks it.
fn plan(form: &AttentionForm, views: &[Rc<View>], layouts: &[Sizes; 10]) -> Vec<i64> {
    let (query, value) = (&views[0].sizes, &views[2].sizes);
    let batch = query.len() - 3;
    let flags = [form.is_causal, form.hides_future, form.hides_masked].map(i64::from);
    let probability = form.dropout.as_ref().map_or(0, |dropout| dropout.probability.cast_signed());
    let mut plan: Vec<i64> = chain(flags, [probability]).collect();
    let stride = |layout: &Sizes, axis: Option<usize>| {
        axis.and_then(|axis| layout.get(axis).copied()).unwrap_or(0)
    };
    for axis in 0..batch {
        plan.extend(chain([query[axis]], layouts.iter().map(|layout| stride(layout, Some(axis)))));
    }
    let sizes = [query[batch], query[batch + 1], value[batch], query[batch + 2], value[batch + 1]];
    for (role, size) in [Group, Queries, Keys, Features, Channels].into_iter().zip(sizes) {
        let axes = BUFFERS.map(|roles| Some(batch + roles.iter().position(|&each| each == role)?));
        plan.extend(chain(
            [size],
            layouts.iter().zip(axes).map(|(layout, axis)| stride(layout, axis)),
        ));
    }
    plan
}
