//! Windows that slide along a tensor's last axes, and the slices that their taps meet.

use super::{Padding, Span, Value, pad, slice, verify};
use crate::Result;
use std::iter::repeat_n;

/// How a window slides along one axis.
#[doc(alias = "WindowDim")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slide {
    /// How many elements the window takes.
    pub size: i64,
    /// How far it moves at each step.
    pub stride: i64,
    /// How far apart its elements are.
    pub dilation: i64,
    /// What is added before and after the axis.
    pub padding: (i64, i64),
}

impl Slide {
    /// Leaves the axis as it is.
    pub const STILL: Self = Self { size: 1, stride: 1, dilation: 1, padding: (0, 0) };

    /// How many places the window takes along an axis of this length.
    pub(super) fn places(self, length: i64) -> Result<i64> {
        verify!(self.size > 0 && self.stride > 0 && self.dilation > 0, "{self:?} is no window");
        let padded = length.saturating_add(self.padding.0).saturating_add(self.padding.1);
        let room = padded.saturating_sub(self.reach());
        Ok(if room > 0 { (room - 1) / self.stride + 1 } else { 0 })
    }

    /// The distance from the window's first element to its last.
    #[doc(hidden)]
    pub fn reach(&self) -> i64 {
        (self.size - 1).saturating_mul(self.dilation)
    }
}

/// How many elements a window takes.
#[doc(hidden)]
pub fn tap_count(window: &[Slide]) -> i64 {
    window.iter().fold(1, |count, slide| count.saturating_mul(slide.size))
}

/// `x` with `fill` in the padding that `window` gives its last axes.
#[doc(hidden)]
pub fn pad_for_window(x: Value, fill: impl Into<Value>, window: &[Slide]) -> Value {
    let edges =
        window.iter().map(|&Slide { padding: (low, high), .. }| Padding { low, high, interior: 0 });
    let still = repeat_n(Padding::default(), x.rank() - window.len());
    pad(x, fill, &still.chain(edges).collect::<Vec<_>>())
}

/// For each element of the window, in row-major order, what it meets at all the window's places.
#[doc(hidden)]
pub fn window_taps(padded: Value, window: &[Slide]) -> Vec<Value> {
    let sizes = padded.sizes();
    let (outer, spatial) = sizes.split_at(sizes.len() - window.len());
    let mut taps = vec![outer.iter().map(|&size| Span::stepping(0, size, 1)).collect::<Vec<_>>()];
    for (slide, length) in window.iter().zip(spatial) {
        let places = (length - slide.reach() - 1) / slide.stride + 1;
        let span = |tap| Span::stepping(tap * slide.dilation, places, slide.stride);
        let extended =
            |spans: Vec<Span>| (0..slide.size).map(move |tap| [&spans[..], &[span(tap)]].concat());
        taps = taps.into_iter().flat_map(extended).collect();
    }
    taps.iter().map(|spans| slice(padded, spans)).collect()
}
