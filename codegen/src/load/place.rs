//! Places in a registry's files, at which faults are reported.

use super::positions::Positions;
use crate::{Error, Fault};
use std::cell::{OnceCell, RefCell};
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(crate) struct SourceFile {
    path: PathBuf,
    /// The path from the registry's folder, which is the same on every machine.
    name: String,
    pub(super) text: String,
    /// The offset at which each line starts.
    pub(super) lines: Vec<usize>,
    pub(super) positions: OnceCell<Positions>,
}

impl SourceFile {
    pub(super) fn read(path: &Path, folder: &Path) -> Result<Self, Error> {
        let text = std::fs::read_to_string(path).map_err(Error::file(path))?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let lines =
            [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
        Ok(Self { path: path.to_owned(), name, text, lines, positions: OnceCell::new() })
    }

    /// The line of an offset, from 1.
    fn line_of(&self, offset: usize) -> usize {
        self.lines.partition_point(|&start| start <= offset)
    }
}

/// All the faults found so far. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Faults(Rc<RefCell<Vec<Fault>>>);

impl Faults {
    pub fn into_result(self) -> Result<(), Error> {
        let mut faults = self.0.take();
        faults.sort_by_key(|fault| (fault.path.clone(), fault.line, fault.range.start));
        if faults.is_empty() { Ok(()) } else { Err(Error::Faults(faults)) }
    }
}

/// One node of a YAML file, named by the keys and indices that lead to it.
#[derive(Clone)]
pub(crate) struct Place {
    pub(super) file: Rc<SourceFile>,
    pub(super) route: Vec<String>,
    faults: Faults,
}

impl Place {
    pub(super) fn root(file: SourceFile, faults: &Faults) -> Self {
        Self { file: Rc::new(file), route: Vec::new(), faults: faults.clone() }
    }

    /// The child at a key or an index.
    pub fn at(&self, step: impl Display) -> Self {
        Self { route: [&self.route[..], &[step.to_string()]].concat(), ..self.clone() }
    }

    /// The items of the list that stands here, each with its place.
    pub fn items<T>(self, items: &[T]) -> impl Iterator<Item = (&T, Self)> {
        items.iter().enumerate().map(move |(index, item)| (item, self.at(index)))
    }

    /// Such as `ops/pointwise.yaml:41`.
    pub fn file_and_line(&self) -> String {
        format!("{}:{}", self.file.name, self.file.line_of(self.range(false).start))
    }

    /// How many faults have been reported, here or anywhere.
    pub fn fault_count(&self) -> usize {
        self.faults.0.borrow().len()
    }

    fn range(&self, of_key: bool) -> Range<usize> {
        self.file.positions.get().map_or(0..0, |positions| positions.range(&self.route, of_key))
    }

    /// Reports a fault in the value that stands here.
    pub fn fault(&self, message: impl Display, help: impl Display) {
        self.fault_at(self.range(false), message, help);
    }

    /// Reports a fault in the key of the value that stands here.
    pub fn key_fault(&self, message: impl Display, help: impl Display) {
        self.fault_at(self.range(true), message, help);
    }

    /// Reports a fault in some bytes of `text`, which is the string that stands here.
    pub fn fault_within(
        &self,
        text: &str,
        bytes: Range<usize>,
        message: impl Display,
        help: impl Display,
    ) {
        let whole = self.range(false);
        // Quotes, escapes and folded lines only add characters, so the text is a subsequence.
        let mut written = self.file.text[whole.clone()]
            .char_indices()
            .map(|(offset, c)| (whole.start + offset, c));
        let mut range: Option<Range<usize>> = None;
        for (offset, wanted) in
            text.char_indices().filter(|(offset, c)| *offset < bytes.end && !c.is_whitespace())
        {
            if let Some((found, _)) =
                written.find(|&(_, c)| c == wanted).filter(|_| offset >= bytes.start)
            {
                range = Some(range.map_or(found, |range| range.start)..found + wanted.len_utf8());
            }
        }
        self.fault_at(range.unwrap_or(whole), message, help);
    }

    /// Reports a fault in some bytes of the file. Only their first line is shown.
    pub(super) fn fault_at(&self, bytes: Range<usize>, message: impl Display, help: impl Display) {
        let file = &self.file;
        let first = file.text.floor_char_boundary(bytes.start.min(file.text.trim_end().len()));
        let line = file.line_of(first);
        let start = file.lines[line - 1];
        let line_text = file.text[start..].lines().next().unwrap_or_default().to_owned();
        let end = line_text.floor_char_boundary(bytes.end.max(first) - start);
        let (message, help, path) = (message.to_string(), help.to_string(), file.path.clone());
        self.faults.0.borrow_mut().push(Fault {
            message,
            help,
            path,
            line,
            line_text,
            range: first - start..end,
        });
    }
}
