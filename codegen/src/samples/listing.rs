//! What a test needs of an entry. Generated code holds this as JSON, so a test reads no YAML, and
//! its samples are those of the code that it runs.

use super::Sample;
use crate::model::{Compare, Entry, FormKind};
use crate::{Coverage, Registry, Status};
use serde::{Deserialize, Serialize};

/// An entry's samples. The fields are those of [`Entry`], with schemas and samples as text.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub op: String,
    pub schema: String,
    pub family: String,
    pub source: String,
    pub samples: Vec<String>,
    pub rejects: Vec<String>,
    pub mutates: Vec<String>,
    pub aliases: Vec<String>,
    pub reference: Option<String>,
    pub compare: Compare,
    pub tolerance: Option<f64>,
    /// Each form's kind and schema, and the op that it calls.
    pub forms: Vec<(FormKind, String, String)>,
    /// Whether its status is `host` or `partial`.
    pub reaches_host: bool,
}

impl Listing {
    pub(crate) fn all(registry: &Registry) -> Vec<Self> {
        let coverage = Coverage::of(registry);
        registry.entries.iter().map(|entry| Self::new(entry, &coverage)).collect()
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
            mutates: entry.mutates.clone(),
            aliases: entry.aliases.clone(),
            reference: entry.reference.clone(),
            compare: entry.compare,
            tolerance: entry.tolerance,
            forms: forms
                .map(|form| (form.kind, form.schema.to_string(), form.of.to_string()))
                .collect(),
            reaches_host: matches!(status, Some(Status::Host | Status::Partial)),
        }
    }
}
