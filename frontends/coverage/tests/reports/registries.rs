//! A small registry, and ways to report on it and on changed copies.

use opwright_codegen::{Coverage, Registry, Vocabulary, generate};
use opwright_coverage::{Baseline, CoverageReport};
use std::path::Path;
use std::sync::LazyLock;

pub const BASE: &str = "\
# A family.

- op: sin
  kind: pointwise
  dtypes: [float]
  lower: sin(self)
  samples: ['f32[2]', 'bf16[]']

# In terms of the sine.
- op: cos
  decompose: sin(self)
  samples: ['f32[2]']

- op: alias
  view: self.clone()
  samples: ['f32[2]']

- op: tan
  decompose: alias(cos(self))
  samples: ['f32[2]']

- op: erf
  kind: pointwise
  host: {reason: Only PyTorch has it.}
  samples: ['f32[2]']

- op: erfc
  decompose: if self.rank() == 0 { erf(self) } else { sin(self) }
  samples: ['f32[2]']
";

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    Vocabulary::built_in(&workspace.join("ir"), &workspace).unwrap()
});

/// The coverage and the Rust of a registry with one family, in a file of this name.
pub fn compile(file: &str, family: &str) -> (Coverage, String) {
    let folder = tempfile::tempdir().unwrap();
    let root = "version: 1\nfamilies: [ops/*.yaml]\nexcluded: [{reason: No cuDNN., ops: [cudnn_convolution]}]";
    std::fs::create_dir(folder.path().join("ops")).unwrap();
    std::fs::write(folder.path().join("ops.yaml"), root).unwrap();
    std::fs::write(folder.path().join("ops").join(file), family).unwrap();
    let registry = Registry::load(&folder.path().join("ops.yaml"), &VOCABULARY).unwrap();
    (Coverage::of(&registry), generate(&registry, &VOCABULARY).unwrap())
}

pub fn report(family: &str) -> CoverageReport {
    let (coverage, rust) = compile("base.yaml", family);
    CoverageReport::new(coverage, rust)
}

/// What [`Baseline::read`] makes of a file with these bytes.
pub fn read(bytes: impl AsRef<[u8]>) -> Result<Baseline, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Baseline::read(&file).map_err(|error| error.to_string())
}
