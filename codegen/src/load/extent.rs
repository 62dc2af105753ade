//! Holds a YAML file to the limits before it is built, since a few aliases can stand for gigabytes.

use crate::limits::{ENTRY_NODES, FILE_BYTES, FILE_NODES, YAML_DEPTH, in_words};
use saphyr_parser::Event;
use std::collections::HashMap;

/// How much of a file has been seen, with every alias written out.
#[derive(Default)]
pub(super) struct Extent {
    total: Tally,
    /// The anchor of each collection that has not ended, and the total at its start.
    open: Vec<(usize, Tally)>,
    anchored: HashMap<usize, Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    nodes: usize,
    bytes: usize,
}

impl Extent {
    /// The error names the limit that `event` passes.
    pub fn add(&mut self, event: &Event) -> Result<(), String> {
        let Tally { nodes, bytes } = match event {
            Event::Scalar(text, _, anchor, _) => {
                let size = Tally { nodes: 1, bytes: text.len() };
                self.anchored.insert(*anchor, size);
                size
            }
            Event::Alias(anchor) => {
                *self.anchored.get(anchor).ok_or("an alias cannot stand within its own anchor")?
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push((*anchor, self.total));
                Tally { nodes: 1, bytes: 0 }
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let ended = self.open.pop().map(|(anchor, start)| (anchor, self.since(start)));
                self.anchored.extend(ended);
                Tally::default()
            }
            _ => Tally::default(),
        };
        self.total = Tally { nodes: self.total.nodes + nodes, bytes: self.total.bytes + bytes };
        self.check()
    }

    fn since(&self, start: Tally) -> Tally {
        Tally { nodes: self.total.nodes - start.nodes, bytes: self.total.bytes - start.bytes }
    }

    fn check(&self) -> Result<(), String> {
        let in_entry = self.open.get(1).map_or(0, |&(_, start)| self.since(start).nodes);
        let limit = if self.open.len() > YAML_DEPTH {
            return Err(format!("YAML can nest at most {YAML_DEPTH} deep"));
        } else if in_entry > ENTRY_NODES {
            format!("an entry has at most {ENTRY_NODES} keys and values")
        } else if self.total.nodes > FILE_NODES {
            format!("a file has at most {FILE_NODES} keys and values")
        } else if self.total.bytes > FILE_BYTES {
            format!("a file has at most {}", in_words(FILE_BYTES))
        } else {
            return Ok(());
        };
        Err(format!("{limit}, with its aliases written out"))
    }
}
