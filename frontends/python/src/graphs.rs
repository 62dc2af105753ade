//! Captures and replays graphs for `torch.compile`. Tensors reach the core only through PyTorch's
//! dispatcher, so these are ops, which `opwright/_compiler/capture.py` declares.

use crate::abi::FlatValue;
use crate::convert;
use opwright::{Arg, Runtime, Tensor};
use opwright_runtime::{Capture, Captured, Error, RandomState, Result};
use parking_lot::RwLock;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

pub const NAMESPACE: &str = "opwright_graph::";

static CAPTURED: RwLock<BTreeMap<i64, Arc<Captured>>> = RwLock::new(BTreeMap::new());

thread_local! {
    static CAPTURE: RefCell<Option<Rc<Capture>>> = const { RefCell::new(None) };
}

/// The capture that takes this thread's calls.
pub fn current() -> Option<Rc<Capture>> {
    CAPTURE.with_borrow(Clone::clone)
}

pub fn abandon() {
    CAPTURE.set(None);
}

pub fn forget(graph: i64) {
    CAPTURED.write().remove(&graph);
}

/// Each of the ops takes `(int[] graphs, Tensor[] tensors)`, and gives `(int, Tensor[])`.
pub fn call(
    action: &str,
    values: &[FlatValue],
    runtime: &Runtime,
    draw: &dyn Fn() -> RandomState,
) -> Result<Vec<Arg>> {
    let (graphs, tensors) = convert::numbers_and_tensors(values)?;
    let (graph, tensors): (i64, Vec<Tensor>) = match (action, &graphs[..], CAPTURE.take()) {
        ("begin", _, None) => {
            let capture = Rc::new(Capture::new(runtime, &tensors)?);
            CAPTURE.set(Some(Rc::clone(&capture)));
            (-1, capture.stand_ins.clone())
        }
        ("finish", &[graph, is_requested], Some(capture)) => {
            CAPTURED.write().insert(graph, Arc::new(capture.finish(&tensors, is_requested != 0)?));
            (graph, Vec::new())
        }
        ("replay", _, None) => match fitting(&graphs, &tensors) {
            Some((graph, captured)) => (graph, captured.replay(runtime, &tensors, draw)?),
            None => (-1, Vec::new()),
        },
        _ => {
            let message = format!("`{action}` is out of order in a capture.");
            return Err(Error::Tensor(opwright_ir::Error::Invalid(message)));
        }
    };
    Ok(vec![graph.into(), Arg::Tensors(tensors)])
}

fn fitting(graphs: &[i64], tensors: &[Tensor]) -> Option<(i64, Arc<Captured>)> {
    let captured = CAPTURED.read();
    let mut known = graphs.iter().filter_map(|graph| Some((*graph, captured.get(graph)?)));
    known.find(|(_, each)| each.fits(tensors)).map(|(graph, each)| (graph, Arc::clone(each)))
}
