//! `opwright explain`: all that is known of one op.

use super::coverage::wants_colour;
use anyhow::Result;
use clap::Args;
use std::io::{self, Write};

#[derive(Args)]
pub struct Arguments {
    /// Such as add, aten::add.Tensor, aten.add.Tensor or torch.ops.aten.add.Tensor
    op: String,
}

pub fn execute(Arguments { op }: &Arguments) -> Result<()> {
    let text = crate::coverage::built_in().explain(op, wants_colour())?;
    Ok(io::stdout().write_all(text.as_bytes())?)
}
