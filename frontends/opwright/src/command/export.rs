//! `opwright export`: writes a model as one StableHLO module, with its weights and a manifest.

use super::job::ArchiveRun;
use super::{destination, progress};
use crate::pt2::{ArgumentKind, Export, OutputKind};
use crate::{OpTable, Target, export_folder};
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use indicatif::DecimalBytes;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The summary has to stay short, and the manifest has the rest.
const SHOWN: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The archive
    #[arg(value_name = "MODEL.pt2")]
    model: PathBuf,
    /// The folder for model.mlir, weights.safetensors and manifest.json
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// Inputs of the sizes to export for [default: those that the archive was exported with]
    #[arg(long, value_name = "IN.safetensors")]
    input: Option<PathBuf>,
    /// The kind of device that will run the module
    #[arg(long, default_value = "cpu")]
    target: Device,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    /// XLA's CPU backend
    Cpu,
    /// A GPU or a TPU
    Accelerator,
}

pub fn execute(Arguments { model, output, input, target }: &Arguments, ops: OpTable) -> Result<()> {
    let job = ArchiveRun::on_inputs_or_zeros(model, input.as_deref(), ops)?;
    if output.exists() {
        ensure!(output.is_dir(), "{}: it is a file. Name a folder.", output.display());
        for file in export_folder::FILES {
            destination::check(
                &output.join(file),
                input.iter().chain([model]).map(|path| &**path),
            )?;
        }
    }
    let spinner = progress::spinner().with_message("Exporting");
    let export = job.export(match target {
        Device::Cpu => Target::Cpu,
        Device::Accelerator => Target::Accelerator,
    })?;
    crate::write_export(output, &export)?;
    drop(spinner);
    Ok(summarize(&mut io::stdout(), output, &export)?)
}

fn summarize(out: &mut impl Write, folder: &Path, export: &Export) -> io::Result<()> {
    let Export { manifest, weights, .. } = export;
    let bytes = DecimalBytes(weights.values().map(|each| each.bytes().len() as u64).sum());
    writeln!(out, "Wrote {}: a module, {bytes} of weights and a manifest", folder.display())?;
    let given = manifest.arguments.iter().filter(|each| each.kind != ArgumentKind::Weight);
    let given = given.map(|each| format!("takes {}: {}{:?}", each.name, each.dtype, each.shape));
    let results = manifest.results.iter().map(|each| match each.kind {
        OutputKind::Weight => format!("gives the new {}", each.name),
        OutputKind::Check => format!("gives {}, which the caller must test", each.name),
        _ => format!("gives {}: {}{:?}", each.name, each.dtype, each.shape),
    });
    for lines in [given.collect::<Vec<_>>(), results.collect()] {
        lines.iter().take(SHOWN).try_for_each(|line| writeln!(out, "  {line}"))?;
        if lines.len() > SHOWN {
            writeln!(out, "  and {} more", lines.len() - SHOWN)?;
        }
    }
    Ok(())
}
