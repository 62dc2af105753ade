//! The three files of an exported model.

use crate::pt2::{Export, Manifest};
use crate::{Error, Result, tensor_file};
use opwright_codegen::file;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

const MODULE: &str = "model.mlir";
const WEIGHTS: &str = "weights.safetensors";
const MANIFEST: &str = "manifest.json";

/// In the order in which they are put in place.
pub(crate) const FILES: [&str; 3] = [MODULE, WEIGHTS, MANIFEST];

/// A manifest takes about 150 bytes for each weight.
const MANIFEST_BYTES: usize = 256 << 20;

/// Writes `model.mlir`, `weights.safetensors` and `manifest.json` into `folder`, which is made if
/// it is absent. Other files in it are left alone.
///
/// After a failure an earlier export is as it was, or has no manifest. It is never a mix of two.
pub fn write_export(folder: impl AsRef<Path>, export: &Export) -> Result<()> {
    let folder = folder.as_ref();
    write(folder, export).map_err(|error| Error::File {
        path: folder.into(),
        reason: format!("cannot write the export: {error}"),
    })
}

/// Reads the `manifest.json` of an export. A newer format is refused.
pub fn read_manifest(path: impl AsRef<Path>) -> Result<Manifest> {
    let path = path.as_ref();
    let json =
        file::read(path, MANIFEST_BYTES).map_err(|why| format!("cannot read the file: {why}"));
    json.and_then(|json| Manifest::parse(&json))
        .map_err(|reason| Error::File { path: path.into(), reason })
}

fn write(folder: &Path, export: &Export) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let staging =
        tempfile::Builder::new().prefix("opwright-").suffix(".partial").tempdir_in(folder)?;
    let staged = |name| staging.path().join(name);
    fs::write(staged(MODULE), &export.module)?;
    fs::write(staged(MANIFEST), serde_json::to_string_pretty(&export.manifest)? + "\n")?;
    let weights = export.weights.iter().map(|(name, tensor)| (name.clone(), tensor));
    let weights = tensor_file::encode_all(weights).map_err(io::Error::other)?;
    safetensors::serialize_to_file(weights, None, &staged(WEIGHTS)).map_err(io::Error::other)?;
    // That makes a file which only its owner can read.
    fs::set_permissions(staged(WEIGHTS), fs::metadata(staged(MODULE))?.permissions())?;
    FILES.iter().try_for_each(|name| File::open(staged(name))?.sync_all())?;

    match fs::remove_file(folder.join(MANIFEST)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => FILES.iter().try_for_each(|name| fs::rename(staged(name), folder.join(name))),
    }
}
