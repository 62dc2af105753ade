//! A cache that is bounded by what its entries cost, since sizes that change add them without end.

use lru::LruCache;
use rustc_hash::FxBuildHasher;

/// It drops the entries that were used least recently, but never the newest.
pub(super) struct BoundedCache<V, const BUDGET: usize> {
    entries: LruCache<Vec<u8>, (V, usize), FxBuildHasher>,
    cost: usize,
}

impl<V, const BUDGET: usize> Default for BoundedCache<V, BUDGET> {
    fn default() -> Self {
        Self { entries: LruCache::unbounded_with_hasher(FxBuildHasher), cost: 0 }
    }
}

impl<V: Clone, const BUDGET: usize> BoundedCache<V, BUDGET> {
    pub fn get(&mut self, key: &[u8]) -> Option<V> {
        self.entries.get(key).map(|(value, _)| value.clone())
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.entries.contains(key)
    }

    pub fn insert(&mut self, key: Vec<u8>, value: V, cost: usize) {
        self.cost += cost;
        self.cost -= self.entries.put(key, (value, cost)).map_or(0, |(_, old)| old);
        self.shrink_to(BUDGET);
    }

    pub fn drop_older_half(&mut self) {
        self.shrink_to(self.cost / 2);
    }

    fn shrink_to(&mut self, cost: usize) {
        while self.cost > cost && self.entries.len() > 1 {
            self.cost -= self.entries.pop_lru().map_or(0, |(_, (_, old))| old);
        }
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.cost -= self.entries.pop(key).map_or(0, |(_, old)| old);
    }
}
