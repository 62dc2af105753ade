//! What runs on XLA, what runs on the host and why, and what is missing, before anything runs.
//!
//! ```
//! use opwright::coverage::{self, Call, Format};
//!
//! let mut call = Call::new("aten::nonzero");
//! call.line = Some("rpn.py:271".into());
//! let text = coverage::built_in().for_model("Detector", [call]).render(Format::Text);
//! assert!(text.contains("1 call from rpn.py:271"));
//! ```

pub use opwright_coverage::*;

use crate::OpTable;
use crate::pt2::{Archive, Route};

/// The report of the [`default_ops`](crate::default_ops).
pub fn built_in() -> CoverageReport {
    let parse = |json| serde_json::from_str(json).expect("the generator wrote this with serde");
    CoverageReport::new(parse(opwright_generated::COVERAGE), opwright_generated::RUST)
        .with(parse(opwright_vision::COVERAGE), opwright_vision::RUST)
}

/// An archive's calls, for [`CoverageReport::for_model`]. Each gets a dry run under `ops`, with the
/// arguments that the export recorded, which tells whether a `partial` op will fall back.
pub fn calls(archive: &Archive, ops: &OpTable) -> Vec<Call> {
    let calls = archive.calls().into_iter().map(|node| {
        let mut call = Call::new(node.op());
        (call.module, call.line) = (node.module(), node.line());
        call.falls_back = node.route(ops).map(|route| route != Route::Device);
        call
    });
    calls.collect()
}
