//! Where each node of a YAML file stands. `serde_yaml` does not say, so an event parser does.

use super::Place;
use saphyr_parser::{Event, Marker, Parser, Span};
use std::collections::HashMap;
use std::ops::Range;

const QUOTE_IT: &str = "a formula or a sample that holds `: ` or ` #`, or starts with one of `[{!&*`, needs quotes; and \
                        indentation is spaces, the same for all the keys of an entry";

#[derive(Default)]
pub(super) struct Positions {
    keys: HashMap<Vec<String>, Range<usize>>,
    values: HashMap<Vec<String>, Range<usize>>,
}

/// A collection whose end has not been reached.
enum Open {
    List { length: usize },
    Map { key: Option<String> },
}

impl Positions {
    /// The bytes of the node at `route`, or of its key. A node that is not there takes its parent's.
    pub fn range(&self, route: &[String], of_key: bool) -> Range<usize> {
        let key = self.keys.get(route).filter(|_| of_key);
        let value = (0..=route.len()).rev().find_map(|length| self.values.get(&route[..length]));
        key.or(value).cloned().unwrap_or_default()
    }

    /// Indexes the file, and reports what YAML would misread. `None` if there is any such thing.
    pub fn index(file: &Place) -> Option<Self> {
        let faults_before = file.fault_count();
        let mut indexer = Indexer {
            file,
            positions: Self::default(),
            open: Vec::new(),
            has_second_document: false,
        };
        for event in Parser::new_from_str(&file.file.text) {
            match event {
                _ if indexer.has_second_document => break,
                Ok((event, span)) => indexer.add(&event, span),
                Err(error) => {
                    let offset = indexer.offset(*error.marker());
                    file.fault_at(
                        offset..offset + 1,
                        format!("this is not YAML: {}", error.info()),
                        QUOTE_IT,
                    );
                    break;
                }
            }
        }
        (file.fault_count() == faults_before).then_some(indexer.positions)
    }
}

struct Indexer<'a> {
    file: &'a Place,
    positions: Positions,
    open: Vec<Open>,
    has_second_document: bool,
}

impl Indexer<'_> {
    fn offset(&self, marker: Marker) -> usize {
        let source = &self.file.file;
        let start =
            source.lines.get(marker.line().saturating_sub(1)).copied().unwrap_or(source.text.len());
        source.text[start..]
            .char_indices()
            .nth(marker.col())
            .map_or(source.text.len(), |(offset, _)| start + offset)
    }

    fn route(&self) -> Vec<String> {
        let step = |open: &Open| match open {
            Open::List { length } => length.to_string(),
            Open::Map { key } => key.clone().unwrap_or_default(),
        };
        self.open.iter().map(step).collect()
    }

    fn add(&mut self, event: &Event, span: Span) {
        let start = self.offset(span.start);
        let range = start..self.offset(span.end).max(start);
        match event {
            Event::Scalar(text, ..)
                if matches!(self.open.last(), Some(Open::Map { key: None })) =>
            {
                self.key(text, range)
            }
            Event::Scalar(text, ..) if self.open.is_empty() && matches!(&**text, "" | "~") => {}
            Event::Scalar(..) | Event::Alias(_) => {
                self.value(range);
                self.advance();
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                self.value(start..self.file.file.text.len());
                let is_list = matches!(event, Event::SequenceStart(..));
                self.open.push(if is_list {
                    Open::List { length: 0 }
                } else {
                    Open::Map { key: None }
                });
            }
            Event::SequenceEnd | Event::MappingEnd => {
                self.open.pop();
                self.advance();
            }
            _ => {}
        }
    }

    fn key(&mut self, text: &str, range: Range<usize>) {
        self.open.pop();
        self.open.push(Open::Map { key: Some(text.to_owned()) });
        if self.positions.keys.insert(self.route(), range.clone()).is_some() {
            let help = "remove one of the two, or start a new entry with `- op:`";
            self.file.fault_at(range, format!("the key `{text}` is given twice"), help);
        }
    }

    fn value(&mut self, range: Range<usize>) {
        let is_repeated = self.positions.values.insert(self.route(), range.clone()).is_some();
        self.has_second_document = is_repeated && self.open.is_empty();
        if self.has_second_document {
            self.file.fault_at(
                range,
                "a second YAML document starts here",
                "remove the `---` above this line",
            );
        }
    }

    fn advance(&mut self) {
        match self.open.last_mut() {
            Some(Open::List { length }) => *length += 1,
            Some(Open::Map { key }) => *key = None,
            None => {}
        }
    }
}
