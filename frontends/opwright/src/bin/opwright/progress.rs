//! Shows what a long command is doing, on standard error and only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

/// A spinner, which is cleared when it is dropped.
pub fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// Fetches the plugin if there is none, and says so even when there is no terminal.
pub fn fetch_plugin() -> opwright::Result<PathBuf> {
    opwright::fetch_plugin(|notice| drop(writeln!(io::stderr(), "{notice}")))
}
