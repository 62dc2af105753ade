//! A registry's tests, as a program that `cargo test` and `cargo ops` run.

use crate::entry::short_name;
use crate::growth::GrowthVerdict;
use crate::record::{Renew, record};
use crate::recording::{Recordings, advice};
use crate::replay::Verdict;
use crate::{SampledEntry, TestSubject};
use anyhow::{Result, ensure};
use clap::Parser;
use itertools::Itertools;
use libtest_mimic::{Completion, Failed, Trial};
use opwright_codegen::samples::Listing;
use opwright_ir::OpDef;
use opwright_runtime::CompilePolicy;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

const VARIATIONS_PER_ENTRY: usize = 50;

/// The tests of one registry. `family::op` replays an entry's samples. `family::op::variations`
/// checks that no random variation of them panics or exposes a faulty entry, and `family::op::growth`
/// that the entry's memory and work grow no faster than its tensors.
///
/// A crate makes this its `tests/samples.rs`, and sets `harness = false` for that test:
///
/// ```no_run
/// # use opwright_generated as my_ops;
/// # mod opwright { pub const DEFAULT_TABLES: &[&[&opwright_ir::OpDef]] = &[]; }
/// fn main() -> std::process::ExitCode {
///     let tables = [opwright::DEFAULT_TABLES, &[my_ops::OPS]].concat();
///     opwright_samples::Suite::new(my_ops::SAMPLES, &tables).run()
/// }
/// ```
pub struct Suite {
    samples: &'static str,
    tables: Vec<&'static [&'static OpDef]>,
    recordings: Recordings,
    growth_verdicts: Arc<Mutex<Vec<GrowthVerdict>>>,
}

/// Holds each entry's samples to PyTorch's recorded answers
#[derive(Parser)]
struct SuiteOptions {
    #[command(flatten)]
    harness: libtest_mimic::Arguments,
    /// Tests whose names contain one of these are run too
    #[arg(value_name = "FILTERS")]
    more_filters: Vec<String>,
    /// Take only the entries of these ops, each by its full name
    #[arg(long = "entry", value_name = "OP")]
    entries: Vec<String>,
    /// Record PyTorch's answers first. PYTHON names the interpreter
    #[arg(long, value_name = "WHICH")]
    record: Option<Renew>,
    /// Run each case only in the usual way, which saves time on a second backend
    #[arg(long, hide = true)]
    once: bool,
    /// Run the cases only on the interpreter, which takes seconds, or only on XLA
    #[arg(long, value_name = "SIDE")]
    only: Option<Side>,
    /// In place of the tests, compare this many variations of each entry with a live PyTorch
    #[arg(long, value_name = "COUNT", conflicts_with = "record")]
    explore: Option<usize>,
    /// The seed of those variations
    #[arg(long, default_value_t = 1, requires = "explore")]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Side {
    Interpreter,
    Xla,
}

impl Suite {
    /// Tests the registry that generated `samples`, its constant `SAMPLES`. `tables` has its `OPS`,
    /// after those of each registry that it builds on.
    pub fn new(samples: &'static str, tables: &[&'static [&'static OpDef]]) -> Self {
        Self {
            samples,
            tables: tables.to_vec(),
            recordings: Recordings("tests/recorded".into()),
            growth_verdicts: Arc::default(),
        }
    }

    /// Keeps PyTorch's answers in this folder of the crate, and not in `tests/recorded`.
    #[must_use]
    pub fn recordings(self, folder: impl Into<PathBuf>) -> Self {
        Self { recordings: Recordings(folder.into()), ..self }
    }

    /// Does what the command line says. It takes the arguments of any Rust test, and has `--help`.
    pub fn run(self) -> ExitCode {
        self.execute(SuiteOptions::parse()).unwrap_or_else(|error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        })
    }

    fn execute(self, mut options: SuiteOptions) -> Result<ExitCode> {
        let listings: Vec<Listing> = serde_json::from_str(self.samples)?;
        let entries = chosen(&listings, &options.entries)?;
        let mut subject =
            TestSubject { runs_once: options.once, ..TestSubject::on_xla(&self.tables)? };
        match options.only {
            Some(Side::Interpreter) => subject.sides = &[CompilePolicy::Never],
            Some(Side::Xla) => subject.sides = &[CompilePolicy::Always],
            None => {}
        }
        if let Some(count) = options.explore {
            return explore(&subject, &entries, options.seed, count);
        }
        let unrecorded = match options.record {
            Some(renew) => record(&self.recordings, &listings, &entries, renew)?,
            None => Vec::new(),
        };
        let entries = entries.into_iter().filter(|entry| !unrecorded.contains(&entry.name()));
        let mut trials = self.trials(&Arc::new(subject), entries);
        if options.entries.is_empty() {
            let check = move || no_leftovers(&self.recordings, &listings).map_err(failed);
            trials.push(Trial::test("every_recording_has_its_entry", check));
        }
        trials.retain(options.take_filters());
        let conclusion = libtest_mimic::run(&options.harness, trials);
        report_unscaled(&self.growth_verdicts.lock());
        ensure!(unrecorded.is_empty(), "these could not be recorded: {}", unrecorded.join(" "));
        Ok(conclusion.exit_code())
    }

    fn trials(
        &self,
        subject: &Arc<TestSubject>,
        entries: impl Iterator<Item = SampledEntry>,
    ) -> Vec<Trial> {
        let mut trials = Vec::new();
        for (family, members) in &entries.chunk_by(|entry| entry.family.clone()) {
            let recordings = self.recordings.clone();
            let lines = Arc::new(LazyLock::new(move || recordings.read(&family).map_err(failed)));
            for entry in members {
                let name = format!("{}::{}", entry.family, entry.name());
                let (shared, lines) = (Arc::new((Arc::clone(subject), entry)), Arc::clone(&lines));
                let varied = Arc::clone(&shared);
                trials.push(self.growth_trial(&name, Arc::clone(&shared)));
                trials.push(Trial::ignorable_test(&name, move || {
                    let (subject, entry) = &*shared;
                    let lines = lines.as_deref().map_err(Failed::clone)?;
                    Ok(match subject.replay(entry, lines).map_err(failed)? {
                        Verdict::Passed => Completion::Completed,
                        Verdict::NeedsPython => {
                            Completion::ignored_with("its kernel is PyTorch's own")
                        }
                    })
                }));
                trials.push(Trial::test(format!("{name}::variations"), move || {
                    let (subject, entry) = &*varied;
                    subject.survive(entry, VARIATIONS_PER_ENTRY).map_err(failed)
                }));
            }
        }
        trials
    }

    fn growth_trial(&self, name: &str, shared: Arc<(Arc<TestSubject>, SampledEntry)>) -> Trial {
        let verdicts = Arc::clone(&self.growth_verdicts);
        Trial::ignorable_test(format!("{name}::growth"), move || {
            let (subject, entry) = &*shared;
            match subject.check_growth(entry).inspect(|&verdict| verdicts.lock().push(verdict)) {
                Ok(GrowthVerdict::Unscaled) => {
                    Ok(Completion::ignored_with("no sample can be enlarged"))
                }
                Ok(_) => Ok(Completion::Completed),
                Err(error) => Err(failed(error)),
            }
        })
    }
}

fn report_unscaled(verdicts: &[GrowthVerdict]) {
    let count = |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count();
    let (bounded, unscaled) = (count(GrowthVerdict::Bounded), count(GrowthVerdict::Unscaled));
    if unscaled > 0 {
        println!("Growth is bounded in {bounded} entries, and {unscaled} could not be enlarged.");
    }
}

impl SuiteOptions {
    /// Whether a test is to run. `libtest_mimic` itself takes only one filter.
    fn take_filters(&mut self) -> impl Fn(&Trial) -> bool + use<> {
        let filters = self.harness.filter.take().into_iter().chain(self.more_filters.drain(..));
        let (filters, is_exact) = (filters.collect_vec(), self.harness.exact);
        move |trial| {
            let name = trial.name();
            let matches =
                |filter: &String| if is_exact { name == filter } else { name.contains(filter) };
            filters.is_empty() || filters.iter().any(matches)
        }
    }
}

/// The entries of `ops`, or all of them if there are none.
fn chosen(listings: &[Listing], ops: &[String]) -> Result<Vec<SampledEntry>> {
    for op in ops {
        ensure!(listings.iter().any(|listing| listing.op == *op), "`{op}` has no entry here");
    }
    let is_chosen = |listing: &&Listing| ops.is_empty() || ops.contains(&listing.op);
    listings.iter().filter(is_chosen).map(SampledEntry::parse).collect()
}

fn explore(
    subject: &TestSubject,
    entries: &[SampledEntry],
    seed: u64,
    count: usize,
) -> Result<ExitCode> {
    let mut differences = 0;
    let compared = subject.explore(entries, (seed, count), |entry, difference| {
        differences += 1;
        println!("{}: {difference}\n", entry.source);
    })?;
    ensure!(differences == 0, "{differences} of {compared} calls differ");
    println!("All {compared} calls agree with PyTorch.");
    Ok(ExitCode::SUCCESS)
}

fn failed(error: anyhow::Error) -> Failed {
    format!("{error:#}").into()
}

fn no_leftovers(recordings: &Recordings, listings: &[Listing]) -> Result<()> {
    for family in recordings.families()? {
        let members = listings.iter().filter(|listing| listing.family == family);
        let members = members.map(|listing| short_name(&listing.op)).collect_vec();
        let path = recordings.path_of(&family);
        ensure!(!members.is_empty(), "{} is of no family; delete it", path.display());
        for name in recordings.read(&family)?.into_iter().map(|line| line.entry) {
            ensure!(
                members.contains(&name),
                "{family} no longer has `{name}`; {}",
                advice(&family)
            );
        }
    }
    Ok(())
}
