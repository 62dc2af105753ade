//! The part of the registry that samples need. Unlike the generator's model, which holds syntax
//! trees, it can be sent to a test's thread.

use anyhow::{Result, ensure};
use opwright_codegen::model::{self, Compare, Form};
use opwright_codegen::samples::Sample;
use opwright_codegen::schema::Schema;
use opwright_codegen::{Coverage, Registry, Status, Vocabulary};
use std::path::Path;

/// One op and its samples. The fields are those of [`model::Entry`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Entry {
    pub schema: Schema,
    pub family: String,
    pub source: String,
    pub samples: Vec<Sample>,
    pub rejects: Vec<Sample>,
    pub mutates: Vec<String>,
    pub aliases: Vec<String>,
    pub reference: Option<String>,
    pub compare: Compare,
    pub tolerance: Option<f64>,
    pub forms: Vec<Form>,
    /// Whether its status is `host` or `partial`.
    pub reaches_host: bool,
}

impl Entry {
    /// Every entry in the repository's ops.yaml.
    pub fn load_all() -> Result<Vec<Self>> {
        let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
        let root = tests.parent().unwrap_or(tests);
        let registry =
            Registry::load(&root.join("ops.yaml"), &Vocabulary::built_in(&root.join("ir"), root)?)?;
        let coverage = Coverage::of(&registry);
        Ok(registry.entries.into_iter().map(|entry| Self::new(entry, &coverage)).collect())
    }

    /// The entries that `targets` name by op or by family, or all if there are no targets.
    pub fn named<'a>(entries: &'a [Self], targets: &[String]) -> Result<Vec<&'a Self>> {
        for target in targets {
            ensure!(
                entries.iter().any(|entry| entry.is_named(target)),
                "no entry or family is named `{target}`"
            );
        }
        let is_chosen = |entry: &&Self| {
            targets.is_empty() || targets.iter().any(|target| entry.is_named(target))
        };
        Ok(entries.iter().filter(is_chosen).collect())
    }

    /// `add` names each of its overloads' entries too.
    fn is_named(&self, target: &str) -> bool {
        let name = &self.schema.name;
        [&self.family, &name.base, &name.to_string(), &self.name()]
            .iter()
            .any(|known| *known == target)
    }

    fn new(entry: model::Entry, coverage: &Coverage) -> Self {
        let status = coverage.ops.get(&entry.schema.name.to_string()).map(|op| op.status);
        Self {
            schema: entry.schema,
            family: entry.family,
            source: entry.source,
            samples: entry.samples,
            rejects: entry.rejects,
            mutates: entry.mutates,
            aliases: entry.aliases,
            reference: entry.reference,
            compare: entry.compare,
            tolerance: entry.tolerance,
            forms: entry.forms,
            reaches_host: matches!(status, Some(Status::Host | Status::Partial)),
        }
    }

    /// Its op's name as the registry writes it, such as `add.Tensor`.
    pub fn name(&self) -> String {
        crate::case::short_name(&self.schema)
    }
}
