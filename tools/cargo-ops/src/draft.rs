//! The first text of an entry: all that its schema and its tags tell, and `TODO` for the rest.

use crate::selection::short_name;
use itertools::Itertools;
use opwright_codegen::schema::{Argument, BaseType, Schema, aten};

/// Whether its result shares an argument's storage.
pub fn is_view(schema: &Schema) -> bool {
    schema.returns.iter().any(|result| result.alias.is_some() && !result.is_written())
}

/// The lines of the entry for `schema`.
pub fn entry(schema: &Schema) -> Vec<String> {
    let op = schema.name.to_string();
    let dumped = aten().get(&op);
    let mut keys = Vec::new();
    if dumped.is_none() {
        // A JSON string is a YAML string, whatever it holds.
        let text = schema.to_string().replacen(&format!("{}::", schema.name.namespace), "", 1);
        keys.push(format!("schema: {}", serde_json::Value::from(text)));
    }
    let tags = dumped.map_or(&[][..], |op| &op.tags);
    if is_view(schema) {
        keys.push("view: TODO".to_owned());
    } else if schema.returns.iter().any(|result| result.ty.base != BaseType::Tensor) {
        keys.push("read: TODO".to_owned());
    } else if dumped.is_some_and(|op| op.composite) {
        keys.push("decompose: TODO".to_owned());
    } else if tags.contains(&"dynamic_output_shape") {
        keys.extend(rule(schema, tags));
        keys.extend(
            ["host:", "  kernel: TODO", "  reason: The output's size depends on the values."]
                .map(str::to_owned),
        );
    } else {
        keys.extend(rule(schema, tags));
        keys.push("lower: TODO".to_owned());
    }
    let needed = schema.args.iter().filter(|arg| arg.default.is_none());
    keys.push(format!("samples: [\"{}\"]", needed.map(sample).join(", ")));
    let keys = keys.into_iter().map(|key| format!("  {key}"));
    [format!("- op: {}", short_name(&op))].into_iter().chain(keys).collect()
}

fn rule(schema: &Schema, tags: &[&str]) -> Vec<String> {
    let results = schema.returns.iter().filter(|result| !result.is_written()).collect_vec();
    let has = |name| schema.position(name).is_some();
    let only = match results[..] {
        [] => return Vec::new(),
        [list] if list.ty.list.is_some() => "rule: TODO",
        [_] if tags.contains(&"pointwise") => "kind: pointwise",
        [_] if tags.contains(&"reduction") || has("keepdim") => "kind: reduction",
        [_] if has("pin_memory") && has("size") => "kind: factory",
        [_] if has("pin_memory") && has("memory_format") => "kind: like",
        [_] => "shape: TODO",
        _ => {
            let each = results.iter().enumerate().map(|(index, result)| match &*result.name {
                "" => format!("  output_{index}: {{shape: TODO}}"),
                name => format!("  {name}: {{shape: TODO}}"),
            });
            return ["returns:".to_owned()].into_iter().chain(each).collect();
        }
    };
    vec![only.to_owned()]
}

/// A value of an argument's type, as a sample writes it.
fn sample(arg: &Argument) -> String {
    let item = match arg.ty.base {
        _ if arg.ty.optional => "None",
        BaseType::Tensor if arg.name.contains("ind") => "i64[2,3] in 0..2",
        BaseType::Tensor if arg.name == "mask" => "bool[2,3]",
        BaseType::Tensor => "f32[2,3]",
        BaseType::Bool | BaseType::SymBool => "False",
        BaseType::Float => "0.5",
        BaseType::Str => "''",
        BaseType::ScalarType => "f32",
        BaseType::MemoryFormat => "contiguous_format",
        BaseType::Device => "device",
        BaseType::Layout => "strided",
        _ => "1",
    };
    let value = match arg.ty.list.filter(|_| !arg.ty.optional) {
        Some(list) => format!("[{}]", vec![item; list.length.unwrap_or(1)].join(",")),
        None => item.to_owned(),
    };
    if arg.keyword_only { format!("{}={value}", arg.name) } else { value }
}
