//! The plan of both kernels of attention.
//!
//! It starts with three flags and the bits of dropout's probability as an `f64`, in the order of
//! [`AttentionPlan`]'s fields. Then each axis has its size, and its stride in each of the buffers below. Any number of
//! batch axes come first, and then the five that `AttentionPlan` names.

use crate::loops::{Axis, Loops, StridedLoops};
use crate::{InvalidCall, KernelError};
use std::ops::Range;

pub(super) const QUERY: usize = 0;
pub(super) const KEY: usize = 1;
pub(super) const VALUE: usize = 2;
pub(super) const MASK: usize = 3;
/// The words of Philox's stream, one for each score.
pub(super) const DRAWS: usize = 4;
/// The peaks, the totals and the projections.
pub(super) const STATISTICS: usize = 5;
/// The output, or its gradient.
pub(super) const OUTPUT: usize = 6;
pub(super) const D_QUERY: usize = 7;
pub(super) const D_KEY: usize = 8;
pub(super) const D_VALUE: usize = 9;
pub(super) const BUFFERS: usize = 10;

pub(super) type Offsets = [isize; BUFFERS];

pub(super) struct AttentionPlan {
    /// Whether a query attends to no later key.
    pub is_causal: bool,
    /// Whether −∞ replaces a later key's score. Otherwise it is added, and a NaN stays.
    pub hides_future: bool,
    /// The same, where a mask of `bool` is false.
    pub hides_masked: bool,
    pub dropout: f64,
    pub items: Loops<BUFFERS>,
    /// The heads that share their keys and values.
    pub group: Axis<BUFFERS>,
    pub queries: Axis<BUFFERS>,
    pub keys: Axis<BUFFERS>,
    /// Of a query and a key.
    pub features: Axis<BUFFERS>,
    /// Of a value and an output.
    pub channels: Axis<BUFFERS>,
    batch: Vec<Axis<BUFFERS>>,
}

/// One query of one head.
pub(super) struct Row {
    pub offsets: Offsets,
    pub position: usize,
}

impl AttentionPlan {
    pub fn parse(plan: &[i64]) -> Result<Self, KernelError> {
        let wrong = || InvalidCall("a wrong plan");
        let (&[is_causal, hides_future, hides_masked, dropout], axes) =
            plan.split_first_chunk().ok_or_else(wrong)?;
        let (axes, []) = axes.as_chunks::<{ 1 + BUFFERS }>() else { return Err(wrong()) };
        let is_sound = |[size, strides @ ..]: &[i64; 1 + BUFFERS]| {
            *size > 0 && strides.iter().all(|&stride| stride >= 0)
        };
        let axis = |&[size, ref strides @ ..]: &[i64; 1 + BUFFERS]| Axis {
            size: size as usize,
            strides: strides.map(|stride| if size > 1 { stride as isize } else { 0 }),
        };
        let iterations = axes.iter().try_fold(1_i64, |all, axis| all.checked_mul(axis[0]));
        let (batch, own) = axes.split_last_chunk().ok_or_else(wrong)?;
        let dropout = f64::from_bits(dropout.cast_unsigned());
        if !axes.iter().all(is_sound) || iterations.is_none() || !(0.0..=1.0).contains(&dropout) {
            return Err(wrong());
        }
        let [group, queries, keys, features, channels] = own.each_ref().map(axis);
        let batch: Vec<_> = batch.iter().map(axis).filter(|axis| axis.size > 1).collect();
        Ok(Self {
            is_causal: is_causal != 0,
            hides_future: hides_future != 0,
            hides_masked: hides_masked != 0,
            dropout,
            items: Loops::new(batch.iter().copied(), QUERY),
            group,
            queries,
            keys,
            features,
            channels,
            batch,
        })
    }

    /// How many queries share their keys.
    pub fn rows(&self) -> usize {
        self.group.size * self.queries.size
    }

    /// Lists these rows of an item. Their positions never fall.
    pub fn list_rows(&self, item: &Offsets, rows: Range<usize>, list: &mut Vec<Row>) {
        let Self { group, queries, .. } = self;
        list.clear();
        list.extend(rows.map(|row| {
            let (position, head) = (row / group.size, row % group.size);
            let offsets = std::array::from_fn(|buffer| {
                item[buffer]
                    + position as isize * queries.strides[buffer]
                    + head as isize * group.strides[buffer]
            });
            Row { offsets, position }
        }));
    }

    /// Where each of these keys of an item starts in `buffer`.
    pub fn key_starts(
        &self,
        item: &Offsets,
        keys: &Range<usize>,
        buffer: usize,
    ) -> impl Iterator<Item = isize> + use<> {
        let (start, step) = (item[buffer], self.keys.strides[buffer]);
        keys.clone().map(move |key| start + key as isize * step)
    }

    pub fn check_reads(&self, buffer: usize, length: usize) -> Result<(), KernelError> {
        let own = [self.group, self.queries, self.keys, self.features, self.channels];
        match self.nest(buffer, &own).stays_within(0, length) {
            true => Ok(()),
            false => Err(InvalidCall("a plan that leaves its buffers")),
        }
    }

    /// Fails unless the batch and `own` reach each element of a result once, and `innermost` has no gaps.
    pub fn check_writes(
        &self,
        (buffer, length): (usize, usize),
        own: &[Axis<BUFFERS>],
        innermost: Option<Axis<BUFFERS>>,
    ) -> Result<(), KernelError> {
        self.check_reads(buffer, length)?;
        let nest = self.nest(buffer, &[own, innermost.as_slice()].concat());
        let covers = innermost.is_none_or(|axis| axis.size == 1 || axis.strides[buffer] == 1)
            && nest.axes.iter().all(|axis| axis.strides != [0])
            && nest.has_disjoint_writes()
            && StridedLoops::cover(&[nest], length);
        covers.then_some(()).ok_or(InvalidCall("a plan that does not cover its output"))
    }

    fn nest(&self, buffer: usize, own: &[Axis<BUFFERS>]) -> StridedLoops<1> {
        let axes = self.batch.iter().chain(own).filter(|axis| axis.size > 1);
        let axes = axes.map(|axis| Axis { size: axis.size, strides: [axis.strides[buffer]] });
        StridedLoops { starts: [0], axes: axes.collect() }
    }
}
