//! What a crate's dependencies tell its build script, through Cargo's `links` metadata.

use crate::Error;
use itertools::Itertools;
use std::env;
use std::path::PathBuf;

/// The paths by which a crate can reach `opwright-ops`, each with the prefix of its variables.
const GATEWAYS: [(&str, &str); 2] =
    [("opwright_ops", "DEP_OPWRIGHT_OPS"), ("opwright::opwright_ops", "DEP_OPWRIGHT")];

/// The metadata's key under which a crate lists its registry, after those that it builds on.
const REGISTRIES: &str = "OPWRIGHT_REGISTRIES";

pub(super) struct Dependencies {
    /// The path by which generated code reaches `opwright-ops`.
    pub gateway: &'static str,
    /// The folder of `opwright-ir`.
    pub ir: PathBuf,
    /// The features of `opwright-ops` that are on.
    pub features: Vec<String>,
    /// The root of the built-in registry.
    pub built_in: PathBuf,
    /// The roots of the other registries, each after those that it builds on.
    pub others: Vec<PathBuf>,
}

impl Dependencies {
    pub fn from_cargo() -> Result<Self, Error> {
        let is_list = |name: &str| name.starts_with("DEP_") && name.ends_with(REGISTRIES);
        let lists = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_list)).sorted();
        let mut roots = lists.flat_map(|(_, list)| env::split_paths(&list).collect_vec()).unique();
        let gateway = GATEWAYS.iter().find_map(|&(name, prefix)| {
            Some((name, prefix, env::var_os(format!("{prefix}_IR"))?.into()))
        });
        let ((gateway, prefix, ir), built_in) = gateway.zip(roots.next()).ok_or_else(|| {
            Error::Setup(
                "call this from the build.rs of a crate that has `opwright` or `opwright-ops` \
                 under [dependencies]"
                    .into(),
            )
        })?;
        let features = env::var(format!("{prefix}_FEATURES")).unwrap_or_default();
        let features = features.split(',').map(str::to_owned).collect();
        Ok(Self { gateway, ir, features, built_in, others: roots.collect() })
    }

    /// Offers these registries and `own` to the crates that depend on this one, if it has `links`.
    pub fn pass_on(&self, own: PathBuf) -> Result<(), Error> {
        let roots = [&self.built_in].into_iter().chain(&self.others).chain([&own]);
        let list = env::join_paths(roots)
            .map_err(|error| Error::Setup(format!("{}: {error}", own.display())))?;
        println!("cargo::metadata={REGISTRIES}={}", list.display());
        Ok(())
    }
}
