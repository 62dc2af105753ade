//! What only the library can show: a model that stays loaded over several runs.

use crate::folder::{Folder, MODEL, example, node, tensor};
use opwright::{CompilePolicy, HostTensor, Model, Options, Runtime, RuntimeError};
use serde_json::json;
use std::sync::Arc;

fn load(folder: &Folder) -> (Arc<Runtime>, Model) {
    let mut options = Options::default();
    options.compile = Some(CompilePolicy::Auto);
    let runtime = opwright::start(options).unwrap();
    let model = opwright::open(folder.path("model.pt2")).unwrap().load(&runtime).unwrap();
    (runtime, model)
}

fn first_output(folder: &Folder, model: &Model) -> Vec<f32> {
    let inputs = opwright::read_tensors(folder.path("in.safetensors")).unwrap();
    let outputs = model.run(inputs).unwrap();
    assert_eq!(outputs.len(), 1);
    outputs[0].as_ref().unwrap().as_slice().unwrap().to_vec()
}

#[test]
fn a_warm_run_compiles_nothing() {
    let folder = Folder::new();
    let (runtime, model) = load(&folder);
    let first = first_output(&folder, &model);
    assert_ne!(runtime.report().compiles, 0);
    runtime.reset_report();
    assert_eq!(first_output(&folder, &model), first);
    assert_eq!(runtime.report().compiles, 0);
}

/// Runs the model on this many images, which are the example's two in turn, and checks the scores.
fn assert_scores(model: &Model, batch: usize) {
    let repeated = |file, name: &str, each: usize| -> Vec<f32> {
        let tensors = opwright::read_tensors(example(file)).unwrap();
        tensors[name].as_slice().unwrap().iter().copied().cycle().take(batch * each).collect()
    };
    let pixels = repeated("lenet.in.safetensors", "images", 28 * 28);
    let images = HostTensor::from_slice(&[batch as i64, 1, 28, 28], &pixels).unwrap();
    let outputs = model.run([("images".to_owned(), images)].into()).unwrap();
    let actual = outputs[0].as_ref().unwrap().as_slice::<f32>().unwrap();
    let expected = repeated("lenet.expected.safetensors", "output_0", 10);
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5), "{actual:?}");
}

#[test]
fn the_first_sizes_are_compiled_and_others_are_interpreted_at_once() {
    let (runtime, model) = load(&Folder::new());
    let run = |batch| {
        runtime.reset_report();
        assert_scores(&model, batch);
        let report = runtime.report();
        [report.compiles, report.compiled.count, report.interpreted.count].map(|count| count > 0)
    };
    assert_eq!(run(2), [true, true, false]);
    assert_eq!([run(3), run(5), run(3)], [[false, false, true]; 3]);
    assert_eq!(run(2), [false, true, false]);
}

#[test]
fn many_threads_run_one_model_from_its_first_run_on() {
    let (_, model) = load(&Folder::new());
    std::thread::scope(|scope| {
        for thread in 0..6 {
            let model = &model;
            scope.spawn(move || (0..20).for_each(|run| assert_scores(model, 2 + thread * run % 4)));
        }
    });
}

#[test]
fn a_run_leaves_the_checks_of_other_threads_to_them() {
    let folder = Folder::new();
    let (runtime, model) = load(&folder);
    let no = runtime.upload(HostTensor::from_slice(&[], &[0.0_f32]).unwrap()).unwrap();
    let pending = runtime.call("aten::neg", vec![no.into()]).unwrap();
    runtime.call("aten::_assert_async", pending).unwrap();
    let run = std::thread::spawn(move || first_output(&folder, &model));
    assert_eq!(run.join().unwrap().len(), 20);
    assert!(matches!(runtime.flush(), Err(RuntimeError::Op(_))));
}

#[test]
fn a_number_beyond_i64_is_refused_and_not_wrapped() {
    let runtime = opwright::start(Options::default()).unwrap();
    let item = |n: u64| runtime.item(&runtime.upload(HostTensor::from_slice(&[], &[n])?)?);
    assert_eq!(item(u64::MAX / 2).unwrap(), i64::MAX.into());
    assert!(item(u64::MAX / 2 + 1).unwrap_err().to_string().contains("9223372036854775808"));
}

/// An export changes a weight in place, and a decomposed one returns its new value.
#[test]
fn a_weight_that_the_model_changes_keeps_its_value() {
    let user = json!({"user_output": {"arg": tensor("sum")}});
    let written = json!({"parameter_mutation": {"parameter_name": "fc3.bias"}});
    for (op, specs) in [("add_", vec![&user]), ("add", vec![&written, &user])] {
        let folder = Folder::new();
        folder.edit_json(MODEL, |program| {
            let module = &mut program["graph_module"];
            let operands = [tensor("p_fc3_bias"), json!({"as_int": 1})];
            module["graph"]["nodes"] =
                json!([node(&format!("aten.{op}.Tensor"), &operands, &[tensor("sum")])]);
            module["graph"]["outputs"] = vec![tensor("sum"); specs.len()].into();
            module["signature"]["output_specs"] = json!(specs);
        });
        let (_, model) = load(&folder);
        let mut expected = first_output(&folder, &model);
        for _ in 0..2 {
            expected.iter_mut().for_each(|value| *value += 1.0);
            assert_eq!(first_output(&folder, &model), expected, "{op}");
        }
        // No thread's change is lost.
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..5).for_each(|_| drop(first_output(&folder, &model))));
            }
        });
        (0..21).for_each(|_| expected.iter_mut().for_each(|value| *value += 1.0));
        assert_eq!(first_output(&folder, &model), expected, "{op}");
    }
}

#[test]
fn a_weight_that_a_failed_run_would_have_changed_keeps_its_value() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| {
        let module = &mut program["graph_module"];
        let (bias, first_axis) = (tensor("p_fc3_bias"), json!({"as_int": 0}));
        module["graph"]["nodes"] = json!([
            node("aten.neg.default", &[tensor("images")], &[tensor("negated")]),
            node("aten.argmin.default", &[tensor("negated")], &[tensor("brightest")]),
            node(
                "aten.index_select.default",
                &[bias.clone(), first_axis, tensor("brightest")],
                &[tensor("term")]
            ),
            node("aten.add_.Tensor", &[bias, tensor("term")], &[tensor("sum")]),
        ]);
        module["graph"]["outputs"] = json!([tensor("sum")]);
        module["signature"]["output_specs"] = json!([{"user_output": {"arg": tensor("sum")}}]);
    });
    let (_, model) = load(&folder);
    let run = |brightest: usize| {
        let pixels = Vec::from_iter((0..2 * 28 * 28).map(|at| f32::from(at == brightest)));
        let images = HostTensor::from_slice(&[2, 1, 28, 28], &pixels).unwrap();
        let outputs = model.run([("images".to_owned(), images)].into_iter().collect());
        outputs.map(|outputs| outputs[0].as_ref().unwrap().as_slice::<f32>().unwrap().to_vec())
    };
    let before = run(3).unwrap();
    assert!(run(99).unwrap_err().to_string().contains("Index 99"));
    assert_eq!(run(3).unwrap(), Vec::from_iter(before.iter().map(|value| value + before[3])));
}
