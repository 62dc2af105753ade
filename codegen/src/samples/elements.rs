//! The elements that a sample does not spell out. Recordings hold no inputs, so any change to the
//! numbers drawn here makes them all stale.

use super::Number;
use super::number::{FloatFormat, NumberRange};
use crate::schema::DType;
use std::ops::RangeInclusive;

/// Evenly spaced numbers that a dtype holds exactly: `step` times each of `multiples`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Grid {
    multiples: RangeInclusive<i64>,
    step: f64,
}

impl Grid {
    /// Where elements lie unless the sample gives a range.
    pub fn usual(dtype: DType) -> Self {
        match NumberRange::of(dtype) {
            NumberRange::Bool => Self { multiples: 0..=1, step: 1.0 },
            NumberRange::Int(range) => Self { multiples: (*range.start()).max(-9)..=9, step: 1.0 },
            NumberRange::Float(FloatFormat { digits, .. })
            | NumberRange::Complex(FloatFormat { digits, .. }) => {
                Self { multiples: -(1 << digits)..=(1 << digits) - 1, step: 2f64.powi(1 - digits) }
            }
        }
    }

    /// The grid of `low..high` or `low..=high`, unless that is empty or passes `dtype`'s limits.
    pub fn between(dtype: DType, low: Number, high: Number, inclusive: bool) -> Option<Self> {
        let grid = match (NumberRange::of(dtype), low, high) {
            (NumberRange::Float(format) | NumberRange::Complex(format), ..) => {
                Self::of_floats(format, low.real()?, high.real()?, inclusive)?
            }
            (_, Number::Int(first), Number::Int(high)) => {
                let last = high.checked_sub(i64::from(!inclusive))?;
                low.as_element(dtype).and(Number::Int(last).as_element(dtype))?;
                Self { multiples: first..=last, step: 1.0 }
            }
            _ => return None,
        };
        (!grid.multiples.is_empty()).then_some(grid)
    }

    /// The finest grid whose every point is exact.
    fn of_floats(format: FloatFormat, low: f64, high: f64, inclusive: bool) -> Option<Self> {
        let FloatFormat { digits, max_exponent } = format;
        let largest = ((1_i64 << digits) - 1) as f64;
        let step = (1 - max_exponent..=max_exponent + 1 - digits)
            .map(|exponent| 2f64.powi(exponent))
            .find(|step| low.abs() <= step * largest && high.abs() <= step * largest)?;
        let last = if inclusive { (high / step).floor() } else { (high / step).ceil() - 1.0 };
        Some(Self { multiples: (low / step).ceil() as i64..=last as i64, step })
    }

    /// `count` elements of `dtype`.
    pub fn draw(&self, dtype: DType, count: usize, seed: u64) -> Vec<Number> {
        let mut random = SplitMix(seed);
        let first = self.spread(count, &mut random).into_iter();
        let float = |multiple: i64| multiple as f64 * self.step;
        match NumberRange::of(dtype) {
            NumberRange::Bool => first.map(|multiple| Number::Bool(multiple == 1)).collect(),
            NumberRange::Int(_) => first.map(Number::Int).collect(),
            NumberRange::Float(_) => first.map(float).map(Number::Float).collect(),
            NumberRange::Complex(_) => {
                let parts = first.zip(self.spread(count, &mut random));
                parts.map(|(re, im)| Number::Complex(float(re), float(im))).collect()
            }
        }
    }

    /// One point from each of `count` equal stretches of the grid, shuffled. So both signs occur,
    /// and a point repeats only if the grid has too few.
    fn spread(&self, count: usize, random: &mut SplitMix) -> Vec<i64> {
        let first = i128::from(*self.multiples.start());
        let points = i128::from(*self.multiples.end()) - first + 1;
        let edge = |stretch: usize| first + points * stretch as i128 / count as i128;
        let pick = |stretch| {
            let width = (edge(stretch + 1) - edge(stretch)).max(1);
            (edge(stretch) + i128::from(random.next()) % width) as i64
        };
        let mut picked: Vec<i64> = (0..count).map(pick).collect();
        for last in (1..count).rev() {
            picked.swap(last, (random.next() % (last as u64 + 1)) as usize);
        }
        picked
    }
}

/// A seed that depends on `seed` and on every one of `bytes`.
pub(super) fn mix(seed: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(seed, |seed, &byte| SplitMix(seed ^ u64::from(byte)).next())
}

/// SplitMix64. It is written out because no crate's update may change the stream.
struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }
}
