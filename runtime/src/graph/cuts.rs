//! Decides where to cut a graph that grows without any value being read. A loop reuses its
//! executables only if the cuts fall at the same point of each iteration. So one call is chosen as
//! the anchor, and cuts are made where it recurs.

/// XLA's compile time grows much faster than the graph, so a graph is cut at this many ops.
pub(super) const MAX_OPS: usize = 3000;

/// From this many ops on, a graph is cut where the anchor recurs.
const ENOUGH_OPS: usize = MAX_OPS / 2;

#[derive(Default)]
pub(super) struct CutPolicy {
    /// The fingerprint of the call that is assumed to start each iteration of a loop.
    anchor: Option<u64>,
    /// How many ops were cut off at [`MAX_OPS`] since the last cut at the anchor.
    overflow: usize,
    /// Past this much overflow the anchor is assumed not to recur, and another is chosen. The limit
    /// doubles each time, since one iteration can be long.
    patience: usize,
}

impl CutPolicy {
    /// Whether a graph of `size` ops ends before the call with this fingerprint.
    pub fn is_due(&mut self, size: usize, fingerprint: impl Fn() -> u64) -> bool {
        let anchor = *self.anchor.get_or_insert_with(&fingerprint);
        if self.overflow + size >= ENOUGH_OPS && fingerprint() == anchor {
            self.overflow = 0;
            return true;
        }
        if size >= MAX_OPS {
            self.overflow += size;
            if self.overflow > self.patience {
                let patience = 2 * self.overflow;
                *self = Self { anchor: Some(fingerprint()), overflow: 0, patience };
            }
        }
        size >= MAX_OPS
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    /// The distinct graphs, as their first call and their size, that a long loop is cut into.
    fn graphs(setup: u64, step: u64) -> BTreeSet<(u64, usize)> {
        let calls = (0..setup).map(|call| u64::MAX - call).chain((0..step).cycle());
        let (mut cuts, mut graph, mut seen) =
            (CutPolicy::default(), (u64::MAX, 0), BTreeSet::new());
        for call in calls.take(1_000_000) {
            if cuts.is_due(graph.1, || call) {
                seen.insert(std::mem::replace(&mut graph, (call, 0)));
            }
            graph.1 += 1;
        }
        seen
    }

    #[test]
    fn a_loop_settles_on_a_few_graphs_whatever_its_length() {
        for (setup, step) in [(0, 7), (5, 7), (5, 1013), (100, 2999), (100, 3001), (5, 10_007)] {
            let graphs = graphs(setup, step);
            assert!(graphs.len() <= 8, "{setup}, {step}: {graphs:?}");
            assert!(graphs.iter().all(|&(_, size)| size <= MAX_OPS));
        }
    }
}
