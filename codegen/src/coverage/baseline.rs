//! Reads a JSON report, as editors, shells and other versions of opwright leave it.

use super::Status;
use crate::{Error, file, limits};
use itertools::Itertools;
use serde::Deserialize;
use std::io;
use std::path::Path;

const HOW_TO_WRITE: &str = "Write one with `opwright coverage --format json`.";

/// An earlier report, of a registry or of a model, against which a new one is held.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Baseline {
    /// Whether it lists only the ops that one model calls.
    #[doc(hidden)]
    pub is_of_model: bool,
    /// In the order of their names.
    #[doc(hidden)]
    pub ops: Vec<BaselineOp>,
}

/// All that is read of an op, so a report's other keys can change and leave old files readable.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct BaselineOp {
    pub name: String,
    pub status: Status,
    #[serde(default)]
    pub needs_python: bool,
    #[serde(default)]
    pub dtypes: Vec<String>,
}

/// Read before the rest, which another format may lay out in any way.
#[derive(Deserialize)]
struct Versioned {
    format_version: u64,
}

#[derive(Deserialize)]
struct BaselineReport {
    model: Option<String>,
    ops: Vec<BaselineOp>,
}

impl Baseline {
    /// The format that this opwright writes, and the newest that it reads.
    #[doc(hidden)]
    pub const FORMAT_VERSION: u64 = 1;

    /// Reads what `opwright coverage --format json` wrote.
    ///
    /// The file can be UTF-8, or UTF-16 with a byte-order mark. An op needs only its `name` and
    /// `status`. A newer format is refused.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let parse = |text: String| {
            Self::parse(&text).map_err(|fault| io::Error::new(io::ErrorKind::InvalidData, fault))
        };
        let path = path.as_ref();
        file::read(path, limits::BASELINE_BYTES).and_then(parse).map_err(Error::file(path))
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(format!("the file is empty, and so no coverage report. {HOW_TO_WRITE}"));
        }
        let fault = |error: serde_json::Error| match error.is_eof() {
            true => format!("the coverage report is cut short ({error}). {HOW_TO_WRITE}"),
            false => format!("not a coverage report in JSON ({error}). {HOW_TO_WRITE}"),
        };
        let Versioned { format_version } = serde_json::from_str(text).map_err(fault)?;
        if format_version > Self::FORMAT_VERSION {
            return Err(format!(
                "the report has format {format_version}, which is newer than the format {} that \
                 this opwright reads. Update opwright, or write the report again with this one.",
                Self::FORMAT_VERSION
            ));
        }
        let BaselineReport { model, mut ops } = serde_json::from_str(text).map_err(fault)?;
        ops.sort_by(|left, right| left.name.cmp(&right.name));
        match ops.iter().map(|op| &op.name).duplicates().next() {
            Some(name) => Err(format!("{name:?} is listed twice. {HOW_TO_WRITE}")),
            None => Ok(Self { is_of_model: model.is_some(), ops }),
        }
    }
}
