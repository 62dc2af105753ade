//! Reductions over consecutive runs along one axis.

use super::cumulative::scan_along;
use crate::indexing::sorted_places;
use crate::prelude::{before_axes, existing_axis, require_indices, with_size};
use opwright_ir::{
    DType, Error, Meta, Result, Value, broadcast_to, cast, check, ensure, eq, gather, ge, gt, iota,
    is_nan, lt, maximum, minimum, scatter, select, sum_over,
};

/// One call of `segment_reduce`. The runs are given by their lengths, or by their offsets.
pub struct Segments {
    axis: usize,
    reduction: &'static str,
    has_offsets: bool,
    /// The sizes of the output.
    pub sizes: Vec<i64>,
}

impl Segments {
    /// Refuses runs that do not fit `data`.
    pub fn new(
        data: &Meta,
        reduction: &str,
        [lengths, offsets]: [Option<&Meta>; 2],
        dim: i64,
    ) -> Result<Self> {
        let invalid = |message: &str| Error::Invalid(message.into());
        let known = ["sum", "mean", "prod", "max", "min"];
        let reduction = known
            .into_iter()
            .find(|&name| name == reduction.strip_prefix('a').unwrap_or(reduction));
        let reduction = reduction
            .ok_or_else(|| invalid("The reduction must be sum, mean, prod, max or min."))?;
        let runs =
            offsets.or(lengths).ok_or_else(|| invalid("It needs `lengths` or `offsets`."))?;
        let axis = existing_axis(data, dim)?;
        require_indices(runs)?;
        let fits = runs.rank() == axis + 1 && runs.sizes()[..axis] == data.sizes()[..axis];
        ensure!(fits, "The runs must have the sizes of the data before `axis`, and end there.");
        let count = runs.sizes()[axis] - i64::from(offsets.is_some());
        Ok(Self {
            axis,
            reduction,
            has_offsets: offsets.is_some(),
            sizes: with_size(data, dim, count)?,
        })
    }

    /// Raises an error unless `lengths` cover `data`.
    pub fn check_lengths(&self, data: Value, lengths: Value) {
        let covers = eq(sum_over(cast(lengths, DType::I64), &[self.axis]), data.sizes()[self.axis]);
        check(
            ge(lengths, 0) & before_axes(covers, 1),
            "The lengths must add up to that of the data.",
        );
    }

    /// The place in the output of each slice of `data`. One that is in no run lies outside it.
    fn destinations(&self, data: Value, runs: Value) -> Vec<Value> {
        let (sizes, runs) = (&data.sizes()[..=self.axis], cast(runs, DType::I64));
        let ends =
            if self.has_offsets { runs } else { scan_along(runs, self.axis, 0, |a, b| a + b) };
        let run =
            sorted_places(ends, iota(sizes, self.axis), true, None) - i64::from(self.has_offsets);
        (0..self.axis).map(|axis| iota(sizes, axis)).chain([run]).collect()
    }

    fn axes(&self) -> Vec<usize> {
        (0..=self.axis).collect()
    }

    fn fold(
        &self,
        places: &[Value],
        terms: Value,
        start: Value,
        combine: fn(Value, Value) -> Value,
    ) -> Value {
        scatter(
            broadcast_to(cast(start, terms.dtype()), &self.sizes),
            &self.axes(),
            places,
            terms,
            combine,
        )
    }

    fn count(&self, places: &[Value], flags: Value, like: Value) -> Value {
        self.fold(
            places,
            broadcast_to(cast(flags, like.dtype()), &like.sizes()),
            0.into(),
            |a, b| a + b,
        )
    }

    /// The reduction of each run.
    pub fn of_runs(&self, data: Value, runs: Value, initial: Option<Value>) -> Value {
        let places = self.destinations(data, runs);
        let fold = |identity: f64, combine| {
            self.fold(&places, data, initial.unwrap_or(identity.into()), combine)
        };
        match self.reduction {
            "max" => fold(f64::NEG_INFINITY, maximum),
            "min" => fold(f64::INFINITY, minimum),
            "prod" => fold(1.0, |a, b| a * b),
            "sum" => fold(0.0, |a, b| a + b),
            _ => {
                fold(0.0, |a, b| a + b)
                    / maximum(self.count(&places, true.into(), data), i64::from(initial.is_some()))
            }
        }
    }

    /// The gradient of `data`.
    pub fn data_gradient(
        &self,
        [grad, output, data]: [Value; 3],
        runs: Value,
        initial: Option<Value>,
    ) -> Value {
        let places = self.destinations(data, runs);
        let of_run = |x| gather(x, &self.axes(), &places);
        let (grad, count) = (of_run(grad), |flags| of_run(self.count(&places, flags, data)));
        let slopes = match self.reduction {
            "sum" => grad,
            "mean" => grad / count(true.into()),
            "prod" => {
                let is_lost = eq(data, 0) | is_nan(data);
                let others = self.fold(
                    &places,
                    select(is_lost, 1, data),
                    initial.unwrap_or(1.into()),
                    |a, b| a * b,
                );
                let alone = select(gt(count(is_lost), 1), of_run(output), of_run(others));
                grad * select(is_lost, alone, of_run(output) / data)
            }
            // PyTorch shares only a positive gradient among ties.
            _ => {
                let wins = eq(data, of_run(output)) | is_nan(data);
                select(wins, select(gt(grad, 0), grad / count(wins), grad), 0)
            }
        };
        let run = before_axes(places[self.axis], data.rank() - self.axis - 1);
        select(ge(run, 0) & lt(run, self.sizes[self.axis]), slopes, 0)
    }
}
