//! Where a formula's tokens were written, so that what rustc says of them can be shown there.

use super::Role;
use crate::load::Place;
use proc_macro2::Span;
use std::ops::Range;

/// A text of an entry that has become tokens.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub text: String,
    pub place: Place,
    /// `None` for the name of a kernel.
    pub role: Option<Role>,
    /// The part that gives its value. Generated code that takes that value has this span too.
    pub result: Span,
}

impl Origin {
    /// The part of the text that gives its value.
    pub fn result_text(&self) -> &str {
        self.text.get(self.result.byte_range()).unwrap_or(&self.text)
    }

    /// The bytes of the file at which `span` stands, if it is of this text.
    pub fn locate(&self, span: Span) -> Option<Range<usize>> {
        // Spans join only if they come from one text.
        self.result.join(span).map(|_| self.place.range_within(&self.text, span.byte_range()))
    }
}
