//! Every entry of the built-in registry gives PyTorch's recorded answers on XLA.

use opwright_generated::{OPS, SAMPLES};

fn main() -> std::process::ExitCode {
    opwright_samples::Suite::new(SAMPLES, &[OPS]).recordings("recorded").run()
}
