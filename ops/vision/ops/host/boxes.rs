//! Non-maximum suppression.

use opwright_ops::ir::{DType, Element, HostTensor, Result, try_vec};
use std::ops::{Add, Div, Mul, Sub};

/// The indices of the boxes, best first, that overlap no better box that was kept.
pub fn nms(boxes: &HostTensor, scores: &HostTensor, iou_threshold: f64) -> Result<HostTensor> {
    let order = best_first(scores)?;
    let kept = match boxes.dtype() {
        _ if order.is_empty() => Vec::new(),
        DType::F64 => suppress::<f64>(boxes.as_slice()?, order, iou_threshold)?,
        _ => suppress::<f32>(boxes.as_slice()?, order, iou_threshold)?,
    };
    HostTensor::from_slice(&[kept.len() as i64], &kept)
}

/// As PyTorch's descending sort: NaN comes first, and equals keep their order.
fn best_first(scores: &HostTensor) -> Result<Vec<i64>> {
    let scores = try_vec(scores.scalars().map(|score| score.to_f64()))?;
    let mut order = try_vec((0..scores.len()).map(|index| index as i64))?;
    order.sort_unstable_by(|&first, &second| {
        let (a, b) = (scores[first as usize], scores[second as usize]);
        b.partial_cmp(&a).unwrap_or(b.is_nan().cmp(&a.is_nan())).then(first.cmp(&second))
    });
    Ok(order)
}

fn suppress<T: Coordinate>(corners: &[T], mut order: Vec<i64>, threshold: f64) -> Result<Vec<i64>> {
    let (boxes, _) = corners.as_chunks();
    let (mut kept, mut count) = (try_vec(boxes.iter().copied())?, 0);
    order.retain(|&index| {
        let own = boxes[index as usize];
        let is_kept = !kept[..count].iter().any(|&better| overlap(better, own).into() > threshold);
        kept[count] = own;
        count += usize::from(is_kept);
        is_kept
    });
    Ok(order)
}

/// The intersection over the union. It is computed in the boxes' own precision, which decides a
/// box at the threshold.
fn overlap<T: Coordinate>(a: [T; 4], b: [T; 4]) -> T {
    let larger = |x: T, y: T| if x < y { y } else { x };
    let smaller = |x: T, y: T| if y < x { y } else { x };
    let shared = |axis: usize| {
        larger(T::default(), smaller(a[axis + 2], b[axis + 2]) - larger(a[axis], b[axis]))
    };
    let area = |[left, top, right, bottom]: [T; 4]| (right - left) * (bottom - top);
    let intersection = shared(0) * shared(1);
    intersection / (area(a) + area(b) - intersection)
}

trait Coordinate:
    Element
    + Default
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
}

impl Coordinate for f32 {}
impl Coordinate for f64 {}
