//! `opwright doctor`: shows what opwright runs on, and tries it.

use super::backend::Choice;
use crate::backend::{DiskCache, Pjrt, PluginDescription, plugin};
use crate::{Backend, BackendConfig, BackendKind, Download, HostTensor, Options};
use anyhow::{Result, ensure};
use indicatif::DecimalBytes;
use itertools::Itertools;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

pub fn execute(choice: &Choice) -> Result<()> {
    // Each line is shown as soon as it is known, so a failure comes after all that went well.
    show("opwright", env!("CARGO_PKG_VERSION"))?;
    let mut config = choice.config()?;
    show("backend", config.kind)?;
    // The trial must really compile, so it bypasses the disk cache.
    let disk_cache = config.disk_cache.take();
    let backend = if config.kind == BackendKind::Pjrt {
        show(
            "cache",
            plugin::cache_dir().map_or_else(|e| e.to_string(), |f| f.display().to_string()),
        )?;
        show("disk cache", disk_cache.as_ref().map_or_else(|| "off".into(), describe_cache))?;
        start_plugin(&config)?
    } else {
        let backend = config.start(Download::Never)?;
        show("platform", backend.platform())?;
        backend
    };
    let start = Instant::now();
    let keeps_denormals = try_a_graph(backend)?;
    show("trial compile", format!("ok, in {:.1?}", start.elapsed()))?;
    Ok(show("denormals", if keeps_denormals { "kept" } else { "flushed to zero" })?)
}

fn show(label: &str, value: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{label:<15}{value}")
}

/// An unusable cache is reported but is no error, since a run works without it.
fn describe_cache(cache: &DiskCache) -> String {
    let (count, bytes) = cache.usage();
    let (bytes, limit) = (DecimalBytes(bytes), DecimalBytes(cache.limit));
    let usage = format!("{count} kept, {bytes} of {limit}");
    let nearest = cache.folder.ancestors().find(|folder| folder.exists());
    match tempfile::tempfile_in(nearest.unwrap_or(".".as_ref())) {
        Ok(_) => usage,
        Err(error) => format!("{usage} (cannot be written: {error})"),
    }
}

fn start_plugin(config: &BackendConfig) -> Result<Arc<dyn Backend>> {
    let path = config.plugin_path(Download::IfMissing)?;
    show("plugin", path.display())?;
    if !config.client_options.0.is_empty() {
        show("options", &config.client_options)?;
    }
    let plugin = Pjrt::load_with(&path, config)?;
    let PluginDescription {
        api_version,
        stablehlo_versions,
        platform,
        platform_version,
        devices,
        has_kernels,
        refused_options,
        ..
    } = plugin.describe();
    let stablehlo = stablehlo_versions.map(|(oldest, newest)| format!("{oldest} to {newest}"));
    let devices =
        devices.iter().dedup_with_count().map(|(count, kind)| format!("{count} × {kind}"));
    show("PJRT C API", api_version)?;
    show("StableHLO", stablehlo.as_deref().unwrap_or("not stated"))?;
    show("platform", format!("{platform} ({})", platform_version.lines().format(", ")))?;
    show("devices", devices.format(", "))?;
    show("own kernels", if has_kernels { "on" } else { "off" })?;
    if !refused_options.is_empty() {
        show("runs without", refused_options.join(", "))?;
    }
    Ok(Arc::new(plugin))
}

/// Runs two ops end to end: rules, lowerings, compile, run and both transfers. Returns whether
/// denormals were kept.
fn try_a_graph(backend: Arc<dyn Backend>) -> Result<bool> {
    let mut options = Options::default();
    options.compile = Some(crate::CompilePolicy::Always);
    let runtime = crate::start_on(backend, options);
    let upload = |numbers: [f32; 3]| -> Result<_> {
        Ok(runtime.upload(HostTensor::from_slice(&[3], &numbers)?)?.into())
    };
    let arguments = vec![upload([1.0, 4.0, f32::NAN])?, upload([2.0, 3.0, 5.0])?];
    let mut results = runtime.call("aten::maximum", arguments)?;
    let operands = vec![upload([f32::MIN_POSITIVE; 3])?, upload([0.5; 3])?];
    results.extend(runtime.call("aten::mul.Tensor", operands)?);
    let tensors: Vec<_> = results.iter().flat_map(|result| result.tensors()).cloned().collect();
    let tensors = runtime.download_all(&tensors)?;
    let answer = tensors[0].as_slice::<f32>()?;
    ensure!(
        matches!(answer, [2.0, 4.0, nan] if nan.is_nan()),
        "XLA gave {answer:?} as the maximum of [1, 4, NaN] and [2, 3, 5]. Use another build of it."
    );
    Ok(tensors[1].as_slice::<f32>()?[0].is_subnormal())
}
