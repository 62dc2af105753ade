//! What `run` and `lower` share: a model with inputs that fit it, and one run with its progress.

use super::progress;
use crate::pt2::Cause;
use crate::{
    BackendConfig, BackendKind, Download, Event, HostTensor, Inputs, Options, Program, Report,
};
use anyhow::{Result, anyhow, bail};
use indicatif::{DecimalBytes, ProgressBar};
use itertools::Itertools;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub struct ArchiveRun {
    program: Program,
    inputs: Inputs,
}

pub struct Finished {
    pub outputs: Vec<Option<HostTensor>>,
    pub report: Report,
    /// The time to start XLA and to read the weights.
    pub loading: Duration,
    /// The time of the run, compiles included.
    pub running: Duration,
}

impl ArchiveRun {
    /// A run of `model` on the tensors in `input`, which a model that takes none can do without.
    pub fn new(model: &Path, input: Option<&Path>) -> Result<Self> {
        let program = crate::open(model)?;
        let Some(input) = input else {
            if !program.inputs().is_empty() {
                let (model, inputs) = (model.display(), program.inputs().iter().format(", "));
                bail!("{model}: the model takes {inputs}. Name a safetensors file with --input.");
            }
            return Ok(Self { program, inputs: Inputs::new() });
        };
        let inputs = crate::read_tensors(input)?;
        program.check_inputs(&inputs).map_err(|error| match error.cause {
            Cause::Input(fault) => {
                anyhow!("{} does not fit {}: {fault}", input.display(), model.display())
            }
            _ => error.into(),
        })?;
        Ok(Self { program, inputs })
    }

    /// A run of `model` on zeros, of the sizes that it was exported with.
    pub fn on_zeros(model: &Path) -> Result<Self> {
        let program = crate::open(model)?;
        Ok(Self { inputs: program.example_inputs()?, program })
    }

    /// Runs the model. `on_graph` is given the StableHLO of each graph before it is compiled.
    pub fn run(
        self,
        mut config: BackendConfig,
        mut options: Options,
        on_graph: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Finished> {
        if config.kind == BackendKind::Pjrt {
            // A download is no part of the time to load.
            config.plugin_path(Download::IfMissing)?;
        }
        let spinner = progress::spinner();
        let current = {
            let spinner = spinner.downgrade();
            move || spinner.upgrade().unwrap_or_else(ProgressBar::hidden)
        };
        config.notify = Arc::new({
            let current = current.clone();
            move |line| current().suspend(|| drop(writeln!(io::stderr(), "{line}")))
        });
        options.observer = Some(Arc::new(move |event| show(event, &current(), &on_graph)));

        let start = Instant::now();
        spinner.set_message(format!(
            "Loading {} of weights",
            DecimalBytes(self.program.weight_bytes())
        ));
        let runtime = crate::start_on(config.start(Download::Never)?, options);
        let model = self.program.load(&runtime)?;
        let loading = start.elapsed();

        spinner.set_message("Running");
        let outputs = model.run(self.inputs)?;
        let running = start.elapsed() - loading;
        Ok(Finished { outputs, report: runtime.report(), loading, running })
    }
}

fn show(event: Event, spinner: &ProgressBar, on_graph: &impl Fn(&str)) {
    if let Event::Compiling { module, .. } = event {
        spinner.suspend(|| on_graph(module));
        spinner.inc(1);
        spinner.set_message(format!("Compiling graph {}", spinner.position()));
    } else {
        spinner.set_message("Running");
    }
}
