//! What only the library can show: a model that stays loaded over several runs.

use crate::folder::{Folder, MODEL, node, tensor};
use opwright::{HostTensor, Model, Options, Runtime, RuntimeError};
use serde_json::json;
use std::sync::Arc;

fn load(folder: &Folder) -> (Arc<Runtime>, Model) {
    let runtime = opwright::start(Options::default()).unwrap();
    let model = opwright::open(folder.path("model.pt2")).unwrap().load(&runtime).unwrap();
    (runtime, model)
}

fn first_output(folder: &Folder, model: &mut Model) -> Vec<f32> {
    let inputs = opwright::read_tensors(folder.path("in.safetensors")).unwrap();
    let outputs = model.run(inputs).unwrap();
    assert_eq!(outputs.len(), 1);
    outputs[0].as_ref().unwrap().as_slice().unwrap().to_vec()
}

#[test]
fn a_warm_run_compiles_nothing() {
    let folder = Folder::new();
    let (runtime, mut model) = load(&folder);
    let first = first_output(&folder, &mut model);
    assert_ne!(runtime.report().compiles, 0);
    runtime.reset_report();
    assert_eq!(first_output(&folder, &mut model), first);
    assert_eq!(runtime.report().compiles, 0);
}

#[test]
fn a_run_leaves_the_checks_of_other_threads_to_them() {
    let folder = Folder::new();
    let (runtime, mut model) = load(&folder);
    let no = runtime.upload(HostTensor::from_slice(&[], &[0_i64]).unwrap()).unwrap();
    runtime.call("aten::_assert_async", vec![no.into()]).unwrap();
    let run = std::thread::spawn(move || first_output(&folder, &mut model));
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
        let (_, mut model) = load(&folder);
        let mut expected = first_output(&folder, &mut model);
        for _ in 0..2 {
            expected.iter_mut().for_each(|value| *value += 1.0);
            assert_eq!(first_output(&folder, &mut model), expected, "{op}");
        }
    }
}
