//! Opens an archive: checks its versions, and parses its graph.

use crate::container::{Container, unreadable};
use crate::schema::{ExportedProgram, VERSION, Version, VersionHeader};
use crate::{Call, Cause, Error, call, limits};
use std::fmt;
use std::path::{Path, PathBuf};

/// A `.pt2` file whose graph has been parsed. Its weights have not been read.
pub struct Archive {
    pub(crate) path: PathBuf,
    pub(crate) container: Container,
    /// The model's name within the archive.
    pub(crate) name: String,
    pub(crate) exported: ExportedProgram,
}

impl Archive {
    /// Opens the file that `torch.export.save` wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::read(path).map_err(|cause| cause.in_file(path))
    }

    /// Each node that calls an op, in order. Subgraphs are included. What the reader runs by
    /// itself is not: arithmetic on sizes, and control flow.
    #[doc(hidden)]
    pub fn calls(&self) -> Vec<Call<'_>> {
        let mut calls = Vec::new();
        call::gather(&self.exported.graph_module.graph, &mut calls);
        calls
    }

    fn read(path: &Path) -> Result<Self, Cause> {
        let mut container = Container::open(path)?;
        check_layout(&mut container)?;
        let name = model_name(&container)?;
        let exported = parse(&mut container, &format!("models/{name}.json"))?;
        Ok(Self { path: path.into(), container, name, exported })
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive").field("path", &self.path).finish_non_exhaustive()
    }
}

fn check_layout(container: &mut Container) -> Result<(), Cause> {
    let version = container.read_text("archive_version")?;
    if version.trim() != "0" {
        return Err(Cause::Version(format!(
            "the archive's layout has version {:.20}, and opwright reads version 0. Update opwright.",
            version.trim()
        )));
    }
    if container.contains("byteorder") && container.read_text("byteorder")?.trim() != "little" {
        return Err(Cause::Unsupported("the archive's tensors are not little-endian.".into()));
    }
    Ok(())
}

/// `torch.export.save` calls its model `model`. `package_pt2` can give it any name.
fn model_name(container: &Container) -> Result<String, Cause> {
    let names = container.names();
    let names = names.filter_map(|name| name.strip_prefix("models/")?.strip_suffix(".json"));
    // macOS keeps a file's attributes in another beside it, whose name starts with `._`.
    let names: Vec<&str> = names.filter(|name| !name.starts_with("._")).collect();
    match names[..] {
        _ if names.contains(&"model") => Ok("model".into()),
        [name] => Ok(name.into()),
        [] => Err(Cause::Unsupported(
            "the archive holds no exported graph. An AOTInductor package has only compiled code: \
             write the model with `torch.export.save`."
                .into(),
        )),
        _ => Err(Cause::Unsupported(format!(
            "the archive holds several models ({}). Write one with `torch.export.save`.",
            names.join(", ")
        ))),
    }
}

fn parse(container: &mut Container, entry: &str) -> Result<ExportedProgram, Cause> {
    let text = container.read_text(entry)?;
    let VersionHeader { schema_version: version } =
        serde_json::from_str(&text).map_err(|error| unreadable(entry, error))?;
    if version.major != VERSION.major {
        return Err(other_schema(version));
    }
    serde_json::from_str(&text).map_err(|error| {
        if error.to_string().starts_with("recursion limit") {
            let most = limits::GRAPH_DEPTH;
            Cause::Limit(format!("its graphs are nested more than {most} deep."))
        } else if version > VERSION {
            // A newer minor version is compatible, unless this model uses what it added.
            other_schema(version)
        } else {
            unreadable(entry, error)
        }
    })
}

fn other_schema(version: Version) -> Cause {
    let (age, remedy) = match version > VERSION {
        true => ("newer", "Update opwright, or export"),
        false => ("older", "Export"),
    };
    Cause::Version(format!(
        "the archive has schema version {}.{}, which is {age} than the {}.{} that opwright reads. \
         {remedy} the model with PyTorch 2.16.",
        version.major, version.minor, VERSION.major, VERSION.minor
    ))
}
