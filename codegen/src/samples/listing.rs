//! What a test needs of an entry. Generated code holds this as JSON, so a test reads no YAML, and
//! its samples are those of the code that it runs.

use super::Sample;
use crate::model::{Compare, Entry, FormKind};
use crate::{Coverage, Registry, Status};
use serde::{Deserialize, Serialize};

/// How an entry's samples are put to PyTorch, and what is asked of the answers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Terms {
    /// The arguments that it may write to, whether or not the schema says so.
    pub mutates: Vec<String>,
    /// The arguments whose storage a result may share, although the schema does not say so.
    pub aliases: Vec<String>,
    /// A Python expression that gives the answer, for an op with no CPU kernel.
    pub reference: Option<String>,
    /// What of PyTorch's answer must be matched.
    pub compare: Compare,
    /// A tolerance in place of PyTorch's own.
    pub tolerance: Option<f64>,
    /// What may grow faster than the operands and results.
    #[serde(default, skip_serializing_if = "StatedGrowth::is_empty")]
    pub growth: StatedGrowth,
}

/// The costs that grow faster than the operands and results in PyTorch too, each with the reason.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct StatedGrowth {
    /// Why the work does.
    pub work: Option<String>,
    /// Why the largest temporary does, and with it the work.
    pub memory: Option<String>,
}

impl StatedGrowth {
    fn is_empty(&self) -> bool {
        self.work.is_none() && self.memory.is_none()
    }
}

/// An [`Entry`]'s samples, with schemas and samples as text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub op: String,
    pub schema: String,
    pub family: String,
    pub source: String,
    pub samples: Vec<String>,
    pub rejects: Vec<String>,
    pub terms: Terms,
    /// Each form's kind and schema, and the op that it calls.
    pub forms: Vec<(FormKind, String, String)>,
    /// Whether its status is `host` or `partial`.
    pub reaches_host: bool,
}

impl Listing {
    /// Those of a registry, whose coverage this is.
    pub fn all(registry: &Registry, coverage: &Coverage) -> Vec<Self> {
        registry.entries.iter().map(|entry| Self::new(entry, coverage)).collect()
    }

    fn new(entry: &Entry, coverage: &Coverage) -> Self {
        let op = entry.schema.name.to_string();
        let status = coverage.ops.get(&op).map(|op| op.status);
        let texts = |samples: &[Sample]| samples.iter().map(|sample| sample.text.clone()).collect();
        let forms = entry.forms.iter();
        Self {
            op,
            schema: entry.schema.to_string(),
            family: entry.family.clone(),
            source: entry.source.clone(),
            samples: texts(&entry.samples),
            rejects: texts(&entry.rejects),
            terms: entry.terms.clone(),
            forms: forms
                .map(|form| (form.kind, form.schema.to_string(), form.of.to_string()))
                .collect(),
            reaches_host: status.is_some_and(Status::reaches_host),
        }
    }
}
