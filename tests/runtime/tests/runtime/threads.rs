//! A thread waits only for a run that computes what it needs.

use crate::device::Device;
use crate::gate::{Gate, PATIENCE};
use opwright_runtime::CompilePolicy::{Always, Auto};
use opwright_runtime::{CompileRequest, Scalars};
use std::sync::{Barrier, mpsc};
use std::thread;

#[test]
fn a_compile_holds_up_neither_the_warm_runs_nor_the_compiles_of_another_thread() {
    for policy in [Always, Auto] {
        let gate = Gate::open();
        let device = Device::over(gate.clone(), policy, |_| {});
        let plus = |number: i64| {
            let sum = device.add(&device.vector(&[1]), number);
            CompileRequest::new(1).during(|| device.flush()).unwrap();
            assert_eq!(device.read(&sum).unwrap(), [1 + number]);
        };
        plus(2);
        let hold = gate.hold_next_compile();
        thread::scope(|scope| {
            scope.spawn(|| plus(3));
            hold.wait_for_the_compile();
            [2, 4, 2].into_iter().for_each(plus);
            assert_eq!([device.report().compiles, device.report().compiled.count], [2, 4]);
            drop(hold);
        });
    }
}

#[test]
fn a_thread_that_needs_claimed_work_waits_for_it_and_does_not_repeat_it() {
    let gate = Gate::open();
    let device = Device::over(gate.clone(), Always, |_| {});
    let shared = device.add(&device.vector(&[1]), 10);
    let (hold, (recorded, has_recorded)) = (gate.hold_next_compile(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(|| assert_eq!(device.read(&shared).unwrap(), [11]));
        hold.wait_for_the_compile();
        scope.spawn(|| {
            let later = device.add(&shared, 100);
            recorded.send(()).unwrap();
            assert_eq!(device.read(&later).unwrap(), [111]);
        });
        has_recorded.recv_timeout(PATIENCE).unwrap();
        // This compile gives the other thread the time to reach its wait.
        assert_eq!(device.read(&device.add(&device.vector(&[1, 2]), 5)).unwrap(), [6, 7]);
        assert_eq!(gate.compiles(), 2);
        drop(hold);
    });
    assert!(device.modules().iter().all(|module| module.matches("stablehlo.add").count() == 1));
}

#[test]
fn threads_that_share_pending_updates_and_checks_each_get_the_right_answer() {
    const THREADS: i64 = 4;
    for device in Device::on_each_side_with(|options| options.scalars = Scalars::Parameters) {
        let (total, barrier) = (device.vector(&[0, 0]), Barrier::new(THREADS as usize));
        for round in 1..=60 {
            device.assign(&total, &device.add(&total, 1)).unwrap();
            let index = if round % 3 == 0 { 5 } else { 1 };
            let found = device.probe("lookup", [(&total).into(), device.vector(&[index]).into()]);
            let found = found.unwrap();
            let work = |own: i64| {
                barrier.wait();
                let sum = device.add(&total, own + 2);
                let outcome =
                    if own % 2 == 0 { device.sync() } else { device.read(&sum).map(drop) };
                assert_eq!(device.read(&sum).unwrap(), [round + own + 2; 2]);
                assert_eq!(device.read(&found).ok(), (index == 1).then(|| vec![round]));
                usize::from(outcome.is_err())
            };
            let raised: usize = thread::scope(|scope| {
                let threads =
                    Vec::from_iter((0..THREADS).map(|own| scope.spawn(move || work(own))));
                threads.into_iter().map(|thread| thread.join().unwrap()).sum()
            });
            assert_eq!(raised, usize::from(index == 5), "a failure is raised once");
        }
    }
}
