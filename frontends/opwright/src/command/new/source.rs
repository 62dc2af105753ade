//! Where a new crate takes opwright from.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

pub enum Source {
    Git { url: String, rev: Option<String> },
    Checkout(PathBuf),
}

impl Source {
    pub fn git(url: &str, rev: Option<&str>) -> Result<Self> {
        let url = url.strip_prefix("git+").unwrap_or(url);
        ensure!(
            url.contains("://"),
            "`{url}` is no URL. Cargo needs one that starts as `ssh://` does."
        );
        Ok(Self::Git { url: url.into(), rev: rev.map(String::from) })
    }

    pub fn checkout(folder: &Path) -> Result<Self> {
        let real = folder.canonicalize().ok();
        let real = real.filter(|real| real.join("frontends/opwright/Cargo.toml").is_file());
        let real =
            real.with_context(|| format!("{} is no checkout of opwright.", folder.display()))?;
        ensure!(real.to_str().is_some(), "{}: Cargo needs a path in UTF-8.", real.display());
        Ok(Self::Checkout(real))
    }

    /// The commit that pip or Cargo installed, or else the checkout that this was built in.
    pub fn of_this_command(direct_url: Option<&str>) -> Result<Self> {
        let built_in =
            || Self::checkout(Path::new(env!("CARGO_MANIFEST_DIR")).parent()?.parent()?).ok();
        direct_url
            .map_or_else(Self::installed_by_cargo, Self::installed_by_pip)
            .or_else(built_in)
            .context(
                "The source of this command is unknown or gone. Say where the crate should take \
             opwright from, with `--git URL` or `--path FOLDER`.",
            )
    }

    fn installed_by_pip(direct_url: &str) -> Option<Self> {
        let record: Value = serde_json::from_str(direct_url).ok()?;
        Self::git(record["url"].as_str()?, Some(record["vcs_info"]["commit_id"].as_str()?)).ok()
    }

    /// Cargo's record has a line such as `"opwright 0.1.0 (git+URL?branch=b#COMMIT)" = ["opwright"]`.
    fn installed_by_cargo() -> Option<Self> {
        let record = env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
        let start = concat!("\"opwright ", env!("CARGO_PKG_VERSION"), " (git+");
        let record = fs::read_to_string(record).ok()?;
        let (source, _) =
            record.lines().find_map(|line| line.strip_prefix(start))?.split_once(")\"")?;
        let (url, commit) = source.rsplit_once('#')?;
        Self::git(url.split('?').next()?, Some(commit)).ok()
    }

    /// The keys of a dependency on the crate in this folder of opwright.
    pub fn dependency(&self, folder: &str) -> String {
        // TOML reads a string of JSON's.
        let quoted = |text: &str| Value::from(text).to_string();
        match self {
            Self::Git { url, rev: None } => format!("git = {}", quoted(url)),
            Self::Git { url, rev: Some(rev) } => {
                format!("git = {}, rev = {}", quoted(url), quoted(rev))
            }
            Self::Checkout(root) => {
                format!("path = {}", quoted(&root.join(folder).to_string_lossy()))
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git { url, .. } => f.write_str(url),
            Self::Checkout(root) => root.display().fmt(f),
        }
    }
}
