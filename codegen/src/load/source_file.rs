//! One YAML file's text, with its line ends made uniform.

use super::positions::Positions;
use crate::{Error, Fault, file, limits};
use std::cell::RefCell;
use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(crate) struct SourceFile {
    pub(super) path: PathBuf,
    /// The path from the registry's folder, which is the same on every machine.
    pub(super) name: String,
    pub(super) text: String,
    /// The offset at which each line starts.
    pub(super) lines: Vec<usize>,
    pub(super) positions: RefCell<Positions>,
}

impl SourceFile {
    pub fn read(path: &Path, folder: &Path) -> Result<Self, Error> {
        let text = file::read(path, limits::FILE_BYTES).map_err(Error::file(path))?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        check_lines(&text).map_err(Error::file(path))?;
        let lines =
            [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
        Ok(Self { path: path.to_owned(), name, text, lines, positions: RefCell::default() })
    }

    /// The line of an offset, from 1.
    pub(super) fn line_of(&self, offset: usize) -> usize {
        self.lines.partition_point(|&start| start <= offset)
    }

    /// A fault in some bytes. Only their first line is shown.
    pub fn fault(&self, bytes: Range<usize>, message: impl Display, help: impl Display) -> Fault {
        let first = self.text.floor_char_boundary(bytes.start.min(self.text.trim_end().len()));
        let line = self.line_of(first);
        let start = self.lines[line - 1];
        let line_text = self.text[start..].lines().next().unwrap_or_default().to_owned();
        let end = line_text.floor_char_boundary(bytes.end.max(first) - start);
        let (message, help, path) = (message.to_string(), help.to_string(), self.path.clone());
        Fault { message, help, path, line, label: None, line_text, range: first - start..end }
    }

    /// `bytes`, up to the end of the brackets that open within or right after them.
    pub fn with_closing_brackets(&self, bytes: Range<usize>) -> Range<usize> {
        let mut depth = 0;
        let mut rest = self.text.bytes().enumerate().skip(bytes.start);
        let end = rest.find(|&(offset, byte)| {
            let is_past = offset >= bytes.end && depth <= 0;
            depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
            is_past && !self.text.as_bytes()[offset..].starts_with(b"()")
        });
        bytes.start..end.map_or(self.text.len(), |(offset, _)| offset)
    }
}

fn check_lines(text: &str) -> io::Result<()> {
    let check = |line: &str| match line.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        true => Err("this is not UTF-8. Save the file as UTF-8".to_owned()),
        false => limits::check_length("a line", line, limits::LINE_BYTES),
    };
    text.lines().zip(1..).try_for_each(|(line, number): (_, usize)| {
        check(line).map_err(|fault| {
            io::Error::new(io::ErrorKind::InvalidData, format!("line {number}: {fault}"))
        })
    })
}
