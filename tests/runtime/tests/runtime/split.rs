//! A graph with a corner that changes is cut around its core, as a decoder with a static cache is.

use crate::device::Device;
use crate::tiers::MOST_RUNS;
use opwright_ir::{DType, HostTensor, Tensor};
use opwright_runtime::CompilePolicy::{Auto, Never};
use opwright_runtime::RandomState;

const LAYERS: i64 = 40;

fn lookup(device: &Device, table: &Tensor, indices: &Tensor) -> Tensor {
    device.probe("lookup", [table.into(), indices.into()]).unwrap()
}

/// The largest of `tokens`, whose number changes, with sizes that do not.
fn largest(device: &Device, tokens: &Tensor) -> Tensor {
    let mut both = device.call("probe::extremes", vec![tokens.into()]).unwrap();
    both.remove(1).into_tensor().unwrap()
}

fn layers(device: &Device, x: Tensor) -> Tensor {
    (0..LAYERS).fold(x, |x, _| device.add(&x, 1))
}

fn cores(device: &Device) -> Vec<String> {
    let is_core = |module: &String| module.matches("stablehlo.add").count() >= LAYERS as usize;
    device.modules().into_iter().filter(is_core).collect()
}

#[test]
fn the_core_reaches_xla_and_the_corners_stay_on_the_interpreter() {
    let device = Device::on(Auto);
    let state = device.upload(HostTensor::zeros(DType::U8, &[1 << 20]).unwrap()).unwrap();
    let (mut steps, mut expected) = (0, 0_u8);
    while device.report().compiled.count < 3 {
        steps += 1;
        assert!(steps < MOST_RUNS);
        let tokens =
            device.upload(HostTensor::from_slice(&[steps as i64], &vec![2_u8; steps]).unwrap());
        let tokens = tokens.unwrap();
        let sum = layers(&device, device.add(&state, largest(&device, &tokens)));
        device.assign(&state, &sum).unwrap();
        let after = device.add(&tokens, device.strided(&sum, &[], &[], 0));
        drop(sum);
        device.flush().unwrap();
        expected = expected.wrapping_add(2 + LAYERS as u8);
        assert!(
            device.download(&after).unwrap().bytes() == [expected.wrapping_add(2)].repeat(steps)
        );
    }
    assert_eq!([device.report().compiles, cores(&device).len()], [1, 1]);
    assert!(device.download(&state).unwrap().bytes() == [expected].repeat(1 << 20));
}

#[test]
fn a_value_is_donated_only_if_no_later_piece_reads_it() {
    for reads_old_value in [false, true] {
        for device in Device::on_each_side() {
            let (state, mut expected) = (device.vector(&[0]), 0);
            for length in 1..7 {
                let tokens = device.vector(&vec![length as i64; length]);
                let old = reads_old_value.then(|| device.copy(&state, &state).unwrap());
                let sum = layers(&device, device.add(&state, largest(&device, &tokens)));
                device.assign(&state, &sum).unwrap();
                let after = device.add(&tokens, sum);
                let after = old.into_iter().fold(after, |after, old| device.add(&after, old));
                device.flush().unwrap();
                let old = expected;
                expected = old + length as i64 + LAYERS;
                let sum = length as i64 + expected + if reads_old_value { old } else { 0 };
                assert_eq!(device.read(&after).unwrap(), vec![sum; length]);
            }
            assert_eq!(device.read(&state).unwrap(), [expected]);
            let [_whole, core] = &cores(&device)[..] else { panic!("{}", cores(&device).len()) };
            assert_eq!(core.contains("tf.aliasing_output"), !reads_old_value);
        }
    }
}

#[test]
fn a_failure_in_any_piece_is_raised_once_and_poisons_only_what_depends_on_it() {
    for device in Device::on_each_side() {
        let table = device.vector(&[0, 1]);
        for (step, failing) in [9, 9, 0, 1, 2, 3, 9].into_iter().enumerate() {
            let index = |piece: i64| if piece == failing { 10 + piece } else { 1 };
            let growing = |piece| device.vector(&vec![index(piece); step + 2]);
            let before = largest(&device, &lookup(&device, &table, &growing(0)));
            let found = lookup(&device, &table, &device.vector(&[index(1)]));
            let core = layers(&device, device.add(&found, &before));
            let indices = device.add(&growing(2), device.add(&core, -2 - LAYERS));
            let after = lookup(&device, &table, &indices);
            // Nothing keeps this result, and its check runs all the same.
            drop(lookup(&device, &table, &growing(3)));
            let apart = device.add(&table, 5);
            drop((found, indices));

            let raised = device.flush().err().map(|error| error.to_string());
            assert_eq!(raised.is_some(), failing < 4);
            assert!(raised.is_none_or(|message| message.contains(&format!("Index 1{failing}"))));
            device.sync().unwrap();
            let expected = [vec![1], vec![2 + LAYERS], vec![1; step + 2]];
            for (piece, (tensor, expected)) in (0..).zip([before, core, after].iter().zip(expected))
            {
                assert_eq!(device.read(tensor).ok(), (failing > piece).then_some(expected));
            }
            assert_eq!(device.read(&apart).unwrap(), [5, 6]);
        }
        assert!(cores(&device).len() <= 5, "{}", cores(&device).len());
    }
}

#[test]
fn the_pieces_draw_what_the_whole_graph_does() {
    let step = |device: &Device, length: usize| {
        device.set_random_state(RandomState::new(3, length as u64 * 10));
        let noisy =
            |x: &Tensor| device.probe("quotient", [x.into(), x.into(), true.into()]).unwrap();
        let tokens = noisy(&device.vector(&vec![0; length]));
        let core =
            noisy(&layers(device, device.add(&device.vector(&[0]), largest(device, &tokens))));
        device.read(&noisy(&device.add(&tokens, core))).unwrap()
    };
    for device in Device::on_each_side() {
        for length in 2..7 {
            assert_eq!(step(&device, length), step(&Device::on(Never), length));
        }
        assert_eq!(cores(&device).len(), 2, "the whole graph, and then its core");
    }
}
