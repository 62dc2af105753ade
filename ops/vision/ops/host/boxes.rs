//! Non-maximum suppression.

use opwright_ops::ir::{DType, Element, HostTensor, Result};
use std::ops::{Add, Div, Mul, Sub};

/// The indices of the boxes, best first, that overlap no better box that was kept.
pub fn nms(boxes: &HostTensor, scores: &HostTensor, iou_threshold: f64) -> Result<HostTensor> {
    let order = best_first(scores);
    let kept = match boxes.dtype() {
        _ if order.is_empty() => Vec::new(),
        DType::F64 => suppress::<f64>(boxes.as_slice()?, order, iou_threshold),
        _ => suppress::<f32>(boxes.as_slice()?, order, iou_threshold),
    };
    HostTensor::from_slice(&[kept.len() as i64], &kept)
}

/// As PyTorch's descending sort: NaN comes first, and equals keep their order.
fn best_first(scores: &HostTensor) -> Vec<usize> {
    let scores: Vec<f64> = scores.scalars().map(|score| score.to_f64()).collect();
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| {
        let (a, b) = (scores[a], scores[b]);
        b.partial_cmp(&a).unwrap_or(b.is_nan().cmp(&a.is_nan()))
    });
    order
}

fn suppress<T: Coordinate>(corners: &[T], order: Vec<usize>, threshold: f64) -> Vec<i64> {
    let (boxes, _) = corners.as_chunks();
    let (mut kept, mut indices) = (Vec::new(), Vec::new());
    for index in order {
        if !kept.iter().any(|&better| overlap(better, boxes[index]).into() > threshold) {
            kept.push(boxes[index]);
            indices.push(index as i64);
        }
    }
    indices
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
