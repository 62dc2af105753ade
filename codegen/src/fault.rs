//! Faults in a registry, and how they are shown.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

/// Why a registry could not be compiled.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Every fault in the registry, in the order of files and lines.
    #[error("{}", render(.0, false))]
    Faults(Vec<Fault>),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[allow(missing_docs)]
    File { path: PathBuf, cause: std::io::Error },
    /// Each op that a build script requires, and that is missing or can fall back, with the reason.
    #[error("error: build.rs requires these ops to be lowered\n  {}", .0.join("\n  "))]
    NotLowered(Vec<String>),
    /// The generator was not run as it expects.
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
#[doc(hidden)]
pub fn suggest<T: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = T>,
    otherwise: &str,
) -> String {
    let distance = |candidate: &T| {
        strsim::osa_distance(&name.to_lowercase(), &candidate.as_ref().to_lowercase())
    };
    let bare_length = name.trim_start_matches("aten::").len();
    let closest = candidates
        .into_iter()
        .min_by_key(distance)
        .filter(|found| distance(found) <= bare_length.div_ceil(3));
    closest
        .map_or_else(|| otherwise.to_owned(), |found| format!("did you mean `{}`?", found.as_ref()))
}
