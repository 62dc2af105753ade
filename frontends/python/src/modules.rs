//! Finds the `nn.Module`s that an op is called within, for the profiler. It reads Python's stack,
//! since hooks on the modules would change what `torch.compile` traces.

use opwright_runtime::ModuleStack;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::OnceLock;

/// The code of the function through which every module is called.
pub static MODULE_CALL: OnceLock<Py<PyAny>> = OnceLock::new();

/// How many of the latest autograd nodes are remembered.
const NODES: usize = 1 << 18;

thread_local! {
    /// Where each autograd node was made, by its sequence number.
    static FORWARD: RefCell<BTreeMap<u64, Option<ModuleStack>>> = RefCell::default();
}

/// `node` is the thread's latest. The first op after it was made is the one that it belongs to.
pub fn of_forward(node: u64) -> Option<ModuleStack> {
    let modules = Python::try_attach(|py| named(&being_called(py).ok()?)).flatten();
    FORWARD.with_borrow_mut(|known| {
        known.entry(node).or_insert_with(|| modules.clone());
        if known.len() > NODES {
            known.pop_first();
        }
    });
    modules
}

pub fn of_backward(node: u64) -> Option<ModuleStack> {
    // Each node that adds to a leaf's gradient has the highest number, and no op has made it.
    (node != u64::MAX).then_some(())?;
    let modules = FORWARD.with_borrow(|known| known.get(&node)?.clone())?;
    Some(modules.iter().map(|name| format!("{name} (backward)")).collect())
}

/// The modules whose calls are in the stack, the innermost first.
fn being_called(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyAny>>> {
    let mut frame = py.import(intern!(py, "sys"))?.call_method0(intern!(py, "_getframe"))?;
    let mut modules = Vec::new();
    while !frame.is_none() {
        let code = frame.getattr(intern!(py, "f_code"))?;
        if MODULE_CALL.get().is_some_and(|call| code.is(call)) {
            modules.push(frame.getattr(intern!(py, "f_locals"))?.get_item(intern!(py, "self"))?);
        }
        frame = frame.getattr(intern!(py, "f_back"))?;
    }
    Ok(modules)
}

/// A module is named by its path from one that called it, or else by its class.
fn named(modules: &[Bound<PyAny>]) -> Option<ModuleStack> {
    let mut callers: Vec<(&Bound<PyAny>, String)> = Vec::new();
    for module in modules.iter().rev() {
        let path = callers.iter().rev().find_map(|(caller, name)| path_to(module, caller, name));
        let class = || Some(module.get_type().name().ok()?.to_string_lossy().into_owned());
        callers.push((module, path.or_else(class)?));
    }
    (!callers.is_empty()).then(|| callers.into_iter().map(|(_, name)| name).collect())
}

/// Searches by breadth, since `wanted` is mostly a child of `root`, or in a list that is one.
fn path_to(wanted: &Bound<PyAny>, root: &Bound<PyAny>, name: &str) -> Option<String> {
    let (mut open, mut seen) = (VecDeque::from([(root.clone(), name.to_owned())]), HashSet::new());
    while let Some((parent, path)) = open.pop_front() {
        let children = parent.getattr(intern!(root.py(), "_modules")).ok();
        let Some(children) = children.and_then(|all| all.cast_into::<PyDict>().ok()) else {
            continue;
        };
        for (key, child) in children.iter().filter(|(_, child)| seen.insert(child.as_ptr())) {
            let path = format!("{path}.{}", key.extract::<String>().ok()?);
            if child.is(wanted) {
                return Some(path);
            }
            open.push_back((child, path));
        }
    }
    None
}
