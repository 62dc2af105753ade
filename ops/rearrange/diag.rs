//! Diagonal and block-diagonal matrices.

use opwright_ir::{
    Meta, Padding, Result, Value, cast, concatenate, ensure, eq, iota, move_axis, pad, reshape,
    select, zeros,
};

fn as_matrix(sizes: &[i64]) -> [i64; 2] {
    let from_end = |place| sizes.iter().rev().nth(place).copied().unwrap_or(1);
    [from_end(1), from_end(0)]
}

/// The sizes of `torch.block_diag`.
pub fn block_sizes(blocks: &[Meta]) -> Result<Vec<i64>> {
    ensure!(blocks.iter().all(|block| block.rank() <= 2), "A block has at most 2 dimensions.");
    let total = |axis: usize| blocks.iter().map(|block| as_matrix(block.sizes())[axis]).sum();
    Ok(if blocks.is_empty() { vec![1, 0] } else { vec![total(0), total(1)] })
}

/// `torch.block_diag`, whose output is `out`.
pub fn on_the_diagonal(blocks: &[Value], out: &Meta) -> Value {
    let mut low = 0;
    let rows = blocks.iter().map(|&block| {
        let sizes = as_matrix(&block.sizes());
        let around = Padding { low, high: out.sizes()[1] - low - sizes[1], interior: 0 };
        low += sizes[1];
        pad(reshape(block, &sizes), cast(0, out.dtype()), &[Padding::default(), around])
    });
    if blocks.is_empty() { zeros(out) } else { concatenate(&rows.collect::<Vec<_>>(), 0) }
}

/// The sizes of `torch.diag_embed`, whose new axes are `axes`.
pub fn embedded_sizes(x: &Meta, offset: i64, axes: [usize; 2]) -> Result<Vec<i64>> {
    ensure!(x.rank() > 0 && axes[0] != axes[1], "It takes vectors, and two different dimensions.");
    let mut sizes = x.sizes().to_vec();
    let side = sizes.pop().unwrap_or(0).saturating_add(offset.saturating_abs());
    sizes.insert(axes[0].min(axes[1]), side);
    sizes.insert(axes[0].max(axes[1]), side);
    Ok(sizes)
}

/// `torch.diag_embed`, whose output is `out`.
pub fn embedded(x: Value, offset: i64, axes: [usize; 2], out: &Meta) -> Value {
    // As columns of the later axis, with the diagonal's offset towards it.
    let offset = if axes[0] < axes[1] { offset } else { -offset };
    let mut padding = vec![Padding::default(); x.rank()];
    padding[x.rank() - 1] = Padding { low: offset.max(0), high: (-offset).max(0), interior: 0 };
    let columns = pad(x, cast(0, x.dtype()), &padding);
    let columns = reshape(columns, &[&[1], &columns.sizes()[..]].concat());
    let (first, second) = (axes[0].min(axes[1]), axes[0].max(axes[1]));
    let columns = move_axis(move_axis(columns, x.rank(), second), 0, first);
    select(eq(iota(out.sizes(), first) + offset, iota(out.sizes(), second)), columns, zeros(out))
}

/// For each element of a matrix like those in `x`, how far above the main diagonal it is.
pub fn diagonal_offsets(x: Value) -> Value {
    let sizes = x.sizes().split_off(x.rank().saturating_sub(2));
    iota(&sizes, 1) - iota(&sizes, 0)
}
