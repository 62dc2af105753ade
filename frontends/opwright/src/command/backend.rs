//! The option that chooses a backend, for each subcommand that starts one.

use crate::{BackendConfig, BackendKind};
use clap::Args;

#[derive(Args)]
pub struct Choice {
    /// How to reach XLA: pjrt, through a plugin, or xla-rs [default: OPWRIGHT_BACKEND, or pjrt]
    #[arg(long, value_name = "NAME")]
    backend: Option<BackendKind>,
}

impl Choice {
    pub fn config(&self) -> crate::Result<BackendConfig> {
        let mut config = BackendConfig::from_env()?;
        config.kind = self.backend.unwrap_or(config.kind);
        Ok(config)
    }
}
