//! `OPWRIGHT_DUMP`: a folder that gets the StableHLO of each graph.

use opwright::Event;
use opwright_runtime::{Error, Observer, Result};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, process};

pub fn from_env() -> Result<Option<Observer>> {
    let folder = env::var_os("OPWRIGHT_DUMP").filter(|folder| !folder.is_empty());
    let Some(folder) = folder.map(PathBuf::from) else { return Ok(None) };
    fs::create_dir_all(&folder).map_err(|error| {
        let message = format!("OPWRIGHT_DUMP: {}: {error}", folder.display());
        Error::Tensor(opwright_ir::Error::Invalid(message))
    })?;
    let count = AtomicUsize::new(1);
    Ok(Some(Arc::new(move |event| {
        let (Event::Compiling { module, .. } | Event::Planning { module, .. }) = event else {
            return;
        };
        let name = format!("{}-{:04}.mlir", process::id(), count.fetch_add(1, Relaxed));
        let path = folder.join(name);
        if let Err(error) = fs::write(&path, module) {
            eprintln!("warning: {}: {error}", path.display());
        }
    })))
}
