//! What keeps a lazy program's memory near an eager one's: cuts, the order of ops, and recomputations.

use crate::device::Device;
use opwright_ir::{DType, HostTensor, Tensor};
use opwright_runtime::CompilePolicy;

fn megabytes(device: &Device, count: i64) -> Tensor {
    device.upload(HostTensor::zeros(DType::F32, &[count << 10, 256]).unwrap()).unwrap()
}

fn least(device: &Device, x: &Tensor) -> Tensor {
    device.probe("extremes", [x.into()]).unwrap()
}

fn runs(device: &Device) -> usize {
    let report = device.report();
    report.interpreted.count + report.compiled.count
}

#[test]
fn a_graph_ends_when_it_keeps_too_many_inputs_that_the_program_has_dropped() {
    for device in Device::on_each_side() {
        let _results = Vec::from_iter((0..12).map(|_| {
            let result = least(&device, &megabytes(&device, 6));
            // A read of something else does not hide them.
            device.read(&device.add(&device.vector(&[1]), 1)).unwrap();
            result
        }));
        assert_eq!(runs(&device), 12 + 4);
    }
}

#[test]
fn values_that_were_overwritten_count_too() {
    for device in Device::on_each_side() {
        let (x, out) = (megabytes(&device, 6), megabytes(&device, 6));
        for _ in 0..7 {
            device.assign(&out, &device.add(&x, 1)).unwrap();
            device.assign(&x, &device.add(&x, 2)).unwrap();
            device.download(&x).unwrap();
        }
        assert_eq!(runs(&device), 7 + 2);
    }
}

#[test]
fn only_a_graph_for_xla_ends_on_its_temporaries() {
    let cuts = Device::on_each_side().map(|device| {
        let x = megabytes(&device, 32);
        let _results = Vec::from_iter((0..8).map(|_| least(&device, &device.add(&x, &x))));
        runs(&device)
    });
    assert_eq!(cuts, [0, 1]);
}

#[test]
fn ops_run_in_the_order_of_recording() {
    let device = Device::on(CompilePolicy::Never);
    let [first, second] = [3, 5].map(|length| least(&device, &device.vector(&vec![1; length])));
    device.read(&device.add(&second, &first)).unwrap();
    let module = device.modules().pop().unwrap();
    let reductions = Vec::from_iter(module.lines().filter(|line| line.contains("dimensions = ")));
    assert!(reductions[0].contains("3xi64") && reductions[1].contains("5xi64"), "{module}");
}

#[test]
fn a_large_result_is_computed_again_if_the_program_did_so_much_later() {
    for device in Device::on_each_side() {
        let products = |steps_between| {
            let weight =
                device.upload(HostTensor::zeros(DType::F32, &[256, 256]).unwrap()).unwrap();
            let linear = |x: &Tensor| device.probe("linear", [x.into(), (&weight).into()]).unwrap();
            let x = megabytes(&device, 1);
            let last = (0..steps_between).fold(linear(&x), |y, _| device.add(&y, &y));
            device.download(&device.add(&last, linear(&x))).unwrap();
            let module = device.modules().pop().unwrap();
            ["\"contract\"", "optimization_barrier"].map(|text| module.matches(text).count())
        };
        assert_eq!([products(2), products(20)], [[1, 0], [2, 1]]);
    }
}
