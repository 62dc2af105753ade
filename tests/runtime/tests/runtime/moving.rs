//! Views whose offset moves from step to step, against the address of each element.

use crate::device::Device;
use crate::views::addresses;
use fastrand::Rng;
use opwright_ir::{DType, Meta, dense_strides};
use opwright_runtime::CompilePolicy::{Always, Never};
use opwright_runtime::Scalars;
use std::collections::BTreeSet;

const SIZES: [i64; 3] = [4, 5, 6];
const LENGTH: i64 = 120;
const STEPS: usize = 24;

/// Sizes and strides, for a row-major storage.
const GEOMETRIES: [(&[i64], &[i64]); 10] = [
    (&[], &[]),
    (&[6], &[1]),
    (&[20], &[6]),
    (&[4, 6], &[30, 1]),
    (&[7], &[1]),
    (&[2, 3], &[6, 1]),
    (&[3, 2], &[1, 30]),
    (&[2, 3], &[30, 2]),
    (&[5], &[7]),
    (&[3, 4], &[0, 1]),
];

/// Reads, and perhaps writes, a view at random offsets. It gives the number of graphs that took.
fn walk(
    device: &Device,
    order: &[usize],
    geometry: usize,
    is_pending: bool,
    writes: bool,
) -> usize {
    let ((sizes, strides), before) = (GEOMETRIES[geometry], device.graphs());
    let layout = Meta::strided(DType::I64, &SIZES, &dense_strides(&SIZES, order), 0).unwrap();
    let at = |offset| Meta::strided(DType::I64, sizes, strides, offset).unwrap();
    let (mut memory, mut rng) = (Vec::from_iter(0..LENGTH), Rng::with_seed(geometry as u64));
    let elements = |memory: &[i64], view: &Meta| {
        addresses(view).into_iter().map(|address| memory[address]).collect::<Vec<_>>()
    };
    let base = device.copy(&device.ints(&SIZES, &elements(&memory, &layout)), &layout).unwrap();
    device.flush().unwrap();
    let last = LENGTH - at(0).extent();
    for step in 0..STEPS {
        // The last offset comes second, so that one which wraps around can follow one that does not.
        let view = at([0, last].get(step).copied().unwrap_or_else(|| rng.i64(0..=last)));
        if is_pending {
            device.assign(&base, &device.add(&base, 1000)).unwrap();
            memory.iter_mut().for_each(|element| *element += 1000);
        }
        let tensor = device.view(&base, view.clone()).unwrap();
        let sum = device.add(&tensor, 200);
        let expected = Vec::from_iter(elements(&memory, &view).iter().map(|element| element + 200));
        let distinct = BTreeSet::from_iter(addresses(&view));
        if writes && distinct.len() == expected.len() {
            device.assign(&tensor, &sum).unwrap();
            distinct.into_iter().for_each(|address| memory[address] += 200);
        }
        device.flush().unwrap();
        assert_eq!(device.read(&sum).unwrap(), expected, "{view:?} of {layout:?}");
    }
    let graphs = device.graphs() - before;
    assert_eq!(device.read(&base).unwrap(), elements(&memory, &layout), "{sizes:?} {strides:?}");
    graphs
}

/// One lays the storage out, and one has the first offset. A read and a write can each be a block or
/// a range, and the storage proves to be a weight.
const MOST_GRAPHS: usize = 6;

#[test]
fn every_geometry_is_right_at_every_offset_with_few_graphs() {
    for order in [[0, 1, 2], [2, 0, 1], [1, 2, 0]] {
        for (geometry, shape) in GEOMETRIES.iter().enumerate() {
            for [is_pending, writes] in [[false; 2], [false, true], [true, false], [true; 2]] {
                let graphs = walk(&Device::on(Never), &order, geometry, is_pending, writes);
                assert!(graphs <= MOST_GRAPHS, "{graphs} for {shape:?}");
            }
        }
    }
}

#[test]
fn so_is_each_on_xla() {
    for (geometry, shape) in GEOMETRIES.iter().enumerate() {
        let device = Device::with(Always, |options| options.scalars = Scalars::Parameters);
        let order = if geometry % 3 == 2 { [2, 0, 1] } else { [0, 1, 2] };
        let graphs = walk(&device, &order, geometry, geometry % 2 == 0, true);
        assert!(graphs <= MOST_GRAPHS, "{graphs} for {shape:?}");
    }
}

#[test]
fn an_entry_that_asks_for_the_offset_gets_the_true_one() {
    for device in Device::on_each_side() {
        let base = device.vector(&[0; 9]);
        for offset in [0, 3, 7, 3] {
            let view = device.strided(&base, &[2], &[1], offset);
            let read = |name| device.read(&device.probe(name, [(&view).into()]).unwrap()).unwrap();
            assert_eq!([read("plus_offset"), read("plus_extent")], [[offset; 2], [offset + 2; 2]]);
        }
    }
}
