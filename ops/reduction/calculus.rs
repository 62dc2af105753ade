//! Derivatives and integrals of sampled functions. Each step is rounded, as PyTorch's are.

use crate::prelude::{
    at_least_float, distinct_axes, existing_axis, like, promote_types, suggested_format,
    with_leading_ones,
};
use opwright_ir::{
    DType, Meta, Result, Scalar, Value, broadcast_along, cast, concatenate, ensure, narrow, widen,
};

/// The sizes under which the points `x` line up with the samples `y` along `dim`.
pub fn abscissa_sizes(y: &Meta, x: &Meta, dim: i64) -> Result<Vec<i64>> {
    let along = existing_axis(y, dim)?;
    ensure!(!y.dtype().is_bool() && !x.dtype().is_bool(), "Bools cannot be integrated.");
    let &[count] = x.sizes() else { return Ok(with_leading_ones(x.sizes(), y.rank())) };
    ensure!(count == y.sizes()[along], "{x} must have a point for each sample of {y}.");
    Ok((0..y.rank()).map(|axis| if axis == along { count } else { 1 }).collect())
}

/// `dim` as a list, or all the dimensions of `x` if it is absent.
pub fn one_or_all_dims(x: &Meta, dim: Option<i64>) -> Vec<i64> {
    dim.map_or_else(|| (0..x.rank() as i64).collect(), |dim| vec![dim])
}

/// One call of `torch.gradient`: finite differences, central but for those at the edges.
#[derive(Debug)]
pub struct FiniteDifferences {
    axes: Vec<usize>,
    is_quadratic: bool,
    outputs: Vec<Meta>,
}

impl FiniteDifferences {
    /// For this many even spacings.
    pub fn even(x: &Meta, spacings: usize, dims: &[i64], edge_order: i64) -> Result<Self> {
        ensure!(x.dtype() != DType::U8 && !x.dtype().is_bool(), "{x} cannot be differenced.");
        ensure!(spacings == dims.len(), "There must be one spacing for each dimension.");
        ensure!((1..=2).contains(&edge_order), "The edge order must be 1 or 2, not {edge_order}.");
        distinct_axes(x, dims)?;
        let axes = dims.iter().map(|&dim| existing_axis(x, dim)).collect::<Result<Vec<_>>>()?;
        let is_long = axes.iter().all(|&axis| x.sizes()[axis] > edge_order);
        ensure!(is_long, "Each dimension must have more than {edge_order} elements.");
        let output = like(x, at_least_float(x.dtype()), suggested_format(x))?;
        Ok(Self { outputs: vec![output; axes.len()], axes, is_quadratic: edge_order == 2 })
    }

    /// For a vector of coordinates along each dimension.
    pub fn uneven(x: &Meta, coordinates: &[Meta], dims: &[i64], edge_order: i64) -> Result<Self> {
        let mut call = Self::even(x, coordinates.len(), dims, edge_order)?;
        for ((output, &axis), points) in call.outputs.iter_mut().zip(&call.axes).zip(coordinates) {
            ensure!(
                points.sizes() == [x.sizes()[axis]] && !points.dtype().is_bool(),
                "{points} must have a number for each element of {x} in dimension {axis}."
            );
            *output = output.with_dtype(promote_types(x.dtype(), at_least_float(points.dtype()))?);
        }
        Ok(call)
    }

    /// One result for each dimension.
    pub fn outputs(&self) -> Vec<Meta> {
        self.outputs.clone()
    }

    /// The derivatives of `x`, whose elements are `spacings` apart.
    pub fn by_spacings(&self, x: Value, spacings: &[Scalar]) -> Vec<Value> {
        let x = cast(x, at_least_float(x.dtype()));
        let derivative = |(&axis, &spacing): (&usize, &Scalar)| {
            let over =
                |rise: Value| cast(widen(rise) / cast(spacing, x.dtype().widened()), x.dtype());
            let [first, last] = if self.is_quadratic {
                let ([a, b, c], [d, e, f]) = (first_of(x, axis), last_of(x, axis));
                [-1.5 * a + 2.0 * b - 0.5 * c, 0.5 * d - 2.0 * e + 1.5 * f]
            } else {
                edge_rises(x, axis)
            };
            let [before, _, after] = neighbours(x, axis);
            concatenate(&[over(first), 0.5 * over(after - before), over(last)], axis)
        };
        self.axes.iter().zip(spacings).map(derivative).collect()
    }

    /// The derivatives of `x`, whose elements lie at `coordinates`.
    pub fn by_coordinates(&self, x: Value, coordinates: &[Value]) -> Vec<Value> {
        let each = self.axes.iter().zip(coordinates).zip(&self.outputs);
        each.map(|((&axis, &points), out)| self.derivative(cast(x, out.dtype()), axis, points))
            .collect()
    }

    fn derivative(&self, x: Value, axis: usize, points: Value) -> Value {
        let [from, to] = neighbours(points, 0);
        let mut sizes = vec![1; x.rank()];
        sizes[axis] = points.numel() - 1;
        let steps =
            broadcast_along(cast(to - from, at_least_float(points.dtype())), &sizes, &[axis]);
        let combine = |weights: [Value; 3], [a, b, c]: [Value; 3]| {
            let [u, v, w] = weights.map(|weight| cast(weight, x.dtype()));
            u * a + v * b + w * c
        };
        let [g, h] = neighbours(steps, axis);
        let weights = [-h / (g * (g + h)), (h - g) / (g * h), g / (h * (g + h))];
        let middle = combine(weights, neighbours(x, axis));
        let [first, last] = if self.is_quadratic {
            let [g, h] = first_of(steps, axis);
            let left = [-(2.0 * g + h) / (g * (g + h)), (g + h) / (g * h), -g / (h * (g + h))];
            let [g, h] = last_of(steps, axis);
            let right = [h / (g * (g + h)), -(g + h) / (g * h), (2.0 * h + g) / (h * (g + h))];
            [combine(left, first_of(x, axis)), combine(right, last_of(x, axis))]
        } else {
            let ([g], [h]) = (first_of(steps, axis), last_of(steps, axis));
            let [first, last] = edge_rises(x, axis);
            [first / cast(g, x.dtype()), last / cast(h, x.dtype())]
        };
        concatenate(&[first, middle, last], axis)
    }
}

/// Every run of `N` neighbours along `axis`, as one tensor for each place in the run.
fn neighbours<const N: usize>(x: Value, axis: usize) -> [Value; N] {
    std::array::from_fn(|place| narrow(x, axis, place as i64, x.sizes()[axis] + 1 - N as i64))
}

fn first_of<const N: usize>(x: Value, axis: usize) -> [Value; N] {
    neighbours(narrow(x, axis, 0, N as i64), axis)
}

fn last_of<const N: usize>(x: Value, axis: usize) -> [Value; N] {
    neighbours(narrow(x, axis, x.sizes()[axis] - N as i64, N as i64), axis)
}

/// How much `x` changes over its first step along `axis`, and over its last.
fn edge_rises(x: Value, axis: usize) -> [Value; 2] {
    [first_of(x, axis), last_of(x, axis)].map(|[from, to]| to - from)
}
