//! What a loop needs of the runtime: donation, the same graph at each step, and replays.

use crate::device::Device;
use opwright_ir::{DType, Meta};
use opwright_runtime::{Capture, Error, RandomState, Scalars};
use std::thread;

const DONATED: &str = "tf.aliasing_output";

#[test]
fn an_overwritten_value_is_donated_unless_something_can_still_read_it() {
    for device in Device::on_each_side() {
        let x = device.vector(&[1, 2]);
        let step = || {
            device.assign(&x, &device.add(&x, &x)).unwrap();
            device.flush().unwrap();
            device.modules().pop().unwrap()
        };
        assert!(step().contains(DONATED));
        let old = device.copy(&x, x.meta()).unwrap();
        assert!(!step().contains(DONATED));
        assert_eq!([device.read(&old).unwrap(), device.read(&x).unwrap()], [[2, 4], [4, 8]]);
    }
}

#[test]
fn a_flush_leaves_the_unrelated_work_of_another_thread_alone() {
    for device in Device::on_each_side() {
        let record = || device.add(&device.vector(&[1, 2, 3]), 1);
        let theirs = thread::scope(|scope| scope.spawn(record).join().unwrap());
        let _mine = device.add(&device.vector(&[5]), 1);
        device.flush().unwrap();
        assert!(!device.modules().concat().contains("3xi64"));
        assert_eq!(device.read(&theirs).unwrap(), [2, 3, 4]);
    }
}

#[test]
fn a_read_also_computes_what_shares_work_with_it() {
    for device in Device::on_each_side() {
        let shared = device.add(&device.vector(&[1]), 1);
        let (first, second) = (device.add(&shared, 10), device.add(&shared, 20));
        drop(shared);
        assert_eq!([device.read(&first).unwrap(), device.read(&second).unwrap()], [[12], [22]]);
        assert_eq!(device.modules().len(), 1);
    }
}

#[test]
fn batches_at_moving_offsets_stop_compiling() {
    for device in Device::on_each_side_with(|options| options.scalars = Scalars::Parameters) {
        let data = device.vector(&Vec::from_iter(0..12));
        for start in (0..12).step_by(2) {
            let batch = device.strided(&data, &[2], &[1], start);
            assert_eq!(device.read(&device.add(&batch, 1)).unwrap(), [start + 1, start + 2]);
        }
        assert_eq!(device.modules().len(), 2);
    }
}

#[test]
fn writes_at_moving_offsets_stop_compiling() {
    for device in Device::on_each_side_with(|options| options.scalars = Scalars::Parameters) {
        let stored = Meta::strided(DType::I64, &[6, 2], &[1, 6], 0).unwrap();
        let history = device.copy(&device.ints(&[6, 2], &[0; 12]), &stored).unwrap();
        let counts: Vec<usize> = (0..6)
            .map(|row| {
                let target = device.strided(&history, &[2], &[6], row);
                device.assign(&target, &device.add(&target, device.vector(&[row, -row]))).unwrap();
                device.flush().unwrap();
                device.modules().len()
            })
            .collect();
        assert_eq!(counts[3], counts[5]);
        assert_eq!(device.read(&history).unwrap(), [0, 0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5]);
    }
}

#[test]
fn a_replay_takes_other_values_and_offsets_but_no_other_sizes() {
    for device in Device::on_each_side() {
        let data = device.vector(&[1, 2, 3, 4, 5]);
        let every_other = |count, start| [device.strided(&data, &[count], &[2], start)];
        let capture = Capture::new(&device, &every_other(2, 0)).unwrap();
        let x = &capture.stand_ins[0];
        let sum = capture.runtime.call("probe::add", vec![x.into(), x.into()]).unwrap().remove(0);
        assert!(matches!(capture.runtime.download(x), Err(Error::Uncapturable)));
        let on_host = capture.runtime.call("probe::wrong_kernel", vec![x.into()]);
        assert!(matches!(on_host, Err(Error::Uncapturable)));
        let captured = capture.finish(&[sum.into_tensor().unwrap(), x.clone()], false).unwrap();

        assert!(captured.fits(&every_other(2, 1)) && !captured.fits(&every_other(3, 0)));
        let results = captured.replay(&device, &every_other(2, 1), &RandomState::default).unwrap();
        assert_eq!(
            [device.read(&results[0]).unwrap(), device.read(&results[1]).unwrap()],
            [[4, 8], [2, 4]]
        );
        assert!(results[1].shares_storage_with(&data));
    }
}

#[test]
fn a_copy_survives_writes_from_two_threads() {
    for device in Device::on_each_side() {
        let x = device.vector(&[1]);
        let (old, double) =
            (device.copy(&x, x.meta()).unwrap(), || device.assign(&x, &device.add(&x, &x)));
        thread::scope(|scope| scope.spawn(double).join().unwrap()).unwrap();
        double().unwrap();
        assert_eq!([&x, &old].map(|each| device.read(each).unwrap()), [[4], [1]]);
    }
}
