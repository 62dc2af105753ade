//! The flash and the memory-efficient attention of accelerators. Their tensors are `[batch, length, heads, e]`,
//! or hold sequences of different lengths end to end.

use super::attention::Attention;
use super::softmax::MaskedSoftmax;
use crate::prelude::{before_axes, filled, like, summed_to};
use opwright_ir::{
    DType, Meta, Padding, Result, Rng, Value, bitcast, broadcast_to, cast, check, check_range,
    concatenate, ensure, eq, gather, ge, iota, le, log, lt, narrow, pad, reshape, scatter, select,
    transpose,
};

/// Swaps the axes of the length and of the heads.
const SWAP: [usize; 4] = [0, 2, 1, 3];

/// How far to the left and the right of the diagonal a query sees. `None` is no limit.
#[derive(Clone, Copy, Debug)]
pub struct KeyBand {
    left: Option<i64>,
    right: Option<i64>,
    /// Whether the diagonal ends at the last query and the last key. Otherwise it starts at the first.
    is_bottom_right: bool,
}

/// The band of flash attention, in which a negative window is no limit.
pub fn flash_band(is_causal: bool, left: Option<i64>, right: Option<i64>) -> KeyBand {
    let [left, right] = [left, right].map(|window| window.filter(|&keys| keys >= 0));
    KeyBand { left, right: if is_causal { Some(0) } else { right }, is_bottom_right: true }
}

/// The band of memory-efficient attention, whose window counts the diagonal.
pub fn efficient_band(mask_type: i64, window: Option<i64>) -> Result<KeyBand> {
    let left = window.filter(|&keys| keys > 0).map(|keys| keys - 1);
    ensure!((0..3).contains(&mask_type), "`custom_mask_type` is {mask_type}, not 0, 1 or 2.");
    ensure!(left.is_none() || mask_type > 0, "A window needs a causal mask.");
    Ok(KeyBand { left, right: (mask_type > 0).then_some(0), is_bottom_right: mask_type == 2 })
}

/// How many sequences lie end to end, or `None` for a plain batch. It refuses what does not fit.
pub fn packed_count(
    [query_bounds, key_bounds]: [Option<&Meta>; 2],
    used_keys: Option<&Meta>,
    pages: Option<&Meta>,
) -> Result<Option<i64>> {
    let Some(bounds) = query_bounds else {
        let is_plain = key_bounds.or(used_keys).or(pages).is_none();
        ensure!(is_plain, "Keys can have their own lengths only if the queries have.");
        return Ok(None);
    };
    let count = (bounds.numel() - 1).max(0);
    for (given, length) in [(query_bounds, count + 1), (key_bounds, count + 1), (used_keys, count)]
    {
        let fits = |x: &Meta| x.dtype() == DType::I32 && x.sizes() == [length];
        ensure!(given.is_none_or(fits), "{count} sequences need i32[{length}] for their lengths.");
    }
    let is_table = |x: &Meta| x.dtype() == DType::I32 && x.rank() == 2 && x.sizes()[0] == count;
    ensure!(pages.is_none_or(is_table), "`block_table` must be i32, with {count} rows.");
    ensure!(
        if pages.is_some() { used_keys.is_some() } else { key_bounds.is_some() },
        "The lengths of the keys are missing."
    );
    Ok(Some(count))
}

/// The strides of flash attention's output, which are the query's if it has those sizes.
pub fn flash_strides(out: &Meta, query: &Meta) -> Result<Vec<i64>> {
    let laid_out = if out.sizes() == query.sizes() { &like(query, None, None)? } else { out };
    Ok(laid_out.strides().to_vec())
}

/// Where the tokens of each sequence lie, in a tensor whose leading axes are taken as one.
#[derive(Clone, Copy)]
pub struct PackedTokens {
    /// `[count, longest]`.
    rows: Value,
    /// `[count]`.
    lengths: Value,
}

impl PackedTokens {
    /// `[count, longest]`, which is false in the padding.
    fn is_token(self) -> Value {
        lt(iota(&self.rows.sizes(), 1), before_axes(self.lengths, 1))
    }

    /// `x`, with zeros in the padding. So what lies beyond a sequence, even NaN, has no effect on it.
    fn without_padding(self, x: Value) -> Value {
        select(before_axes(self.is_token(), 2), x, 0)
    }
}

/// `[tokens, heads, e]`, for a tensor of these sizes.
fn as_tokens(sizes: &[i64]) -> Vec<i64> {
    let (leading, own) = sizes.split_at(sizes.len() - 2);
    [&[leading.iter().product()], own].concat()
}

/// The sequences of `x` that start at `bounds`. Each ends at the next, or has the length in `used`.
fn tokens_between(x: Value, bounds: Value, used: Option<Value>, longest: i64) -> PackedTokens {
    let (total, count) = (as_tokens(&x.sizes())[0], bounds.numel() - 1);
    let [starts, ends] = [0, 1].map(|at| cast(narrow(bounds, 0, at, count), DType::I64));
    let lengths = used.map_or(ends - starts, |used| cast(used, DType::I64));
    check(ge(starts, 0) & le(starts + lengths, total), "A sequence lies outside its tensor.");
    check_sequence_lengths(lengths, longest);
    let places = iota(&[count, longest.clamp(0, total)], 1);
    PackedTokens { rows: before_axes(starts, 1) + places, lengths }
}

/// The sequences in the pages of `x`, which `table` lists for each.
fn tokens_in_pages(x: Value, table: Value, used: Value, longest: i64) -> PackedTokens {
    let (pages, page_size) = (x.sizes()[0], x.sizes()[1]);
    let longest = longest.clamp(0, table.sizes()[1].saturating_mul(page_size));
    let (sizes, lengths) = ([used.numel(), longest], cast(used, DType::I64));
    check_sequence_lengths(lengths, longest);
    let (places, page_size) = (iota(&sizes, 1), page_size.max(1));
    let page = cast(gather(table, &[0, 1], &[iota(&sizes, 0), places / page_size]), DType::I64);
    let tokens = PackedTokens { rows: page * page_size + places % page_size, lengths };
    let is_sound = !tokens.is_token() | (ge(page, 0) & lt(page, pages));
    check_range(is_sound, page, "`block_table` names the page {}, which does not exist.");
    tokens
}

fn check_sequence_lengths(lengths: Value, longest: i64) {
    let fits = ge(lengths, 0) & le(lengths, longest);
    check(fits, "A sequence's length is negative, or more than the stated maximum.");
}

/// The tokens of the queries and of the keys, if they are packed as [`packed_count`] requires.
pub fn packed_tokens(
    [query, key]: [Value; 2],
    [query_bounds, key_bounds]: [Option<Value>; 2],
    [used_keys, pages]: [Option<Value>; 2],
    longest: [i64; 2],
) -> Option<[PackedTokens; 2]> {
    let queries = tokens_between(query, query_bounds?, None, longest[0]);
    let keys = match pages {
        Some(table) => tokens_in_pages(key, table, used_keys?, longest[1]),
        None => tokens_between(key, key_bounds?, used_keys, longest[1]),
    };
    Some([queries, keys])
}

/// `x` as `[batch, heads, length, e]`, with each sequence padded to the longest.
fn heads_first(x: Value, tokens: Option<PackedTokens>) -> Value {
    let padded = tokens.map_or(x, |tokens| {
        tokens.without_padding(gather(reshape(x, &as_tokens(&x.sizes())), &[0], &[tokens.rows]))
    });
    transpose(padded, &SWAP)
}

/// The inverse of [`heads_first`], for a tensor of these sizes. A token of no sequence gets zeros.
fn tokens_first(x: Value, tokens: Option<PackedTokens>, sizes: &[i64]) -> Value {
    let padded = transpose(x, &SWAP);
    tokens.map_or(padded, |tokens| {
        let (blank, added) =
            (filled(x.dtype(), &as_tokens(sizes), 0), tokens.without_padding(padded));
        reshape(scatter(blank, &[0], &[tokens.rows], added, |old, new| old + new), sizes)
    })
}

/// One call, in the form that [`Attention`] takes.
pub struct FusedAttention {
    attention: Attention,
    given: [Value; 3],
    tensors: [Value; 3],
    queries: Option<PackedTokens>,
    keys: Option<PackedTokens>,
    bias: Option<Value>,
    mask: Option<Value>,
    scale: Option<Value>,
}

/// The call with these operands.
pub fn fused_attention(
    given: [Value; 3],
    tokens: Option<[PackedTokens; 2]>,
    band: KeyBand,
    [bias, scale]: [Option<Value>; 2],
    dropout: f64,
) -> FusedAttention {
    let [queries, keys] = [0, 1].map(|at| tokens.map(|tokens| tokens[at]));
    let tensors = [0, 1, 2].map(|at| heads_first(given[at], if at == 0 { queries } else { keys }));
    let [l, s] = [0, 1].map(|at| tensors[at].sizes()[2]);
    // The plain causal form needs no mask.
    let is_causal = tokens.is_none()
        && (band.left, band.right) == (None, Some(0))
        && (l == s || !band.is_bottom_right);
    let seen = if is_causal { None } else { seen_keys(band, [l, s], tokens) };
    let mask = match (seen, bias) {
        (Some(seen), Some(bias)) => Some(select(seen, bias, f64::NEG_INFINITY)),
        _ => seen.or(bias),
    };
    let attention = Attention::hiding(tensors[0].sizes()[..2].to_vec(), dropout, is_causal);
    FusedAttention { attention, given, tensors, queries, keys, bias, mask, scale }
}

/// Whether each of `l` queries sees each of `s` keys, unless all do.
fn seen_keys(band: KeyBand, [l, s]: [i64; 2], tokens: Option<[PackedTokens; 2]>) -> Option<Value> {
    let [row, column] = [2, 3].map(|axis| iota(&[1, 1, l, s], axis));
    let lengths = tokens.map(|each| each.map(|tokens| before_axes(tokens.lengths, 3)));
    let surplus = lengths.map_or((s - l).into(), |[queries, keys]| keys - queries);
    let distance = if band.is_bottom_right { column - row - surplus } else { column - row };
    let limits = [
        lengths.map(|[_, keys]| lt(column, keys)),
        band.left.map(|left| ge(distance, -left)),
        band.right.map(|right| le(distance, right)),
    ];
    limits.into_iter().flatten().reduce(|all, limit| all & limit)
}

/// Philox's state from the two words of it that these ops hand to their gradients.
fn state_from_words(words: Value) -> Value {
    pad(words, cast(0, DType::I64), &[Padding { interior: 1, ..Padding::default() }])
}

impl FusedAttention {
    /// The output, the log-sum-exp `[batch, heads, l]`, and the two words of the dropout's state.
    /// A query that sees no key has `of_none` as its log-sum-exp.
    fn fused_results(&self, rng: Rng, of_none: f64, out: &Meta) -> [Value; 3] {
        let drawn = self.attention.dropout_state(rng, [self.tensors[0], self.tensors[1]]);
        let words = concatenate(&[narrow(drawn, 0, 0, 1), narrow(drawn, 0, 2, 1)], 0);
        let state = Some(state_from_words(words));
        let [attended, peak, total] =
            self.attention.attend(self.tensors, self.mask, self.scale, state);
        let sums = select(eq(total, 0), of_none, peak + log(MaskedSoftmax::divisor(total)));
        [tokens_first(attended, self.queries, out.sizes()), sums, words]
    }

    /// The gradients of the query, the key and the value, and of the bias if it is wanted.
    fn fused_gradients(
        &self,
        [dy, attended]: [Value; 2],
        sums: Value,
        words: Option<Value>,
        wants_bias: bool,
    ) -> (Value, Value, Value, Option<Value>) {
        let [dy, attended] = [dy, attended].map(|x| heads_first(x, self.queries));
        let saved = [attended, sums, filled(sums.dtype(), &sums.sizes(), 1)];
        let bias = self.bias.filter(|_| wants_bias);
        let (mask, state) = ((self.mask, bias.is_some()), words.map(state_from_words));
        let (d_query, d_key, d_value, d_mask) =
            self.attention.operand_gradients(dy, self.tensors, saved, mask, self.scale, state);
        let restored = |x, tokens, at: usize| tokens_first(x, tokens, &self.given[at].sizes());
        (
            restored(d_query, self.queries, 0),
            restored(d_key, self.keys, 1),
            restored(d_value, self.keys, 2),
            d_mask.zip(bias).map(|(d_mask, bias)| summed_to(d_mask, &bias.sizes())),
        )
    }

    /// Flash attention's output, log-sum-exp and random state. For packed tokens, the second is `[heads, tokens]`.
    pub fn flash_results(&self, rng: Rng, out: &Meta) -> [Value; 3] {
        let [attended, mut sums, words] = self.fused_results(rng, f64::INFINITY, out);
        if self.queries.is_some() {
            let sizes = &out.sizes()[..2];
            let packed = tokens_first(before_axes(sums, 1), self.queries, &[sizes, &[1]].concat());
            sums = transpose(reshape(packed, sizes), &[1, 0]);
        }
        [attended, sums, bitcast(words, DType::U64)]
    }

    /// The gradients, from that of the output and from what [`Self::flash_results`] gave.
    pub fn flash_gradients(
        &self,
        outputs: [Value; 2],
        mut sums: Value,
        state: Option<Value>,
    ) -> (Value, Value, Value) {
        if self.queries.is_some() {
            let padded = heads_first(before_axes(transpose(sums, &[1, 0]), 1), self.queries);
            sums = reshape(padded, &padded.sizes()[..3]);
        }
        let words = state.map(|state| bitcast(state, DType::I64));
        let (d_query, d_key, d_value, _) = self.fused_gradients(outputs, sums, words, false);
        (d_query, d_key, d_value)
    }

    /// Memory-efficient attention's output, its log-sum-exp in rows of `width`, its seed and its offset.
    pub fn efficient_results(
        &self,
        rng: Rng,
        out: &Meta,
        width: i64,
    ) -> (Value, Value, Value, Value) {
        let [attended, mut sums, words] = self.fused_results(rng, 0.0, out);
        if let Some(queries) = self.queries {
            sums = select(
                transpose(before_axes(queries.is_token(), 1), &[0, 2, 1]),
                sums,
                f64::INFINITY,
            );
        }
        let (none, high) = (Padding::default(), width - sums.sizes()[2]);
        let rows =
            pad(sums, cast(f64::INFINITY, sums.dtype()), &[none, none, Padding { high, ..none }]);
        let [seed, offset] = [0, 1].map(|at| reshape(narrow(words, 0, at, 1), &[]));
        (attended, rows, seed, offset)
    }

    /// The gradients, from that of the output and from what [`Self::efficient_results`] gave.
    pub fn efficient_gradients(
        &self,
        outputs: [Value; 2],
        rows: Value,
        state: Option<[Value; 2]>,
        wants_bias: bool,
    ) -> (Value, Value, Value, Option<Value>) {
        let sums = narrow(rows, 2, 0, self.tensors[0].sizes()[2]);
        let words = state.map(|state| concatenate(&state.map(|word| broadcast_to(word, &[1])), 0));
        self.fused_gradients(outputs, sums, words, wants_bias)
    }
}
