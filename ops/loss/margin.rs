//! The margin losses over classes, and their gradients.

use super::elementwise::LossReduction;
use crate::prelude::{before_axes, check_index, counter, lane};
use crate::reduction::scan_along;
use opwright_ir::{
    DType, Result, Value, cast, check, ensure, eq, gather, ge, gt, iota, lt, max_over, minimum,
    reshape, scatter, select, sum_over, while_loop, zeros,
};

impl LossReduction {
    /// The gradient for each of `count` losses, from that of what they were reduced to.
    pub fn shared(self, grad: Value, count: i64) -> Value {
        if self == Self::Mean { grad / count as f64 } else { grad }
    }
}

/// The scores of `multi_margin_loss`, as rows.
#[derive(Clone, Copy)]
pub struct Margins {
    rows: i64,
    classes: i64,
    is_squared: bool,
}

impl Margins {
    /// `p` is the power to which each shortfall is raised.
    pub fn new(rows: i64, classes: i64, p: f64) -> Result<Self> {
        ensure!(p == 1.0 || p == 2.0, "`p` must be 1 or 2, but is {p}.");
        Ok(Self { rows, classes, is_squared: p == 2.0 })
    }

    /// How far each score comes within the margin, which is the target, and each row's factor.
    fn parts(self, x: Value, target: Value, margin: Value, weight: Option<Value>) -> [Value; 3] {
        let sizes = [self.rows, self.classes];
        let (x, target) = (reshape(x, &sizes), reshape(target, &[self.rows, 1]));
        check_index(target, self.classes);
        let is_target = eq(iota(&sizes, 1), target);
        let own = gather(x, &[0, 1], &[iota(&[self.rows, 1], 0), target]);
        let of_target = |weight| gather(reshape(weight, &[self.classes]), &[0], &[target]);
        let factor = weight.map_or(1.0.into(), of_target) / self.classes as f64;
        let excess = margin - own + x;
        [select(gt(excess, 0) & !is_target, excess, 0), is_target, factor]
    }

    /// The loss of each row.
    pub fn losses(self, x: Value, target: Value, margin: Value, weight: Option<Value>) -> Value {
        let [excess, _, factor] = self.parts(x, target, margin, weight);
        sum_over(factor * if self.is_squared { excess * excess } else { excess }, &[1])
    }

    /// The gradient of [`Self::losses`], for a gradient of 1.
    pub fn slopes(self, x: Value, target: Value, margin: Value, weight: Option<Value>) -> Value {
        let [excess, is_target, factor] = self.parts(x, target, margin, weight);
        let slopes =
            factor * if self.is_squared { 2.0 * excess } else { opwright_ir::sign(excess) };
        select(is_target, -reshape(sum_over(slopes, &[1]), &[self.rows, 1]), slopes)
    }
}

/// The scores of `multilabel_margin_loss`, as rows. A row's labels end at its first −1.
#[derive(Clone, Copy)]
pub struct LabelSets {
    rows: i64,
    classes: i64,
}

impl LabelSets {
    /// For so many rows of scores.
    pub fn new(rows: i64, classes: i64) -> Self {
        Self { rows, classes }
    }

    /// Adds up `term` over the places in the lists of labels, as far as the longest list goes. It gets
    /// each row's label there, and how far each class that is no label comes within that one's margin.
    /// The second result says which classes are labels.
    fn sum_over_labels(
        self,
        x: Value,
        target: Value,
        term: impl FnOnce(Value, Value) -> Value,
    ) -> (Value, Value) {
        let sizes = [self.rows, self.classes];
        let (x, target) = (reshape(x, &sizes), reshape(target, &sizes));
        check(ge(target, -1) & lt(target, self.classes), "A label is out of range.");
        let is_listed = ge(scan_along(target, 1, i64::MAX, minimum), 0);
        let labels = select(is_listed, target, -1);
        let is_label =
            scatter(zeros(x), &[0, 1], &[iota(&sizes, 0), labels], 1.into(), |_, new| new);
        if x.numel() == 0 {
            return (zeros(x), is_label);
        }
        let longest = sum_over(cast(max_over(is_listed, &[0]), DType::I64), &[0]);
        let add = |[place, total]: [Value; 2]| {
            let label = lane(labels, 1, place);
            let excess = 1 - gather(x, &[0, 1], &[iota(&[self.rows, 1], 0), label]) + x;
            let counts = ge(label, 0) & eq(is_label, 0) & gt(excess, 0);
            [place + 1, total + term(label, select(counts, excess, 0))]
        };
        (while_loop([counter(0), zeros(x)], |[place, _]| lt(place, longest), add)[1], is_label)
    }

    /// The loss of each row, and which classes are labels.
    pub fn losses(self, x: Value, target: Value) -> (Value, Value) {
        let (excess, is_label) = self.sum_over_labels(x, target, |_, excess| excess);
        (sum_over(excess, &[1]) / self.classes as f64, is_label)
    }

    /// The gradient of [`Self::losses`], for a gradient of 1.
    pub fn slopes(self, x: Value, target: Value) -> Value {
        let (slopes, _) = self.sum_over_labels(x, target, |label, excess| {
            let active = cast(gt(excess, 0), excess.dtype());
            let is_own = eq(iota(&excess.sizes(), 1), label);
            select(is_own, -before_axes(sum_over(active, &[1]), 1), active)
        });
        slopes / self.classes as f64
    }
}
