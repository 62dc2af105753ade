//! Fourier transforms along several axes, of complex and of real signals.

use crate::prelude::{at_least_float, count_along, distinct_axes, resized, size, with_size};
use opwright_ir::{
    DType, Error, Meta, Result, Value, cast, concatenate, conj, dense_strides, ensure, fourier,
    memory_order, narrow, real, reverse,
};

/// What a transform takes and gives. A real signal's spectrum is stored by half, on its last axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// Complex numbers both ways.
    Complex,
    /// From real numbers to half of their spectrum.
    FromReal,
    /// From half of a spectrum to real numbers.
    ToReal,
}

/// One transform.
pub struct Transform {
    signal: Signal,
    /// Each axis, with the length of the signal along it.
    axes: Vec<(usize, i64)>,
    is_forward: bool,
    /// The power of the number of points by which the result is divided.
    power: f64,
    output: Meta,
}

impl Transform {
    /// A function of `torch.fft`. With no `dims` it takes the last axes, one for each of `lengths`.
    pub fn new(
        x: &Meta,
        signal: Signal,
        is_forward: bool,
        lengths: Option<&[i64]>,
        dims: Option<&[i64]>,
        norm: Option<&str>,
    ) -> Result<Self> {
        let count = lengths.map_or(x.rank(), <[i64]>::len) as i64;
        let axes = distinct_axes(x, dims.unwrap_or(&Vec::from_iter(-count..0)))?;
        ensure!(
            x.rank() > 0 && lengths.is_none_or(|lengths| lengths.len() == axes.len()),
            "There must be one length for each dimension."
        );
        ensure!(signal == Signal::Complex || !axes.is_empty(), "It needs at least one dimension.");
        let length = |(place, &axis): (usize, &usize)| {
            let is_half = signal == Signal::ToReal && place + 1 == axes.len();
            let own = if is_half { 2 * (x.sizes()[axis] - 1) } else { x.sizes()[axis] };
            (
                axis,
                lengths.map(|lengths| lengths[place]).filter(|&given| given != -1).unwrap_or(own),
            )
        };
        let axes: Vec<_> = axes.iter().enumerate().map(length).collect();
        ensure!(axes.iter().all(|&(_, length)| length > 0), "A signal needs at least one point.");
        let output = output(x, signal, &axes)?;
        let strides = dense_strides(output.sizes(), &output_order(x, signal, is_forward, &axes));
        let output = output.with_geometry(output.sizes(), &strides, 0)?;
        Ok(Self { signal, axes, is_forward, power: power(norm, is_forward)?, output })
    }

    /// As [`Self::new`], with ATen's number for the scaling: none, by the root, or in full.
    pub fn of_kernel(
        x: &Meta,
        signal: Signal,
        is_forward: bool,
        dims: &[i64],
        scaling: i64,
        last: i64,
    ) -> Result<Self> {
        let mut lengths = vec![-1; dims.len()];
        if let Some(length) = lengths.last_mut() {
            *length = last;
        }
        ensure!((0..=2).contains(&scaling), "There is no such normalization.");
        let transform = Self::new(x, signal, is_forward, Some(&lengths), Some(dims), None)?;
        Ok(Self { power: scaling as f64 / 2.0, ..transform })
    }

    /// The result.
    pub fn output(&self) -> Meta {
        self.output.clone()
    }

    /// The transform of `x`.
    pub fn of(&self, x: Value) -> Value {
        let inverted = |x| if self.is_forward { x } else { conj(x) };
        // Every axis is cut before any is padded.
        let cut = |x: Value, &(axis, length): &(usize, i64)| {
            narrow(x, axis, 0, length.min(x.sizes()[axis]))
        };
        let mut x = inverted(cast(self.axes.iter().fold(x, cut), self.output.dtype().complex()));
        for (place, &(axis, length)) in self.axes.iter().enumerate() {
            let is_half = self.signal == Signal::ToReal && place + 1 == self.axes.len();
            x = fourier(
                if is_half { mirrored(x, axis, length) } else { resized(x, axis, length) },
                axis,
            );
        }
        let axes: Vec<usize> = self.axes.iter().map(|&(axis, _)| axis).collect();
        let x = inverted(x) * (count_along(x, &axes) as f64).powf(-self.power);
        match (self.signal, self.axes.last()) {
            (Signal::FromReal, Some(&(axis, length))) => narrow(x, axis, 0, length / 2 + 1),
            (Signal::ToReal, _) => real(x),
            _ => x,
        }
    }
}

fn power(norm: Option<&str>, is_forward: bool) -> Result<f64> {
    match norm {
        None | Some("backward") => Ok(f64::from(!is_forward)),
        Some("forward") => Ok(f64::from(is_forward)),
        Some("ortho") => Ok(0.5),
        Some(_) => Err(Error::Invalid("`norm` must be 'backward', 'forward' or 'ortho'.".into())),
    }
}

fn output(x: &Meta, signal: Signal, axes: &[(usize, i64)]) -> Result<Meta> {
    let precision = at_least_float(x.dtype()).real();
    ensure!([DType::F32, DType::F64].contains(&precision), "It does not take {}.", x.dtype());
    ensure!(signal != Signal::FromReal || !x.dtype().is_complex(), "It takes real numbers.");
    let dtype = if signal == Signal::ToReal { precision } else { precision.complex() };
    let mut output = x.with_dtype(dtype);
    for (place, &(axis, length)) in axes.iter().enumerate() {
        let is_half = signal == Signal::FromReal && place + 1 == axes.len();
        let sizes = with_size(&output, axis as i64, if is_half { length / 2 + 1 } else { length })?;
        output = Meta::contiguous(dtype, &sizes)?;
    }
    Meta::contiguous(dtype, output.sizes())
}

/// As in PyTorch's kernels on MKL, the transformed axes lie innermost.
fn output_order(x: &Meta, signal: Signal, is_forward: bool, axes: &[(usize, i64)]) -> Vec<usize> {
    let half = axes.last().filter(|_| signal != Signal::Complex).map(|&(axis, _)| axis);
    let is_half_first = signal == Signal::FromReal && !is_forward;
    let mut order = memory_order(x.strides());
    order.sort_by_key(|&axis| match axes.iter().any(|&(transformed, _)| transformed == axis) {
        false => 0,
        true if Some(axis) != half => 2,
        true => {
            if is_half_first {
                1
            } else {
                3
            }
        }
    });
    order
}

/// The whole spectrum of a real signal of `length`, from its first half.
fn mirrored(x: Value, axis: usize, length: i64) -> Value {
    let half = resized(x, axis, length / 2 + 1);
    concatenate(
        &[half, conj(reverse(narrow(half, axis, 1.min(length / 2), (length - 1) / 2), &[axis]))],
        axis,
    )
}

/// Half of each size of `x` along `dims`, after `extra` is added to it.
pub fn halves(x: &Meta, dims: &[i64], extra: i64) -> Result<Vec<i64>> {
    dims.iter().map(|&dim| Ok((size(x, dim)? + extra) / 2)).collect()
}
