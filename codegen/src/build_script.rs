//! The generator as a build script runs it.

use crate::{Coverage, Error, Registry, Vocabulary, emit};
use std::path::{Path, PathBuf};

/// Compiles a registry from `build.rs`.
///
/// ```no_run
/// opwright_codegen::Config::new().registry("ops.yaml").compile()?;
/// # Ok::<(), opwright_codegen::Error>(())
/// ```
///
/// The crate must depend on `opwright-ir` and `opwright-ops`. It takes the result, which defines
/// the table `OPS`, with `include!(concat!(env!("OUT_DIR"), "/ops.rs"))`. The Rust in `ops/rules`
/// and `ops/host` beside the registry must be its modules `rules` and `host`.
#[derive(Clone, Debug, Default)]
pub struct Config {
    registry: Option<PathBuf>,
}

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

    /// Writes `ops.rs`, `coverage.json` and `vocabulary.json` to `OUT_DIR`, or gives every fault.
    pub fn compile(self) -> Result<(), Error> {
        let ops = folder_from_cargo("DEP_OPWRIGHT_OPS_ROOT")?;
        let mut vocabulary =
            Vocabulary::built_in(&folder_from_cargo("DEP_OPWRIGHT_IR_ROOT")?, &ops)?;
        if let Some(folder) = self.registry.as_ref().and_then(|path| path.parent()) {
            vocabulary.add_crate(folder, "crate")?;
        }
        let registry = Registry::load(&self.registry.unwrap_or(ops.join("ops.yaml")), &vocabulary)?;
        for input in itertools::Itertools::unique(registry.inputs.iter().chain(&vocabulary.folders))
        {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        let out = folder_from_cargo("OUT_DIR")?;
        emit::write(&registry, &vocabulary, &out)?;
        write(&out.join("coverage.json"), serde_json::to_string(&Coverage::of(&registry)))?;
        write(&out.join("vocabulary.json"), serde_json::to_string(&vocabulary))
    }
}

fn folder_from_cargo(variable: &str) -> Result<PathBuf, Error> {
    std::env::var_os(variable).map(PathBuf::from).ok_or_else(|| {
        Error::Setup(format!("{variable} is not set: call this from the build.rs of a crate that depends on opwright-ir and opwright-ops"))
    })
}

fn write(path: &Path, text: serde_json::Result<String>) -> Result<(), Error> {
    text.map_err(std::io::Error::from)
        .and_then(|text| std::fs::write(path, text))
        .map_err(Error::file(path))
}
