//! Elements chosen by their rank: medians, modes and quantiles.

use super::cumulative::running;
use super::sort::{elements_at, sorted_values};
use crate::pointwise::part_way;
use crate::prelude::{count_along, reduced_axes, reduction};
use opwright_ir::{
    DType, Error, Meta, Rank, Result, Value, cast, ceil, check, concatenate, dense_strides, ensure,
    floor, full, ge, index_at_rank, index_of_extreme, iota, is_nan, le, maximum, move_axis, narrow,
    ne, other_axes, reshape, round, select, sort_with_indices, sum_over, transpose,
};

/// A matrix with a row for each group of elements that a reduction over `axes` brings together.
fn as_rows(x: Value, axes: &[usize]) -> Value {
    let kept = other_axes(x.rank(), axes);
    let sizes = [count_along(x, &kept), count_along(x, axes)];
    reshape(transpose(x, &[&kept, axes].concat()), &sizes)
}

/// A column with one number for each row.
fn column(x: Value) -> Value {
    reshape(x, &[x.numel(), 1])
}

fn count_numbers(rows: Value) -> Value {
    column(sum_over(cast(!is_nan(rows), DType::I64), &[1]))
}

/// The sizes that a reduction of `x` over `axes` leaves.
fn kept_sizes(x: Value, axes: &[usize]) -> Vec<i64> {
    other_axes(x.rank(), axes).iter().map(|&axis| x.sizes()[axis]).collect()
}

/// The element of each group at `rank`, and its index.
fn at_rank(x: Value, axes: &[usize], rank: Rank) -> [Value; 2] {
    let rows = as_rows(x, axes);
    let indices = column(index_at_rank(rows, rank));
    [elements_at(rows, indices), indices].map(|each| reshape(each, &kept_sizes(x, axes)))
}

/// The `k`th least element along `axes`, counting from 1, and its index.
pub fn kth_least(x: Value, k: i64, axes: &[usize]) -> [Value; 2] {
    at_rank(x, axes, Rank::At(k - 1))
}

/// The lower median along `axes`, and its index. Unless they are skipped, the first NaN counts.
pub fn median_along(x: Value, axes: &[usize], skips_nan: bool) -> [Value; 2] {
    at_rank(x, axes, if skips_nan { Rank::MedianOfNumbers } else { Rank::Median })
}

/// The lower median of all of `x`. That of nothing is NaN, as an x86 converts it to the dtype.
pub fn overall_median(x: Value, skips_nan: bool) -> Value {
    if x.numel() == 0 {
        let nan = match x.dtype() {
            DType::I32 => Value::from(i64::from(i32::MIN)),
            dtype if dtype.is_int() => i64::MIN.into(),
            _ => f64::NAN.into(),
        };
        return cast(nan, x.dtype());
    }
    median_along(x, &other_axes(x.rank(), &[]), skips_nan)[0]
}

/// The least of the most frequent elements along `axes`, and its last index.
pub fn most_frequent(x: Value, axes: &[usize]) -> [Value; 2] {
    let [sorted, indices] = sort_with_indices(as_rows(x, axes), 1, false);
    let (places, length) = (iota(&sorted.sizes(), 1), sorted.sizes()[1]);
    let before = concatenate(&[narrow(sorted, 1, 0, 1), narrow(sorted, 1, 0, length - 1)], 1);
    let run_starts = running(select(ne(sorted, before), places, 0), 1, 0.into(), maximum);
    let longest = column(index_of_extreme(places - run_starts, 1, true));
    [sorted, indices].map(|rows| reshape(elements_at(rows, longest), &kept_sizes(x, axes)))
}

/// What a quantile between two elements is.
#[derive(Clone, Copy, Debug)]
enum Interpolation {
    Linear,
    Lower,
    Higher,
    Midpoint,
    Nearest,
}

/// One call of `torch.quantile` or `torch.nanquantile`.
#[derive(Debug)]
pub struct Quantiles {
    axes: Vec<usize>,
    interpolation: Interpolation,
    output: Meta,
}

impl Quantiles {
    /// Refuses what PyTorch does.
    pub fn new(x: &Meta, q: &Meta, dim: Option<i64>, keepdim: bool, mode: &str) -> Result<Self> {
        let interpolation = match mode {
            "linear" => Interpolation::Linear,
            "lower" => Interpolation::Lower,
            "higher" => Interpolation::Higher,
            "midpoint" => Interpolation::Midpoint,
            "nearest" => Interpolation::Nearest,
            _ => {
                return Err(Error::Invalid(format!(
                    "The interpolation must be linear, lower, higher, midpoint or nearest, not {mode:?}."
                )));
            }
        };
        ensure!(x.numel() > 0, "An empty tensor has no quantiles.");
        ensure!(
            q.rank() <= 1 && q.dtype() == x.dtype(),
            "`q` must be a number or a vector of {}, not {q}.",
            x.dtype()
        );
        let axes = reduced_axes(x, dim)?;
        let sizes = [q.sizes(), reduction(x.dtype(), x, &axes, keepdim)?.sizes()].concat();
        let order: Vec<usize> = (q.rank()..sizes.len()).chain(0..q.rank()).collect();
        let output = Meta::strided(x.dtype(), &sizes, &dense_strides(&sizes, &order), 0)?;
        Ok(Self { axes, interpolation, output })
    }

    /// The result, whose first axis runs through `q` if that has one.
    pub fn output(&self) -> Meta {
        self.output.clone()
    }

    /// The quantiles `q` of `x`.
    pub fn of(&self, x: Value, q: Value, skips_nan: bool) -> Value {
        check(ge(q, 0) & le(q, 1), "Each quantile must be from 0 to 1.");
        let sorted = sorted_values(as_rows(x, &self.axes));
        let (length, numbers) = (sorted.sizes()[1], count_numbers(sorted));
        let ranks =
            cast(reshape(q, &[q.numel()]), DType::F64) * cast(maximum(numbers - 1, 0), DType::F64);
        let ranks = if skips_nan { ranks } else { select(ne(numbers, length), length - 1, ranks) };
        let at = |ranks| elements_at(sorted, cast(ranks, DType::I64));
        let between = |weight| part_way(at(floor(ranks)), at(ceil(ranks)), cast(weight, x.dtype()));
        let quantiles = match self.interpolation {
            Interpolation::Linear => between(ranks - floor(ranks)),
            Interpolation::Lower => at(floor(ranks)),
            Interpolation::Higher => at(ceil(ranks)),
            Interpolation::Midpoint => between(full(ranks, 0.5)),
            Interpolation::Nearest => at(round(ranks)),
        };
        reshape(move_axis(quantiles, 1, 0), self.output.sizes())
    }
}
