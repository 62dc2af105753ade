//! Shows how the time and the memory to check and generate grow with the registry:
//! `cargo run --release -p opwright-codegen --example growth`.

use opwright_codegen::{Coverage, Registry, Vocabulary, generate};
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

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

/// The most memory that this process has had, as Linux counts it.
fn peak_megabytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.ok_or("no peak is given")?.trim().parse::<f64>()? / 1024.0)
}

/// The seconds that this many entries take, and the peak of memory.
fn measure(entries: usize) -> Result<[f64; 2]> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let vocabulary = Vocabulary::built_in(&workspace.join("ir"), &workspace)?;
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("ops.yaml");
    fs::write(&root, "version: 1\nfamilies: [family*.yaml]\n")?;
    for first in (0..entries).step_by(ENTRIES_PER_FAMILY) {
        let family: String = (first..first + ENTRIES_PER_FAMILY).map(entry).collect();
        fs::write(folder.path().join(format!("family{first}.yaml")), family)?;
    }
    let start = Instant::now();
    let registry = Registry::load(&root, &vocabulary)?;
    let _outputs = black_box((generate(&registry, &vocabulary)?, Coverage::of(&registry)));
    Ok([start.elapsed().as_secs_f64(), peak_megabytes()?])
}

/// A peak never falls, so each size gets a process of its own.
fn measure_apart(entries: usize) -> Result<[f64; 2]> {
    let mut command = Command::new(env::current_exe()?);
    let output = command.arg(entries.to_string()).stderr(Stdio::inherit()).output()?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn main() -> Result<()> {
    if let Some(entries) = env::args().nth(1) {
        println!("{:?}", measure(entries.parse()?)?);
        return Ok(());
    }
    for _ in 0..ROUNDS {
        let (small, large) = (measure_apart(SIZES[0])?, measure_apart(SIZES[1])?);
        for ((small, large), unit) in small.into_iter().zip(large).zip(["s", "MiB at the peak"]) {
            let ratio = large / small;
            println!("{SIZES:?} entries: {small:.2} and {large:.2} {unit}, {ratio:.1} times");
        }
    }
    Ok(())
}
