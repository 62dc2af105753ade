//! What the text and the Markdown have in common: sections of paragraphs, lists and tables.
//!
//! No span is markup. Each renderer escapes them all, so text from a registry or a model stays text.

use crate::Status;

pub(crate) struct Section {
    pub title: Line,
    pub blocks: Vec<Block>,
}

pub(crate) enum Block {
    Paragraph(Line),
    /// Each item has a first line, and details under it.
    List(Vec<(Line, Vec<Line>)>),
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<Span>>,
    },
    Listing(String),
}

pub(crate) type Line = Vec<Span>;

#[derive(Clone)]
pub(crate) enum Span {
    Text(String),
    /// An op, a path or the like.
    Name(String),
    Names(Vec<String>),
    /// It is aligned to the right in a table.
    Figure(String),
    Status(Status),
}

impl Section {
    pub fn new(title: impl ToString, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self { title: vec![text(title)], blocks: blocks.into_iter().collect() }
    }

    /// Whether it was to list something, and has nothing to list.
    pub fn is_void(&self) -> bool {
        self.blocks.iter().any(|block| match block {
            Block::List(items) => items.is_empty(),
            Block::Table { rows, .. } => rows.is_empty(),
            _ => false,
        })
    }
}

pub(crate) fn text(text: impl ToString) -> Span {
    Span::Text(text.to_string())
}

pub(crate) fn name(name: impl ToString) -> Span {
    Span::Name(name.to_string())
}

pub(crate) fn figure(figure: impl ToString) -> Span {
    Span::Figure(figure.to_string())
}

pub(crate) fn paragraph(words: impl ToString) -> Block {
    Block::Paragraph(vec![text(words)])
}

pub(crate) fn table(
    columns: impl IntoIterator<Item = impl ToString>,
    rows: impl IntoIterator<Item = Vec<Span>>,
) -> Block {
    let columns = columns.into_iter().map(|column| column.to_string()).collect();
    Block::Table { columns, rows: rows.into_iter().collect() }
}

/// Such as `1 call` or `2 calls`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `text` on one line, with what would steer a terminal or reorder the line spelt out.
pub(crate) fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.trim_end_matches(['\r', '\n']).chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c {
            '\n' | '\t' => line.push(' '),
            _ if c.is_control() || reorders => line.extend(c.escape_unicode()),
            _ => line.push(c),
        }
    }
    line
}
