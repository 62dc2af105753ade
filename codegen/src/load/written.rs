//! The registry language's keys, as they are written. docs/registry.md says what each means.

use super::Text;
use crate::samples::StatedGrowth;
use indexmap::IndexMap;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::fmt;

/// ops.yaml.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Root {
    pub version: Option<u32>,
    /// Names the registry, for those that build on it.
    pub name: Option<Text>,
    pub pytorch: Option<Text>,
    pub families: Vec<Text>,
    pub ignore: Vec<Text>,
    /// Ops that need no entry under Python, where PyTorch or the bridge carries them out.
    pub python: Vec<WrittenGroup>,
    /// Ops that are left out on purpose.
    pub excluded: Vec<WrittenGroup>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenGroup {
    pub reason: Text,
    pub ops: Vec<Text>,
    pub bridge: Option<BridgeKernel>,
}

/// A kernel of the PyTorch device's bridge, which takes the calls of an op ahead of any entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BridgeKernel {
    /// PyTorch's own code, for an op that touches only sizes and storages.
    Bookkeeping,
    /// A transfer, if one tensor is on the CPU. Any other call goes on to the entry.
    Copy,
    /// Gives a tensor new sizes, and makes its storage grow.
    Resize,
    /// Gives a tensor a new, empty storage.
    SetEmpty,
    /// Gives a tensor another's storage.
    SetStorage,
    /// Does nothing, since the device has one stream.
    RecordStream,
    /// Lets `module.to` swap a parameter's data in place.
    ShallowCopy,
    /// Adds a sparse tensor to a dense or a sparse one. A call with none goes on to the entry.
    SparseAdd,
    /// Sorts a sparse tensor's indices, and sums the values of those that are equal.
    SparseCoalesce,
    /// Makes an embedding's sparse gradient, without the rows of its padding.
    EmbeddingRows,
    /// PyTorch's own code, if the argument `sparse` is true. Any other call goes on to the entry.
    DenseOnly,
    /// The entry, for a composite op that has no gradient and whose own code reads memory.
    Whole,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenEntry {
    /// One overload, such as `add.Tensor`. An op outside ATen has a namespace.
    pub op: Option<Text>,
    /// In place of `op`: names keys that the entries below it can share.
    // `load` takes these two out of the YAML itself. Here they are checked for their form.
    #[allow(dead_code)]
    pub template: Option<String>,
    /// The template whose keys it takes.
    #[allow(dead_code)]
    pub r#use: Option<String>,
    /// Names for the template's formulas. They come before `expect` and `let`.
    pub with: IndexMap<String, Text>,
    /// The signature of an op outside ATen.
    pub schema: Option<Text>,
    /// Takes the place of the entry that this op has in a registry on which this one builds.
    pub replaces: bool,
    /// Other overloads that this entry serves.
    pub also: Vec<Text>,
    /// Forms that look derived, but behave otherwise in PyTorch.
    pub without: Vec<Text>,
    pub out: Option<OutDtype>,
    /// Refuses an `out` that shares memory with another argument.
    pub out_apart: bool,

    /// The accepted dtypes, or `int`, `float` and `complex`.
    pub dtypes: Vec<Text>,
    /// Tensors that must have the dtype of the first of them.
    pub same_dtype: Vec<Text>,
    /// The sizes that arguments must have, such as `"[..batch, n, 4]"`.
    pub expect: IndexMap<String, Text>,
    /// Runs in `expect` that broadcast together, and arguments that broadcast to their sizes.
    pub broadcast: Vec<Text>,
    /// Names for later formulas, computed from metadata.
    pub r#let: IndexMap<String, Text>,
    /// Conditions, each with its message, and calls that raise their own.
    pub require: Vec<WrittenRequirement>,

    pub kind: Option<Kind>,
    /// Which arguments decide the dtype, and what integers become.
    pub promote: Option<WrittenPromotion>,
    /// Whether `f16` and `bf16` are computed in `f32` and rounded once.
    pub widen: Option<bool>,
    /// A formula that gives the outputs' `Meta`.
    pub rule: Option<Text>,
    /// A tensor whose sizes, dtype and order the output takes.
    pub like: Option<Text>,
    /// The output's sizes.
    pub shape: Option<Text>,
    /// The output's dtype.
    pub dtype: Option<Text>,
    /// `contiguous`, or a formula that can name `out`.
    pub strides: Option<Text>,
    /// A name and a rule for each of several outputs.
    pub returns: IndexMap<String, WrittenOutput>,

    /// Scalars that the lowering reads as numbers.
    pub r#static: Vec<Text>,
    /// Arguments that do not affect the result.
    pub ignore: Vec<Text>,
    /// Tensors that it writes although its schema does not say so.
    pub mutates: Mutates,
    /// It takes the items of its lists in turn, so each sees what the earlier ones wrote.
    pub itemwise: bool,
    /// Tensors whose storage a result may share although its schema does not say so.
    pub aliases: Vec<Text>,
    /// Tensors of lengths or labels that may stay on the CPU.
    pub from_cpu: Vec<Text>,
    /// Tensors that autograd can leave undefined although the schema does not say so.
    pub optional: Vec<Text>,
    /// Its result depends on where its first tensor lies in its storage.
    pub reads_offset: bool,
    /// An argument that turns its random numbers off, by being false or 0.
    pub random_if: Option<Text>,
    /// What `torch.autocast` does to an op outside ATen.
    pub autocast: Option<WrittenAutocast>,
    pub bridge: Option<BridgeKernel>,
    /// The gradient of a composite op that should reach the device whole.
    pub backward: Option<WrittenBackward>,
    /// A Python expression of other ops, for a composite op or for one that lacks a forward mode.
    pub expansion: Option<Text>,

    /// A formula over symbolic values.
    pub lower: Option<Text>,
    /// A formula that calls other entries.
    pub decompose: Option<Text>,
    /// A formula that gives new geometry on the same storage.
    pub view: Option<Text>,
    /// A formula that gives a number.
    pub read: Option<Text>,
    /// Its way to a CPU kernel, and the reason for it.
    pub host: Option<WrittenHost>,

    /// Calls that must give PyTorch's answer.
    pub samples: Vec<Text>,
    /// Calls that must fail.
    pub rejects: Vec<Text>,
    /// A Python expression that stands in for a missing CPU kernel.
    pub reference: Option<Text>,
    pub compare: Option<Compare>,
    /// A bound for floats, looser than the dtype's own.
    pub tolerance: Option<f64>,
    /// What grows faster than the operands and results, as it does in PyTorch.
    pub growth: StatedGrowth,
}

/// One of PyTorch's usual rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Pointwise,
    Reduction,
    Like,
    Factory,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenAutocast {
    /// In an archive's block for the CPU.
    pub cpu: Option<WrittenPolicy>,
    /// On the device, and in an archive's block for an accelerator.
    pub accelerator: Option<WrittenPolicy>,
}

/// The variants have the names of `opwright_ir::CastPolicy`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum WrittenPolicy {
    LowerPrecision,
    Fp32,
    Fp32AndBack,
    Promote,
}

/// What the `out=` form does when `out` has another dtype than the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum OutDtype {
    Cast,
    /// As `cast`, but an `out` that is resized is contiguous, whatever the order of the result.
    Copy,
    /// As `copy` for another dtype, and as `cast` for the same.
    Convert,
    Refuse,
    Compute,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenPromotion {
    pub args: Option<Vec<Text>>,
    pub to: Option<PromoteTo>,
    pub unrounded: Vec<Text>,
}

/// What integers and bools become.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum PromoteTo {
    Float,
    I64,
}

#[cfg_attr(test, derive(schemars::JsonSchema), serde(untagged))]
pub(crate) enum WrittenRequirement {
    Condition(WrittenCondition),
    Call(#[cfg_attr(test, schemars(with = "String"))] Text),
}

/// Written out, since an untagged enum would hide a slip within a condition.
impl<'de> Deserialize<'de> for WrittenRequirement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = WrittenRequirement;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a call, or `that` and `else`")
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(WrittenRequirement::Call(Text(text.to_owned())))
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Self::Value, A::Error> {
                WrittenCondition::deserialize(MapAccessDeserializer::new(keys))
                    .map(WrittenRequirement::Condition)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenCondition {
    pub that: Text,
    pub r#else: Text,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenOutput {
    pub rule: Option<Text>,
    pub like: Option<Text>,
    pub shape: Option<Text>,
    pub dtype: Option<Text>,
    pub strides: Option<Text>,
    pub when: Option<Text>,
    pub on_cpu: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    untagged,
    expecting = "`mutates` has another form; give a list of arguments, or `argument: condition` for each"
)]
pub(crate) enum Mutates {
    Always(Vec<Text>),
    When(IndexMap<String, Text>),
}

impl Default for Mutates {
    fn default() -> Self {
        Self::Always(Vec::new())
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenHost {
    pub when: Option<Text>,
    pub kernel: Option<Text>,
    pub reason: Text,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenBackward {
    pub op: Text,
    pub forward: Option<Text>,
    pub on_cpu_if: Option<Text>,
    /// It has no effect.
    // Version 1 of the format has it.
    #[serde(default, rename = "saves")]
    _saves: Vec<Text>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{env, fs};

    #[test]
    fn the_json_schemas_are_those_of_this_model() {
        let schemas = [
            ("root", schemars::schema_for!(Root)),
            ("family", schemars::schema_for!(Vec<WrittenEntry>)),
        ];
        for (name, schema) in schemas {
            let path = format!("{}/data/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
            let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
            if env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
                fs::write(&path, &text).unwrap();
            }
            let is_current = fs::read_to_string(&path).unwrap() == text;
            assert!(is_current, "{path} is stale. Run this test with INSTA_UPDATE=always.");
        }
    }
}

/// What of PyTorch's answer a sample must match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    /// Every element.
    #[default]
    Values,
    /// The distribution of the elements, for a random op.
    Statistics,
    /// The magnitude of every element, where PyTorch leaves the signs of vectors open.
    Magnitudes,
    /// No element, for an op that leaves them undefined.
    Metadata,
}
