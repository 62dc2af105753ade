//! A family's recording: a header, then one line of JSON for each case.

use crate::outcome::Outcome;
use anyhow::{Context, Result, ensure};
use opwright_codegen::schema::aten;
use serde::{Deserialize, Serialize};
use std::fs::DirEntry;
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
    pub fn read(&self, family: &str) -> Result<Vec<Line>> {
        read(&self.path_of(family))
    }

    /// Replaces a family's file in one step, so that no reader sees half of it.
    pub fn write(&self, family: &str, lines: &[Line]) -> Result<()> {
        let path = self.path_of(family);
        write(&path, lines).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// What to tell someone whose recording of this op or family does not fit.
pub fn advice(target: &str) -> String {
    format!("record it with `cargo ops test {target}`")
}

fn read(path: &Path) -> Result<Vec<Line>> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let place = |number: usize| format!("{}:{number}", path.display());
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    let header = serde_json::from_str(lines.next().unwrap_or_default());
    let (header, current): (Header, _) = (header.with_context(|| place(1))?, Header::current());
    ensure!(header == current, "{} has {header:?} in place of {current:?}", place(1));
    let parse = |(line, number)| serde_json::from_str(line).with_context(|| place(number));
    lines.zip(2..).map(parse).collect()
}

fn write(path: &Path, lines: &[Line]) -> Result<()> {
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
