//! The registry that a command works on, and the crate that builds it.

use anyhow::{Context, Result, bail};
use opwright_codegen::{Error, Outline, Registry, Vocabulary, render};
use std::path::{Path, PathBuf};

const ROOT_FILE: &str = "ops.yaml";

pub struct Project {
    /// Its ops.yaml, by a path from the working folder.
    pub root: PathBuf,
    /// Whether it is opwright's own.
    pub is_built_in: bool,
}

/// The checkout that this program was built in.
fn opwright() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.ancestors().nth(2).unwrap_or(package)
}

impl Project {
    pub fn find(given: Option<PathBuf>) -> Result<Self> {
        let root = match given {
            Some(folder) if folder.is_dir() => folder.join(ROOT_FILE),
            Some(file) => file,
            None => nearest_root()?,
        };
        let real = root.canonicalize().with_context(|| root.display().to_string())?;
        let is_built_in = opwright().join(ROOT_FILE).canonicalize().is_ok_and(|own| own == real);
        Ok(Self { root, is_built_in })
    }

    /// The folder of its ops.yaml. It is empty for the working folder.
    pub fn folder(&self) -> &Path {
        self.root.parent().unwrap_or(Path::new(""))
    }

    /// What can be read of it, whatever faults it has.
    pub fn outline(&self) -> Result<Outline> {
        Ok(Outline::read(&self.root)?)
    }

    /// What its formulas can name.
    pub fn vocabulary(&self) -> Result<Vocabulary> {
        let mut vocabulary = Vocabulary::built_in(&opwright().join("ir"), opwright())?;
        if !self.is_built_in {
            self.add_bases(&mut vocabulary)?;
            vocabulary.add_crate(self.folder(), "crate")?;
        }
        Ok(vocabulary)
    }

    /// The checked registry. Its faults go to standard error.
    pub fn load(&self) -> Result<Registry> {
        match Registry::load(&self.root, &self.vocabulary()?) {
            Err(Error::Faults(faults)) => {
                anstream::eprintln!("{}", render(&faults, true));
                let plural = if faults.len() == 1 { "" } else { "s" };
                bail!("{}: the registry has {} fault{plural}", self.root.display(), faults.len())
            }
            loaded => Ok(loaded?),
        }
    }

    /// Adds the registries that come with opwright, up to this one.
    fn add_bases(&self, vocabulary: &mut Vocabulary) -> Result<()> {
        vocabulary.add_base(&Registry::load(&opwright().join(ROOT_FILE), vocabulary)?);
        let vision = opwright().join("ops/vision");
        if vision.join(ROOT_FILE).canonicalize()? != self.root.canonicalize()? {
            let mut its_own = vocabulary.clone();
            its_own.add_crate(&vision, "crate")?;
            vocabulary.add_base(&Registry::load(&vision.join(ROOT_FILE), &its_own)?);
        }
        Ok(())
    }
}

fn nearest_root() -> Result<PathBuf> {
    let depth = std::env::current_dir()?.ancestors().count();
    let mut candidates = (0..depth).map(|up| PathBuf::from("../".repeat(up)).join(ROOT_FILE));
    let found = candidates.find(|candidate| candidate.is_file());
    found.context("there is no ops.yaml in this folder or above it; name one with `--registry`")
}
