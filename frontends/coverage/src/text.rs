//! Renders sections for a terminal or a pipe.

use crate::Status;
use crate::document::{Block, Section, Span, printable};
use anstyle::{AnsiColor, Style};
use itertools::Itertools;

/// The width at which paragraphs are wrapped.
const WIDTH: usize = 98;

/// In a long table, the widest one of so many cells pushes its own row out of line, and no other.
const OUTLIERS: usize = 50;

pub(crate) fn render(sections: impl IntoIterator<Item = Section>, colour: bool) -> String {
    let painter = Painter { colour };
    let sections = sections.into_iter().filter(|section| !section.is_void());
    sections.map(|section| painter.section(&section)).join("\n")
}

struct Painter {
    colour: bool,
}

impl Painter {
    fn section(&self, Section { title, blocks }: &Section) -> String {
        let title = self.paint(Style::new().bold(), &title.iter().map(plain).join(""));
        let indented = |line: &String| format!("  {line}").trim_end().to_owned() + "\n";
        let mut blocks = blocks.iter().map(|block| self.block(block).iter().map(indented).join(""));
        format!("{title}\n{}", blocks.join("\n"))
    }

    fn block(&self, block: &Block) -> Vec<String> {
        let line = |spans: &Vec<Span>| spans.iter().map(|span| self.span(span)).join("");
        match block {
            Block::Paragraph(spans) => wrap(&line(spans)),
            Block::List(items) => {
                let item = |(first, details): &(_, Vec<_>)| {
                    let details = details.iter().map(|detail| format!("  {}", line(detail)));
                    [line(first)].into_iter().chain(details).collect_vec()
                };
                items.iter().flat_map(item).collect()
            }
            Block::Table { columns, rows } => self.table(columns, rows),
            Block::Listing(code) => code.lines().map(printable).collect(),
        }
    }

    /// A table whose columns have no titles has no line for them.
    fn table(&self, columns: &[String], rows: &[Vec<Span>]) -> Vec<String> {
        let width = |span: &Span| plain(span).chars().count();
        let layout = |(index, title): (usize, &String)| {
            let widths = rows.iter().map(|row| width(&row[index]));
            let widest = widths.k_largest(rows.len() / OUTLIERS + 1).last().unwrap_or(0);
            (widest.max(title.len()), matches!(rows[0][index], Span::Figure(_)))
        };
        let layouts = columns.iter().enumerate().map(layout).collect_vec();
        let line = |cells: Vec<(String, usize)>| {
            let pad = |((cell, used), &(width, is_figure)): ((String, usize), &(usize, bool))| {
                let gap = " ".repeat(width.saturating_sub(used));
                if is_figure { gap + &cell } else { cell + &gap }
            };
            cells.into_iter().zip(&layouts).map(pad).join("  ")
        };
        let titles =
            columns.iter().map(|title| (self.paint(Style::new().dimmed(), title), title.len()));
        let titles = columns.iter().any(|title| !title.is_empty()).then(|| titles.collect());
        let rows =
            rows.iter().map(|row| row.iter().map(|cell| (self.span(cell), width(cell))).collect());
        titles.into_iter().chain(rows).map(line).collect()
    }

    fn span(&self, span: &Span) -> String {
        let colour = match span {
            Span::Status(status) if status.stays_on_device() => AnsiColor::Green,
            Span::Status(status) if status.reaches_host() => AnsiColor::Yellow,
            Span::Status(Status::Missing) => AnsiColor::Red,
            _ => return plain(span),
        };
        self.paint(colour.on_default(), &plain(span))
    }

    fn paint(&self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}

fn wrap(paragraph: &str) -> Vec<String> {
    let join = |line: String, word: String| match line.len() + word.len() < WIDTH {
        true => Ok(format!("{line} {word}")),
        false => Err((line, word)),
    };
    paragraph.split(' ').map(String::from).coalesce(join).collect()
}

fn plain(span: &Span) -> String {
    match span {
        Span::Text(text) | Span::Name(text) | Span::Figure(text) => printable(text),
        Span::Names(names) => printable(&names.join(", ")),
        Span::Status(status) => status.to_string(),
    }
}
