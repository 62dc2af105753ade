//! Broadcasting, and the axes that are added or merged for it.

use opwright_ir::{
    DType, Meta, Result, Value, broadcast_sizes, broadcast_to, cast, ensure, other_axes, reshape,
    sum_over,
};

/// Refuses the tensor called `name` unless it broadcasts to `sizes`, leaving them as they are.
pub fn require_broadcast_to(name: &str, x: &Meta, sizes: &[i64]) -> Result<()> {
    let fits = broadcast_sizes(x.sizes(), sizes).is_ok_and(|common| common == sizes);
    ensure!(fits, "`{name}` has the sizes {:?}, which do not broadcast to {sizes:?}.", x.sizes());
    Ok(())
}

/// Whether `source` can be expanded to the sizes of `target`.
pub fn broadcasts_to(source: &Meta, target: &Meta) -> bool {
    broadcast_sizes(source.sizes(), target.sizes()).is_ok_and(|sizes| sizes == target.sizes())
}

/// `x` with `count` more axes of size 1 at its end, so that it broadcasts along an earlier axis.
pub(crate) fn before_axes(x: Value, count: usize) -> Value {
    reshape(x, &[x.sizes(), vec![1; count]].concat())
}

/// `numbers`, behind as many ones as it takes to have `length`.
pub fn with_leading_ones(numbers: &[i64], length: usize) -> Vec<i64> {
    [&vec![1; length.saturating_sub(numbers.len())], numbers].concat()
}

/// The gradient of a tensor of these sizes, from that of its broadcast.
pub(crate) fn summed_to(x: Value, sizes: &[i64]) -> Value {
    let (whole, own) = (x.sizes(), with_leading_ones(sizes, x.rank()));
    let axes: Vec<usize> = (0..x.rank()).filter(|&axis| own[axis] != whole[axis]).collect();
    reshape(if axes.is_empty() { x } else { sum_over(x, &axes) }, sizes)
}

/// `full`, where no tensor has the dtype and the sizes yet.
pub(crate) fn filled(dtype: DType, sizes: &[i64], number: impl Into<Value>) -> Value {
    broadcast_to(cast(number, dtype), sizes)
}

/// The elements of `x` in row-major order, as a vector.
pub fn raveled(x: Value) -> Value {
    reshape(x, &[x.numel()])
}

/// The sizes of `x` but for those along `axes`.
pub fn sizes_without(x: &Meta, axes: &[usize]) -> Vec<i64> {
    other_axes(x.rank(), axes).into_iter().map(|axis| x.sizes()[axis]).collect()
}
