//! The report of what changed since a baseline.

use crate::Status;
use crate::baseline::{Change, Direction};
use crate::document::{Block, Section, Span, name, paragraph, text};

pub(crate) fn changes(changes: &[Change]) -> Vec<Section> {
    let with = |direction| changes.iter().filter(move |change| change.direction == direction);
    let [worse, better, neither] =
        [Direction::Worse, Direction::Better, Direction::Neither].map(with);
    let summary = match [&worse, &better, &neither].map(|changes| changes.clone().count()) {
        [0, 0, 0] => "No op changed.".into(),
        [worse, better, neither] => {
            format!("Worse: {worse}. Better: {better}. Neither: {neither}.")
        }
    };
    let status = |status: Option<Status>| status.map_or(text("not listed"), Span::Status);
    let item = |change: &Change| {
        let first = vec![
            name(&change.name),
            text(": "),
            status(change.before),
            text(" -> "),
            status(change.after),
        ];
        (first, change.notes.iter().map(|note| vec![text(note)]).collect())
    };
    vec![
        Section::new("Changes since the baseline", [paragraph(summary)]),
        Section::new("Worse", [Block::List(worse.map(item).collect())]),
        Section::new("Better", [Block::List(better.map(item).collect())]),
        Section::new("Neither worse nor better", [Block::List(neither.map(item).collect())]),
    ]
}
