//! A graph whose sizes change in each layer, as a decoder's do with a growing cache, is interpreted in segments.

use crate::device::Device;
use opwright_ir::Tensor;
use opwright_runtime::CompilePolicy::Never;

const LAYERS: i64 = 6;
const CALLS: i64 = 20;

/// Each layer adds `CALLS` to the state, and then the largest of its own lookup of `indices`.
fn decoded(
    device: &Device,
    first: &Tensor,
    table: &Tensor,
    indices: impl Fn(i64) -> Vec<i64>,
) -> Vec<Tensor> {
    let layer = |state: &mut Tensor, layer| {
        let steady = (0..CALLS).fold(state.clone(), |x, _| device.add(&x, 1));
        let found =
            device.probe("lookup", [table.into(), device.vector(&indices(layer)).into()]).unwrap();
        let mut extremes =
            device.call("probe::extremes", vec![device.add(&found, &steady).into()]).unwrap();
        *state = extremes.remove(1).into_tensor().unwrap();
        Some(state.clone())
    };
    (0..LAYERS).scan(first.clone(), layer).collect()
}

#[test]
fn equal_layers_share_their_plans_and_only_what_changes_is_planned_again() {
    let device = Device::on(Never);
    let (first, table) = (device.ints(&[], &[0]), device.vector(&[0, 5]));
    for length in 2..8 {
        let (plans, runs) = (device.graphs(), device.report().interpreted.count);
        let states = decoded(&device, &first, &table, |_| vec![1; length]);
        for (layers, state) in (1..).zip(&states).collect::<Vec<_>>().into_iter().rev() {
            assert_eq!(device.read(state).unwrap(), [layers * (CALLS + 5)]);
        }
        assert_eq!(device.report().interpreted.count, runs + 1);
        if length > 4 {
            assert_eq!(device.graphs() - plans, 1);
            assert!(
                device.modules().pop().unwrap().matches("stablehlo.add").count() < CALLS as usize
            );
        }
    }
}

#[test]
fn a_failed_check_poisons_only_the_layers_from_its_own_on() {
    let device = Device::on(Never);
    let (first, table) = (device.ints(&[], &[0]), device.vector(&[0, 5]));
    for length in 2..7 {
        let fails = length == 5;
        let states = decoded(&device, &first, &table, |layer| {
            vec![if fails && layer == 3 { 77 } else { 1 }; length]
        });
        assert_eq!(device.flush().is_err_and(|error| error.to_string().contains("77")), fails);
        let sound = states.iter().filter(|state| device.read(state).is_ok()).count();
        assert_eq!(sound, if fails { 3 } else { 6 });
    }
}

/// Only a whole graph can move to XLA.
#[test]
fn sizes_that_recur_are_planned_whole_in_the_end() {
    let device = Device::on(Never);
    let (first, table) = (device.ints(&[], &[0]), device.vector(&[0, 5]));
    for length in (2..5).cycle().take(400) {
        let last = decoded(&device, &first, &table, |_| vec![1; length]).pop().unwrap();
        assert_eq!(device.read(&last).unwrap(), [LAYERS * (CALLS + 5)]);
    }
    let is_whole =
        |module: &&String| module.matches("stablehlo.add").count() as i64 > LAYERS * CALLS;
    assert_eq!(device.modules().iter().filter(is_whole).count(), 3);
}
