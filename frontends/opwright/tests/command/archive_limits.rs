//! Archives at and past the limits on size and nesting.

use crate::folder::{Folder, MODEL, RUN, WEIGHTS, node, subgraph, tensor};
use serde_json::{Value, json};

/// Changes the length that the zip file's directory states for an entry.
fn state_length(folder: &Folder, entry: &str, length: u32) {
    let mut zip = folder.read("model.pt2");
    let name = format!("lenet/{entry}");
    let at = zip.windows(name.len()).rposition(|bytes| bytes == name.as_bytes()).unwrap();
    zip[at - 22..at - 18].copy_from_slice(&length.to_le_bytes());
    folder.write("model.pt2", zip);
}

fn images(program: &mut Value) -> &mut Value {
    &mut program["graph_module"]["graph"]["tensor_values"]["images"]
}

#[test]
fn too_many_entries() {
    let folder = Folder::new();
    let mut zip = folder.read("model.pt2");
    let count = zip.len() - 66;
    zip[count..count + 8].copy_from_slice(&1_000_001_u64.to_le_bytes());
    folder.write("model.pt2", zip);
    folder.is_refused(&["model.pt2", "1000001 entries", "limit is 1000000"]);
}

#[test]
fn an_entry_that_states_a_length_past_the_limits_or_the_memory() {
    for (entry, length, words) in [
        (MODEL, (2 << 30) + 1, "`models/model.json` has 2147483649 bytes"),
        (MODEL, 2 << 30, "`models/model.json` would unzip to 2147483648 bytes"),
        (MODEL, 1 << 30, "out of memory"),
        (WEIGHTS, 2 << 30, "model_weights_config.json` would unzip"),
        ("data/weights/weight_0", 2 << 30, "its weights would unzip"),
    ] {
        let folder = Folder::new();
        state_length(&folder, entry, length);
        folder.is_refused(&["model.pt2", words]);
    }
}

#[test]
fn an_entry_is_read_no_further_than_it_states() {
    let folder = Folder::new();
    folder.rezip(|entries| drop(entries.insert("lenet/byteorder".into(), vec![0; 300 << 20])));
    state_length(&folder, "byteorder", 6);
    folder.is_refused(&["model.pt2", "`byteorder` is longer than the 6 bytes"]);
}

#[test]
fn a_weight_that_is_shorter_than_its_entry_states() {
    let folder = Folder::new();
    folder.rezip(|entries| entries.get_mut("lenet/data/weights/weight_0").unwrap().truncate(100));
    state_length(&folder, "data/weights/weight_0", 600);
    let words = ["model.pt2", "`data/weights/weight_0` is shorter than the 600 bytes"];
    folder.fails(&mut folder.command(RUN), &words);
}

#[test]
fn nested_graphs() {
    let nested = |depth| {
        let folder = Folder::new();
        let (before, after) = ([tensor("conv2d")], [tensor("relu")]);
        folder.edit_nodes(|nodes| {
            for _ in 0..depth {
                let body = subgraph(&before, &nodes[1..2], &after);
                let arguments = [json!({"as_bool": false}), body, before[0].clone()];
                nodes[1] = node("higher_order.wrap_with_set_grad_enabled", &arguments, &after);
            }
        });
        folder
    };
    let folder = nested(16);
    folder.succeeds(RUN);
    folder.assert_output(2);
    nested(17).is_refused(&["model.pt2", "nested more than 16 deep"]);
}

#[test]
fn a_size_that_is_nested_too_deep_or_overflows() {
    let deep = format!("{}s0{}", "(".repeat(100_000), ")".repeat(100_000));
    for (size, words) in [
        (json!({"as_expr": {"expr_str": deep, "hint": {"as_int": 2}}}), "more than 100 deep"),
        (json!({"as_expr": {"expr_str": "s0", "hint": {"as_int": u64::MAX}}}), "impossible"),
        (json!({"as_int": i64::MAX}), "impossible"),
        (json!({"as_int": -1}), "impossible"),
    ] {
        let folder = Folder::new();
        folder.edit_json(MODEL, |program| images(program)["sizes"][0] = size);
        folder.is_refused(&["model.pt2", "`images`", words]);
    }
}

#[test]
fn guards_do_not_multiply_a_long_size() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| {
        images(program)["sizes"][0]["as_expr"]["expr_str"] =
            json!(format!("s0{}", " + 0".repeat(5000)));
        program["guards_code"] = vec!["L['images'].size()[0] > 0"; 5000].into();
    });
    folder.is_refused(&["absent.so"]);
}

#[test]
fn a_range_can_pass_64_bits() {
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| {
        let ranges = program["range_constraints"].as_object_mut().unwrap();
        ranges.values_mut().for_each(|range| range["max_val"] = json!(u64::MAX));
    });
    folder.succeeds(RUN);
}

#[test]
fn too_many_axes() {
    let ones = || Value::from(vec![json!({"as_int": 1}); 65]);
    let folder = Folder::new();
    folder.edit_json(MODEL, |program| images(program)["sizes"] = ones());
    folder.is_refused(&["model.pt2", "`images` has 65 axes", "limit is 64"]);

    let folder = Folder::new();
    folder.edit_json(WEIGHTS, |all| all["config"]["fc1.bias"]["tensor_meta"]["sizes"] = ones());
    folder.is_refused(&["model.pt2", "`fc1.bias` has 65 axes"]);

    let folder = Folder::new();
    let arguments = [json!({"as_sym_ints": ones()})];
    folder.edit_nodes(|nodes| nodes.push(node("aten.ones.default", &arguments, &[tensor("x")])));
    folder.fails(&mut folder.command(RUN), &["model.pt2", "a result has 65 axes", "node `x`"]);
}

#[test]
fn a_result_that_no_memory_can_hold() {
    for (size, words) in [(1_i64 << 50, "memory"), (1 << 60, "too large")] {
        let folder = Folder::new();
        let ones = node("aten.ones.default", &[json!({"as_ints": [size]})], &[tensor("softmax")]);
        folder.edit_nodes(|nodes| *nodes = vec![ones]);
        folder.fails(&mut folder.run_after("ulimit -t 60"), &["model.pt2", words]);
    }
}
