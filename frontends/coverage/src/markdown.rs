//! Renders sections as GitHub's Markdown.

use crate::document::{Block, Section, Span, printable};
use itertools::Itertools;

/// The first section's title is the page's.
pub(crate) fn render(sections: &[Section]) -> String {
    let section = |(index, Section { title, blocks }): (usize, &Section)| {
        let level = if index == 0 { "#" } else { "##" };
        format!("{level} {}\n\n{}\n", line(title), blocks.iter().map(block).join("\n\n"))
    };
    sections.iter().filter(|section| !section.is_void()).enumerate().map(section).join("\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Paragraph(spans) => line(spans),
        Block::List(items) => {
            let item = |(first, details): &(Vec<Span>, Vec<Vec<Span>>)| {
                let details = details.iter().map(|detail| format!("\n  - {}", line(detail)));
                format!("- {}{}", line(first), details.format(""))
            };
            items.iter().map(item).join("\n")
        }
        Block::Table { columns, rows } => {
            let rule = |cell: &Span| if matches!(cell, Span::Figure(_)) { "--:" } else { "---" };
            let head = [columns.join(" | "), rows[0].iter().map(rule).join(" | ")];
            let rows = rows.iter().map(|row| row.iter().map(span).join(" | "));
            head.into_iter().chain(rows).map(|row| format!("| {row} |")).join("\n")
        }
        Block::Listing(code) => {
            code.lines().map(|line| format!("    {}", printable(line))).join("\n")
        }
    }
}

fn line(spans: &[Span]) -> String {
    let line = spans.iter().map(span).join("");
    let line = line.trim_start();
    // At the start of a line, `-`, `+` and `1.` would open a list.
    let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    let escape = if rest.starts_with(['-', '+', '.', ')']) { "\\" } else { "" };
    format!("{digits}{escape}{rest}")
}

fn span(span: &Span) -> String {
    match span {
        Span::Text(text) | Span::Figure(text) => escape(text),
        Span::Name(name) => code(name),
        Span::Names(names) => names.iter().map(|name| code(name)).join(", "),
        Span::Status(status) => status.to_string(),
    }
}

/// Renderers disagree on what a code span may hold within a table, so only a plain name gets one.
fn code(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_.:/-() ".contains(c));
    if is_plain && !name.trim().is_empty() { format!("`{name}`") } else { escape(name) }
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '>' if !escaped.ends_with(" -") => escaped.push_str("&gt;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' => {
                escaped.extend(['\\', c])
            }
            _ => escaped.push(c),
        }
    }
    // GitHub makes links of bare addresses.
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}
