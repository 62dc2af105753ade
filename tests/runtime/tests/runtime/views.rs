//! Views and writes, against the definition of a strided tensor: an address for each element.

use crate::device::{Device, seeded};
use opwright_ir::{DType, HostTensor, Meta, dense_strides};
use opwright_runtime::CompilePolicy::Always;
use proptest::prelude::*;
use std::collections::BTreeSet;

const LENGTH: i64 = 72;

pub fn addresses(view: &Meta) -> Vec<usize> {
    let extend = |starts: Vec<i64>, (&size, &stride): (&i64, &i64)| {
        starts
            .into_iter()
            .flat_map(|start| (0..size).map(move |index| start + index * stride))
            .collect()
    };
    let all = view.sizes().iter().zip(view.strides()).fold(vec![view.offset()], extend);
    all.into_iter().map(|address| address as usize).collect()
}

/// A dense layout of `LENGTH` elements, with its axes in any order.
fn layouts() -> impl Strategy<Value = Meta> {
    let sizes =
        prop::sample::select(vec![vec![72], vec![8, 9], vec![2, 3, 12], vec![2, 1, 4, 3, 3]]);
    sizes.prop_flat_map(|sizes| {
        let orders = Just((0..sizes.len()).collect::<Vec<_>>()).prop_shuffle();
        orders.prop_map(move |order| {
            Meta::strided(DType::I64, &sizes, &dense_strides(&sizes, &order), 0).unwrap()
        })
    })
}

fn views() -> impl Strategy<Value = Meta> {
    let stride = prop::sample::select(vec![0, 1, 1, 2, 3, 4, 5, 6, 9, 12, 18, 24, 36]);
    let strided = (prop::collection::vec((1..5_i64, stride), 0..4), 0..20_i64).prop_filter_map(
        "past the end",
        |(axes, offset)| {
            let (sizes, strides): (Vec<i64>, Vec<i64>) = axes.into_iter().unzip();
            Meta::strided(DType::I64, &sizes, &strides, offset)
                .ok()
                .filter(|view| view.extent() <= LENGTH)
        },
    );
    prop_oneof![5 => strided, 1 => layouts()]
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn reads_and_writes_follow_the_addresses(layout in layouts(), views in prop::collection::vec(views(), 8)) {
        for device in Device::on_each_side() {
            let mut memory: Vec<i64> = (0..LENGTH).collect();
            let elements = |memory: &[i64], view: &Meta| addresses(view).into_iter().map(|at| memory[at]).collect::<Vec<_>>();
            let base = device.copy(&device.ints(layout.sizes(), &elements(&memory, &layout)), &layout).unwrap();
            let (mut snapshots, mut expected) = (Vec::new(), Vec::new());
            for view in views.iter().chain([&layout]) {
                let tensor = device.view(&base, view.clone()).unwrap();
                let snapshot = device.add(&tensor, 100);
                expected.push(elements(&memory, view).iter().map(|value| value + 100).collect::<Vec<_>>());
                let distinct: BTreeSet<usize> = addresses(view).into_iter().collect();
                if distinct.len() as i64 == view.numel() {
                    device.assign(&tensor, &snapshot).unwrap();
                    distinct.into_iter().for_each(|at| memory[at] += 100);
                }
                snapshots.push(snapshot);
                // After a run, an offset that moves takes another way.
                if snapshots.len() % 3 == 2 {
                    device.flush().unwrap();
                }
            }
            device.sync().unwrap();
            let actual: Vec<_> = snapshots.iter().map(|snapshot| device.read(snapshot).unwrap()).collect();
            prop_assert_eq!(actual, expected);
        }
    }
}

#[test]
fn ordinary_views_need_no_gather_or_scatter() {
    let device = Device::on(Always);
    let base = device.ints(&[2, 5, 12], &[0; 120]);
    let views: [(&[i64], &[i64], i64); 6] = [
        (&[12, 2, 5], &[1, 60, 12], 0),
        (&[10, 12], &[12, 1], 0),
        (&[2, 2, 5, 2], &[60, 2, 12, 1], 4),
        (&[2, 12], &[60, 1], 24),
        (&[3, 7], &[7, 1], 50),
        (&[2, 3, 12], &[60, 12, 1], 12),
    ];
    for (sizes, strides, offset) in views {
        let view = device.strided(&base, sizes, strides, offset);
        device.assign(&view, &device.add(&view, 1)).unwrap();
    }
    let stepped_and_expanded = device.strided(&base, &[4, 2, 5, 3], &[0, 60, 12, 5], 1);
    device.read(&stepped_and_expanded).unwrap();
    let [module] = &device.modules()[..] else { panic!("one graph was expected") };
    assert!(!module.contains("gather") && !module.contains("scatter"), "{module}");
}

#[test]
fn a_view_of_another_dtype_reads_and_writes_the_same_bytes() {
    for device in Device::on_each_side() {
        let words = device
            .upload(HostTensor::from_slice(&[3], &[0x0403_0201_i32, 0x0807_0605, 9]).unwrap())
            .unwrap();
        let view = |dtype, size, offset| {
            device.view(&words, Meta::strided(dtype, &[size], &[1], offset).unwrap()).unwrap()
        };
        assert_eq!(device.read(&view(DType::U8, 3, 3)).unwrap(), [4, 5, 6]);
        assert_eq!(device.read(&view(DType::I64, 1, 0)).unwrap(), [0x0807_0605_0403_0201]);
        device.assign(&view(DType::Bool, 1, 1), &device.vector(&[0])).unwrap();
        assert_eq!(device.read(&words).unwrap(), [0x0403_0001, 0x0807_0605, 9]);
        device.assign(&view(DType::I64, 1, 0), &device.vector(&[-1])).unwrap();
        assert_eq!(device.read(&words).unwrap(), [-1, -1, 9]);
    }
}

#[test]
fn the_conjugate_and_negative_bits_apply_to_reads_and_writes() {
    for device in Device::on_each_side() {
        let upload = |number: [f32; 2]| {
            device.upload(HostTensor::from_slice(&[1], &[number]).unwrap()).unwrap()
        };
        let read = |tensor| device.download(tensor).unwrap().as_slice::<[f32; 2]>().unwrap()[0];
        let base = upload([1.0, 2.0]);
        let both = device.view(&base, base.conjugate().negate()).unwrap();
        assert_eq!(read(&both), [-1.0, 2.0]);
        device.assign(&both, &upload([3.0, 4.0])).unwrap();
        assert_eq!(read(&base), [-3.0, 4.0]);
    }
}

#[test]
fn a_view_past_the_end_and_a_write_to_repeated_elements_are_refused() {
    let device = Device::on(Always);
    let base = device.vector(&[1, 2]);
    let error = device.view(&base, Meta::strided(DType::I64, &[2], &[1], 1).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "The view reaches 24 bytes into a storage of 16.");
    let error = device.assign(&device.strided(&base, &[2], &[0], 0), &base).unwrap_err();
    assert!(error.to_string().contains("share one place in memory"), "{error}");
}
