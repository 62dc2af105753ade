//! The margin losses over classes, and their gradients.

use super::elementwise::LossReduction;
use crate::prelude::{before_axes, check_index};
use crate::reduction::scan_along;
use opwright_ir::{
    Result, Value, cast, check, ensure, eq, gather, ge, gt, iota, lt, minimum, reshape, scatter,
    select, sum_over, zeros,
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

    /// How often each class is a label, and how far each that is none comes within its margin.
    fn parts(self, x: Value, target: Value) -> (Value, Value) {
        let (sizes, across) = ([self.rows, self.classes], [self.rows, 1, self.classes]);
        let (x, target) = (reshape(x, &sizes), reshape(target, &sizes));
        check(ge(target, -1) & lt(target, self.classes), "A label is out of range.");
        let labels = select(ge(scan_along(target, 1, i64::MAX, minimum), 0), target, -1);
        let counts = scatter(zeros(x), &[0, 1], &[iota(&sizes, 0), labels], 1.into(), |a, b| a + b);
        let excess = 1 - before_axes(x, 1) + reshape(x, &across);
        let counts_here = before_axes(gt(counts, 0), 1) & reshape(eq(counts, 0), &across);
        (counts, select(counts_here & gt(excess, 0), excess, 0))
    }

    /// The loss of each row, and which classes are labels.
    pub fn losses(self, x: Value, target: Value) -> (Value, Value) {
        let (counts, excess) = self.parts(x, target);
        let total = sum_over(excess * before_axes(counts, 1), &[1, 2]);
        (total / self.classes as f64, cast(gt(counts, 0), x.dtype()))
    }

    /// The gradient of [`Self::losses`], for a gradient of 1.
    pub fn slopes(self, x: Value, target: Value) -> Value {
        let (counts, excess) = self.parts(x, target);
        let active = select(gt(excess, 0), before_axes(counts, 1), 0);
        (sum_over(active, &[1]) - sum_over(active, &[2])) / self.classes as f64
    }
}
