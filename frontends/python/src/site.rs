//! Finds the user's line in Python's stack.

use pyo3::prelude::*;
use pyo3::{PyResult, intern};
use std::sync::{Arc, OnceLock};

/// Where the code that is not the user's lives.
pub struct Folders {
    /// PyTorch's and ours, whose frames say nothing that the op's name does not.
    pub hidden: Vec<String>,
    /// Those of installed packages and of the standard library.
    pub libraries: Vec<String>,
}

pub static FOLDERS: OnceLock<Folders> = OnceLock::new();

/// The innermost line outside any library, and the library's own if the call went through one.
pub fn current() -> Option<Arc<str>> {
    Python::try_attach(|py| find_line(py, FOLDERS.get()?).ok()?)?.map(Arc::from)
}

/// This runs no Python code and formats no Python object, in which a Ctrl-C could be raised and lost.
fn find_line(py: Python, folders: &Folders) -> PyResult<Option<String>> {
    let mut frame = py.import(intern!(py, "sys"))?.call_method0(intern!(py, "_getframe"))?;
    let mut in_library = None;
    while !frame.is_none() {
        let file = frame.getattr(intern!(py, "f_code"))?.getattr(intern!(py, "co_filename"))?;
        let file: String = file.extract()?;
        let line = || frame.getattr(intern!(py, "f_lineno"))?.extract::<i64>();
        let within = |folders: &[String]| folders.iter().find_map(|each| file.strip_prefix(each));
        if within(&folders.hidden).is_none() && !file.starts_with("<frozen ") {
            match (within(&folders.libraries), &in_library) {
                (None, None) => return Ok(Some(format!("{file}:{}", line()?))),
                (None, Some(inner)) => return Ok(Some(format!("{file}:{} (in {inner})", line()?))),
                (Some(short), None) => in_library = Some(format!("{short}:{}", line()?)),
                (Some(_), Some(_)) => {}
            }
        }
        frame = frame.getattr(intern!(py, "f_back"))?;
    }
    Ok(in_library)
}
