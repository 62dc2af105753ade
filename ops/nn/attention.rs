//! Scaled dot-product attention.

use super::attention_blocks::AttentionOperands;
use super::attention_heads::HeadGroups;
use super::softmax::MaskedSoftmax;
use crate::prelude::{before_axes, filled, like, summed_to};
use opwright_ir::{
    AttentionDropout, AttentionForm, Composite, DType, Meta, Result, Rng, Value, cast, composite,
    ensure, eq, full, log, reshape, select, sum_over,
};

/// One call of attention, whose arguments are known to fit together.
#[derive(Clone, Debug)]
pub struct Attention {
    /// The output's sizes before its last two.
    leading: Vec<i64>,
    dropout: f64,
    /// It lacks the dropout, whose sizes come from the operands.
    form: AttentionForm,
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
        batch: &[i64],
        heads: Option<i64>,
    ) -> Self {
        let is_flash = dropout == 0.0 && suits_flash(tensors, mask, heads.is_some());
        let form = AttentionForm { is_causal, hides_future: is_flash, ..AttentionForm::default() };
        Self { leading: [batch, heads.as_slice()].concat(), dropout, form, is_flash }
    }

    /// A call of the CPU's flash kernel itself.
    pub fn flash(leading: [i64; 2], is_causal: bool) -> Self {
        let form = AttentionForm { is_causal, hides_future: true, ..AttentionForm::default() };
        Self { leading: leading.into(), dropout: 0.0, form, is_flash: true }
    }

    /// A call in which −∞ replaces the score of a key that is masked or, if it is causal, later.
    pub(super) fn hiding(leading: Vec<i64>, dropout: f64, is_causal: bool) -> Self {
        let form =
            AttentionForm { is_causal, hides_future: true, hides_masked: true, dropout: None };
        Self { leading, dropout, form, is_flash: false }
    }

    /// The number of the `SDPBackend` that PyTorch would choose: 1 for flash, and 0 for its plain formula.
    pub fn sdp_backend(&self) -> i64 {
        self.is_flash.into()
    }

    /// Exported graphs `view` the output, so its strides are those of the kernel that PyTorch
    /// would choose.
    pub fn strides(&self, out: &Meta, query: &Meta) -> Result<Vec<i64>> {
        let laid_out = if self.is_flash { &like(query, None, None)? } else { out };
        Ok(laid_out.strides().to_vec())
    }

    /// The state of Philox for the dropout, or zeros if that draws nothing. It is the state that the
    /// dropout in PyTorch's expansion gets.
    pub fn dropout_state(&self, rng: Rng, [query, key]: [Value; 2]) -> Value {
        if self.dropout <= 0.0 || self.dropout >= 1.0 {
            return filled(DType::I64, &[3], 0);
        }
        let lengths = [query, key].map(|x| x.sizes()[x.rank() - 2]);
        rng.of_expanded_op(0).philox_state(&[&self.leading[..], &lengths].concat())
    }

    /// The attended values, and each query's peak and total, as [`AttentionForm`] has them.
    pub fn attend(
        &self,
        tensors: [Value; 3],
        mask: Option<Value>,
        scale: Option<Value>,
        state: Option<Value>,
    ) -> [Value; 3] {
        let heads = HeadGroups::new(&self.leading, tensors);
        let form = &self.form_for(&heads, tensors, mask);
        let AttentionOperands { query, key, value, scale, mask, state, .. } =
            heads.operands(form, tensors, mask, scale, state);
        let results = composite(
            Composite::Attention(form.clone()),
            [query, key, value, scale],
            [mask, state],
            |[query, key, value, scale], [mask, state]| {
                AttentionOperands { form, query, key, value, scale, mask, state }.attend_in_blocks()
            },
        );
        results.map(|x| heads.joined(x))
    }

    /// The flash kernel's results: the attended values, and the log-sum-exp of each query's scores.
    pub fn attend_as_flash(
        &self,
        tensors: [Value; 3],
        mask: Option<Value>,
        scale: Option<Value>,
    ) -> (Value, Value) {
        let [attended, peak, total] = self.attend(tensors, mask, scale, None);
        (attended, peak + log(MaskedSoftmax::divisor(total)))
    }

    /// The gradients of the query, the key and the value from `dy`, that of the output, and the mask's
    /// if it is wanted. `saved` are the results of [`Self::attend`].
    pub fn operand_gradients(
        &self,
        dy: Value,
        tensors: [Value; 3],
        [attended, peak, total]: [Value; 3],
        (mask, wants_mask): (Option<Value>, bool),
        scale: Option<Value>,
        state: Option<Value>,
    ) -> (Value, Value, Value, Option<Value>) {
        let heads = HeadGroups::new(&self.leading, tensors);
        let form = &self.form_for(&heads, tensors, mask);
        let operands = heads.operands(form, tensors, mask, scale, state);
        let projection = sum_over(dy * attended, &[dy.rank() - 1]);
        let given = [dy, peak, total, projection].map(|x| heads.split_result(x));
        let (gradients, d_mask) = match mask.filter(|_| wants_mask) {
            // No kernel gives this gradient.
            Some(mask) => {
                let [d_query, d_key, d_value, d_mask] = operands.gradients_in_blocks(given);
                (
                    [d_query, d_key, d_value],
                    Some(cast(reshape(d_mask, &mask.sizes()), mask.dtype())),
                )
            }
            None => (gradient_composite(operands, given), None),
        };
        let [d_key, d_value] = [1, 2].map(|at| heads.gathered(gradients[at], tensors[at]));
        (summed_to(heads.joined(gradients[0]), &tensors[0].sizes()), d_key, d_value, d_mask)
    }

    /// The same for the flash kernel, from its two results.
    pub fn gradients_as_flash(
        &self,
        dy: Value,
        tensors: [Value; 3],
        [attended, log_sum_exp]: [Value; 2],
        mask: Option<Value>,
        scale: Option<Value>,
    ) -> (Value, Value, Value) {
        let saved = [attended, log_sum_exp, full(log_sum_exp, 1)];
        let (d_query, d_key, d_value, _) =
            self.operand_gradients(dy, tensors, saved, (mask, false), scale, None);
        (d_query, d_key, d_value)
    }

    fn form_for(
        &self,
        heads: &HeadGroups,
        [query, key, _]: [Value; 3],
        mask: Option<Value>,
    ) -> AttentionForm {
        // Along an axis that only the value has, all share one dropout.
        let shapes = [Some(query), Some(key), mask].into_iter().flatten().map(|x| heads.padded(x));
        let varies = |axis: usize| shapes.clone().any(|sizes| sizes[axis] != 1);
        let dropout = (self.dropout > 0.0).then(|| {
            let batch = heads
                .leading
                .iter()
                .enumerate()
                .map(|(axis, &size)| if varies(axis) { size } else { 1 });
            let sizes: Vec<_> =
                batch.chain([query, key].map(|x| x.sizes()[x.rank() - 2])).collect();
            AttentionDropout {
                probability: self.dropout.to_bits(),
                sizes: heads.split_sizes(sizes),
            }
        });
        AttentionForm { dropout, ..self.form }
    }
}

/// Attention as in the fused layers of `torch.nn`. A score is replaced where `barred` is true, and a
/// query that attends to nothing gives NaN.
pub fn attend_unless_barred(tensors: [Value; 3], barred: Option<Value>) -> Value {
    let form = AttentionForm { hides_masked: true, ..AttentionForm::default() };
    let leading = tensors[0].sizes()[..2].to_vec();
    let attention = Attention { leading, dropout: 0.0, form, is_flash: false };
    let [attended, _, total] = attention.attend(tensors, barred.map(|mask| !mask), None, None);
    select(before_axes(eq(total, 0), 1), f64::NAN, attended)
}

fn gradient_composite(
    operands: AttentionOperands,
    [dy, peak, total, projection]: [Value; 4],
) -> [Value; 3] {
    let AttentionOperands { form, query, key, value, scale, mask, state } = operands;
    composite(
        Composite::AttentionGradient(form.clone()),
        [query, key, value, scale, dy, peak, total, projection],
        [mask, state],
        |[query, key, value, scale, given @ ..], [mask, state]| {
            AttentionOperands { form, query, key, value, scale, mask, state }
                .gradients_in_blocks(given)
        },
    )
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
