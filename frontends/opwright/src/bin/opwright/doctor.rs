//! `opwright doctor`: shows what opwright runs on, and tries it.

use crate::progress;
use anyhow::{Result, ensure};
use itertools::Itertools;
use opwright::{HostTensor, Options};
use opwright_runtime::backend::{Pjrt, PluginDescription, plugin};
use std::fmt::Display;
use std::io::{self, Write};
use std::time::Instant;

pub fn execute() -> Result<()> {
    // Each line is shown as soon as it is known, so a failure comes after all that went well.
    show("opwright", env!("CARGO_PKG_VERSION"))?;
    show("cache", describe_cache())?;
    let path = progress::fetch_plugin()?;
    show("plugin", path.display())?;

    let PluginDescription {
        api_version,
        stablehlo_versions,
        platform,
        platform_version,
        devices,
        ..
    } = Pjrt::load(&path)?.describe();
    let stablehlo = stablehlo_versions.map(|(oldest, newest)| format!("{oldest} to {newest}"));
    let devices =
        devices.iter().dedup_with_count().map(|(count, kind)| format!("{count} × {kind}"));
    show("PJRT C API", api_version)?;
    show("StableHLO", stablehlo.as_deref().unwrap_or("not stated"))?;
    show("platform", format!("{platform} ({platform_version})"))?;
    show("devices", devices.format(", "))?;

    let start = Instant::now();
    try_a_graph()?;
    Ok(show("trial compile", format!("ok, in {:.1?}", start.elapsed()))?)
}

fn show(label: &str, value: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{label:<15}{value}")
}

/// A bad cache is no failure in itself, since a plugin that is named needs none.
fn describe_cache() -> String {
    match plugin::cache_dir() {
        Ok(folder) if !folder.exists() => format!("{} (not made yet)", folder.display()),
        Ok(folder) => match tempfile::tempfile_in(&folder) {
            Ok(_) => folder.display().to_string(),
            Err(error) => format!("{} (cannot be written: {error})", folder.display()),
        },
        Err(error) => error.to_string(),
    }
}

/// Takes one op all the way: its rule, its lowering, a compile, a run and both transfers.
fn try_a_graph() -> Result<()> {
    let runtime = opwright::start(Options::default())?;
    let x = runtime.upload(HostTensor::from_slice(&[2], &[1.0_f32, 2.0])?)?;
    let results = runtime.call("aten::add.Tensor", vec![x.into(), 0.5.into()])?;
    let sums: Vec<_> = results.iter().flat_map(|result| result.tensors()).cloned().collect();
    let sums = runtime.download_all(&sums)?;
    ensure!(
        sums == [HostTensor::from_slice(&[2], &[1.5_f32, 2.5])?],
        "The plugin gave a wrong answer to [1, 2] + 0.5. Set OPWRIGHT_PJRT_PLUGIN to another."
    );
    Ok(())
}
