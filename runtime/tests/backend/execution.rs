//! Values on their way through XLA, and the runs that are refused.

use crate::{NEGATE, convolutions, floats, load, negate, ones, run};
use opwright_ir::{DType, HostTensor, Scalar};
use opwright_runtime::backend::{BackendError, Buffer};
use std::sync::Arc;

fn tensor_type(dtype: DType, sizes: &[i64]) -> String {
    let element = match dtype {
        DType::Bool => "i1".into(),
        DType::C64 | DType::C128 => format!("complex<{}>", dtype.real()),
        _ => dtype.name().replace('u', "ui"),
    };
    let sizes: String = sizes.iter().map(|size| format!("{size}x")).collect();
    format!("tensor<{sizes}{element}>")
}

/// A module that returns its arguments, last first.
fn reverse_arguments(inputs: &[HostTensor]) -> String {
    let mut types: Vec<_> = inputs.iter().map(|x| tensor_type(x.dtype(), x.sizes())).collect();
    let mut names: Vec<_> = (0..inputs.len()).map(|index| format!("%x{index}")).collect();
    let arguments: Vec<_> = names.iter().zip(&types).map(|(x, t)| format!("{x}: {t}")).collect();
    types.reverse();
    names.reverse();
    let [arguments, names, types] = [arguments, names, types].map(|list| list.join(", "));
    format!("func.func @main({arguments}) -> ({types}) {{ return {names} : {types} }}")
}

fn counting(dtype: DType, sizes: &[i64]) -> HostTensor {
    let scalars: Vec<_> = (1..=sizes.iter().product()).map(|n| Scalar::Int(n % 5)).collect();
    HostTensor::from_scalars(dtype, sizes, &scalars).unwrap()
}

#[test]
fn every_dtype_and_shape_makes_the_round_trip() {
    let backend = load();
    let shapes: [&[i64]; 5] = [&[], &[0], &[3, 0, 2], &[7], &[2, 3, 4]];
    let mut inputs: Vec<_> =
        DType::ALL.iter().flat_map(|&dtype| shapes.map(|sizes| counting(dtype, sizes))).collect();
    for input in &inputs {
        assert_eq!(&backend.download(&backend.upload(input.clone()).unwrap()).unwrap(), input);
    }
    let outputs = run(&*backend, &reverse_arguments(&inputs), &inputs);
    inputs.reverse();
    assert_eq!(outputs, inputs);
}

#[test]
fn a_lone_scalar_or_empty_output_keeps_its_shape() {
    let backend = load();
    for inputs in [[counting(DType::I64, &[])], [counting(DType::F32, &[0, 3])]] {
        assert_eq!(run(&*backend, &reverse_arguments(&inputs), &inputs), inputs);
    }
}

#[test]
fn hundreds_of_arguments_keep_their_order() {
    let mut inputs: Vec<_> = (0..300u16).map(|n| floats(&[], &[n.into()])).collect();
    let outputs = run(&*load(), &reverse_arguments(&inputs), &inputs);
    inputs.reverse();
    assert_eq!(outputs, inputs);
}

#[test]
fn denormals_are_kept_on_every_thread() {
    // The small run stays on this thread, and the large one is shared out.
    for count in [2, 1 << 20] {
        let ty = tensor_type(DType::F32, &[count]);
        let module = format!(
            "func.func @main(%x: {ty}) -> {ty} {{
                %y = stablehlo.add %x, %x : {ty}
                return %y : {ty}
            }}"
        );
        let filled = |bits| floats(&[count], &vec![f32::from_bits(bits); count as usize]);
        assert!(run(&*load(), &module, &[filled(3)])[0].bytes() == filled(6).bytes(), "{count}");
    }
}

#[test]
fn a_run_needs_no_arguments() {
    let module = "func.func @main() -> tensor<3xf32> {
        %x = stablehlo.iota dim = 0 : tensor<3xf32>
        return %x : tensor<3xf32>
    }";
    assert_eq!(run(&*load(), module, &[]), [floats(&[3], &[0.0, 1.0, 2.0])]);
}

#[test]
fn a_run_needs_no_outputs() {
    let backend = load();
    assert_eq!(run(&*backend, "func.func @main() { return }", &[]), []);
    let module = "func.func @main(%x: tensor<f32>) { return }";
    assert_eq!(run(&*backend, module, &[floats(&[], &[1.0])]), []);
}

#[test]
fn an_output_in_any_layout_downloads_in_row_major_order() {
    let backend = load();
    let inputs = [floats(&[2, 3, 4], &(0..24u8).map(f32::from).collect::<Vec<_>>())];
    for layout in ["{0,1,2}", "{1,0,2}", "{2,0,1}"] {
        let module = format!(
            r#"func.func @main(%x: tensor<2x3x4xf32>)
                -> (tensor<2x3x4xf32> {{mhlo.layout_mode = "{layout}"}}) {{
                return %x : tensor<2x3x4xf32>
            }}"#
        );
        assert_eq!(run(&*backend, &module, &inputs), inputs, "{layout}");
    }
}

#[test]
fn maximum_and_minimum_keep_nan() {
    let backend = load();
    for op in ["maximum", "minimum"] {
        let module = format!(
            "func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>)
                -> (tensor<2xf32>, tensor<f32>) {{
                %each = stablehlo.{op} %x, %y : tensor<2xf32>
                %zero = stablehlo.constant dense<0.0> : tensor<f32>
                %all = stablehlo.reduce(%x init: %zero) applies stablehlo.{op}
                    across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>
                return %each, %all : tensor<2xf32>, tensor<f32>
            }}"
        );
        let inputs = [floats(&[2], &[f32::NAN, 1.0]), floats(&[2], &[1.0, f32::NAN])];
        let outputs = run(&*backend, &module, &inputs);
        let values: Vec<_> = outputs.iter().flat_map(|x| x.as_slice::<f32>().unwrap()).collect();
        assert_eq!(values.iter().filter(|value| value.is_nan()).count(), 3, "{op}: {values:?}");
    }
}

#[test]
fn a_rounding_to_half_precision_is_kept() {
    let backend = load();
    for half in ["bf16", "f16"] {
        // Each sum is 1 once it is rounded, and the second is more than 1 if the first is not.
        let module = format!(
            "func.func @main(%x: tensor<2xf32>, %y: tensor<2xf32>)
                -> (tensor<2xf32>, tensor<2xf32>) {{
                %a = stablehlo.convert %x : (tensor<2xf32>) -> tensor<2x{half}>
                %b = stablehlo.convert %y : (tensor<2xf32>) -> tensor<2x{half}>
                %once = stablehlo.add %a, %b : tensor<2x{half}>
                %twice = stablehlo.add %once, %b : tensor<2x{half}>
                %sum = stablehlo.convert %twice : (tensor<2x{half}>) -> tensor<2xf32>
                %back = stablehlo.convert %a : (tensor<2x{half}>) -> tensor<2xf32>
                return %sum, %back : tensor<2xf32>, tensor<2xf32>
            }}"
        );
        let outputs = run(&*backend, &module, &[1.0001, 0.0004].map(|x| floats(&[2], &[x; 2])));
        for output in outputs {
            assert_eq!(output.as_slice::<f32>().unwrap(), [1.0; 2], "{half}");
        }
    }
}

#[test]
fn a_bad_module_is_an_error() {
    let backend = load();
    let unknown_op = NEGATE.replace("negate", "nonsense");
    for module in [unknown_op.as_str(), "not StableHLO", ""] {
        let error = backend.compile(module, &[(DType::F32, vec![2])]).unwrap_err();
        assert!(matches!(error, BackendError::Compile(_)), "{error}");
    }
}

#[test]
fn a_refused_line_is_traced_to_its_op() {
    let backend = load();
    let module = |line: &str| {
        format!(
            r#"func.func @main(%0: tensor<2xf32>) -> (tensor<2xf32>) {{
                %1 = "stablehlo.abs"(%0) : (tensor<2xf32>) -> (tensor<2xf32>) loc("aten::add")
                %2 = {line} : (tensor<2xf32>) -> (tensor<2xf32>) loc("aten::addmm")
                %3 = "stablehlo.abs"(%2) : (tensor<2xf32>) -> (tensor<2xf32>) loc("aten::abs")
                "func.return"(%3) : (tensor<2xf32>) -> ()
            }}"#
        )
    };
    // For the parser, twice, for the verifier, and for the compiler, which names no place.
    let lines = [
        r#""stablehlo.nonsense"(%1)"#,
        r#""stablehlo.abs"(%1) {a = }"#,
        r#""stablehlo.not"(%1)"#,
        r#""stablehlo.custom_call"(%1) {call_target_name = "absent"}"#,
    ];
    for line in lines {
        let error = backend.compile(&module(line), &[(DType::F32, vec![2])]).unwrap_err();
        assert!(error.to_string().starts_with("aten::addmm: XLA could not compile"), "{error}");
    }
    let outputs =
        run(&*backend, &module(r#""stablehlo.negate"(%1)"#), &[floats(&[2], &[1.0, -2.0])]);
    assert_eq!(outputs, [floats(&[2], &[1.0, 2.0])]);
}

#[test]
fn arguments_are_checked() {
    let backend = load();
    let (executable, good) = negate(&*backend);
    let error = |arguments: &[Buffer]| backend.execute(&executable, arguments).unwrap_err();
    assert_eq!(error(&[]), BackendError::ArgumentCount { expected: 1, given: 0 });
    assert_eq!(error(&[good.clone(), good]), BackendError::ArgumentCount { expected: 1, given: 2 });
    // The first two have the right number of bytes, which is all that XLA checks.
    for (dtype, sizes) in [(DType::I32, vec![2]), (DType::F32, vec![1, 2]), (DType::F32, vec![3])] {
        assert_eq!(
            error(&[backend.upload(counting(dtype, &sizes)).unwrap()]).to_string(),
            format!("Argument 0 of the executable must be f32[2], but it is {dtype}{sizes:?}.")
        );
    }
}

#[test]
fn what_another_client_made_is_refused() {
    let (ours, theirs) = (load(), load());
    let (our_executable, our_buffer) = negate(&*ours);
    let (their_executable, their_buffer) = negate(&*theirs);
    let error = ours.execute(&their_executable, &[our_buffer]).unwrap_err();
    assert_eq!(error, BackendError::Foreign("executable"));
    for buffer in [their_buffer, Arc::new("no buffer at all")] {
        let foreign = BackendError::Foreign("buffer");
        assert_eq!(ours.wait(&buffer).unwrap_err(), foreign);
        assert_eq!(ours.download(&buffer).unwrap_err(), foreign);
        assert_eq!(ours.execute(&our_executable, &[buffer]).unwrap_err(), foreign);
    }
}

#[test]
fn threads_share_one_client() {
    let backend = load();
    let work = || {
        let (executable, mut buffer) = negate(&*backend);
        for _ in 0..101 {
            buffer = backend.execute(&executable, &[buffer]).unwrap().remove(0);
        }
        assert_eq!(backend.download(&buffer).unwrap(), floats(&[2], &[-1.0, 2.0]));
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
}

#[test]
fn a_run_outlives_its_executable_and_its_arguments() {
    let backend = load();
    let (executable, mut buffer) = (convolutions(&*backend), backend.upload(ones()).unwrap());
    for _ in 0..3 {
        buffer = backend.execute(&executable, &[buffer]).unwrap().remove(0);
    }
    drop(executable);
    assert_eq!(backend.download(&buffer).unwrap(), ones());
}
