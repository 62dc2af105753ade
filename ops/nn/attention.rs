//! Scaled dot-product attention.

use super::dropout::drop_out;
use super::softmax::MaskedSoftmax;
use crate::linalg::{matrix_product, matrix_transpose};
use crate::prelude::{before_axes, like};
use opwright_ir::{
    AttentionForm, Composite, Meta, Result, Rng, Value, broadcast_along, cast, composite, ensure,
    exp, full, ge, iota, log, other_axes, reshape, select, sum_over,
};

/// One call of attention, whose arguments are known to fit together.
#[derive(Clone, Debug)]
pub struct Attention {
    /// The query's heads, if those of the key and the value are repeated to match.
    heads: Option<i64>,
    dropout: f64,
    is_causal: bool,
    /// Whether PyTorch would take its flash kernel.
    is_flash: bool,
}

impl Attention {
    /// A call of `scaled_dot_product_attention`. It has `heads` under `enable_gqa`.
    pub fn new(
        tensors: [&Meta; 3],
        mask: Option<&Meta>,
        dropout: f64,
        is_causal: bool,
        heads: Option<i64>,
    ) -> Self {
        let is_flash = dropout == 0.0 && suits_flash(tensors, mask, heads.is_some());
        Self { heads, dropout, is_causal, is_flash }
    }

    /// A call of the CPU's flash kernel itself.
    pub fn flash(heads: i64, is_causal: bool) -> Self {
        Self { heads: Some(heads), dropout: 0.0, is_causal, is_flash: true }
    }

    /// Exported graphs `view` the output, so its strides are those of the kernel that PyTorch
    /// would choose.
    pub fn strides(&self, out: &Meta, query: &Meta) -> Result<Vec<i64>> {
        let laid_out = if self.is_flash { &like(query, None, None)? } else { out };
        Ok(laid_out.strides().to_vec())
    }

    /// The attended values, and the log-sum-exp of each query's scores. Only dropout needs `rng`.
    pub fn attend(
        &self,
        [query, key, value]: [Value; 3],
        mask: Option<Value>,
        scale: Option<Value>,
        rng: Option<Rng>,
    ) -> (Value, Value) {
        let dropout = rng
            .filter(|_| self.dropout > 0.0)
            .map(|rng| drop_out(rng, full(self.scores(query, key), 1), self.dropout.into()).0);
        let operands = [query, key, value, scale_or_default(scale, query)];
        let attend = |[query, key, value, scale]: [Value; 4],
                      [mask, dropout]: [Option<Value>; 2]| {
            // The scores are the largest tensor, so scaling comes before them and dividing after.
            let scores = self.masked(self.scores(query * scale, key), mask);
            let MaskedSoftmax { weights, shift, total } =
                MaskedSoftmax::new(scores, &[scores.rank() - 1]);
            let weights = dropout.map_or(weights, |factors| weights * factors);
            let attended = matrix_product(weights, self.with_all_heads(value));
            [attended * before_axes(1.0 / total, 1), shift + log(total)]
        };
        composite(Composite::Attention(self.form()), operands, [mask, dropout], attend).into()
    }

    /// The gradients of the flash kernel's query, key and value, from `dy`, that of its output.
    /// `saved` are its two outputs.
    pub fn gradients(
        &self,
        dy: Value,
        [query, key, value]: [Value; 3],
        [attended, log_sum_exp]: [Value; 2],
        mask: Option<Value>,
        scale: Option<Value>,
    ) -> [Value; 3] {
        let operands =
            [dy, query, key, value, attended, log_sum_exp, scale_or_default(scale, query)];
        let kind = Composite::AttentionGradient(self.form());
        composite(kind, operands, [mask], |operands, [mask]| {
            self.decomposed_gradients(operands, mask)
        })
    }

    fn decomposed_gradients(&self, operands: [Value; 7], mask: Option<Value>) -> [Value; 3] {
        let [dy, query, key, value, attended, log_sum_exp, scale] = operands;
        let (query, keys) = (query * scale, self.with_all_heads(key));
        let scores = self.masked(matrix_product(query, matrix_transpose(keys)), mask);
        let weights = exp(scores - before_axes(log_sum_exp, 1));
        let d_weights = matrix_product(dy, matrix_transpose(self.with_all_heads(value)));
        let d_scores = weights * (d_weights - before_axes(sum_over(dy * attended, &[3]), 1));
        // The queries of all the heads that share a key are summed in one product.
        let (batch, heads) = (key.sizes()[0], key.sizes()[1]);
        let rows = query.sizes()[1] / heads * query.sizes()[2];
        let grouped = |x: Value| reshape(x, &[batch, heads, rows, x.sizes()[3]]);
        let over_queries = |a, b| matrix_product(matrix_transpose(grouped(a)), grouped(b));
        let d_query = matrix_product(d_scores, keys) * scale;
        [d_query, over_queries(d_scores, query), over_queries(weights, dy)]
    }

    fn form(&self) -> AttentionForm {
        AttentionForm { heads: self.heads, is_causal: self.is_causal, is_flash: self.is_flash }
    }

    fn scores(&self, query: Value, key: Value) -> Value {
        matrix_product(query, matrix_transpose(self.with_all_heads(key)))
    }

    fn masked(&self, scores: Value, mask: Option<Value>) -> Value {
        let bias = |visible| cast(select(visible, 0.0, f64::NEG_INFINITY), scores.dtype());
        let scores = match mask {
            Some(mask) if mask.dtype().is_bool() => scores + bias(mask),
            Some(mask) => scores + cast(mask, scores.dtype()),
            None => scores,
        };
        if !self.is_causal {
            return scores;
        }
        let position = |from_end| iota(&scores.sizes(), scores.rank() - from_end);
        let is_past = ge(position(2), position(1));
        // The flash kernel never looks at a later key, so a NaN there does not spread.
        if self.is_flash {
            select(is_past, scores, f64::NEG_INFINITY)
        } else {
            scores + bias(is_past)
        }
    }

    /// `x`, with each head repeated for the group of query heads that shares it.
    fn with_all_heads(&self, x: Value) -> Value {
        let Some(heads) = self.heads else { return x };
        let (mut sizes, axis) = (x.sizes(), x.rank() - 3);
        let mut grouped = sizes.clone();
        grouped.insert(axis + 1, heads / sizes[axis]);
        sizes[axis] = heads;
        reshape(broadcast_along(x, &grouped, &other_axes(grouped.len(), &[axis + 1])), &sizes)
    }
}

fn scale_or_default(scale: Option<Value>, query: Value) -> Value {
    let features = query.sizes()[query.rank() - 1] as f64;
    scale.unwrap_or(features.sqrt().recip().into())
}

/// Refuses the numbers of heads of the key and the value unless they divide the query's `heads`.
pub fn require_shared_heads(heads: Option<i64>, shared: &[Option<i64>]) -> Result<()> {
    for (heads, own) in shared.iter().filter_map(|&own| heads.zip(own)) {
        ensure!(own > 0 && heads % own == 0, "{heads} query heads cannot share {own} heads.");
    }
    Ok(())
}

/// PyTorch's conditions for its flash kernel, to which it gives three dimensions as a batch of one.
fn suits_flash(tensors: [&Meta; 3], mask: Option<&Meta>, shares_heads: bool) -> bool {
    let [query, key, value] = tensors;
    let rank = query.rank();
    let suits = |x: &&Meta| x.rank() == rank && x.numel() > 0 && x.strides()[rank - 1] == 1;
    if !matches!(rank, 3 | 4) || !tensors.iter().all(suits) {
        return false;
    }
    let (ours, theirs, heads) = (query.sizes(), key.sizes(), rank - 3);
    theirs == value.sizes()
        && ours[..heads] == theirs[..heads]
        && (shares_heads || [1, ours[heads]].contains(&theirs[heads]))
        && mask.is_none_or(|mask| [2, rank].contains(&mask.rank()))
}
