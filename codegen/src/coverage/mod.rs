//! The status of every schema. It comes from the same model as the code, so the two cannot disagree.

mod baseline;
mod describe;
mod rules;
mod signature;
mod status;
mod trace;

pub use baseline::{Baseline, BaselineOp};
pub use status::{Status, Storage};

use crate::load::BridgeKernel;
use crate::model::{Backward, Registry};
use crate::schema::aten;
use crate::vocabulary::Definition;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What becomes of each op under one registry or several. Its JSON goes from a build script to
/// the crate that it builds, and is never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The version of PyTorch whose schemas these are.
    pub pytorch: String,
    /// Every ATen overload and every op with a stated schema, by full name.
    pub ops: BTreeMap<String, OpCoverage>,
    /// The functions that formulas can call, and the host kernels.
    pub functions: Vec<Definition>,
}

/// What becomes of one overload.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpCoverage {
    /// Its full name, such as `aten::add.Tensor`.
    pub name: String,
    /// Where it runs.
    pub status: Status,
    /// The most that it, or any op that it calls, assumes of storage. `None` if it has no entry.
    pub storage: Option<Storage>,
    /// Why it reaches the host, or why it has no entry.
    pub reason: Option<String>,
    /// The ops through which it reaches the host, ending with the one that runs there.
    pub chain: Vec<String>,
    /// Whether it can lead to PyTorch's own code, which an archive cannot call.
    pub needs_python: bool,
    /// The dtypes and categories to which its entry limits it. Empty if the entry sets no limit.
    pub dtypes: Vec<String>,
    /// The dtypes of the tensors in its entry's samples.
    pub sampled_dtypes: Vec<String>,
    /// How many samples its entry has.
    pub samples: usize,
    /// The file and line of its entry.
    pub source: Option<String>,
    /// The family of its entry.
    pub family: Option<String>,
    /// The entry's op, if this is a form derived from it.
    pub derived_from: Option<String>,
    /// Its signature. `None` for an op that neither PyTorch nor a registry declares.
    pub schema: Option<String>,
    /// Whether it belongs to Core ATen.
    pub core: bool,
    /// Whether PyTorch expands it before a device sees it. An archive keeps it.
    pub composite: bool,
    /// Its own gradient, if it is a composite op that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub backward: Option<Backward>,
    /// A Python expression that the PyTorch device can run in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub expansion: Option<String>,
    /// The kernel of the PyTorch device's bridge that takes its calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub bridge: Option<BridgeKernel>,
    /// What its entry says. `None` for a derived form too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub entry: Option<EntrySummary>,
}

/// What one entry says by itself, before its calls are followed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntrySummary {
    /// The status of its strategy alone, which is `host` if it has no other.
    pub strategy: Status,
    /// The reason that it gives for `host`.
    pub host_reason: Option<String>,
    /// Whether its `host` takes PyTorch's kernel.
    pub pytorch_kernel: bool,
    /// The ops that it calls.
    pub calls: Vec<Callee>,
    /// The name of each function that it calls, with its file and line.
    pub functions: Vec<(String, String)>,
    /// The sizes of its arguments and outputs, one to a line.
    #[serde(default)]
    pub signature: Vec<String>,
    /// Its other rules, each as a sentence.
    pub rules: Vec<String>,
    /// Calls that must give PyTorch's answer.
    pub samples: Vec<String>,
    /// Calls that must fail.
    pub rejects: Vec<String>,
    /// The entry as it is written, with the comment above it, after the templates that it uses.
    pub yaml: String,
}

/// An op that a decomposition calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Callee {
    /// Its full name.
    pub op: String,
    /// Whether the call stands in a branch or a loop.
    pub conditional: bool,
}

impl OpCoverage {
    /// An op of which only the name is known.
    #[doc(hidden)]
    pub fn missing(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(crate) fn is_registered(&self) -> bool {
        self.entry.is_some() || self.derived_from.is_some()
    }
}

impl Coverage {
    /// The coverage of `registry` alone. An op that decomposes into another registry's is missing
    /// until the two are [combined](Self::combine).
    pub fn of(registry: &Registry) -> Self {
        let ops = describe::ops(registry);
        let pytorch = aten().pytorch_version.to_owned();
        Self { pytorch, ops, functions: registry.functions.clone() }.traced()
    }

    /// The coverage of this registry with `later` on top. An entry of `later` replaces one of the
    /// same name, as it does at run time, and status is followed across the two.
    #[must_use]
    pub fn combine(mut self, later: Self) -> Self {
        for (name, op) in later.ops {
            let says_more = |known: &OpCoverage| {
                op.is_registered() || (!known.is_registered() && op.status < known.status)
            };
            if self.ops.get(&name).is_none_or(says_more) {
                self.ops.insert(name, op);
            }
        }
        let functions = self.functions.into_iter().chain(later.functions);
        self.functions = functions.unique_by(|each| (each.path(), each.source())).collect();
        self.traced()
    }

    fn traced(mut self) -> Self {
        trace::settle(&mut self.ops);
        self
    }
}
