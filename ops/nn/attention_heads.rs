//! Brings attention's tensors into the one form that its composites take, and back.

use super::attention_blocks::AttentionOperands;
use crate::prelude::{summed_to, with_leading_ones};
use opwright_ir::{AttentionForm, Value, broadcast_to, cast, reshape};

/// The last axis of the batch is taken for the heads,
/// and is split into groups that share their keys and values.
pub(super) struct HeadGroups {
    /// The output's sizes before its last two, or one axis if it has none.
    pub leading: Vec<i64>,
    /// How many of them the output has.
    rank: usize,
    /// The number of groups, and of the heads in each.
    groups: [i64; 2],
}

impl HeadGroups {
    pub(super) fn new(leading: &[i64], [_, key, value]: [Value; 3]) -> Self {
        let (rank, leading) = (leading.len(), with_leading_ones(leading, 1));
        let heads = leading[leading.len() - 1];
        let own = [key, value].map(|x| x.sizes().into_iter().rev().nth(2).unwrap_or(1));
        let is_shared = |count: &i64| own.iter().all(|&own| own > 0 && count % own == 0);
        let count = (own[0]..=heads).step_by(own[0].max(1) as usize).find(is_shared);
        // With no heads there are no groups.
        Self { leading, rank, groups: count.map_or([0, 1], |count| [count, heads / count]) }
    }

    pub(super) fn operands<'a>(
        &self,
        form: &'a AttentionForm,
        [query, key, value]: [Value; 3],
        mask: Option<Value>,
        scale: Option<Value>,
        state: Option<Value>,
    ) -> AttentionOperands<'a> {
        let matrix = &query.sizes()[query.rank() - 2..];
        let scale = scale.unwrap_or((matrix[1] as f64).sqrt().recip().into());
        let query = broadcast_to(query, &[&self.leading, matrix].concat());
        AttentionOperands {
            form,
            query: reshape(query, &self.split_sizes(query.sizes())),
            key: self.for_each_group(key),
            value: self.for_each_group(value),
            scale: cast(scale, query.dtype()),
            mask: mask.map(|mask| reshape(mask, &self.split_sizes(self.padded(mask)))),
            state: state.filter(|_| form.dropout.is_some()),
        }
    }

    fn axis(&self) -> usize {
        self.leading.len() - 1
    }

    /// The sizes of an operand, with all the leading axes.
    pub(super) fn padded(&self, x: Value) -> Vec<i64> {
        with_leading_ones(&x.sizes(), self.leading.len() + 2)
    }

    pub(super) fn split_sizes(&self, mut sizes: Vec<i64>) -> Vec<i64> {
        let groups = if sizes[self.axis()] == 1 { [1, 1] } else { self.groups };
        sizes.splice(self.axis()..=self.axis(), groups);
        sizes
    }

    /// The inverse of [`Self::joined`].
    pub(super) fn split_result(&self, x: Value) -> Value {
        reshape(x, &self.split_sizes([&self.leading, &x.sizes()[self.rank..]].concat()))
    }

    /// A result for each query, with the output's leading axes.
    pub(super) fn joined(&self, x: Value) -> Value {
        reshape(x, &[&self.leading[..self.rank], &x.sizes()[self.axis() + 2..]].concat())
    }

    /// The sizes of a key or a value with an axis after its heads, before and after each of them is
    /// repeated along that for the groups that share it.
    fn repetition(&self, x: Value) -> [Vec<i64>; 2] {
        let (mut own, axis) = (self.padded(x), self.axis());
        let repeats = self.groups[0].checked_div(own[axis]).unwrap_or(1);
        let repeated = [&self.leading[..axis], &[own[axis], repeats], &own[axis + 1..]].concat();
        own.insert(axis + 1, 1);
        [own, repeated]
    }

    /// A key or a value. Its heads are repeated only if the other has a different number.
    fn for_each_group(&self, x: Value) -> Value {
        let ([own, repeated], axis) = (self.repetition(x), self.axis());
        let sizes = [&repeated[..axis], &self.groups[..1], &repeated[axis + 2..]].concat();
        reshape(broadcast_to(reshape(x, &own), &repeated), &sizes)
    }

    /// The gradient of `x`, from that of [`Self::for_each_group`].
    pub(super) fn gathered(&self, gradient: Value, x: Value) -> Value {
        let [own, repeated] = self.repetition(x);
        reshape(summed_to(reshape(gradient, &repeated), &own), &x.sizes())
    }
}
