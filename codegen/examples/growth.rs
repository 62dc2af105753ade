//! Shows how the time to check and generate grows with the registry:
//! `cargo run --release -p opwright-codegen --example growth`.

use opwright_codegen::{Registry, Vocabulary, generate};
use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Instant;

const SIZES: [usize; 2] = [1_000, 10_000];
const ENTRIES_PER_FAMILY: usize = 50;
const ROUNDS: usize = 3;

/// Every other entry is lowered, and the rest decompose into the one before them.
fn entry(number: usize) -> String {
    let strategy = match number % 2 {
        0 => "kind: pointwise\n  lower: self * logistic(self) + factor".to_owned(),
        _ => format!("decompose: grown::op{}(self, factor)", number - 1),
    };
    format!(
        "- op: grown::op{number}\n  schema: op{number}(Tensor self, Scalar factor) -> Tensor\n  \
         {strategy}\n  samples: ['f32[2,3], 2']\n"
    )
}

fn seconds(entries: usize, vocabulary: &Vocabulary) -> Result<f64, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("ops.yaml");
    fs::write(&root, "version: 1\nfamilies: [family*.yaml]\n")?;
    for first in (0..entries).step_by(ENTRIES_PER_FAMILY) {
        let family: String = (first..first + ENTRIES_PER_FAMILY).map(entry).collect();
        fs::write(folder.path().join(format!("family{first}.yaml")), family)?;
    }
    let start = Instant::now();
    generate(&Registry::load(&root, vocabulary)?, vocabulary)?;
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<(), Box<dyn Error>> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let vocabulary = Vocabulary::built_in(&workspace.join("ir"), &workspace)?;
    for _ in 0..ROUNDS {
        let (small, large) = (seconds(SIZES[0], &vocabulary)?, seconds(SIZES[1], &vocabulary)?);
        println!("{SIZES:?} entries: {small:.2} s and {large:.2} s, {:.1} times", large / small);
    }
    Ok(())
}
