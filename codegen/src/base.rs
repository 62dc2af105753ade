//! What a registry knows of those that it builds on: enough to call their ops, and to replace them.

use crate::Vocabulary;
use crate::model::{Entry, Outputs, Registry};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The ops of a registry that others build on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Base {
    name: Option<String>,
    ops: BTreeMap<String, Inherited>,
}

/// One op of a base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inherited {
    /// Its entry's file and line, and the registry's name.
    pub source: String,
    /// Its schema, if it is not ATen's.
    pub schema: Option<String>,
    /// Whether each of its results can be absent.
    pub optional_returns: Vec<bool>,
    pub calls: Vec<String>,
}

/// Every op of a registry's bases, by its full name.
pub(crate) type Inheritance<'a> = BTreeMap<&'a str, &'a Inherited>;

impl Vocabulary {
    /// Lets the registries that are checked against this call the ops of `registry`, and makes them
    /// say so where they replace one.
    pub fn add_base(&mut self, registry: &Registry) {
        let name = registry.name.clone();
        let ops = registry.entries.iter().flat_map(|entry| inherit(entry, name.as_deref()));
        self.bases.push(Base { ops: ops.collect(), name });
    }

    /// The ops on which the registry `name` builds. If it is among the bases, those before it.
    pub(crate) fn inheritance(&self, name: Option<&str>) -> Inheritance<'_> {
        let is_earlier = |base: &&Base| name.is_none() || base.name.as_deref() != name;
        let ops = self.bases.iter().take_while(is_earlier).flat_map(|base| &base.ops);
        ops.map(|(op, inherited)| (op.as_str(), inherited)).collect()
    }
}

/// The entry's op and its forms.
fn inherit(entry: &Entry, registry: Option<&str>) -> Vec<(String, Inherited)> {
    let source = format!("{} of {}", entry.source, registry.unwrap_or("a dependency"));
    let optional_returns = match &entry.rules.outputs {
        Outputs::Each(outputs) => outputs.iter().map(|output| output.when.is_some()).collect(),
        _ => Vec::new(),
    };
    let calls = entry.strategy.iter().flat_map(|strategy| &strategy.formula().calls);
    let own = (&entry.schema, optional_returns, calls.map(|call| call.op.clone()).collect());
    let forms = entry.forms.iter().map(|form| (&form.schema, vec![], vec![form.of.to_string()]));
    let each = [own].into_iter().chain(forms).map(|(schema, optional_returns, calls)| {
        let stated = (schema.name.namespace != "aten").then(|| schema.to_string());
        let inherited =
            Inherited { source: source.clone(), schema: stated, optional_returns, calls };
        (schema.name.to_string(), inherited)
    });
    each.collect()
}
