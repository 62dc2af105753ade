//! Interprets a graph whose sizes change in many small places, without planning all of it anew.
//!
//! A decoder with a growing cache is the usual case: in each layer, only the ops around the attention
//! change. The graph runs as consecutive segments. Those between the changes have their plans already, and
//! equal layers share theirs, so each token plans one attention.

use super::run::Outcome;
use super::schedule::{ScalarArg, Schedule, ScheduleInput, ScheduledOp, ValueRef};
use super::tiers::Side;
use super::{DeviceBuffer, Engine, LazyNode};
use crate::{CompilePolicy, Event, Result};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// A shorter stretch of unchanged calls saves less than two more segments cost.
const FEWEST_STEADY_CALLS: usize = 12;

/// One graph in this many is planned whole all the same. If its sizes recur, it then finds that plan, and can move to XLA.
const WHOLE_EVERY: usize = 64;

/// The places of each segment's ops, if most of the calls are in segments that do not vary.
fn find(schedule: &Schedule, varies: &[bool]) -> Option<Vec<Range<usize>>> {
    // An update in place could not be undone if a later segment failed.
    (varies.contains(&true) && schedule.inputs.iter().all(|input| input.donated_to.is_none()))
        .then_some(())?;
    // Views and numbers are recorded just before the call that reads them, and stay with it.
    let mut calls: Vec<(Range<usize>, usize, bool)> = Vec::new();
    for (place, op) in schedule.ops.iter().enumerate().filter(|(_, op)| op.calls() > 0) {
        let places = calls.last().map_or(0, |(last, ..)| last.end)..place + 1;
        calls.push((places.clone(), op.calls(), varies[places].contains(&true)));
    }
    let (mut cuts, mut steady) = (vec![0, schedule.ops.len()], 0);
    for stretch in calls.chunk_by(|a, b| a.2 == b.2).filter(|stretch| !stretch[0].2) {
        let count: usize = stretch.iter().map(|(_, count, _)| count).sum();
        if count >= FEWEST_STEADY_CALLS {
            cuts.extend([stretch[0].0.start, stretch[stretch.len() - 1].0.end]);
            steady += count;
        }
    }
    cuts.sort_unstable();
    cuts.dedup();
    let all: usize = calls.iter().map(|(_, count, _)| count).sum();
    (2 * steady > all).then(|| cuts.array_windows().map(|&[start, end]| start..end).collect())
}

/// An output of an op, which a later segment or the whole gives or reads.
struct Crossing<'a> {
    node: &'a Arc<LazyNode>,
    source: ValueRef,
    /// The place of the last op that reads it.
    last_use: usize,
}

impl Engine {
    /// The segments in which `schedule` should run, if any.
    pub(super) fn segments(
        &self,
        schedule: &Schedule,
        varies: &[bool],
    ) -> Option<Vec<Range<usize>>> {
        let segments = find(schedule, varies)?;
        let is_for_xla = self.policy() == CompilePolicy::Always || schedule.is_requested();
        (!is_for_xla && !(self.segmented.fetch_add(1, Relaxed) + 1).is_multiple_of(WHOLE_EVERY))
            .then_some(segments)
    }

    /// If this fails, the schedule's inputs are as they were.
    pub(super) fn run_segments(
        &self,
        whole: &Schedule,
        segments: &[Range<usize>],
    ) -> Result<Outcome> {
        let (start, crossings) = (Instant::now(), crossings(whole, segments));
        self.options.notify(Event::Running);
        let (mut values, mut failures) = (FxHashMap::default(), Vec::new());
        for (places, given) in segments.iter().zip(&crossings) {
            let segment = whole.segment(places, given, &values);
            values.retain(|_, (_, last_use)| *last_use >= places.end);
            let side = Side::Interpreter(self.planned(&segment.key(), &segment)??);
            let (results, failed) = self.run_on(&side, &segment)?;
            values.extend(
                given.iter().zip(results).map(|(each, data)| (each.source, (data, each.last_use))),
            );
            failures.extend(failed.into_iter().map(|(place, error)| (places.start + place, error)));
        }
        self.count_interpreted(whole, start.elapsed());
        Ok((
            whole.outputs.iter().map(|(_, source)| Arc::clone(&values[source].0)).collect(),
            failures,
        ))
    }
}

/// What each segment must give.
fn crossings<'a>(whole: &'a Schedule, segments: &[Range<usize>]) -> Vec<Vec<Crossing<'a>>> {
    let mut given: Vec<Vec<Crossing>> = segments.iter().map(|_| Vec::new()).collect();
    let mut known = FxHashMap::default();
    let mut note = |node, source, op: usize, last_use| {
        let own = &mut given[segments.partition_point(|places| places.end <= op)];
        let index = *known.entry(source).or_insert(own.len());
        match own.get_mut(index) {
            Some(crossing) => crossing.last_use = last_use,
            None => own.push(Crossing { node, source, last_use }),
        }
    };
    for places in segments {
        for (place, scheduled) in places.clone().zip(&whole.ops[places.clone()]) {
            for (node, &source) in scheduled.op.inputs.iter().zip(&scheduled.inputs) {
                if let Some(op) = source.op().filter(|&op| op < places.start) {
                    note(node, source, op, place);
                }
            }
        }
    }
    for (node, source) in &whole.outputs {
        source.op().into_iter().for_each(|op| note(node, *source, op, usize::MAX));
    }
    given
}

/// The values that earlier segments gave, each with its last use.
type Values = FxHashMap<ValueRef, (Arc<DeviceBuffer>, usize)>;

impl Schedule {
    /// The ops at `places`, numbered as though there were no others.
    fn segment(&self, places: &Range<usize>, given: &[Crossing], values: &Values) -> Schedule {
        let mut segment = Schedule { ops: Vec::with_capacity(places.len()), ..Schedule::default() };
        let mut inputs = FxHashMap::default();
        let mut renumbered =
            |segment: &mut Schedule, node: &Arc<LazyNode>, source: ValueRef| match source {
                ValueRef::Output { op, output } if op >= places.start => {
                    ValueRef::Output { op: op - places.start, output }
                }
                _ => ValueRef::Input(*inputs.entry(source).or_insert_with(|| {
                    let (data, is_weight) = match source {
                        ValueRef::Input(input) => {
                            (&self.inputs[input].data, self.inputs[input].is_weight)
                        }
                        _ => (&values[&source].0, false),
                    };
                    let (node, data) = (Arc::clone(node), Arc::clone(data));
                    segment.inputs.push(ScheduleInput { node, data, is_weight, donated_to: None });
                    segment.inputs.len() - 1
                })),
            };
        for ScheduledOp { op, inputs, numbers, motion } in &self.ops[places.clone()] {
            let each = op.inputs.iter().zip(inputs);
            let inputs =
                each.map(|(node, &source)| renumbered(&mut segment, node, source)).collect();
            let repacked = |&number: &ScalarArg| match number {
                ScalarArg::Packed { pack, index } => segment.pack(self.packs[pack].1[index]),
                constant => constant,
            };
            let numbers = numbers.iter().map(repacked).collect();
            segment.ops.push(ScheduledOp { op: Arc::clone(op), inputs, numbers, motion: *motion });
        }
        for Crossing { node, source, .. } in given {
            let source = renumbered(&mut segment, node, *source);
            segment.outputs.push((Arc::clone(node), source));
        }
        segment
    }
}
