//! When a graph moves from the interpreter to XLA, and what happens if its compile is slow or fails.

use crate::device::{Device, XLA, take_warnings};
use crate::gate::{FAULT, Gate, PATIENCE};
use opwright_ir::{DType, HostTensor, Tensor};
use opwright_runtime::CompilePolicy::{Always, Auto, Never};
use opwright_runtime::backend::{Backend, BackendConfig, BackendKind, DiskCache, Download};
use opwright_runtime::{CompileRequest, Result};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::Instant;

/// Far more runs than any graph here needs to reach XLA.
pub const MOST_RUNS: usize = 50_000;

const ADDITIONS: usize = 15;

/// A loop that XLA would speed up much, and that is quick all the same.
struct Counter<'a> {
    device: &'a Device,
    bytes: Tensor,
    steps: usize,
}

impl<'a> Counter<'a> {
    fn new(device: &'a Device) -> Self {
        let bytes = device.upload(HostTensor::zeros(DType::U8, &[1 << 20]).unwrap()).unwrap();
        Self { device, bytes, steps: 0 }
    }

    fn step(&mut self) -> Result<()> {
        let sum = (0..ADDITIONS).fold(self.bytes.clone(), |x, _| self.device.add(&x, 1));
        self.device.assign(&self.bytes, &sum)?;
        self.steps += 1;
        self.device.flush()
    }

    fn step_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            assert!(self.steps < MOST_RUNS);
            self.step().unwrap();
        }
    }

    fn is_on_xla(&self) -> bool {
        self.device.report().compiled.count > 0
    }

    fn is_compiling(&self) -> bool {
        !self.device.modules().is_empty()
    }

    fn assert_right(&self) {
        let bytes = self.device.download(&self.bytes).unwrap();
        assert!(bytes.bytes() == [(self.steps * ADDITIONS) as u8].repeat(1 << 20));
    }
}

/// The step at which the compile starts, and the first on XLA. `meanwhile` is called between them.
fn milestones(backend: Arc<dyn Backend>, meanwhile: impl FnOnce(&Device)) -> [usize; 2] {
    let device = Device::over(backend, Auto, |_| {});
    let mut counter = Counter::new(&device);
    counter.step_until(Counter::is_compiling);
    let start = counter.steps;
    meanwhile(&device);
    counter.step_until(Counter::is_on_xla);
    let due = counter.steps;
    counter.step_until(|counter| counter.steps == due + 3);
    counter.assert_right();
    let report = device.report();
    assert_eq!([report.interpreted.count, report.compiled.count, report.compiles], [due - 1, 4, 1]);
    [start, due]
}

fn wait_for_the_compile(device: &Device) {
    let start = Instant::now();
    while device.report().compiles == 0 {
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(PATIENCE / 10_000);
    }
}

/// With a compile that ends before the next step.
static MILESTONES: LazyLock<[usize; 2]> =
    LazyLock::new(|| milestones(XLA.clone(), wait_for_the_compile));

#[test]
fn a_slow_compile_holds_up_only_the_run_at_which_xla_is_due_and_no_other_thread() {
    let [start, due] = *MILESTONES;
    assert!(1 < start && start + 1 < due, "{start} and {due}");
    let gate = Gate::open();
    let device = &Device::over(gate.clone(), Auto, |_| {});
    let (hold, (almost_due, is_almost_due)) = (gate.hold_next_compile(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut counter = Counter::new(device);
            counter.step_until(|counter| counter.steps == due - 1);
            almost_due.send(()).unwrap();
            counter.step().unwrap();
            assert_eq!(device.report().compiled.count, 1);
            counter.assert_right();
        });
        hold.wait_for_the_compile();
        is_almost_due.recv_timeout(PATIENCE).unwrap();
        for number in 0..200 {
            let sum = device.add(&device.vector(&[number]), number % 7);
            device.flush().unwrap();
            assert_eq!(device.read(&sum).unwrap(), [number + number % 7]);
        }
        assert_eq!([device.report().compiles, device.report().compiled.count], [0, 0]);
        drop(hold);
    });
}

#[test]
fn a_compile_that_is_due_does_not_queue_behind_another() {
    let (expected, gate) = (*MILESTONES, Gate::open());
    let (device, hold) = (Device::over(gate.clone(), Auto, |_| {}), gate.hold_next_compile());
    let mut counter = Counter::new(&device);
    counter.step_until(Counter::is_compiling);
    hold.wait_for_the_compile();
    assert_eq!(milestones(XLA.clone(), |_| {}), expected);
    assert_eq!(device.report().compiles, 0);
}

#[test]
fn the_disk_cache_does_not_change_when_a_graph_moves() {
    let (folder, mut config) = (tempfile::tempdir().unwrap(), BackendConfig::from_env().unwrap());
    (config.kind, config.disk_cache) =
        (BackendKind::Pjrt, Some(DiskCache::new(folder.path(), 1 << 30)));
    let backend = config.start(Download::IfMissing).unwrap();
    Counter::new(&Device::over(backend.clone(), Always, |_| {})).step().unwrap();
    let is_from_disk = |device: &Device| {
        wait_for_the_compile(device);
        assert_eq!(device.report().disk_hits, 1);
    };
    assert_eq!(milestones(backend, is_from_disk), *MILESTONES);
}

#[test]
fn a_failed_compile_costs_one_warning_and_the_interpreter_goes_on() {
    let ([_, due], gate) = (*MILESTONES, Gate::failing());
    let device = Device::over(gate.clone(), Auto, |_| {});
    let mut counter = Counter::new(&device);
    counter.step_until(|counter| counter.steps > 2 * due);
    counter.assert_right();
    let [warning] = &take_warnings()[..] else { panic!("one warning was expected") };
    assert!(warning.contains(FAULT) && warning.contains("The interpreter goes on"), "{warning}");
    assert_eq!([gate.compiles(), device.report().compiled.count], [1, 0]);
}

#[test]
fn a_failed_compile_is_an_error_under_always() {
    let device = Device::over(Gate::failing(), Always, |_| {});
    let error = Counter::new(&device).step().unwrap_err().to_string();
    assert!(error.contains(FAULT), "{error}");
    assert_eq!(take_warnings(), [""; 0]);
}

#[test]
fn never_compiles_nothing_however_often_it_runs_or_is_asked() {
    let gate = Gate::failing();
    let device = Device::over(gate.clone(), Never, |_| {});
    let (mut counter, [start, _]) = (Counter::new(&device), *MILESTONES);
    CompileRequest::new(9).during(|| counter.step_until(|counter| counter.steps > start));
    counter.assert_right();
    assert_eq!((gate.compiles(), device.graphs(), take_warnings().len()), (0, 1, 0));
}

#[test]
fn a_request_covers_only_so_many_graphs() {
    let device = Device::on(Auto);
    let double = |length| {
        let x = device.vector(&vec![1; length]);
        assert_eq!(device.read(&device.add(&x, &x)).unwrap(), vec![2; length]);
    };
    CompileRequest::new(2).during(|| [1, 1, 2, 3, 4, 1].map(double));
    let report = device.report();
    assert_eq!([report.compiles, report.compiled.count, report.interpreted.count], [2, 4, 2]);
}

#[test]
fn a_program_that_keeps_compiling_is_told_once_which_size_changes() {
    for (policy, count) in [(Always, 1), (Auto, 0)] {
        let device = Device::on(policy);
        for length in 1..30 {
            let sum = device.add(&device.vector(&vec![0; length]), 1);
            CompileRequest::new(1).during(|| device.read(&sum)).unwrap();
        }
        let warnings = take_warnings();
        assert_eq!((device.report().compiles, warnings.len()), (29, count));
        for warning in warnings {
            assert!(warning.contains("`a` of probe::add changed from i64["), "{warning}");
        }
    }
}
