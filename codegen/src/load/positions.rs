//! Where each node of a YAML file stands. `serde_yaml` does not say, so an event parser does.

use super::Place;
use super::extent::Extent;
use crate::limits;
use saphyr_parser::{Event, Marker, Parser};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

const QUOTE_IT: &str = "a formula or a sample that holds `: ` or ` #`, or starts with one of `[{!&*`, needs quotes; and \
                        indentation is spaces, the same for all the keys of an entry";

/// A no-break space looks like any other, and the parser stumbles only on a later line.
fn help_for_syntax(text: &str, faulty_line: usize) -> String {
    let lines = (1..=faulty_line).zip(text.lines());
    match lines.filter(|(number, line)| number + 1 >= faulty_line && line.contains('\u{a0}')).last()
    {
        Some((number, _)) => {
            format!("line {number} has a no-break space, which is no space in YAML")
        }
        None => QUOTE_IT.into(),
    }
}

/// The bytes of one node, and of those within it by their keys or indices.
#[derive(Clone, Default)]
pub(super) struct Positions {
    key: Option<Range<usize>>,
    value: Range<usize>,
    children: HashMap<String, Positions>,
}

/// A collection whose end has not been reached.
enum Open {
    List,
    /// With the key whose value comes next.
    Map(Option<(String, Range<usize>)>),
}

impl Positions {
    /// The bytes of the node at `route`, or of its key. A node that is not there takes its parent's.
    pub fn range(&self, route: &[String], of_key: bool) -> Range<usize> {
        let Some((step, rest)) = route.split_first() else {
            return self.key.as_ref().filter(|_| of_key).unwrap_or(&self.value).clone();
        };
        self.children.get(step).map_or(self.value.clone(), |child| child.range(rest, of_key))
    }

    /// Gives the node at the route `to` the positions of that at `from`.
    pub fn copy(&mut self, from: &[String], to: &[String]) -> Option<()> {
        let node = from.iter().try_fold(&*self, |node, step| node.children.get(step))?.clone();
        let (last, route) = to.split_last()?;
        let parent = route.iter().try_fold(self, |node, step| node.children.get_mut(step))?;
        parent.children.insert(last.clone(), node);
        Some(())
    }

    /// Indexes the file, and reports what YAML would misread. `None` if there is any such thing.
    pub fn index(file: &Place) -> Option<Self> {
        let faults_before = file.fault_count();
        let mut indexer = Indexer::new(file);
        indexer.read();
        (file.fault_count() == faults_before).then(|| indexer.root.unwrap_or_default())
    }

    fn leaf(value: Range<usize>) -> Self {
        Self { value, ..Self::default() }
    }
}

struct Indexer<'a> {
    file: &'a Place,
    /// The offset of each character, since the parser counts those.
    offsets: Vec<usize>,
    open: Vec<(Open, Positions)>,
    root: Option<Positions>,
    anchors: HashSet<&'a str>,
}

impl<'a> Indexer<'a> {
    fn new(file: &'a Place) -> Self {
        let offsets = file.text().char_indices().map(|(offset, _)| offset).collect();
        Self { file, offsets, open: Vec::new(), root: None, anchors: HashSet::new() }
    }

    fn read(&mut self) {
        let (mut extent, mut previous_end) = (Extent::default(), 0);
        for event in Parser::new_from_str(self.file.text()) {
            let (event, span) = match event {
                Ok(event) => event,
                Err(error) => {
                    let offset = self.offset(*error.marker());
                    let message = format!("this is not YAML: {}", error.info());
                    let help = help_for_syntax(self.file.text(), error.marker().line());
                    return self.file.fault_at(offset..offset + 1, message, help);
                }
            };
            let start = self.offset(span.start);
            let range = start..self.offset(span.end).max(start);
            if let Err(limit) = extent.add(&event) {
                return self.file.fault_at(range, limit, limits::HELP);
            }
            if self.root.is_some() && is_content(&event) {
                let message = "a second YAML document starts here";
                let help = "remove the `---` above this line";
                return self.file.fault_at(self.whole(&event, range), message, help);
            }
            if has_anchor(&event) {
                self.add_anchor(previous_end.min(start)..start);
            }
            previous_end = range.end;
            self.add(&event, self.whole(&event, range));
        }
    }

    fn offset(&self, marker: Marker) -> usize {
        let source = &self.file.file;
        let start = source.lines.get(marker.line().saturating_sub(1));
        let first = start.map(|start| self.offsets.partition_point(|offset| offset < start));
        let found = first.and_then(|first| self.offsets.get(first + marker.col()));
        found.copied().unwrap_or(source.text.len())
    }

    /// A collection's event marks only its start.
    fn whole(&self, event: &Event, range: Range<usize>) -> Range<usize> {
        match event {
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                range.start..self.file.text().len()
            }
            _ => range,
        }
    }

    /// After an anchor is defined twice, `serde_yaml` can give its aliases another anchor's value.
    /// No event has its name, which stands in the `gap` before its node.
    fn add_anchor(&mut self, gap: Range<usize>) {
        let lines = self.file.text()[gap.clone()].lines();
        let is_code = |word: &&str| !word.starts_with('#');
        let mut words = lines.flat_map(|line| line.split_whitespace().take_while(is_code));
        let Some((_, name)) = words.find_map(|word| word.split_once('&')) else { return };
        if !self.anchors.insert(name) {
            let anchor = format!("&{name}");
            let start = gap.start + self.file.text()[gap].rfind(&anchor).unwrap_or(0);
            let message = format!("the anchor `{anchor}` is defined twice");
            self.file.fault_at(start..start + anchor.len(), message, "give this one another name");
        }
    }

    fn add(&mut self, event: &Event, range: Range<usize>) {
        match event {
            _ if self.open.is_empty() && !is_content(event) => {}
            Event::Scalar(text, ..) => self.finish(Positions::leaf(range), Some(text)),
            Event::Alias(_) => self.finish(Positions::leaf(range), None),
            Event::SequenceStart(..) => self.open.push((Open::List, Positions::leaf(range))),
            Event::MappingStart(..) => self.open.push((Open::Map(None), Positions::leaf(range))),
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some((_, collection)) = self.open.pop() {
                    self.finish(collection, None);
                }
            }
            _ => {}
        }
    }

    /// Gives a node to the collection that holds it. A scalar comes with its `text`.
    fn finish(&mut self, node: Positions, text: Option<&str>) {
        let Some((open, Positions { children, .. })) = self.open.last_mut() else {
            self.root = Some(node);
            return;
        };
        match open {
            Open::List => drop(children.insert(children.len().to_string(), node)),
            Open::Map(pending) => match pending.take() {
                Some((name, key)) => {
                    children.insert(name, Positions { key: Some(key), ..node });
                }
                None => {
                    if let Some(name) = text.filter(|name| children.contains_key(*name)) {
                        let message = format!("the key `{name}` is given twice");
                        let help = "remove one of the two, or start a new entry with `- op:`";
                        self.file.fault_at(node.value.clone(), message, help);
                    }
                    *pending = Some((text.unwrap_or_default().to_owned(), node.value));
                }
            },
        }
    }
}

/// Whether a document that starts with this event holds anything.
fn is_content(event: &Event) -> bool {
    match event {
        Event::Scalar(text, ..) => !matches!(&**text, "" | "~"),
        _ => matches!(event, Event::Alias(_) | Event::SequenceStart(..) | Event::MappingStart(..)),
    }
}

fn has_anchor(event: &Event) -> bool {
    matches!(
        event,
        Event::Scalar(_, _, 1.., _) | Event::SequenceStart(1.., _) | Event::MappingStart(1.., _)
    )
}
