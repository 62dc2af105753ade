//! Places in a registry's files, at which faults are reported.

use super::SourceFile;
use crate::{Error, Fault, limits};
use itertools::Itertools;
use std::cell::RefCell;
use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

/// All the faults found so far. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Faults(Rc<RefCell<Found>>);

#[derive(Default)]
struct Found {
    /// The first of them, up to the limit.
    kept: Vec<Fault>,
    count: usize,
}

impl Faults {
    pub fn into_result(self) -> Result<(), Error> {
        let mut faults = self.0.take().kept;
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

    /// The items of the list that stands here, each with its place, until there are too many faults.
    pub fn items<T>(self, items: &[T]) -> impl Iterator<Item = (&T, Self)> {
        let each = items.iter().enumerate().map(move |(index, item)| (item, self.at(index)));
        each.take_while(|(_, place)| place.takes_faults())
    }

    /// Such as `ops/nn/conv.yaml:41`.
    pub fn file_and_line(&self) -> String {
        self.file_and_line_at(self.bytes().start)
    }

    /// The same, for any offset in its file.
    pub fn file_and_line_at(&self, offset: usize) -> String {
        format!("{}:{}", self.file.name, self.file.line_of(offset))
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Its file's path from the registry's folder.
    pub fn file(&self) -> &Path {
        Path::new(&self.file.name)
    }

    /// The text of its whole file.
    pub fn text(&self) -> &str {
        &self.file.text
    }

    /// Its line, from 1.
    pub fn line(&self) -> usize {
        self.file.line_of(self.bytes().start)
    }

    /// The bytes of the value that stands here.
    pub fn bytes(&self) -> Range<usize> {
        self.range(false)
    }

    /// How many faults have been reported, here or anywhere.
    pub fn fault_count(&self) -> usize {
        self.faults.0.borrow().count
    }

    /// Whether another fault would still be shown, and so is worth looking for.
    pub fn takes_faults(&self) -> bool {
        self.fault_count() < limits::FAULTS
    }

    fn range(&self, of_key: bool) -> Range<usize> {
        self.file.positions.borrow().range(&self.route, of_key)
    }

    /// From now on, what is said of this place is shown at `other`, in the same file.
    pub(super) fn point_to(&self, other: &Self) {
        self.file.positions.borrow_mut().copy(&other.route, &self.route);
    }

    /// The text of each item of the list that is this whole file, with the comment above it.
    pub(super) fn item_texts(&self, count: usize) -> Vec<String> {
        let lines = self.text().split('\n').collect_vec();
        let start = |index: usize| {
            let above = &lines[..self.at(index).line() - 1];
            above.len() - above.iter().rev().take_while(|line| line.starts_with('#')).count()
        };
        let bounds = (0..count).map(start).chain([lines.len()]).tuple_windows();
        let block = |(start, end): (usize, usize)| {
            let end = end.max(start + 1).min(lines.len());
            lines[start..end].join("\n").trim_end().to_owned()
        };
        bounds.map(block).collect()
    }

    /// Reports a fault in the value that stands here.
    pub fn fault(&self, message: impl Display, help: impl Display) {
        self.fault_at(self.bytes(), message, help);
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
        self.fault_at(self.range_within(text, bytes), message, help);
    }

    /// Where some bytes of `text`, which is the string that stands here, lie in the file.
    pub fn range_within(&self, text: &str, bytes: Range<usize>) -> Range<usize> {
        let whole = self.bytes();
        // Quotes, escapes and folded lines only add characters, so the text is a subsequence.
        let mut written = self.file.text[whole.clone()]
            .char_indices()
            .map(|(offset, c)| (whole.start + offset, c));
        let mut range: Option<Range<usize>> = None;
        let before_end = text.char_indices().take_while(|(offset, _)| *offset < bytes.end);
        for (offset, wanted) in before_end.filter(|(_, c)| !c.is_whitespace()) {
            if let Some((found, _)) =
                written.find(|&(_, c)| c == wanted).filter(|_| offset >= bytes.start)
            {
                range = Some(range.map_or(found, |range| range.start)..found + wanted.len_utf8());
            }
        }
        range.unwrap_or(whole)
    }

    /// Reports a fault in some bytes of the file.
    pub(super) fn fault_at(&self, bytes: Range<usize>, message: impl Display, help: impl Display) {
        // Above its entry stands only a template, which other entries may use without a fault.
        let entry =
            self.file.positions.borrow().range(&self.route[..self.route.len().min(1)], false);
        let is_shared = self.route.first().is_some_and(|step| step.parse::<usize>().is_ok())
            && bytes.start < entry.start;
        let label =
            is_shared.then(|| format!("for the entry at line {}", self.file.line_of(entry.start)));
        let fault = self.takes_faults().then(|| self.file.fault(bytes, message, help));
        let mut found = self.faults.0.borrow_mut();
        let is_repeat = |fault: &Fault| {
            let key = |f: &Fault| (f.line, f.range.clone());
            let mut kept = found.kept.iter().filter(|kept| key(kept) == key(fault));
            is_shared && kept.any(|kept| kept.path == fault.path && kept.message == fault.message)
        };
        let fault = fault.filter(|fault| !is_repeat(fault));
        found.kept.extend(fault.map(|fault| Fault { label, ..fault }));
        found.count += 1;
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file_and_line())
    }
}
