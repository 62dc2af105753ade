//! One test for each registry entry: no variation of its samples panics, or gets past its rule and
//! fails in its lowering.

use anyhow::Result;
use libtest_mimic::{Arguments, Trial};
use opwright_tests::{Entry, Subject};
use std::process::ExitCode;
use std::sync::Arc;

const CALLS_PER_ENTRY: usize = 200;

fn main() -> Result<ExitCode> {
    let subject = Arc::new(Subject::on_xla(opwright_generated::OPS)?);
    let trial = |entry: Entry| {
        let subject = Arc::clone(&subject);
        let name = format!("{}::{}", entry.family, entry.name());
        Trial::test(name, move || Ok(subject.survive(&entry, CALLS_PER_ENTRY)?))
    };
    let trials = Entry::load_all()?.into_iter().map(trial).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
