//! Finds out which of opwright's flags a plugin takes. XLA retires flags, and then fails every
//! compile that names one.

use super::client::Client;
use super::executable::try_compile;
use crate::backend::BackendError;
use crate::backend::xla_flags::{self, Flag};
use std::path::Path;

/// It needs no generated code, and so compiles at once.
const EMPTY_MODULE: &str = "func.func @main() -> () { return }";

/// Those of the client's flags that the plugin at `path` takes. It must take each required one.
pub fn accepted(client: &Client, path: &Path) -> Result<Vec<Flag>, BackendError> {
    let try_with = |flags: &[Flag]| try_compile(client, EMPTY_MODULE, flags);
    // A compiler that fails with no flags has another fault, which the first real compile reports.
    if try_with(&client.flags).is_ok() || try_with(&[]).is_err() {
        return Ok(client.flags.clone());
    }
    let mut accepted = Vec::new();
    for &flag in &client.flags {
        match try_with(&[flag]) {
            Ok(()) => accepted.push(flag),
            Err(status) if flag.is_required => {
                let (path, option, reason) = (path.into(), flag.to_string(), status.message);
                return Err(BackendError::MissingOption { path, option, reason });
            }
            Err(_) => {}
        }
    }
    Ok(accepted)
}

/// The names of the flags that the client does without.
pub fn refused(client: &Client) -> Vec<String> {
    let names = xla_flags::for_platform(&client.platform).into_iter().map(|flag| flag.name);
    names.filter(|&name| client.flags.iter().all(|own| own.name != name)).map(Into::into).collect()
}
