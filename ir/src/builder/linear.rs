//! Matrix products and convolutions. `f16` and `bf16` accumulate in `f32`, and precision is full.

use super::state::{Instruction, or_keep_error};
use super::{
    Slide, Source, Symbol, Value, broadcast_to, cast, channels_last, emit_reshape, has_kernels,
    is_weight, kernel, lay_out, other_axes, print, reshape, reverse, verify, widen,
    without_added_zeros,
};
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
        if *k == 0 || sizes.contains(&0) {
            return Ok(broadcast_to(cast(0, a.dtype()), &sizes));
        }
        // A kernel spends longer on starting each of many tiny products than XLA's loop does on it.
        let work =
            rows[batch.len()..].iter().fold(k.saturating_mul(*n), |all, &m| all.saturating_mul(m));
        let are_tiny = work < 512 && batch.iter().product::<i64>() > 64;
        if has_kernels(left.dtype) && !are_tiny {
            return Ok(cast(kernel::dot(&left, &right, &sizes)?, a.dtype()));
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

/// How [`convolve`] slides its kernel. Start from [`new`](Self::new), and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Convolving {
    /// One for each spatial axis. Its size is the kernel's.
    pub window: Vec<Slide>,
    /// How far apart the input's elements are put first, for each spatial axis.
    pub input_dilation: Vec<i64>,
    /// Into how many groups the input's channels split.
    pub feature_groups: i64,
    /// Into how many groups the batch splits, as in a grouped weight gradient.
    pub batch_groups: i64,
    /// Whether the kernel's taps run backwards, as in the gradient of an input. Then the zeros of
    /// padding and dilation are not multiplied, so an infinite weight makes no NaN of them.
    pub is_mirrored: bool,
    /// Whether the result, with its first two axes swapped, is a weight's gradient. That is best
    /// left in the weight's order, and any other result channels-last.
    pub is_for_weight: bool,
}

/// Correlates `input`, `[batch, channels, ..]`, with `kernel`, `[out, channels / groups, ..]`.
pub fn convolve(input: Value, kernel: Value, how: &Convolving) -> Value {
    or_keep_error(input, || {
        verify_numbers(input, kernel)?;
        let (x, w) = (widen(input), widen(kernel));
        let sizes = how.result_sizes(&x.sizes(), &w.sizes())?;
        if input.numel() == 0 || sizes.contains(&0) {
            return Ok(broadcast_to(cast(0, input.dtype()), &sizes));
        }
        let phases = how.input_dilation.iter().fold(1_i64, |all, &each| all.saturating_mul(each));
        let result = if has_kernels(x.dtype()) && phases <= MOST_PHASES {
            how.by_kernel(&x.symbol(), w, &sizes)?
        } else {
            let by_xla = |x: Value, w| or_keep_error(x, || how.by_xla(&x.symbol(), w, &sizes));
            if how.is_mirrored { without_added_zeros(x, w, how, by_xla) } else { by_xla(x, w) }
        };
        Ok(cast(result, input.dtype()))
    })
}

/// A kept weight lies in strips of this many outputs, which a kernel reads from end to end.
const STRIP: i64 = 64;

/// A kernel's plan has a part for each offset within the input's dilation.
const MOST_PHASES: i64 = 4096;

impl Convolving {
    /// A plain convolution through `window`: one group, and no dilation of the input.
    pub fn new(window: Vec<Slide>) -> Self {
        Self {
            input_dilation: vec![1; window.len()],
            window,
            feature_groups: 1,
            batch_groups: 1,
            is_mirrored: false,
            is_for_weight: false,
        }
    }

    fn result_sizes(&self, x: &[i64], w: &[i64]) -> Result<Vec<i64>> {
        let rank = self.window.len() + 2;
        let fits = rank > 2
            && [x.len(), w.len(), self.input_dilation.len() + 2] == [rank; 3]
            && self.window.iter().map(|slide| &slide.size).eq(&w[2..])
            && self.input_dilation.iter().all(|&dilation| dilation > 0)
            && self.feature_groups.min(self.batch_groups) == 1
            && x[0] % self.batch_groups == 0
            && w[0] % self.feature_groups.max(self.batch_groups) == 0
            && w[1].checked_mul(self.feature_groups) == Some(x[1]);
        verify!(fits, "{self:?} does not convolve {x:?} with {w:?}");
        let mut sizes = vec![x[0] / self.batch_groups, w[0]];
        for (slide, &size, &dilation) in izip!(&self.window, &x[2..], &self.input_dilation) {
            sizes.push(slide.places((size - 1).saturating_mul(dilation).saturating_add(1).max(0))?);
        }
        Ok(sizes)
    }

    fn by_kernel(&self, x: &Symbol, w: Value, sizes: &[i64]) -> Result<Value> {
        // The weight's outputs get an axis for the strips, and one within each.
        let (outputs, each) = (w.sizes()[0], &w.sizes()[1..]);
        let is_kept = matches!(w.symbol().source, Source::Computed(source) if is_weight(source));
        let is_dense = self.feature_groups == 1 && self.batch_groups == 1;
        let strip = if is_kept && is_dense && outputs % STRIP == 0 { STRIP } else { outputs };
        let mut w = reshape(w, &[&[outputs / strip, strip], each].concat());
        if is_kept && !self.is_for_weight {
            w = lay_out(w, &[0].into_iter().chain(3..w.rank()).chain([2, 1]).collect_vec());
        }
        let order = match self.is_for_weight {
            true => [1, 0].into_iter().chain(2..sizes.len()).collect(),
            false => channels_last(sizes.len(), 1),
        };
        kernel::convolve(x, &w.symbol(), self, sizes, &order)
    }

    fn by_xla(&self, x: &Symbol, w: Value, sizes: &[i64]) -> Result<Value> {
        let (rank, order) = (sizes.len(), channels_last(sizes.len(), 1));
        let mirrored = if self.is_mirrored { other_axes(rank, &[0, 1]) } else { Vec::new() };
        // A weight's transpose leaves the graph only if it comes first.
        let taps_first = (2..rank).chain([1, 0]).collect_vec();
        let w = reverse(lay_out(w, &taps_first), &mirrored).symbol();
        let operands = [x.in_order(&order)?, w.in_order(&taps_first)?];
        let spatial = (0..rank - 2).join(", ");
        let each =
            |field: fn(&Slide) -> i64| print::array(&self.window.iter().map(field).collect_vec());
        let ssa = Instruction::new("stablehlo.convolution", operands)
            .attribute(
                "dimension_numbers",
                format!("#stablehlo.conv<[b, {spatial}, f]x[{spatial}, i, o]->[b, {spatial}, f]>"),
            )
            .attribute("window_strides", each(|slide| slide.stride))
            .attribute(
                "padding",
                print::padding(&self.window.iter().map(|slide| slide.padding).collect_vec()),
            )
            .attribute("lhs_dilation", print::array(&self.input_dilation))
            .attribute("rhs_dilation", each(|slide| slide.dilation))
            .attribute("feature_group_count", print::integer(self.feature_groups))
            .attribute("batch_group_count", print::integer(self.batch_groups))
            .attribute("precision_config", FULL_PRECISION)
            .emit(x.dtype, order.iter().map(|&axis| sizes[axis]).collect_vec())?;
        Ok(Value::laid_out(ssa, sizes, order))
    }
}
