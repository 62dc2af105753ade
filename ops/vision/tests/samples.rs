//! Every entry gives torchvision's recorded answers.

use opwright_vision::{OPS, SAMPLES};

fn main() -> std::process::ExitCode {
    opwright_samples::Suite::new(SAMPLES, &[opwright_generated::OPS, OPS]).run()
}
