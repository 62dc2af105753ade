//! The files in tests/recorded: a header, then one line of JSON for each case of a family.

use crate::outcome::Outcome;
use anyhow::{Context, Result, ensure};
use opwright_codegen::schema::aten;
use serde::{Deserialize, Serialize};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Raised whenever a line's meaning changes.
const FORMAT: u32 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Header {
    format: u32,
    pytorch: String,
}

impl Header {
    fn current() -> Self {
        Self { format: FORMAT, pytorch: aten().pytorch_version.to_owned() }
    }
}

/// One case, and PyTorch's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// The op of the entry that it belongs to.
    pub entry: String,
    /// The call, for the reader.
    pub case: String,
    /// A hash of all that the answer depends on, the inputs' elements included.
    pub digest: String,
    /// The answer.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// The folder that holds the recordings.
pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("recorded")
}

/// The file that holds a family's recording.
pub fn path_of(family: &str) -> PathBuf {
    folder().join(format!("{family}.jsonl"))
}

/// What to tell someone whose recording of this op or family does not fit.
pub fn advice(target: &str) -> String {
    format!("record it with `cargo run -p opwright-tests --bin record -- {target}`")
}

/// A recording's lines. A file that does not exist has none.
pub fn read(path: &Path) -> Result<Vec<Line>> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let place = |number: usize| format!("{}:{number}", path.display());
    let mut lines = text.lines();
    let header = serde_json::from_str(lines.next().unwrap_or_default());
    let (header, current): (Header, _) = (header.with_context(|| place(1))?, Header::current());
    ensure!(header == current, "{} has {header:?} in place of {current:?}", place(1));
    let parse = |(line, number)| serde_json::from_str(line).with_context(|| place(number));
    lines.zip(2..).map(parse).collect()
}

/// Replaces a recording in one step, so that no reader sees half of it.
pub fn write(path: &Path, lines: &[Line]) -> Result<()> {
    let folder = path.parent().context("a recording needs a folder")?;
    std::fs::create_dir_all(folder)?;
    // `make_in` leaves the permissions to the umask, where a temporary file would be private.
    let draft = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    let mut file = BufWriter::new(draft);
    writeln!(file, "{}", serde_json::to_string(&Header::current())?)?;
    for line in lines {
        writeln!(file, "{}", serde_json::to_string(line)?)?;
    }
    file.into_inner()?.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recording_reads_back_unless_its_header_differs() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("family.jsonl");
        assert_eq!(read(&path).unwrap(), []);
        let [entry, case, digest, message] = ["op", "op()", "00", "No."].map(str::to_owned);
        let lines = [Line { entry, case, digest, outcome: Outcome::Raised(message) }];
        write(&path, &lines).unwrap();
        assert_eq!(read(&path).unwrap(), lines);

        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::write(&path, text.replace(aten().pytorch_version, "1.0")).unwrap();
        assert!(read(&path).unwrap_err().to_string().contains("family.jsonl:1"));
    }
}
