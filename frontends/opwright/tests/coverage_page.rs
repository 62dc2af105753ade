//! Keeps generated/COVERAGE.md current.

use opwright::coverage::{self, Format};

#[test]
fn the_committed_page_is_the_report_of_this_build() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../generated/COVERAGE.md");
    let committed = std::fs::read_to_string(path).unwrap();
    let current = coverage::built_in().render(Format::Markdown);
    let pairs = itertools::Itertools::zip_longest(committed.lines(), current.lines());
    let difference = pairs.map(|pair| pair.left_and_right()).find(|(old, new)| old != new);
    assert_eq!(difference, None, "generated/COVERAGE.md is stale. Run `.ci/coverage --refresh`.");
}
