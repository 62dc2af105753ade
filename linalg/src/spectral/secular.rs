//! The secular equation `1 + Σ z² / (pole - λ) = 0`, whose roots are the eigenvalues of `diag(poles) + z zᵀ`.
//!
//! A root is kept as its offset from the nearest pole, so that its distance from each has all its digits.
//! The caller vectorises these functions.

use itertools::izip;
use std::ops::Range;

const LANES: usize = 8;

/// Interpolation takes about four steps. After this many, every other one is a bisection.
const MOST_PLAIN_STEPS: usize = 12;

/// How a pole comes from an element of the diagonal.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Poles {
    /// For eigenvalues.
    Plain,
    /// For singular values.
    Squared,
}

impl Poles {
    /// The pole of `a` less that of `b`.
    #[inline(always)]
    fn gap(self, a: f64, b: f64) -> f64 {
        if self == Self::Squared { (a - b) * (a + b) } else { a - b }
    }

    /// The pole of `d` less `root`.
    #[inline(always)]
    pub fn distance(self, d: f64, root: Root) -> f64 {
        self.gap(d, root.origin) - root.offset
    }

    /// The element of the diagonal whose pole is `root`.
    pub fn value(self, Root { origin, offset }: Root) -> f64 {
        if self == Self::Squared { (origin * origin + offset).sqrt() } else { origin + offset }
    }
}

/// The pole of `origin`, plus `offset`.
#[derive(Clone, Copy, Default)]
pub(super) struct Root {
    origin: f64,
    offset: f64,
}

/// The diagonal `d` has two or more elements and rises strictly, and no `z` is zero.
pub(super) struct Equation<'a> {
    pub poles: Poles,
    pub d: &'a [f64],
    pub z: &'a [f64],
}

/// Where the search for a root stands.
struct Search {
    root: Root,
    /// Of the offset's magnitude.
    bounds: [f64; 2],
}

impl Equation<'_> {
    /// The root after pole `index`. The sum of all `z²` is `weight`.
    #[inline(always)]
    pub fn root(&self, index: usize, weight: f64) -> Root {
        let (count, is_last) = (self.d.len(), index + 1 == self.d.len());
        let Search { mut root, bounds: [mut low, mut high] } = if is_last {
            self.start_beyond(index, weight)
        } else {
            self.start_between(index, weight)
        };
        let (split, side) = ((index + 1).min(count - 1), root.offset.signum());
        for step in 0.. {
            let ([left, left_slope], [right, right_slope]) =
                (self.sum(0..split, root), self.sum(split..count, root));
            let (value, slope, size) =
                (1.0 + left + right, left_slope + right_slope, root.offset.abs());
            *(if value * side > 0.0 { &mut high } else { &mut low }) = size;
            let noise = f64::EPSILON * (1.0 + left.abs() + right.abs() + size * slope);
            let is_open = value.abs() > noise && high - low > 4.0 * f64::EPSILON * high;
            if !is_open {
                break;
            }
            // Li's middle way: each sum is taken for one with only its nearest pole.
            let [near, far] = [split - 1, split].map(|at| self.poles.distance(self.d[at], root));
            let a = value - near * left_slope - far * right_slope;
            let (b, c) = ((near + far) * value - near * far * slope, near * far * value);
            let next = (root.offset + quadratic_root([a, b, c], is_last)) * side;
            let is_trusted =
                low < next && next < high && (step < MOST_PLAIN_STEPS || step % 2 == 1);
            root.offset = side
                * if is_trusted {
                    next
                } else {
                    (low * (high / low).sqrt()).clamp(low.next_up(), high)
                };
        }
        root
    }

    /// Finds which of two poles is nearer, and guesses the root as if the other terms were constant.
    #[inline(always)]
    fn start_between(&self, index: usize, weight: f64) -> Search {
        let gap = self.poles.gap(self.d[index + 1], self.d[index]);
        let middle = Root { origin: self.d[index], offset: gap / 2.0 };
        let others =
            1.0 + self.sum(0..index, middle)[0] + self.sum(index + 2..self.d.len(), middle)[0];
        let [left, right] = [index, index + 1].map(|at| self.z[at].powi(2));
        let is_left = others + (right - left) / middle.offset > 0.0;
        let (side, own, origin) =
            if is_left { (1.0, left, self.d[index]) } else { (-1.0, right, self.d[index + 1]) };
        let guess =
            quadratic_root([side * others, side * others * gap + left + right, own * gap], false);
        let least = own / (1.0 + weight / middle.offset);
        let offset = side * guess.max(least).min(middle.offset);
        Search { root: Root { origin, offset }, bounds: [least / 2.0, 0.75 * gap] }
    }

    /// The same guess for the last root.
    #[inline(always)]
    fn start_beyond(&self, index: usize, weight: f64) -> Search {
        let (origin, gap) = (self.d[index], self.poles.gap(self.d[index], self.d[index - 1]));
        let others = 1.0 + self.sum(0..index - 1, Root { origin, offset: weight })[0];
        let [left, own] = [index - 1, index].map(|at| self.z[at].powi(2));
        let guess = quadratic_root([others, left + own - others * gap, -own * gap], true);
        Search {
            root: Root { origin, offset: guess.max(own).min(weight) },
            bounds: [own / 2.0, 2.0 * weight],
        }
    }

    /// The sum of these terms at `root`, and its derivative.
    #[inline(always)]
    fn sum(&self, terms: Range<usize>, root: Root) -> [f64; 2] {
        let (d, d_rest) = self.d[terms.clone()].as_chunks::<LANES>();
        let (z, z_rest) = self.z[terms].as_chunks::<LANES>();
        let (mut value, mut slope) = (0.0, 0.0);
        if !d.is_empty() {
            let (mut values, mut slopes) = ([0.0; LANES], [0.0; LANES]);
            for (d, z) in d.iter().zip(z) {
                for lane in 0..LANES {
                    let ratio = z[lane] / self.poles.distance(d[lane], root);
                    values[lane] += z[lane] * ratio;
                    slopes[lane] += ratio * ratio;
                }
            }
            (value, slope) = (values.iter().sum(), slopes.iter().sum());
        }
        for (&d, &z) in d_rest.iter().zip(z_rest) {
            let ratio = z / self.poles.distance(d, root);
            (value, slope) = (value + z * ratio, slope + ratio * ratio);
        }
        [value, slope]
    }

    /// The `z` for which `roots` are exact, by Löwner's formula. Vectors that are made from it are
    /// orthogonal, however close the roots.
    #[inline(always)]
    pub fn exact_weights(&self, roots: &[Root], out: &mut [f64]) {
        let (Self { poles, d, z }, Some((&last, roots))) = (self, roots.split_last()) else {
            return;
        };
        for (out, &d) in out.iter_mut().zip(*d) {
            *out = -poles.distance(d, last);
        }
        for (index, &root) in roots.iter().enumerate() {
            let (before, after) = out.split_at_mut(index + 1);
            for (out, own, other) in
                [(before, *d, d[index + 1]), (after, &d[index + 1..], d[index])]
            {
                for (out, &own) in out.iter_mut().zip(own) {
                    *out *= poles.distance(own, root) / poles.gap(own, other);
                }
            }
        }
        izip!(out, *z).for_each(|(out, &z)| *out = out.sqrt().copysign(z));
    }
}

/// A root of `a x² - b x + c`, with no cancellation: the one with the discriminant's root added, or subtracted.
#[inline(always)]
fn quadratic_root([a, b, c]: [f64; 3], is_added: bool) -> f64 {
    let root = (b * b - 4.0 * a * c).abs().sqrt() * if is_added { 1.0 } else { -1.0 };
    if (b >= 0.0) == is_added { (b + root) / (2.0 * a) } else { 2.0 * c / (b - root) }
}
