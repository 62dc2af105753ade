//! Each call of a kernel gives what its twin in plain StableHLO does, and each form that is chosen
//! for XLA's CPU code gives what the instruction that it replaces does.

use crate::builder::{program_for, program_without, run};
use crate::device::Device;
use fastrand::Rng;
use opwright_interpreter::Plan;
use opwright_ir::*;
use opwright_runtime::CompilePolicy::{Always, Never};
use std::sync::Arc;

/// Small integers, whose sums are exact in any order. They lie in any order of axes, and now and
/// then are the same all along one.
fn operand(rng: &mut Rng, sizes: &[i64]) -> Value {
    let mut order = other_axes(sizes.len(), &[]);
    rng.shuffle(&mut order);
    order.retain(|_| rng.u8(..10) > 0);
    let stored: Vec<i64> = order.iter().map(|&axis| sizes[axis]).collect();
    let numbers = (0..stored.iter().product()).map(|_: i64| rng.i64(-3..=3));
    broadcast_along(reshape(constants(DType::F32, numbers), &stored), sizes, &order)
}

fn assert_twins_agree(cases: usize, case: fn(&mut Rng) -> Value) {
    let [plain, with_kernels] = [Target::Cpu, Target::CpuWithKernels].map(|target| {
        let mut rng = Rng::with_seed(8);
        let program =
            program_for(target, |_| (0..cases).map(|_| case(&mut rng)).collect()).unwrap();
        let calls = program.to_string().matches(KERNEL_TARGET).count();
        assert!(if target == Target::Cpu { calls == 0 } else { calls > cases / 2 }, "{calls}");
        run(&program)
    });
    assert_same(&plain, &with_kernels);
}

fn assert_rewrites_agree(cases: usize, case: fn(&mut Rng) -> Value) {
    let [plain, rewritten] = [&["xla-cpu"][..], &[]].map(|skipped| {
        let mut rng = Rng::with_seed(8);
        let build = |_: &Graph| (0..cases).map(|_| case(&mut rng)).collect();
        program_without(skipped, Target::Cpu, build).unwrap()
    });
    assert_ne!(plain.to_string(), rewritten.to_string());
    assert_same(&run(&plain), &run(&rewritten));
}

fn assert_same(plain: &[HostTensor], ours: &[HostTensor]) {
    for (index, (plain, ours)) in plain.iter().zip(ours).enumerate() {
        assert_eq!(plain.sizes(), ours.sizes(), "case {index}");
        assert_eq!(
            plain.as_slice::<f32>().unwrap(),
            ours.as_slice::<f32>().unwrap(),
            "case {index}"
        );
    }
}

fn among(rng: &mut Rng, choices: &[i64]) -> i64 {
    choices[rng.usize(..choices.len())]
}

#[test]
fn products() {
    assert_twins_agree(40, |rng| {
        let [m, k, n] = [(); 3].map(|()| among(rng, &[1, 3, 8, 20, 70]));
        let batch: Vec<i64> = (0..rng.usize(..3)).map(|_| rng.i64(1..4)).collect();
        let own = if rng.bool() { &batch[..] } else { &[] };
        let left = operand(rng, &[&batch[..], &[m, k]].concat());
        dot(left, operand(rng, &[own, &[k, n]].concat()))
    });
}

#[test]
fn products_with_narrow_weights() {
    for policy in [Always, Never] {
        let (device, mut rng) = (Device::on(policy), Rng::with_seed(8));
        for [m, k, n] in [[1, 300, 20], [3, 16, 8], [8, 33, 3], [20, 15, 5], [2, 1, 7], [5, 2, 1]] {
            // Their sums are small integers, which `bf16` holds exactly.
            let [x, weight] =
                [m, n].map(|rows| Vec::from_iter((0..rows * k).map(|_| rng.i64(-1..=1))));
            let matrix = |elements: &[i64]| {
                let numbers = Vec::from_iter(elements.iter().map(|&element| element.into()));
                let sizes = [elements.len() / k, k].map(|size| size as i64);
                HostTensor::from_scalars(DType::BF16, &sizes, &numbers).unwrap()
            };
            let operands = [device.upload(matrix(&x)), device.upload_weight(matrix(&weight))];
            let product =
                device.probe("linear", operands.map(|each| each.unwrap().into())).unwrap();
            let inner = |a: &[i64], b: &[i64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<i64>();
            let expected = x.chunks(k).flat_map(|a| weight.chunks(k).map(move |b| inner(a, b)));
            assert_eq!(device.read(&product).unwrap(), Vec::from_iter(expected), "{m}, {k}, {n}");
        }
        let is_narrow = |module: &String| module.contains("contract_narrow");
        assert!(policy == Never || device.modules()[..4].iter().all(is_narrow));
    }
}

#[test]
fn convolutions() {
    assert_twins_agree(60, |rng| {
        let slide = |_| Slide {
            size: rng.i64(1..4),
            stride: rng.i64(1..4),
            dilation: rng.i64(1..3),
            padding: (rng.i64(-1..4), rng.i64(-1..4)),
        };
        let mut how = Convolving::new((0..2).map(slide).collect());
        let (groups, is_for_weight) = (among(rng, &[1, 1, 2, 5]), rng.u8(..4) == 0);
        how.input_dilation.fill_with(|| among(rng, &[1, 1, 2, 3, 4]));
        [how.feature_groups, how.batch_groups] =
            if is_for_weight { [1, groups] } else { [groups, 1] };
        (how.is_mirrored, how.is_for_weight) = (rng.bool(), is_for_weight);
        let choices: &[i64] = if rng.u8(..3) == 0 { &[1] } else { &[1, 3, 16] };
        let [taken, given] = [(); 2].map(|()| among(rng, choices));
        let image =
            [how.batch_groups * rng.i64(1..3), how.feature_groups * taken, rng.i64(7..10), 7];
        let kernel = [groups * given, taken, how.window[0].size, how.window[1].size];
        convolve(operand(rng, &image), operand(rng, &kernel), &how)
    });
}

/// A few steps of every kind that an epilogue has, on `sum` and on other tensors.
fn pointwise_chain(rng: &mut Rng, sum: Value) -> Value {
    let (sizes, mut values) = (sum.sizes(), vec![sum]);
    for _ in 0..rng.usize(1..8) {
        let (x, known) = (values[values.len() - 1], values[rng.usize(..values.len())]);
        let first = rng.usize(..=sizes.len());
        let y = if rng.bool() { known } else { operand(rng, &sizes[first..]) / 7 };
        let functions: [fn(Value, Value) -> Value; 17] = [
            |x, y| x + y,
            |x, y| y - x,
            |x, y| x * y + 0.1,
            |x, y| y / x,
            maximum,
            minimum,
            |x, y| select(lt(x, y), x, y * 3),
            |x, y| select(le(y, x), 2, x),
            |x, y| select(gt(x, 0), y, x),
            |x, y| select(ge(x, y), x, -x),
            |x, _| x * x,
            |x, _| exp(x),
            |x, _| expm1(x),
            |x, _| log1p(x),
            |x, y| y * logistic(x),
            |x, _| tanh(x),
            |x, _| erf(x),
        ];
        values.push(functions[rng.usize(..functions.len())](x, y));
    }
    values[values.len() - 1]
}

#[test]
fn an_epilogue_gives_the_bits_of_the_loop_that_it_replaces() {
    let [apart, fused] = [&["epilogues"][..], &[]].map(|skipped| {
        let mut rng = Rng::with_seed(9);
        let mut case = |_| {
            let [m, n] = [(); 2].map(|()| among(&mut rng, &[1, 5, 24, 70]));
            let sum = dot(operand(&mut rng, &[2, m, 3]), operand(&mut rng, &[3, n]));
            pointwise_chain(&mut rng, sum)
        };
        let program =
            program_without(skipped, Target::Interpreter, |_| (0..200).map(&mut case).collect())
                .unwrap();
        let (results, work) = Plan::new(&program)
            .unwrap()
            .run(vec![Arc::new(HostTensor::zeros(DType::F32, &[]).unwrap().into())])
            .unwrap();
        let number = |bytes: &[u8; 4]| {
            Some(f32::from_le_bytes(*bytes)).filter(|x| !x.is_nan()).map(f32::to_bits)
        };
        (
            Vec::from_iter(results.iter().flat_map(|each| each.bytes().as_chunks().0).map(number)),
            work.steps,
        )
    });
    assert!(fused.1 < apart.1 - 50.0, "{} steps, and {}", fused.1, apart.1);
    assert!(fused.0 == apart.0);
}

#[test]
fn reductions() {
    assert_twins_agree(40, |rng| {
        let mut sizes = [40, 1, 3, 5];
        rng.shuffle(&mut sizes);
        let axes: Vec<usize> = (0..4).filter(|&axis| sizes[axis] == 40 || rng.bool()).collect();
        let x = operand(rng, &sizes);
        match rng.u8(..3) {
            0 => sum_over(x, &axes),
            1 => sum_over(stored(x) * operand(rng, &sizes), &axes),
            _ => max_over(x, &axes),
        }
    });
}

#[test]
fn forms_of_convolutions_and_their_gradients() {
    assert_rewrites_agree(18, |rng| {
        let (size, stride, edge, places) = (rng.i64(1..3), rng.i64(1..3), rng.i64(0..2), 4);
        let slide = Slide { size, stride, dilation: 1, padding: (edge, edge) };
        let length = (places - 1) * stride + size - 2 * edge;
        let (groups, [inputs, outputs]) = (rng.i64(1..4), [(); 2].map(|()| rng.i64(1..3)));
        let x = operand(rng, &[2, groups * inputs, length]);
        let weight = operand(rng, &[groups * outputs, inputs, size]);
        let dy = operand(rng, &[2, groups * outputs, places]);
        let correlation = Correlation { window: vec![slide], groups };
        match rng.u8(..3) {
            0 => correlation.apply(x, weight),
            1 => correlation.input_gradient(dy, weight),
            _ => correlation.weight_gradient(x, dy),
        }
    });
}

#[test]
fn windows_as_slices() {
    assert_rewrites_agree(12, |rng| {
        let window = [(); 2].map(|()| {
            let (size, stride, dilation) = (rng.i64(1..6), rng.i64(1..3), rng.i64(1..3));
            Slide { size, stride, dilation, padding: (rng.i64(0..=size / 2), rng.i64(0..2)) }
        });
        let operands = [(); 2].map(|()| operand(rng, &[10, 11]));
        let combine = |[a, c]: [Value; 2], [b, d]: [Value; 2]| [a + b, maximum(c, d)];
        let [sums, peaks] = reduce_window(operands, [0.into(), (-9).into()], &window, combine);
        sums * 8 + peaks
    });
}
