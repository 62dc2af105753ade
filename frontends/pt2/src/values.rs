//! Takes the tensors out of a list of values, and puts others in their places.

use itertools::Itertools;
use opwright_ir::{Arg, Scalar, Tensor};

pub(crate) fn tensors(values: &[Arg]) -> Vec<Tensor> {
    values.iter().flat_map(Arg::tensors).cloned().collect()
}

pub(crate) fn numbers<T>(values: &[Arg<T>]) -> impl Iterator<Item = Scalar> {
    values.iter().filter_map(|arg| if let Arg::Scalar(number) = arg { Some(*number) } else { None })
}

/// `values`, with the next of `tensors` in each place.
pub(crate) fn with_tensors<T>(values: &[Arg<T>], tensors: Vec<Tensor>) -> Option<Vec<Arg>> {
    let mut tensors = tensors.into_iter();
    values.iter().map(|arg| arg.try_map(|_| tensors.next().ok_or(()))).try_collect().ok()
}
