//! What attention's two composites compute. Long sequences go through a loop over blocks of queries,
//! so that the scores are never all held.

use super::softmax::MaskedSoftmax;
use crate::linalg::matrix_transpose;
use crate::prelude::{before_axes, counter, filled, summed_to};
use opwright_ir::{
    AttentionDropout, AttentionForm, DType, Value, cast, constants, dot, dynamic_slice, exp, ge,
    iota, lt, philox_bits, reshape, select, shift_right_logical, update_slice, while_loop,
};

/// With up to this many keys, the scores are not much larger than the queries.
const FEW_KEYS: i64 = 512;
/// The most scores in a block, unless that is fewer queries than a product needs to be fast.
const BLOCK_SCORES: i64 = 1 << 21;
const FEWEST_QUERIES: i64 = 64;

/// The operands that both composites have, with the axes that [`AttentionForm`] describes.
#[derive(Clone, Copy)]
pub(super) struct AttentionOperands<'a> {
    pub form: &'a AttentionForm,
    pub query: Value,
    pub key: Value,
    pub value: Value,
    pub scale: Value,
    pub mask: Option<Value>,
    pub state: Option<Value>,
}

impl AttentionOperands<'_> {
    /// The output, the peaks and the totals.
    pub(super) fn attend_in_blocks(self) -> [Value; 3] {
        let (rows, channels) = (self.rows(), self.value.sizes()[self.value.rank() - 1]);
        let results = [[&rows[..], &[channels]].concat(), rows.clone(), rows.clone()];
        self.sum_blocks(results.map(|sizes| (sizes, rows.len())), |block| {
            // The scores are the largest tensor, so scaling comes before them and dividing after.
            let scores = self.scores(block, block.of_queries(self.query) * self.scale);
            let MaskedSoftmax { weights, shift, total } = MaskedSoftmax::new(scores, &[rows.len()]);
            let kept = self.dropout_factors(block).map_or(weights, |factors| weights * factors);
            let attended = per_group(kept, block.of_keys(self.value));
            [attended * before_axes(1.0 / MaskedSoftmax::divisor(total), 1), shift, total]
        })
    }

    /// The gradients of the query, the key and the value, and of the mask if `N` is 4.
    pub(super) fn gradients_in_blocks<const N: usize>(
        self,
        [d_output, peak, total, projection]: [Value; 4],
    ) -> [Value; N] {
        let rank = self.rows().len();
        let mask = self.mask.unwrap_or(self.query);
        let inputs =
            [(self.query, rank), (self.key, rank - 2), (self.value, rank - 2), (mask, rank)];
        let results = std::array::from_fn(|place| (inputs[place].0.sizes(), inputs[place].1));
        self.sum_blocks(results, |block| {
            let column = |x| before_axes(block.of_queries(x), 1);
            let (query, d_output) =
                (block.of_queries(self.query) * self.scale, block.of_queries(d_output));
            let weights = exp(self.scores(block, query) - column(peak))
                * (1.0 / MaskedSoftmax::divisor(column(total)));
            let factors = self.dropout_factors(block);
            let dropped = |x: Value| factors.map_or(x, |factors| x * factors);
            let d_weights = per_group(d_output, matrix_transpose(block.of_keys(self.value)));
            let d_scores = weights * (dropped(d_weights) - column(projection));
            let over_queries = |a, b| dot(matrix_transpose(as_one_group(a)), as_one_group(b));
            std::array::from_fn(|place| match place {
                0 => per_group(d_scores, block.of_keys(self.key)) * self.scale,
                1 => over_queries(d_scores, query),
                2 => over_queries(dropped(weights), d_output),
                _ => summed_to(d_scores, &block.of_queries(mask).sizes()),
            })
        })
    }

    /// `[..batch, group, l]`.
    fn rows(self) -> Vec<i64> {
        self.query.sizes()[..self.query.rank() - 1].to_vec()
    }

    fn keys(self) -> i64 {
        self.key.sizes()[self.key.rank() - 2]
    }

    fn scores(self, block: &QueryBlock, query: Value) -> Value {
        let AttentionForm { is_causal, hides_future, hides_masked, .. } = *self.form;
        let scores = per_group(query, matrix_transpose(block.of_keys(self.key)));
        let barred = |scores: Value, is_seen, hides| match hides {
            true => select(is_seen, scores, f64::NEG_INFINITY),
            false => scores + cast(select(is_seen, 0.0, f64::NEG_INFINITY), scores.dtype()),
        };
        let scores = match self.mask.map(|mask| block.of_queries(mask)) {
            Some(mask) if mask.dtype().is_bool() => barred(scores, mask, hides_masked),
            Some(mask) => scores + cast(mask, scores.dtype()),
            None => scores,
        };
        if !is_causal {
            return scores;
        }
        let (sizes, last) = (scores.sizes(), scores.rank() - 1);
        let first = block.starts.get(last - 1).copied();
        let position = first.into_iter().fold(iota(&sizes, last - 1), |index, first| index + first);
        barred(scores, ge(position, iota(&sizes, last)), hides_future)
    }

    /// Each weight takes the word that it would in `drop_out` of all the weights at once.
    fn dropout_factors(self, block: &QueryBlock) -> Option<Value> {
        let (AttentionDropout { probability, sizes }, state) =
            self.form.dropout.as_ref().zip(self.state)?;
        let (starts, own) = block.within(sizes, sizes.len() - 1);
        let words = if block.starts.is_empty() {
            philox_bits(state, DType::U32, sizes)
        } else {
            let first = starts
                .iter()
                .zip(sizes)
                .fold(counter(0), |all, (&start, &size)| all * size + start);
            let (state, count) =
                (state + constants(DType::I64, [0, 1, 0]) * (first / 4), own.iter().product());
            let words = philox_bits(state, DType::U32, &[count + 3]);
            reshape(dynamic_slice(words, &[first % 4], &[count]), &own)
        };
        let kept = 1.0 - f64::from_bits(*probability);
        let fraction = cast(shift_right_logical(words, 8), DType::F32) * 0.5_f64.powi(24);
        let gain = if kept == 0.0 { 0.0 } else { kept.recip() };
        Some(cast(lt(fraction, cast(kept, DType::F32)), self.query.dtype()) * gain)
    }

    /// Adds what `part` gives for each block to its place in the results. Each result has its sizes,
    /// and the number of its axes that are those of the queries.
    fn sum_blocks<const N: usize>(
        self,
        results: [(Vec<i64>, usize); N],
        part: impl Fn(&QueryBlock) -> [Value; N],
    ) -> [Value; N] {
        let Some(cut) = QueryCut::new(self.rows(), self.keys()) else {
            return part(&QueryBlock { starts: Vec::new(), sizes: Vec::new() });
        };
        // The loop's counter follows the sums.
        let mut state = [counter(0); 5];
        for (sum, (sizes, _)) in state.iter_mut().zip(&results) {
            *sum = filled(self.query.dtype(), sizes, 0);
        }
        for (first, length, count) in cut.runs() {
            let rounds = count * cut.rows[..cut.axis].iter().product::<i64>();
            state[4] = counter(0);
            let step = |mut state: [Value; 5]| {
                let start = state[4] % count * length + first;
                let block = cut.block(state[4] / count, start, length);
                for ((sum, part), (sizes, axes)) in state.iter_mut().zip(part(&block)).zip(&results)
                {
                    let (starts, own) = block.within(sizes, *axes);
                    *sum = update_slice(*sum, dynamic_slice(*sum, &starts, &own) + part, &starts);
                }
                state[4] = state[4] + 1;
                state
            };
            state = while_loop(state, |state| lt(state[4], rounds), step);
        }
        std::array::from_fn(|place| state[place])
    }
}

/// `[..batch, group, l, n]` as `[..batch, group * l, n]`.
fn as_one_group(x: Value) -> Value {
    let (sizes, batch) = (x.sizes(), x.rank() - 3);
    reshape(x, &[&sizes[..batch], &[sizes[batch] * sizes[batch + 1], sizes[batch + 2]]].concat())
}

/// Each head of `x` times the matrix that its group shares.
fn per_group(x: Value, shared: Value) -> Value {
    let sizes = [&x.sizes()[..x.rank() - 1], &shared.sizes()[shared.rank() - 1..]].concat();
    reshape(dot(as_one_group(x), shared), &sizes)
}

/// How the queries are cut: a block has one index of each axis before `axis`, `length` of that one,
/// and all of the others. So its scores are consecutive, and so are their random words.
struct QueryCut {
    rows: Vec<i64>,
    axis: usize,
    length: i64,
}

impl QueryCut {
    fn new(rows: Vec<i64>, keys: i64) -> Option<Self> {
        if rows.contains(&0) || keys <= FEW_KEYS {
            return None;
        }
        let most = (BLOCK_SCORES / keys).max(FEWEST_QUERIES);
        let from = |axis: usize| rows[axis..].iter().product::<i64>();
        let axis = (0..rows.len()).rfind(|&axis| from(axis) > most)?;
        Some(Self { axis, length: most / from(axis + 1), rows })
    }

    /// The first index, the length and the number of the whole blocks along the axis, and of the rest.
    fn runs(&self) -> impl Iterator<Item = (i64, i64, i64)> {
        let (count, rest) =
            (self.rows[self.axis] / self.length, self.rows[self.axis] % self.length);
        [(0, self.length, count), (count * self.length, rest, 1)]
            .into_iter()
            .filter(|run| run.1 > 0)
    }

    /// `outer` is the row-major index in the axes before the cut one.
    fn block(&self, mut outer: Value, start: Value, length: i64) -> QueryBlock {
        let (mut starts, mut sizes) = (vec![counter(0); self.rows.len()], self.rows.clone());
        (starts[self.axis], sizes[self.axis]) = (start, length);
        for axis in (0..self.axis).rev() {
            (starts[axis], sizes[axis]) = (outer % self.rows[axis], 1);
            outer = outer / self.rows[axis];
        }
        QueryBlock { starts, sizes }
    }
}

/// A block of `[..batch, group, l]`. With no axes, it is the whole.
struct QueryBlock {
    starts: Vec<Value>,
    sizes: Vec<i64>,
}

impl QueryBlock {
    /// Its starts and sizes in a tensor whose first `axes` are its own, or are broadcast.
    fn within(&self, whole: &[i64], axes: usize) -> (Vec<Value>, Vec<i64>) {
        let along = |(axis, &size): (usize, &i64)| match self.starts.get(axis) {
            Some(&start) if axis < axes && size > 1 => (start, self.sizes[axis]),
            _ => (counter(0), size),
        };
        whole.iter().enumerate().map(along).unzip()
    }

    fn of(&self, x: Value, axes: usize) -> Value {
        let (starts, sizes) = self.within(&x.sizes(), axes);
        if sizes == x.sizes() { x } else { dynamic_slice(x, &starts, &sizes) }
    }

    fn of_queries(&self, x: Value) -> Value {
        self.of(x, self.sizes.len())
    }

    fn of_keys(&self, x: Value) -> Value {
        self.of(x, x.rank() - 2)
    }
}
