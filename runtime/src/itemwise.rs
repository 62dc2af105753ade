//! Ops such as `_foreach_add_`, which PyTorch applies to one item of their lists after another.
//!
//! Recorded as one call, such an op reads all its operands before it writes any. That gives
//! PyTorch's answer unless one item writes memory that another uses, in which case the call is
//! split.

use opwright_ir::{Arg, OpDef, Tensor};
use std::sync::Arc;

/// The arguments of one call for each item, if the order of the items can matter.
pub(crate) fn in_turn(op: &OpDef, args: &[Arg]) -> Option<Vec<Vec<Arg>>> {
    if op.itemwise_writes.is_empty() {
        return None;
    }
    let lengths = || args.iter().filter_map(length).filter(|&length| length > 0);
    // The op itself refuses lists of different lengths.
    let count = lengths().max().filter(|&count| count > 1 && lengths().all(|n| n == count))?;
    let call = |index| args.iter().map(|arg| narrowed(arg, index)).collect();
    writes_shared_memory(args, op.itemwise_writes).then(|| (0..count).map(call).collect())
}

fn length(arg: &Arg) -> Option<usize> {
    match arg {
        Arg::Tensors(tensors) => Some(tensors.len()),
        Arg::Scalars(scalars) => Some(scalars.len()),
        _ => None,
    }
}

/// A list of only the item at `index`. An empty list, or an argument that is no list, is unchanged.
fn narrowed(arg: &Arg, index: usize) -> Arg {
    match arg {
        Arg::Tensors(tensors) => Arg::Tensors(Vec::from_iter(tensors.get(index).cloned())),
        Arg::Scalars(scalars) => Arg::Scalars(Vec::from_iter(scalars.get(index).copied())),
        shared => shared.clone(),
    }
}

/// The bytes that a tensor spans. Each end is a storage's address and a byte offset in it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ByteRange {
    start: (usize, i64),
    end: (usize, i64),
    is_written: bool,
}

impl ByteRange {
    fn of(tensor: &Tensor, is_written: bool) -> Self {
        let storage = Arc::as_ptr(tensor.storage()).addr();
        let byte = |element: i64| (storage, element * tensor.dtype().bytes() as i64);
        Self { start: byte(tensor.offset()), end: byte(tensor.extent()), is_written }
    }
}

/// Whether a tensor at one of the positions `written` may overlap any other. Disjoint slices of one
/// flat buffer do not.
fn writes_shared_memory(args: &[Arg], written: &[usize]) -> bool {
    let mut extents = Vec::new();
    for (position, arg) in args.iter().enumerate() {
        let tensors = arg.tensors().filter(|tensor| tensor.numel() > 0);
        extents.extend(tensors.map(|tensor| ByteRange::of(tensor, written.contains(&position))));
    }
    extents.sort_unstable();
    let (mut used_until, mut written_until) = ((0, 0), (0, 0));
    extents.iter().any(|&ByteRange { start, end, is_written }| {
        let overlaps = start < if is_written { used_until } else { written_until };
        used_until = used_until.max(end);
        if is_written {
            written_until = written_until.max(end);
        }
        overlaps
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use opwright_ir::{DType, Meta};

    #[test]
    fn only_an_overlap_with_a_written_tensor_counts() {
        let storages = [Arc::new(0_u8), Arc::new(1)];
        // Each tensor is a storage, an offset and a length.
        let list = |tensors: &[(usize, i64, i64)]| {
            let tensor = |&(storage, offset, length): &(usize, i64, i64)| {
                let meta = Meta::strided(DType::F32, &[length], &[1], offset).unwrap();
                Tensor::new(meta, storages[storage].clone())
            };
            Arg::Tensors(tensors.iter().map(tensor).collect())
        };
        let shares = |written, read| writes_shared_memory(&[list(written), list(read)], &[0]);
        assert!(!shares(&[(0, 4, 4), (0, 0, 4)], &[(1, 0, 8), (1, 0, 8), (0, 8, 1), (0, 2, 0)]));
        assert!(shares(&[(0, 3, 4), (0, 0, 4)], &[]));
        assert!(shares(&[(0, 6, 1)], &[(0, 0, 8), (0, 1, 1)]));
        assert!(shares(&[(0, 0, 8)], &[(1, 0, 8), (0, 7, 1)]));
    }
}
