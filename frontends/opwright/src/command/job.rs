//! What `run`, `lower` and `export` share: a model with inputs that fit it, and one run with its progress.

use super::progress;
use crate::pt2::{Cause, Export};
use crate::{
    BackendConfig, BackendKind, Download, Event, HostTensor, Inputs, OpTable, Options, Program,
    RandomState, Report, Runtime, Target,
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
    ops: OpTable,
    pub seed: u64,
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
    pub fn new(model: &Path, input: Option<&Path>, ops: OpTable) -> Result<Self> {
        let program = crate::open_with(model, &ops)?;
        let Some(input) = input else {
            if !program.inputs().is_empty() {
                let (model, inputs) = (model.display(), program.inputs().iter().format(", "));
                bail!("{model}: the model takes {inputs}. Name a safetensors file with --input.");
            }
            return Ok(Self { program, inputs: Inputs::new(), ops, seed: 0 });
        };
        let inputs = crate::read_tensors(input)?;
        program.check_inputs(&inputs).map_err(|error| match error.cause {
            Cause::Input(fault) => {
                anyhow!("{} does not fit {}: {fault}", input.display(), model.display())
            }
            _ => error.into(),
        })?;
        Ok(Self { program, inputs, ops, seed: 0 })
    }

    /// The same, but with no `input` on zeros, of the sizes that the model was exported with.
    pub fn on_inputs_or_zeros(model: &Path, input: Option<&Path>, ops: OpTable) -> Result<Self> {
        if input.is_some() {
            return Self::new(model, input, ops);
        }
        let program = crate::open_with(model, &ops)?;
        Ok(Self { inputs: program.example_inputs()?, program, ops, seed: 0 })
    }

    pub fn export(self, target: Target) -> Result<Export> {
        Ok(self.program.export(&self.inputs, target)?)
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
        let runtime = Arc::new(Runtime::new(config.start(Download::Never)?, self.ops, options));
        runtime.set_random_state(RandomState::new(self.seed, 0));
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
