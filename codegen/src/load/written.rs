//! The registry language's keys, as they are written. docs/registry.md says what each means.

use super::Text;
use crate::model::Compare;
use indexmap::IndexMap;
use serde::Deserialize;

/// ops.yaml.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Root {
    pub version: Option<u32>,
    /// Names the registry, for those that build on it.
    pub name: Option<Text>,
    pub pytorch: Option<Text>,
    pub families: Vec<Text>,
    pub ignore: Vec<Text>,
    pub excluded: Vec<WrittenExclusion>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenExclusion {
    pub reason: Text,
    pub ops: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenEntry {
    pub op: Option<Text>,
    pub schema: Option<Text>,
    /// Takes the place of the entry that this op has in a registry on which this one builds.
    pub replaces: bool,
    pub also: Vec<Text>,
    pub without: Vec<Text>,
    pub out: Option<OutDtype>,

    pub dtypes: Vec<Text>,
    pub expect: IndexMap<String, Text>,
    pub r#let: IndexMap<String, Text>,
    pub require: Vec<WrittenRequirement>,

    pub kind: Option<Kind>,
    pub promote: Option<WrittenPromotion>,
    pub widen: Option<bool>,
    pub rule: Option<Text>,
    pub like: Option<Text>,
    pub shape: Option<Text>,
    pub dtype: Option<Text>,
    pub strides: Option<Text>,
    pub returns: IndexMap<String, WrittenOutput>,

    pub r#static: Vec<Text>,
    pub ignore: Vec<Text>,
    pub mutates: Mutates,
    pub aliases: Vec<Text>,
    pub backward: Option<WrittenBackward>,

    pub lower: Option<Text>,
    pub decompose: Option<Text>,
    pub view: Option<Text>,
    pub read: Option<Text>,
    pub host: Option<WrittenHost>,

    pub samples: Vec<Text>,
    pub rejects: Vec<Text>,
    pub reference: Option<Text>,
    pub compare: Option<Compare>,
    pub tolerance: Option<f64>,
}

/// One of PyTorch's usual rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Pointwise,
    Reduction,
    Like,
    Factory,
}

/// What the `out=` form does when `out` has another dtype than the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OutDtype {
    Cast,
    Refuse,
    Compute,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WrittenPromotion {
    pub args: Option<Vec<Text>>,
    pub to: Option<PromoteTo>,
    pub unrounded: Vec<Text>,
}

/// What integers and bools become.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PromoteTo {
    Float,
    I64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenRequirement {
    pub that: Text,
    pub r#else: Text,
}

#[derive(Default, Deserialize)]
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
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenHost {
    pub when: Option<Text>,
    pub kernel: Option<Text>,
    pub reason: Text,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenBackward {
    pub op: Text,
    pub saves: Vec<Text>,
}
