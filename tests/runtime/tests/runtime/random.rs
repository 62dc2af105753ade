//! Random ops: fixed at the call, outside the cache key, and restorable.

use crate::device::Device;
use opwright_ir::{Arg, Tensor};
use opwright_runtime::RandomState;
use std::collections::HashSet;

const COUNT: i64 = 2000;

fn noise(device: &Device) -> Vec<Tensor> {
    device
        .call("probe::noise", vec![[COUNT].into()])
        .unwrap()
        .into_iter()
        .filter_map(Arg::into_tensor)
        .collect()
}

fn read(device: &Device, tensors: &[Tensor]) -> Vec<f32> {
    device
        .download_all(tensors)
        .unwrap()
        .iter()
        .flat_map(|host| host.as_slice::<f32>().unwrap().to_vec())
        .collect()
}

#[test]
fn calls_draws_and_seeds_give_separate_uniform_streams_from_one_graph() {
    for device in Device::on_each_side() {
        let mut all = Vec::new();
        for seed in [0, 1, u64::MAX] {
            device.set_random_state(RandomState::new(seed, 0));
            all.extend(read(&device, &noise(&device)));
            all.extend(read(&device, &noise(&device)));
        }
        assert_eq!(device.modules().len(), 1);
        // Among 2^24 values, 24,000 draws repeat about 17 times. Streams that overlap repeat thousands.
        let distinct: HashSet<u32> = all.iter().map(|number| number.to_bits()).collect();
        assert!(all.len() - distinct.len() < 60, "{} repeats", all.len() - distinct.len());
        for tenth in 0..10 {
            let share =
                all.iter().filter(|number| (**number * 10.0).floor() == tenth as f32).count();
            assert!((2200..2600).contains(&share), "{share} of {} lie in tenth {tenth}", all.len());
        }
    }
}

#[test]
fn a_restored_state_repeats_the_numbers_whenever_they_are_computed() {
    for device in Device::on_each_side() {
        drop(noise(&device));
        let saved = device.random_state();
        let (first, second) = (noise(&device), noise(&device));
        let (second, first) = (read(&device, &second), read(&device, &first));
        device.set_random_state(saved);
        assert_eq!(
            read(&device, &[noise(&device), noise(&device)].concat()),
            [first, second].concat()
        );
    }
}
