//! `opwright lower`: prints the StableHLO that an archive compiles to.
//!
//! It runs the model, since a graph can depend on the values that the one before it computes.

use super::backend::Choice;
use super::job::ArchiveRun;
use crate::pt2::{Cause, Error};
use crate::{OpTable, Options, ir::Target};
use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;

#[derive(Args)]
pub struct Arguments {
    /// The archive
    #[arg(value_name = "MODEL.pt2")]
    model: PathBuf,
    /// The inputs [default: zeros, of the sizes that the model was exported with]
    #[arg(long, value_name = "IN.safetensors")]
    input: Option<PathBuf>,
    /// The kind of device that lowerings choose for [default: the backend's own, in plain StableHLO]
    #[arg(long)]
    target: Option<Device>,
    #[command(flatten)]
    backend: Choice,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    /// XLA's CPU backend
    Cpu,
    /// The same, with calls of opwright's own kernels, as `run` has it
    Kernels,
    /// A GPU or a TPU
    Accelerator,
}

pub fn execute(
    Arguments { model, input, target, backend }: &Arguments,
    ops: OpTable,
) -> Result<()> {
    let job = ArchiveRun::on_inputs_or_zeros(model, input.as_deref(), ops)?;
    let mut options = Options::default();
    options.locates_every_op = true;
    (options.defers_checks, options.keeps_graphs_whole) = (true, true);
    options.compile = Some(crate::CompilePolicy::Always);
    options.target = target.map(|device| match device {
        Device::Cpu => Target::Cpu,
        Device::Kernels => Target::CpuWithKernels,
        Device::Accelerator => Target::Accelerator,
    });
    // No other tool can read a call of a kernel.
    let mut config = backend.config()?;
    config.uses_kernels = false;
    // Each graph is printed before it is compiled, so that one which XLA refuses can be seen.
    let (sender, writes) = mpsc::channel();
    let print =
        move |module: &str| drop(sender.send(writeln!(io::stdout(), "{}", module.trim_end())));
    job.run(config, options, print).map_err(|error| match error.downcast_ref() {
        Some(Error { cause: Cause::Runtime(_) | Cause::Node { .. }, .. }) if input.is_none() => {
            anyhow!("{error}\nThis run was on zeros. If the model needs other values, use --input.")
        }
        _ => error,
    })?;
    Ok(writes.try_iter().collect::<io::Result<()>>()?)
}
