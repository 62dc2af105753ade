//! The figures of `torch.accelerator.memory_stats`.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// The live storages, and their bytes.
pub static STORAGES: Counter = Counter::new();
pub static BYTES: Counter = Counter::new();
/// Those bytes, and the freed ones that are kept for later runs, at their highest.
static PEAK_RESERVED: AtomicI64 = AtomicI64::new(0);
static OUT_OF_MEMORY: AtomicI64 = AtomicI64::new(0);

pub struct Counter {
    current: AtomicI64,
    peak: AtomicI64,
    /// The sum of the increases, and what `current` was when that began.
    allocated: AtomicI64,
    start: AtomicI64,
}

/// As `bridge/core.h` declares them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawStat {
    current: i64,
    peak: i64,
    allocated: i64,
    freed: i64,
}

#[repr(C)]
pub struct RawUsage {
    storages: RawStat,
    bytes: RawStat,
    reserved: RawStat,
    out_of_memory: i64,
}

impl Counter {
    const fn new() -> Self {
        const fn zero() -> AtomicI64 {
            AtomicI64::new(0)
        }
        Self { current: zero(), peak: zero(), allocated: zero(), start: zero() }
    }

    pub fn add(&self, growth: i64) {
        let current = self.current.fetch_add(growth, Relaxed) + growth;
        if growth > 0 {
            self.allocated.fetch_add(growth, Relaxed);
            raise(&self.peak, current);
        }
    }

    fn read(&self) -> RawStat {
        let [current, peak, allocated, start] =
            [&self.current, &self.peak, &self.allocated, &self.start].map(|own| own.load(Relaxed));
        RawStat { current, peak, allocated, freed: start + allocated - current }
    }
}

/// A load is far cheaper than `fetch_max`, and a peak seldom moves.
fn raise(peak: &AtomicI64, value: i64) {
    if value > peak.load(Relaxed) {
        peak.fetch_max(value, Relaxed);
    }
}

/// Gives the reserved bytes, and brings their peak up to date.
pub fn note_reserved() -> i64 {
    let reserved = BYTES.current.load(Relaxed) + opwright_runtime::kept_bytes() as i64;
    raise(&PEAK_RESERVED, reserved);
    reserved
}

pub fn note_out_of_memory() {
    OUT_OF_MEMORY.fetch_add(1, Relaxed);
}

pub extern "C" fn read() -> RawUsage {
    let (bytes, current) = (BYTES.read(), note_reserved());
    RawUsage {
        storages: STORAGES.read(),
        bytes,
        reserved: RawStat { current, peak: PEAK_RESERVED.load(Relaxed), ..bytes },
        out_of_memory: OUT_OF_MEMORY.load(Relaxed),
    }
}

pub extern "C" fn reset_peaks() {
    for counter in [&STORAGES, &BYTES] {
        counter.peak.store(counter.current.load(Relaxed), Relaxed);
    }
    PEAK_RESERVED.store(0, Relaxed);
    note_reserved();
}

pub extern "C" fn reset_totals() {
    for counter in [&STORAGES, &BYTES] {
        counter.start.store(counter.current.load(Relaxed), Relaxed);
        counter.allocated.store(0, Relaxed);
    }
    OUT_OF_MEMORY.store(0, Relaxed);
}
