//! Reads a JSON report, as editors, shells and other versions of opwright leave it.

use super::Coverage;
use crate::Error;
use serde::Deserialize;
use std::io;
use std::path::Path;

const HOW_TO_WRITE: &str = "Write one with `opwright coverage --format json`.";

/// Read before the rest, which another format may lay out in any way.
#[derive(Deserialize)]
struct Versioned {
    format_version: u64,
}

impl Coverage {
    /// Reads what `opwright coverage --format json` wrote, for a registry or for a model.
    ///
    /// The file can be UTF-8, or UTF-16 with a byte-order mark. An op needs only its `name` and
    /// `status`. A newer format is refused.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let parse = |bytes: Vec<u8>| {
            Self::parse(&decode(&bytes))
                .map_err(|fault| io::Error::new(io::ErrorKind::InvalidData, fault))
        };
        std::fs::read(&path).and_then(parse).map_err(Error::file(path.as_ref()))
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
        if format_version > Self::FORMAT_VERSION.into() {
            return Err(format!(
                "the report has format {format_version}, which is newer than the format {} that \
                 this opwright reads. Update opwright, or write the report again with this one.",
                Self::FORMAT_VERSION
            ));
        }
        serde_json::from_str(text).map_err(fault)
    }
}

/// PowerShell's `>` writes UTF-16. Names and statuses are ASCII, so a legacy code page loses nothing.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// Ops by name, as a list of ops that each have one.
pub(super) mod as_list {
    use crate::OpCoverage;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};
    use std::collections::BTreeMap;

    type Ops = BTreeMap<String, OpCoverage>;

    pub fn serialize<S: Serializer>(ops: &Ops, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(ops.values())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Ops, D::Error> {
        let mut ops = Ops::new();
        for op in Vec::<OpCoverage>::deserialize(deserializer)? {
            if let Some(earlier) = ops.insert(op.name.clone(), op) {
                return Err(D::Error::custom(format!("{:?} is listed twice", earlier.name)));
            }
        }
        Ok(ops)
    }
}
