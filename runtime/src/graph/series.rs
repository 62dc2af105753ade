//! Compares each graph with the earlier ones that had the same ops, whatever their sizes, to find what
//! changes from one turn of a loop to the next.

use super::LazyOpKind;
use super::schedule::{Schedule, ScheduledOp};
use crate::view::moving::{Track, can_move};
use lru::LruCache;
use opwright_ir::Meta;
use rustc_hash::{FxBuildHasher, FxHasher};
use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroUsize;

const REMEMBERED_SERIES: NonZeroUsize = NonZeroUsize::new(128).unwrap();

/// A graph that has stayed the same this often is whole again.
const SETTLED: usize = 2;

/// By a hash of their ops. If two collide, a graph is only cut or parameterised where it need not be.
pub(super) struct SeriesCache(LruCache<u64, Series, FxBuildHasher>);

impl Default for SeriesCache {
    fn default() -> Self {
        Self(LruCache::with_hasher(REMEMBERED_SERIES, FxBuildHasher))
    }
}

#[derive(Default)]
struct Series {
    /// For each op that reads or writes a view.
    views: Vec<SeenView>,
    /// A hash of each op of the latest graph that had no plan, and whether it has changed of late.
    signatures: Vec<u64>,
    varies: Vec<bool>,
    /// How many such graphs in a row have changed nothing.
    repeats: usize,
}

struct SeenView {
    layout: Meta,
    view: Meta,
    is_written: bool,
    /// It has one once it has been seen at another offset.
    track: Option<Track>,
}

impl SeriesCache {
    fn of(&mut self, schedule: &Schedule) -> &mut Series {
        let mut hasher = FxHasher::default();
        for ScheduledOp { op, inputs, .. } in &schedule.ops {
            (std::mem::discriminant(&op.kind), inputs).hash(&mut hasher);
            match &op.kind {
                LazyOpKind::Call(call) => std::ptr::from_ref(call.op).hash(&mut hasher),
                LazyOpKind::Replay(subgraph) => subgraph.id.hash(&mut hasher),
                _ => {}
            }
        }
        self.0.get_or_insert_mut(hasher.finish(), Series::default)
    }

    /// Makes a run-time parameter of the offset of each view that has moved.
    pub fn parameterise_offsets(&mut self, schedule: &mut Schedule) {
        let (views, mut count) = (&mut self.of(schedule).views, 0);
        for place in 0..schedule.ops.len() {
            let kind = &schedule.ops[place].op.kind;
            let Some((layout, view)) = kind.view() else { continue };
            let is_written = matches!(kind, LazyOpKind::WriteView { .. });
            let new =
                || SeenView { layout: layout.clone(), view: view.clone(), is_written, track: None };
            match views.get_mut(count) {
                Some(seen) if seen.is_like(layout, view, is_written) => {}
                Some(seen) => *seen = new(),
                None => views.push(new()),
            }
            if let Some((motion, numbers)) =
                views[count].track_to(view).map(|track| track.locate(view.offset()))
            {
                schedule.ops[place].numbers =
                    numbers.into_iter().map(|number| schedule.pack(number.into())).collect();
                schedule.ops[place].motion = Some(motion);
            }
            count += 1;
        }
    }

    /// Which ops have changed among the latest graphs like this one. If most of them differ from the last
    /// graph's, no split would help, and none is marked.
    pub fn varying_ops(&mut self, schedule: &Schedule) -> Vec<bool> {
        let Series { signatures, varies, repeats, .. } = self.of(schedule);
        let earlier = std::mem::replace(
            signatures,
            schedule.ops.iter().map(|op| FxBuildHasher.hash_one(op)).collect(),
        );
        let changed: Vec<bool> =
            earlier.iter().zip(&*signatures).map(|(old, new)| old != new).collect();
        let count = changed.iter().filter(|&&is_changed| is_changed).count();
        *repeats = if count == 0 { *repeats + 1 } else { 0 };
        if changed.len() != signatures.len() || 2 * count > changed.len() || *repeats >= SETTLED {
            *varies = vec![false; signatures.len()];
        } else {
            varies.resize(changed.len(), false);
            varies.iter_mut().zip(changed).for_each(|(varies, is_changed)| *varies |= is_changed);
        }
        varies.clone()
    }
}

impl SeenView {
    fn is_like(&self, layout: &Meta, view: &Meta, is_written: bool) -> bool {
        (&self.layout, self.view.dtype(), self.view.sizes(), self.view.strides(), self.is_written)
            == (layout, view.dtype(), view.sizes(), view.strides(), is_written)
    }

    /// Its track, if it has moved, now that it is `view`.
    fn track_to(&mut self, view: &Meta) -> Option<&Track> {
        can_move(&self.layout, view).then_some(())?;
        if self.track.is_none() && view.offset() != self.view.offset() {
            self.track = Some(Track::new(&self.layout, view, self.is_written));
        }
        self.track.as_ref()
    }
}
