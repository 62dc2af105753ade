//! Faults in a registry, and how they are shown.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

/// A longer text is no misspelt name.
const LONGEST_NAME: usize = 100;

/// Why a registry could not be compiled, or a coverage report could not be read.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Every fault in the registry, in the order of files and lines.
    #[error("{}", render(.0, false))]
    Faults(Vec<Fault>),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong with it.
        cause: std::io::Error,
    },
    /// Each op that a build script requires, and that is missing or can fall back, with the reason.
    #[error("error: build.rs requires these ops to be lowered\n  {}", .0.join("\n  "))]
    NotLowered(Vec<String>),
    /// Each op that a build script keeps, and that no registry has, with the reason.
    #[error("error: build.rs keeps these ops, which have no entry\n  {}", .0.join("\n  "))]
    NoEntries(Vec<String>),
    /// The generator was not run as it expects, or the Rust beside a registry does not parse.
    #[error("{0}")]
    Setup(String),
}

/// As `Display`, since that is what a build script shows when its `main` returns this.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }
}

/// One mistake, at one place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: String,
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// What stands beside the marked text.
    pub label: Option<String>,
    pub(crate) line_text: String,
    /// The bytes of `line_text` that are at fault.
    pub(crate) range: Range<usize>,
}

/// The faults as the Rust compiler would show them.
pub fn render(faults: &[Fault], colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let each = faults.iter().map(|fault| {
        let snippet = Snippet::source(&fault.line_text)
            .line_start(fault.line)
            .path(fault.path.to_string_lossy())
            .annotation(
                AnnotationKind::Primary.span(fault.range.clone()).label(fault.label.as_deref()),
            );
        let help = Level::HELP.message(&fault.help);
        let report = Level::ERROR.primary_title(&fault.message).element(snippet).element(help);
        renderer.render(&[report]) + "\n"
    });
    itertools::join(each, "\n")
}

/// "did you mean ...?" for the candidate closest to `name`, or `otherwise` if none is close.
pub fn suggest<T: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = T>,
    otherwise: &str,
) -> String {
    let distance = |candidate: &T| {
        strsim::osa_distance(&name.to_lowercase(), &candidate.as_ref().to_lowercase())
    };
    // A namespace or a domain that two names share does not make them alike.
    let most_edits = name.split_once("::").map_or(name, |(_, rest)| rest).len().div_ceil(3);
    // The distance takes the product of the lengths to compute.
    let can_be_close = |candidate: &T| {
        name.len() <= LONGEST_NAME && candidate.as_ref().len().abs_diff(name.len()) <= most_edits
    };
    let closest = candidates.into_iter().filter(can_be_close).min_by_key(distance);
    let closest = closest.filter(|found| distance(found) <= most_edits);
    closest
        .map_or_else(|| otherwise.to_owned(), |found| format!("did you mean `{}`?", found.as_ref()))
}
