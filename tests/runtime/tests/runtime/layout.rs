//! The layout pass changes no value, and a hoisted transpose follows its weight.

use crate::builder::{program_without, run};
use crate::device::{Device, seeded};
use opwright_ir::*;
use opwright_runtime::CompilePolicy::Always;
use proptest::prelude::{any, prop, prop_assert_eq, proptest};

/// One op, chosen by `choice`, on an axis chosen by `pick`.
fn apply(x: Value, choice: u8, pick: usize) -> Value {
    let (rank, sizes) = (x.rank(), x.sizes());
    let axis = pick % rank;
    let merged = |axis: usize| {
        [&sizes[..axis], &[sizes[axis] * sizes[axis + 1]], &sizes[axis + 2..]].concat()
    };
    let padding = |own| {
        if own == axis { Padding { low: 1, high: 0, interior: 1 } } else { Padding::default() }
    };
    let window = |own| {
        if own == axis { Slide { size: 2, padding: (1, 0), ..Slide::STILL } } else { Slide::STILL }
    };
    match choice {
        0 if axis + 1 < rank => reshape(x, &merged(axis)),
        1 if rank < 5 => {
            move_axis(broadcast_to(x, &[&[1 + pick as i64 % 2], &sizes[..]].concat()), 0, axis)
        }
        2 if sizes[axis] > 1 => narrow(x, axis, 1, sizes[axis] - 1),
        3 => pad(x, -1, &(0..rank).map(padding).collect::<Vec<_>>()),
        4 if rank > 1 => sum_over(x, &[axis]),
        5 => concatenate(&[iota(&sizes, axis), x], axis),
        6 => iota(&sizes, axis) * 7 + x,
        7 => reverse(x, &[axis]),
        8 => gather(x, &[axis], &[constants(DType::I64, [sizes[axis] - 1, 0])]),
        9 => sort_by([x], axis, |[a], [b]| gt(a, b))[0],
        10 => reduce_window(
            [x],
            [0.into()],
            &(0..rank).map(window).collect::<Vec<_>>(),
            |[a], [b]| [a + b],
        )[0],
        11 => dot(x, iota(&[sizes[rank - 1], 2], 0) + iota(&[2], 0)),
        _ => move_axis(x, axis, pick / 5 % rank),
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_program_gives_the_same_with_and_without_layout(steps in prop::collection::vec((0..18_u8, any::<u8>()), 1..9)) {
        let build = |_: &Graph| {
            let start = reshape(iota(&[24], 0), &[2, 3, 4]);
            vec![steps.iter().fold(start, |x, &(choice, pick)| apply(x, choice, pick.into()))]
        };
        let results = [&[][..], &["layout"]]
            .map(|skipped| run(&program_without(skipped, Target::Accelerator, build).unwrap()).remove(0));
        prop_assert_eq!(results[0].sizes(), results[1].sizes());
        prop_assert_eq!(results[0].as_slice::<i64>().unwrap(), results[1].as_slice::<i64>().unwrap());
    }
}

#[test]
fn a_weight_is_transposed_once_and_anew_after_it_is_written() {
    for dtype in [DType::F32, DType::BF16] {
        // A kernel reads a matrix as it lies.
        let device = Device::with(Always, |options| options.target = Some(Target::Cpu));
        let matrix = |rows, values: &[i64]| {
            let numbers: Vec<Scalar> = values.iter().map(|&value| value.into()).collect();
            HostTensor::from_scalars(dtype, &[rows, 2], &numbers).unwrap()
        };
        let weight = device.upload_weight(matrix(3, &[1, 2, 3, 4, 5, 6])).unwrap();
        let linear = |x: &[i64]| {
            let x = device.upload(matrix(1, x)).unwrap();
            device.read(&device.probe("linear", [x.into(), (&weight).into()]).unwrap()).unwrap()
        };
        assert_eq!([linear(&[1, 0]), linear(&[0, 1])], [[1, 3, 5], [2, 4, 6]]);
        assert!(!device.modules()[0].contains("transpose"));
        assert_eq!(device.report().compiles, 1);

        assert_eq!(device.read(&weight).unwrap(), [1, 2, 3, 4, 5, 6], "it is transposed back");

        device.assign(&weight, &device.add(&weight, 10)).unwrap();
        assert_eq!(linear(&[1, 0]), [11, 13, 15]);
    }
}
