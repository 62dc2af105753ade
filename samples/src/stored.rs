//! Tests of stored recordings: from an earlier release, from a later one, and after an editor has
//! saved them.

use crate::SampledEntry;
use crate::record::{Renew, record};
use crate::recording::{RecordedCase, Recordings};
use crate::replay::recorded_cases;
use itertools::Itertools;
use opwright_codegen::samples::Listing;
use opwright_codegen::schema::aten;
use opwright_codegen::{Coverage, Registry, Vocabulary};
use std::fs;
use std::path::Path;

/// The first release recorded this. It is never recorded again.
const FROZEN: &str = include_str!("../frozen/family.jsonl");

fn frozen_listings() -> Vec<Listing> {
    let mut vocabulary = Vocabulary::built_in(Path::new("../ir"), Path::new("..")).unwrap();
    let folder = Path::new("../codegen/tests/frozen");
    vocabulary.add_crate(folder, "crate").unwrap();
    let registry = Registry::load(&folder.join("ops.yaml"), &vocabulary).unwrap();
    Listing::all(&registry, &Coverage::of(&registry))
}

fn stored(bytes: impl AsRef<[u8]>) -> (tempfile::TempDir, Recordings) {
    let folder = tempfile::tempdir().unwrap();
    let recordings = Recordings(folder.path().to_owned());
    fs::write(recordings.path_of("family"), bytes).unwrap();
    (folder, recordings)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<RecordedCase>, String> {
    let (_folder, recordings) = stored(bytes);
    recordings.read("family").map_err(|error| format!("{error:#}"))
}

/// A change to the drawn elements, the digest or the choice of cases would make users' files stale.
#[test]
fn the_first_releases_recording_opens_whole_and_is_not_stale() {
    let (_folder, recordings) = stored(FROZEN);
    let lines = recordings.read("family").unwrap();
    let cases =
        |listing| recorded_cases(&SampledEntry::parse(listing).unwrap(), &lines).unwrap().len();
    assert_eq!(frozen_listings().iter().map(cases).sum::<usize>(), FROZEN.lines().count() - 1);

    recordings.write("family", &lines).unwrap();
    let written = fs::read_to_string(recordings.path_of("family")).unwrap();
    assert_eq!(written.lines().skip(1).collect_vec(), FROZEN.lines().skip(1).collect_vec());
}

#[test]
fn a_recording_is_read_as_editors_save_it_and_whichever_pytorch_made_it() {
    let marked = format!("\u{feff}{}", FROZEN.replace('\n', "\r\n"));
    let sorted = |line: &str| line.parse::<serde_json::Value>().unwrap().to_string();
    let saved: [Vec<u8>; 6] = [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.into(),
        FROZEN.trim_end().into(),
        FROZEN.replace('\n', "\n\n").into(),
        FROZEN.lines().map(sorted).join("\n").into(),
        FROZEN.replacen("2.16.0", "1.0", 1).into(),
    ];
    for bytes in saved {
        assert_eq!(read(bytes), Ok(read(FROZEN).unwrap()));
    }
}

#[test]
fn a_newer_or_damaged_recording_is_refused_and_never_overwritten() {
    let listings = frozen_listings();
    let entries = [SampledEntry::parse(&listings[0]).unwrap()];
    for (text, cause) in [
        ("{\"format\":2,\"pytorch\":[3]}\nanything", "format 2, which is newer than the format 1"),
        (&FROZEN[..100], "family.jsonl:2 is damaged"),
        ("", "family.jsonl:1 is damaged"),
    ] {
        let (_folder, recordings) = stored(text);
        let error = record(&recordings, &listings, &entries, Renew::All).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(fs::read_to_string(recordings.path_of("family")).unwrap(), text);
    }
}

#[test]
fn the_built_in_recordings_come_from_the_pytorch_of_the_schemas() {
    let recordings = Recordings("../tests/recorded".into());
    for family in recordings.families().unwrap() {
        let text = fs::read_to_string(recordings.path_of(&family)).unwrap();
        assert!(text.lines().next().unwrap().contains(aten().pytorch_version), "{family}");
    }
}
