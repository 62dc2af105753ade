//! Reads YAML into typed values. `serde_yaml` is archived upstream, so only this module names it.

use super::Place;
use super::positions::Positions;
use crate::fault::suggest;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use serde_yaml::{Mapping, Value};

/// The keys whose items an entry adds to its template's. Any other key replaces the template's.
const MERGED: &[&str] = &["with", "expect", "let", "require"];

pub(super) struct Tree(Value);

/// The file's one document, or `None` after a fault.
pub(super) fn parse(file: &Place) -> Option<Tree> {
    let positions = Positions::index(file)?;
    file.file.positions.replace(positions);
    let mut documents = serde_yaml::Deserializer::from_str(file.text()).map(Value::deserialize);
    let first = documents.find(|document| !matches!(document, Ok(Value::Null)));
    let parsed = first.unwrap_or(Ok(Value::Null)).inspect_err(|error| {
        let offset = error.location().map_or(0, |location| location.index());
        file.fault_at(
            offset..offset + 1,
            format!("this is not YAML: {error}"),
            "put the value in quotes",
        );
    });
    parsed.ok().map(Tree)
}

impl Tree {
    pub fn is_list(&self) -> bool {
        self.0.is_sequence()
    }

    pub fn integer_at(&self, key: &str) -> Option<u64> {
        self.0.get(key)?.as_u64()
    }

    pub fn text_at(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    /// Takes the keys of `template` that it lacks. They keep their places, for faults.
    pub fn inherit(&mut self, place: &Place, template: &Self, template_place: &Place) {
        let (Value::Mapping(own), Value::Mapping(shared)) = (&mut self.0, &template.0) else {
            return;
        };
        for (key, value) in shared {
            let Some(name) = key.as_str().filter(|&name| name != "template") else { continue };
            let (to, from) = (place.at(name), template_place.at(name));
            match (own.get_mut(key), value) {
                (None, _) => {
                    own.insert(key.clone(), value.clone());
                    to.point_to(&from);
                }
                (Some(Value::Mapping(own)), Value::Mapping(shared)) if MERGED.contains(&name) => {
                    let added = shared.keys().filter(|key| !own.contains_key(key));
                    for key in added.filter_map(Value::as_str) {
                        to.at(key).point_to(&from.at(key));
                    }
                    *own = shared.clone().into_iter().chain(std::mem::take(own)).collect();
                }
                (Some(Value::Sequence(own)), Value::Sequence(shared)) if MERGED.contains(&name) => {
                    for index in (0..own.len()).rev() {
                        to.at(shared.len() + index).point_to(&to.at(index));
                    }
                    (0..shared.len()).for_each(|index| to.at(index).point_to(&from.at(index)));
                    own.splice(0..0, shared.iter().cloned());
                }
                _ => {}
            }
        }
    }

    /// The entries of a family. An empty file has none.
    pub fn into_items(self, place: &Place) -> Option<Vec<Self>> {
        match self.0 {
            Value::Null => Some(Vec::new()),
            Value::Sequence(items) => Some(items.into_iter().map(Self).collect()),
            _ => {
                place.fault("a family must be a list of entries", "start each entry with `- op:`");
                None
            }
        }
    }

    /// A struct whose keys are all optional, and whether any was left out for a fault. Each key is
    /// tried alone, so that one run reports all of them.
    pub fn read_keys<T: DeserializeOwned + Default>(self, place: &Place) -> (T, bool) {
        let mut keys = match self.0 {
            Value::Mapping(keys) => keys,
            Value::Null => Mapping::new(),
            _ => {
                place.fault(
                    "expected keys and values here",
                    "write `key: value`, with a space after the colon",
                );
                return (T::default(), true);
            }
        };
        if let Ok(whole) = T::deserialize(&Value::Mapping(keys.clone())) {
            return (whole, false);
        }
        keys.retain(|key, value| {
            let alone = Value::Mapping(Mapping::from_iter([(key.clone(), value.clone())]));
            serde_path_to_error::deserialize::<_, T>(alone)
                .inspect_err(|error| report(error, place))
                .is_ok()
        });
        (T::deserialize(Value::Mapping(keys)).unwrap_or_default(), true)
    }
}

fn report(error: &serde_path_to_error::Error<serde_yaml::Error>, parent: &Place) {
    let place = error.path().iter().fold(parent.clone(), |place, segment| match segment {
        Segment::Seq { index } => place.at(index),
        Segment::Map { key } => place.at(key),
        Segment::Enum { .. } | Segment::Unknown => place,
    });
    let message = error.inner().to_string();
    // serde says "unknown field `x`, expected one of `a`, `b`".
    let mut quoted = message.split('`').skip(1).step_by(2);
    let name = quoted.next().unwrap_or_default();
    let known: Vec<&str> = quoted.collect();
    let help = suggest(name, &known, &format!("the choices are {}", known.join(", ")));
    if message.starts_with("unknown field") {
        place.key_fault(format!("unknown key `{name}`"), help);
    } else if message.starts_with("unknown variant") {
        place.fault(format!("unknown value `{name}`"), help);
    } else {
        let (message, help) = message
            .split_once("; ")
            .unwrap_or((&message, "docs/registry.md gives the form of each key"));
        place.key_fault(message, help);
    }
}
