//! Every entry of the built-in registry gives PyTorch's recorded answers on XLA.

use opwright_generated::{OPS, SAMPLES};

/// The factorizations have yet to state their work.
const KNOWN_GROWTH: &[&str] = &[
    "cholesky",
    "det",
    "eig",
    "ldl",
    "lstsq",
    "lu",
    "matrix_functions",
    "qr",
    "solve",
    "solve_triangular",
    "svd",
];

fn main() -> std::process::ExitCode {
    opwright_samples::Suite::new(SAMPLES, &[OPS])
        .recordings("recorded")
        .known_growth(KNOWN_GROWTH)
        .run()
}
