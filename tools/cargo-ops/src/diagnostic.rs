//! Maps rustc's diagnostics in generated code back to the registry's YAML.

use itertools::Itertools;
use opwright_codegen::{Fault, SourceMap};
use serde::Deserialize;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// rustc's hints about internals of the generated code, which would not help an entry's author.
const NOISE: &[&str] =
    &["required by", "required for", "other types implement", "`Results<", "question mark"];

#[derive(Deserialize)]
pub struct Diagnostic {
    level: String,
    message: String,
    spans: Vec<RustcSpan>,
    children: Vec<Diagnostic>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct RustcSpan {
    file_name: PathBuf,
    line_start: usize,
    line_end: usize,
    column_start: usize,
    column_end: usize,
    is_primary: bool,
    label: Option<String>,
    suggested_replacement: Option<String>,
}

/// The source map of each generated file, read once.
pub type Maps = HashMap<PathBuf, Option<SourceMap>>;

impl Diagnostic {
    /// The text that rustc would print, unless it is only a summary of the other diagnostics.
    pub fn rendered(&self) -> Option<&str> {
        let is_summary =
            self.level == "failure-note" || self.message.starts_with("aborting due to");
        self.rendered.as_deref().filter(|_| !is_summary)
    }

    /// The fault of an entry, if this is an error in its code.
    pub fn fault(&self, maps: &mut Maps) -> Option<Fault> {
        let span = self.spans.iter().find(|span| span.is_primary && self.level == "error")?;
        let map = maps.entry(span.file_name.clone()).or_insert_with_key(|rust| SourceMap::of(rust));
        let place = (span.line_start, span.column_start)..(span.line_end, span.column_end);
        let mut fault = map.as_ref()?.fault(place, &as_written(&self.message))?;
        fault.label = span.label.as_deref().map(as_written);
        let labels =
            self.spans.iter().filter(|span| !span.is_primary).filter_map(|span| span.label.clone());
        let hints = self.children.iter().filter_map(|child| child.hint(&span.file_name));
        let hints = labels.filter(|label| label.contains('`')).chain(hints);
        let hints = hints.filter(|hint| !NOISE.iter().any(|noise| hint.contains(noise)));
        fault.help = hints.map(|hint| as_written(&hint)).chain([fault.help]).unique().join("\n");
        let here = std::env::current_dir().unwrap_or_default();
        fault.path = fault.path.strip_prefix(here).unwrap_or(&fault.path).to_owned();
        Some(fault)
    }

    /// A note or a help in a few words, with what it suggests or the definition that it points to.
    fn hint(&self, generated: &Path) -> Option<String> {
        let Some(span) = self.spans.iter().find(|span| span.is_primary) else {
            return Some(self.message.clone());
        };
        match span.suggested_replacement.as_deref() {
            _ if span.file_name != generated => {
                Some(format!("{}: {}:{}", self.message, span.file_name.display(), span.line_start))
            }
            Some(text) if self.spans.len() == 1 && !text.is_empty() && !text.contains('\n') => {
                Some(format!("{}: `{text}`", self.message))
            }
            _ => (self.level == "help").then(|| self.message.clone()),
        }
    }
}

/// rustc's message, with generated names turned back into those of the formula.
fn as_written(text: &str) -> String {
    text.replace("opwright_ir::", "").replace("opwright_ops::ir::", "").replace("self_", "self")
}
