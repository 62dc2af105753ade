//! The generator as a build script runs it.

mod dependencies;
mod requirement;
mod selection;

use crate::formula::op_name;
use crate::samples::Listing;
use crate::{Baseline, Coverage, Error, Registry, Vocabulary, emit, file};
use dependencies::Dependencies;
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// Compiles a registry from `build.rs`.
///
/// ```no_run
/// opwright_codegen::Config::new().registry("ops.yaml").compile()?;
/// # Ok::<(), opwright_codegen::Error>(())
/// ```
///
/// The crate must depend on `opwright` or `opwright-ops`, and its entries can call the ops that
/// come with either. It takes the result, which defines the table `OPS` and the tests' `SAMPLES`,
/// with `include!(concat!(env!("OUT_DIR"), "/ops.rs"))`. The Rust in `ops/rules` and `ops/host`
/// beside the registry must be its modules `rules` and `host`, and that of a domain, such as
/// `ops/audio`, its module `audio`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    registry: Option<PathBuf>,
    required: OpList,
    kept: Option<OpList>,
}

/// Ops that are named one by one, or by coverage reports.
#[derive(Clone, Debug, Default)]
struct OpList {
    names: Vec<String>,
    reports: Vec<PathBuf>,
}

impl OpList {
    /// Their full names, in order.
    fn read(&self) -> Result<Vec<String>, Error> {
        let mut names = self.names.clone();
        for report in &self.reports {
            watch(report);
            names.extend(Baseline::read(report)?.ops.into_iter().map(|op| op.name));
        }
        Ok(names.iter().map(|op| op_name(op.trim())).sorted().dedup().collect())
    }
}

/// What `ops.rs` ends with, if a crate has both a registry and a choice of the built-in ops.
const BUILT_IN: &str = "
/// The built-in ops that `build.rs` keeps.
pub mod built_in {
    include!(\"built_in.rs\");
}
";

/// A registry, with what its formulas can name.
type RegistryInScope = (Registry, Vocabulary);

impl Config {
    /// Compiles opwright's own registry, unless another is named.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the registry's root, from the crate's folder.
    pub fn registry(mut self, path: impl Into<PathBuf>) -> Self {
        self.registry = Some(path.into());
        self
    }

    /// Fails the build if any of these ops, such as `aten::add.Tensor`, is missing or can fall back
    /// to the host, under this crate's registry and those of its dependencies.
    pub fn require_lowered(mut self, ops: impl IntoIterator<Item: Into<String>>) -> Self {
        self.required.names.extend(ops.into_iter().map(Into::into));
        self
    }

    /// Like [`require_lowered`](Self::require_lowered), for the ops in a file from
    /// `opwright coverage MODEL.pt2 --format json`. Only their names are taken from it.
    pub fn require_lowered_in(mut self, report: impl Into<PathBuf>) -> Self {
        self.required.reports.push(report.into());
        self
    }

    /// Compiles only those built-in entries that these ops need, for a crate that depends on `opwright`
    /// without its default features. The build fails if one of the ops has no entry.
    ///
    /// The result is `OPS`. If the crate has a [`registry`](Self::registry) too, `OPS` is all of that, and
    /// the result is `built_in::OPS`.
    pub fn keep_only(mut self, ops: impl IntoIterator<Item: Into<String>>) -> Self {
        self.kept.get_or_insert_default().names.extend(ops.into_iter().map(Into::into));
        self
    }

    /// Like [`keep_only`](Self::keep_only), for the ops in a file from
    /// `opwright coverage MODEL.pt2 --format json`. Several calls add up.
    pub fn keep_only_in(mut self, report: impl Into<PathBuf>) -> Self {
        self.kept.get_or_insert_default().reports.push(report.into());
        self
    }

    /// Writes `ops.rs` to `OUT_DIR`, or gives every fault. The files beside it are opwright's own.
    pub fn compile(self) -> Result<(), Error> {
        let out = std::env::var_os("OUT_DIR").map(PathBuf::from);
        let out = out.ok_or_else(|| Error::Setup("call this from a build.rs".into()))?;
        let dependencies = Dependencies::from_cargo()?;
        let (mut loaded, vocabulary) = self.load(&dependencies)?;
        self.check_requirement(&loaded)?;
        if let Some(kept) = &self.kept {
            let coverage = combined(&loaded);
            selection::keep(&mut loaded[0].0, &coverage, &kept.read()?)?;
        }
        if self.kept.is_some() || self.registry.is_none() {
            selection::check_features(&loaded[0].0, &dependencies.features)?;
        }

        let (registry, words) = &loaded[if self.registry.is_some() { loaded.len() - 1 } else { 0 }];
        let ((mut rust, map), coverage) =
            (emit::for_crate(registry, words)?, Coverage::of(registry));
        if self.kept.is_some() && self.registry.is_some() {
            write(&out.join("built_in.rs"), &emit::generate(&loaded[0].0, &loaded[0].1)?)?;
            rust.push_str(BUILT_IN);
        }
        write_json(&out.join("samples.json"), &Listing::all(registry, &coverage))?;
        write_json(&out.join("coverage.json"), &coverage)?;
        write_json(&out.join("vocabulary.json"), &vocabulary)?;
        write_json(&out.join("ops.map"), &map)?;
        write(&out.join("ops.rs"), &rust)?;
        self.registry.map_or(Ok(()), |own| {
            dependencies.pass_on(std::path::absolute(&own).map_err(Error::file(&own))?)
        })
    }

    fn check_requirement(&self, loaded: &[RegistryInScope]) -> Result<(), Error> {
        let ops = self.required.read()?;
        if ops.is_empty() { Ok(()) } else { requirement::check(&combined(loaded), &ops) }
    }

    /// Each registry, checked against those before it, and the vocabulary for one more.
    fn load(
        &self,
        dependencies: &Dependencies,
    ) -> Result<(Vec<RegistryInScope>, Vocabulary), Error> {
        let Dependencies { gateway, ir, built_in, others, .. } = dependencies;
        let mut shared = Vocabulary::through(gateway, ir, folder_of(built_in))?;
        let mut loaded = Vec::new();
        for root in [built_in].into_iter().chain(others).chain(&self.registry) {
            let mut vocabulary = shared.clone();
            if root != built_in {
                vocabulary.add_crate(folder_of(root), "crate")?;
            }
            let registry = Registry::load(root, &vocabulary)?;
            shared.add_base(&registry);
            loaded.push((registry, vocabulary));
        }
        let inputs = loaded
            .iter()
            .flat_map(|(registry, words)| registry.inputs.iter().chain(&words.folders));
        inputs.unique().for_each(|input| watch(input));
        Ok((loaded, shared))
    }
}

fn combined(loaded: &[RegistryInScope]) -> Coverage {
    let each = loaded.iter().map(|(registry, _)| Coverage::of(registry));
    each.reduce(Coverage::combine).expect("the built-in registry is always loaded")
}

fn folder_of(root: &Path) -> &Path {
    root.parent().unwrap_or(Path::new(""))
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    file::replace(path, text).map_err(Error::file(path))
}

fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), Error> {
    write(path, &serde_json::to_string(value).map_err(Into::into).map_err(Error::file(path))?)
}
