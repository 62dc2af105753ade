//! Matrix products and convolutions. `f16` and `bf16` accumulate in `f32`, and precision is full.

use super::state::{Instruction, or_keep_error};
use super::{Slide, Value, broadcast_to, cast, emit_reshape, print, verify, widen};
use crate::Result;
use itertools::{Itertools, izip};

const FULL_PRECISION: &str = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]";

fn verify_numbers(a: Value, b: Value) -> Result<()> {
    let fits = a.dtype() == b.dtype() && !a.dtype().is_bool();
    verify!(fits, "{} cannot be multiplied with {}", a.dtype(), b.dtype());
    Ok(())
}

/// `[.., m, k]` times `[.., k, n]`. The leading axes are the same, or `b` is one matrix.
pub fn dot(a: Value, b: Value) -> Value {
    or_keep_error(a, || {
        verify_numbers(a, b)?;
        let (left, right) = (widen(a).symbol(), widen(b).symbol());
        let (left_sizes, right_sizes) = (&left.sizes[..], &right.sizes[..]);
        let ([rows @ .., k], [batch @ .., other_k, n]) = (left_sizes, right_sizes) else {
            return Err(crate::Error::FaultyEntry("`dot` needs matrices".into()));
        };
        let fits = k == other_k
            && (batch.is_empty() || rows.split_last().is_some_and(|(_, own)| own == batch));
        verify!(fits, "the sizes {left_sizes:?} and {right_sizes:?} have no matrix product");
        let sizes = [rows, &[*n]].concat();
        if *k == 0 {
            return Ok(broadcast_to(cast(0, a.dtype()), &sizes));
        }
        // Rows are independent, so against one matrix they stay in the order that they have.
        let mut order =
            if batch.is_empty() { left.cheapest_order() } else { (0..sizes.len()).collect() };
        order.retain(|&axis| axis != rows.len());
        order.push(rows.len());
        let m = rows[batch.len()..].iter().product();
        let matrices = emit_reshape(left.in_order(&order)?, &[batch, &[m, *k]].concat())?;
        let numbers = format!(
            "#stablehlo.dot<lhs_batching_dimensions = {0:?}, rhs_batching_dimensions = {0:?}, \
             lhs_contracting_dimensions = [{1}], rhs_contracting_dimensions = [{2}]>",
            (0..batch.len()).collect_vec(),
            batch.len() + 1,
            batch.len(),
        );
        let ssa = Instruction::new("stablehlo.dot_general", [matrices, right.in_logical_order()?])
            .attribute("dot_dimension_numbers", numbers)
            .attribute("precision_config", FULL_PRECISION)
            .emit(left.dtype, [batch, &[m, *n]].concat())?;
        Ok(cast(Value::laid_out(ssa, &sizes, order), a.dtype()))
    })
}

/// How [`convolve`] slides its kernel.
#[derive(Clone, Debug)]
pub struct Convolving {
    /// One for each spatial axis. Its size is the kernel's.
    pub window: Vec<Slide>,
    /// How far apart the input's elements are put first, for each spatial axis.
    pub input_dilation: Vec<i64>,
    /// Into how many groups the input's channels split.
    pub feature_groups: i64,
    /// Into how many groups the batch splits, as in a grouped weight gradient.
    pub batch_groups: i64,
}

/// Correlates `input`, `[batch, channels, ..]`, with `kernel`, `[out, channels / groups, ..]`.
/// XLA gets both channels-last, and the result stays so.
pub fn convolve(input: Value, kernel: Value, how: &Convolving) -> Value {
    or_keep_error(input, || {
        verify_numbers(input, kernel)?;
        let (x, w) = (widen(input).symbol(), widen(kernel).symbol());
        let rank = how.window.len() + 2;
        let fits = rank > 2
            && [x.sizes.len(), w.sizes.len(), how.input_dilation.len() + 2] == [rank; 3]
            && how.window.iter().map(|slide| &slide.size).eq(&w.sizes[2..])
            && how.batch_groups > 0
            && w.sizes[1].checked_mul(how.feature_groups) == Some(x.sizes[1]);
        verify!(fits, "{how:?} does not convolve {:?} with {:?}", x.sizes, w.sizes);
        let mut sizes = vec![x.sizes[0] / how.batch_groups, w.sizes[0]];
        for (slide, &size, &dilation) in izip!(&how.window, &x.sizes[2..], &how.input_dilation) {
            sizes.push(slide.places((size - 1).saturating_mul(dilation).saturating_add(1).max(0))?);
        }
        if input.numel() == 0 {
            return Ok(broadcast_to(cast(0, input.dtype()), &sizes));
        }
        let channels_last = [0].into_iter().chain(2..rank).chain([1]).collect_vec();
        let operands =
            [x.in_order(&channels_last)?, w.in_order(&(2..rank).chain([1, 0]).collect_vec())?];
        let spatial = (0..rank - 2).join(", ");
        let each =
            |field: fn(&Slide) -> i64| print::array(&how.window.iter().map(field).collect_vec());
        let ssa = Instruction::new("stablehlo.convolution", operands)
            .attribute(
                "dimension_numbers",
                format!("#stablehlo.conv<[b, {spatial}, f]x[{spatial}, i, o]->[b, {spatial}, f]>"),
            )
            .attribute("window_strides", each(|slide| slide.stride))
            .attribute(
                "padding",
                print::padding(&how.window.iter().map(|slide| slide.padding).collect_vec()),
            )
            .attribute("lhs_dilation", print::array(&how.input_dilation))
            .attribute("rhs_dilation", each(|slide| slide.dilation))
            .attribute("feature_group_count", print::integer(how.feature_groups))
            .attribute("batch_group_count", print::integer(how.batch_groups))
            .attribute("precision_config", FULL_PRECISION)
            .emit(x.dtype, channels_last.iter().map(|&axis| sizes[axis]).collect_vec())?;
        Ok(cast(Value::laid_out(ssa, &sizes, channels_last), input.dtype()))
    })
}
