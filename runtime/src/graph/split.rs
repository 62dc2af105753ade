//! Cuts a graph of which only a corner changes, so that the rest is one graph at every turn of a loop.
//!
//! A decoder with a static cache is the usual case: its tokens and their mask grow, before the model
//! and after it. The pieces are what comes before the core, the core, and what follows it.

use super::schedule::{Schedule, ScheduledOp, Scheduler, ValueRef};
use super::{LazyNode, LazyOpKind};
use crate::Scalars;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A smaller core saves less than two more runs cost.
const FEWEST_CORE_OPS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Piece {
    Before,
    Core,
    After,
}

/// A schedule, with the piece that each of its ops is in.
pub(super) struct Split<'a> {
    whole: &'a Schedule,
    pieces: Vec<Piece>,
}

impl ScheduledOp {
    fn producers(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().filter_map(|source| source.op())
    }

    /// The calls that it stands for. Any other op is cheap to leave in a piece that changes.
    pub(super) fn calls(&self) -> usize {
        match &self.op.kind {
            LazyOpKind::Call(_) => 1,
            LazyOpKind::Replay(subgraph) => subgraph.len(),
            _ => 0,
        }
    }
}

impl<'a> Split<'a> {
    /// The split, if the core has most of the calls and none of the ops that vary.
    pub fn find(whole: &'a Schedule, varies: &[bool]) -> Option<Self> {
        varies.contains(&true).then_some(())?;
        let stages = stages(whole, varies);
        let mut calls = vec![0; stages.iter().max()? + 1];
        whole.ops.iter().zip(&stages).for_each(|(op, &stage)| calls[stage] += op.calls());
        let core = (1..calls.len()).step_by(2).max_by_key(|&stage| calls[stage])?;
        let split = Self { whole, pieces: pieces(whole, &stages, core) };
        let in_core: usize = split.ops_in(Piece::Core).map(ScheduledOp::calls).sum();
        (in_core >= FEWEST_CORE_OPS && 2 * in_core > calls.iter().sum()).then_some(split)
    }

    fn ops_in(&self, piece: Piece) -> impl Iterator<Item = &ScheduledOp> {
        self.whole
            .ops
            .iter()
            .zip(&self.pieces)
            .filter(move |(_, own)| **own == piece)
            .map(|(op, _)| op)
    }

    /// The schedule of one piece. Those before it must have run.
    pub fn schedule(&self, piece: Piece, scalars: Scalars) -> Schedule {
        let is_from_piece = |source: &ValueRef| matches!(*source, ValueRef::Output { op, .. } if self.pieces[op] == piece);
        let later = || {
            self.whole
                .ops
                .iter()
                .zip(&self.pieces)
                .filter(|(_, own)| **own > piece)
                .map(|(op, _)| op)
        };
        let mut scheduler = Scheduler::new(scalars, self.ops_in(piece).count());
        self.ops_in(piece).for_each(|scheduled| scheduler.add_root(&scheduled.op));
        let needed_later =
            later().flat_map(|scheduled| scheduled.op.inputs.iter().zip(&scheduled.inputs));
        let outputs = self.whole.outputs.iter().map(|(node, source)| (node, source));
        outputs
            .chain(needed_later)
            .filter(|(_, source)| is_from_piece(source))
            .for_each(|(node, _)| scheduler.add_output(node));
        let mut schedule = Schedule { site: self.whole.site.clone(), ..scheduler.finish() };
        self.inherit_inputs(&mut schedule, later());
        schedule
    }

    /// Gives a piece's inputs their roles in the whole. One is donated only if no later op reads it.
    fn inherit_inputs<'b>(
        &self,
        piece: &mut Schedule,
        later: impl Iterator<Item = &'b ScheduledOp>,
    ) {
        let mut is_read_later = vec![false; self.whole.inputs.len()];
        for source in later.flat_map(|scheduled| &scheduled.inputs) {
            if let ValueRef::Input(input) = *source {
                is_read_later[input] = true;
            }
        }
        let inputs: FxHashMap<_, usize> =
            self.whole.inputs.iter().map(|input| Arc::as_ptr(&input.data)).zip(0..).collect();
        let outputs: FxHashMap<*const LazyNode, usize> =
            piece.outputs.iter().map(|(node, _)| Arc::as_ptr(node)).zip(0..).collect();
        for input in &mut piece.inputs {
            let place = inputs.get(&Arc::as_ptr(&input.data)).copied();
            input.is_weight = place.is_some_and(|place| self.whole.inputs[place].is_weight);
            let heir = place
                .filter(|&place| !is_read_later[place])
                .and_then(|place| self.whole.inputs[place].donated_to);
            input.donated_to = heir
                .and_then(|heir| outputs.get(&Arc::as_ptr(&self.whole.outputs[heir].0)).copied());
        }
    }
}

/// Numbers the ops so that none comes before its inputs. Those that vary get even numbers.
fn stages(schedule: &Schedule, varies: &[bool]) -> Vec<usize> {
    let mut stages: Vec<usize> = Vec::with_capacity(varies.len());
    for (scheduled, &varies) in schedule.ops.iter().zip(varies) {
        let latest = scheduled.producers().map(|op| stages[op]).max().unwrap_or(0);
        stages.push(latest + usize::from(latest.is_multiple_of(2) != varies));
    }
    stages
}

/// An earlier stage comes before the core only as far as an op that varies needs it. A view goes with
/// the first piece that reads it, so that no weight is copied for its transpose.
fn pieces(schedule: &Schedule, stages: &[usize], core: usize) -> Vec<Piece> {
    let mut first_use: Vec<Option<Piece>> = vec![None; stages.len()];
    let mut pieces = vec![Piece::After; stages.len()];
    for (place, scheduled) in schedule.ops.iter().enumerate().rev() {
        pieces[place] = match first_use[place] {
            _ if stages[place] > core => Piece::After,
            _ if stages[place].is_multiple_of(2) => Piece::Before,
            Some(Piece::After) if scheduled.calls() == 0 => Piece::After,
            Some(Piece::Before) => Piece::Before,
            _ => Piece::Core,
        };
        for op in scheduled.producers() {
            first_use[op] =
                Some(first_use[op].map_or(pieces[place], |known| known.min(pieces[place])));
        }
    }
    pieces
}
