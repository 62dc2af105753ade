//! `opwright explain`: all that is known of one op.

use super::coverage::wants_colour;
use crate::registry::{self, Registry};
use anyhow::Result;
use clap::Args;
use std::io::{self, Write};

#[derive(Args)]
pub struct Arguments {
    /// Such as add, aten::add.Tensor, F.gelu or torch.linalg.qr, or a function that formulas call
    op: String,
}

pub fn execute(Arguments { op }: &Arguments, registries: &[Registry]) -> Result<()> {
    let text = registry::report(registries)?.explain(op, wants_colour())?;
    Ok(io::stdout().write_all(text.as_bytes())?)
}
