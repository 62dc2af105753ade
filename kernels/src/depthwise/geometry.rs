//! Which taps of a filter meet the input, for each output along one axis.

use crate::{KernelError, scratch};
use std::ops::Range;

/// The most pixels in a tile, which share the loads of the filter.
pub(super) const PIXELS: usize = 4;

/// One spatial axis, as the plan gives it.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub inputs: i64,
    pub outputs: i64,
    pub taps: i64,
    pub stride: i64,
    dilation: i64,
    padding: i64,
    /// How far apart the input's elements are put first.
    pub spacing: i64,
    /// Whether the taps run backwards.
    is_mirrored: bool,
    /// From one tap that meets an element to the next.
    tap_step: i64,
}

/// The taps that meet elements, for one index of the output.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// The first, as an index of the filter, and the element that it meets.
    pub tap: usize,
    pub input: usize,
    pub count: usize,
}

impl Geometry {
    pub fn new(numbers: [i64; 8]) -> Option<Self> {
        let [inputs, outputs, taps, stride, dilation, padding, spacing, is_mirrored] = numbers;
        let are_positive =
            [inputs, outputs, taps, stride, dilation, spacing].iter().all(|&number| number > 0);
        // Then no product or sum below overflows.
        (are_positive && numbers.iter().all(|number| number.unsigned_abs() < 1 << 30))
            .then_some(())?;
        let tap_step = (1..spacing).find(|step| step * dilation % spacing == 0).unwrap_or(spacing);
        Some(Self {
            inputs,
            outputs,
            taps,
            stride,
            dilation,
            padding,
            spacing,
            is_mirrored: is_mirrored != 0,
            tap_step,
        })
    }

    pub fn reach(&self, output: usize) -> Reach {
        let origin = output as i64 * self.stride - self.padding;
        let least = (self.dilation - 1 - origin).div_euclid(self.dilation).max(0);
        let last = ((self.inputs - 1) * self.spacing - origin)
            .div_euclid(self.dilation)
            .min(self.taps - 1);
        let mut candidates = (least..=last).take(self.tap_step as usize);
        let Some(first) = candidates.find(|tap| (origin + tap * self.dilation) % self.spacing == 0)
        else {
            return Reach { tap: 0, input: 0, count: 0 };
        };
        Reach {
            tap: if self.is_mirrored { self.taps - 1 - first } else { first } as usize,
            input: ((origin + first * self.dilation) / self.spacing) as usize,
            count: ((last - first) / self.tap_step + 1) as usize,
        }
    }

    /// From one tap of a reach to the next: in the filter, and in the input.
    pub fn steps(&self) -> [isize; 2] {
        let tap = if self.is_mirrored { -self.tap_step } else { self.tap_step };
        [tap as isize, (self.tap_step * self.dilation / self.spacing) as isize]
    }

    /// Groups these outputs into tiles.
    pub fn tiles(&self, outputs: Range<usize>) -> Result<Vec<Pixels>, KernelError> {
        let (mut tiles, spacing) =
            (scratch::with_capacity::<Pixels>(outputs.len())?, self.spacing as usize);
        for phase in outputs.clone().take(spacing) {
            for output in (phase..outputs.end).step_by(spacing) {
                let reach = self.reach(output);
                match tiles.last_mut() {
                    Some(last)
                        if output != phase
                            && last.count < PIXELS
                            && (last.reach.tap, last.reach.count) == (reach.tap, reach.count) =>
                    {
                        last.count += 1
                    }
                    _ => tiles.push(Pixels { first: output, count: 1, reach }),
                }
            }
        }
        Ok(tiles)
    }
}

/// Outputs of one row that have the same taps. They are `spacing` apart, and their inputs `stride`.
pub(super) struct Pixels {
    pub first: usize,
    pub count: usize,
    pub reach: Reach,
}
