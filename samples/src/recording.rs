//! A family's recording: a header, then one line of JSON for each case.

use crate::outcome::RecordedOutcome;
use anyhow::{Context, Result, ensure};
use opwright_codegen::file;
use opwright_codegen::schema::aten;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The format's version. Increment it whenever the meaning of a line changes.
const FORMAT: u64 = 1;

const MAX_BYTES: usize = 256 << 20;

/// A file's first line. It also names PyTorch's version, which is informational and is not read.
#[derive(Deserialize)]
struct RecordingHeader {
    format: u64,
}

/// One case, and PyTorch's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedCase {
    /// The op of the entry that it belongs to.
    pub entry: String,
    /// The call, for the reader.
    pub case: String,
    /// A hash of all that the answer depends on, the inputs' elements included.
    pub digest: String,
    /// The answer.
    #[serde(flatten)]
    pub outcome: RecordedOutcome,
}

/// The folder that holds a registry's recordings.
#[derive(Clone)]
pub struct Recordings(pub PathBuf);

impl Recordings {
    /// The file that holds a family's recording.
    pub fn path_of(&self, family: &str) -> PathBuf {
        self.0.join(format!("{family}.jsonl"))
    }

    /// The families that have a file.
    pub fn families(&self) -> Result<Vec<String>> {
        let files = std::fs::read_dir(&self.0);
        let files = files.with_context(|| format!("cannot read {}", self.0.display()))?;
        let family =
            |file: DirEntry| Some(file.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned());
        Ok(files.flatten().filter_map(family).collect())
    }

    /// A family's lines. One that has no file has none.
    pub fn read(&self, family: &str) -> Result<Vec<RecordedCase>> {
        read(&self.path_of(family))
    }

    /// Replaces a family's file in one step, so that no reader sees half of it.
    pub fn write(&self, family: &str, lines: &[RecordedCase]) -> Result<()> {
        let path = self.path_of(family);
        write(&path, lines).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// What to tell someone whose recording of this op or family does not fit.
pub fn advice(target: &str) -> String {
    format!("record it with `cargo ops test {target}`")
}

fn read(path: &Path) -> Result<Vec<RecordedCase>> {
    let text = match file::read(path, MAX_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let damaged = |number: usize| {
        format!("{}:{number} is damaged; restore the file, or delete it", path.display())
    };
    let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let (header, number) = lines.next().unwrap_or(("", 1));
    let RecordingHeader { format } =
        serde_json::from_str(header).with_context(|| damaged(number))?;
    ensure!(
        format <= FORMAT,
        "{} has format {format}, which is newer than the format {FORMAT} that this opwright \
         reads; update opwright",
        path.display()
    );
    let parse = |(line, number)| serde_json::from_str(line).with_context(|| damaged(number));
    lines.map(parse).collect()
}

fn write(path: &Path, lines: &[RecordedCase]) -> Result<()> {
    std::fs::create_dir_all(path.parent().context("a recording needs a folder")?)?;
    let header = json!({"format": FORMAT, "pytorch": aten().pytorch_version});
    let mut text = format!("{header}\n");
    for line in lines {
        text += &(serde_json::to_string(line)? + "\n");
    }
    Ok(file::replace(path, &text)?)
}
