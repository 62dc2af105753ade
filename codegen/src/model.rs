//! A checked registry: what the generator emits code from, and what tools read.

use crate::Status;
use crate::formula::{Formula, Origin};
use crate::load::{BridgeKernel, Kind, OutDtype, Place, PromoteTo, WrittenAutocast};
use crate::pattern::Expectation;
use crate::samples::{Sample, Terms};
use crate::schema::{OpName, Schema};
use crate::vocabulary::Definition;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use crate::load::Compare;

/// A registry in which no fault was found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Registry {
    /// Family by family, in the order in which they are written.
    pub entries: Vec<Entry>,
    pub(crate) name: Option<String>,
    /// The functions that its formulas can call.
    pub(crate) functions: Vec<Definition>,
    /// Each op that has no entry on purpose.
    pub(crate) without_entries: BTreeMap<String, Exemption>,
    /// The files and folders that it was read from.
    pub(crate) inputs: Vec<PathBuf>,
}

impl Registry {
    /// What a check that found nothing says.
    pub fn summary(&self) -> String {
        let forms: usize = self.entries.iter().map(|entry| entry.forms.len()).sum();
        format!("no faults (entries: {}, derived forms: {forms})", self.entries.len())
    }
}

/// Why an op has no entry.
#[derive(Clone, Debug)]
pub(crate) struct Exemption {
    pub status: Status,
    pub reason: String,
    pub bridge: Option<BridgeKernel>,
}

/// One op, with the forms that derive from it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Its signature.
    pub schema: Schema,
    /// The stem of its file's name.
    pub family: String,
    /// Its file and line, such as `ops/nn/conv.yaml:41`.
    pub source: String,
    /// Calls that must give PyTorch's answer.
    pub samples: Vec<Sample>,
    /// Calls that must fail, as they do in PyTorch.
    pub rejects: Vec<Sample>,
    /// How the two are judged.
    pub terms: Terms,
    /// Each form comes after the one that it derives from.
    pub forms: Vec<Form>,
    /// The gradient of a composite op that a device takes whole.
    pub backward: Option<Backward>,
    pub(crate) expansion: Option<String>,
    pub(crate) is_itemwise: bool,
    pub(crate) place: Place,
    /// As it is written, with the comment above it, after the templates that it uses.
    pub(crate) text: String,
    pub(crate) replaces: bool,
    pub(crate) rules: Rules,
    /// `None` if the host does all the work.
    pub(crate) strategy: Option<Strategy>,
    pub(crate) host: Option<Host>,
    pub(crate) out_dtype: OutDtype,
    pub(crate) keeps_out_apart: bool,
    pub(crate) from_cpu: Vec<String>,
    pub(crate) reads_offset: bool,
    pub(crate) random_if: Option<String>,
    pub(crate) autocast: Option<WrittenAutocast>,
    pub(crate) bridge: Option<BridgeKernel>,
}

/// An op that computes an entry's gradient.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Backward {
    /// Its full name.
    pub op: String,
    /// The op that takes the entry's place in a forward pass, and gives more results for `op`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forward: Option<String>,
    /// A Python expression over the arguments: whether `torch.compile` gives a call on the CPU to `forward`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_cpu_if: Option<String>,
}

/// An overload that is computed by calling another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Form {
    /// Its signature.
    pub schema: Schema,
    /// How it differs from the op that it calls.
    pub kind: FormKind,
    /// The op that it calls: its entry's, or an earlier form.
    pub of: OpName,
    /// For each argument of that op, the position of this one's.
    pub(crate) args: Vec<Option<usize>>,
}

/// How a form differs from the op that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum FormKind {
    /// It is listed under `also`.
    Also,
    /// It writes the result to its first argument, as `add_` does.
    InPlace,
    /// It writes the results to its `out` arguments.
    Out,
    /// It takes lists, as `_foreach_add` does.
    Foreach,
    /// It copies a view, as `permute_copy` does.
    Copy,
}

/// What an entry says of a call's metadata.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    /// Names of dtypes and of their categories. Empty if any is accepted.
    pub dtypes: Vec<String>,
    /// Tensors that must have the dtype of the first of them.
    pub same_dtype: Vec<usize>,
    pub expectations: Vec<Expectation>,
    pub lets: Vec<(String, Formula)>,
    pub requirements: Vec<Requirement>,
    pub kind: Option<Kind>,
    pub promotion: Option<Promotion>,
    /// Whether `f16` and `bf16` are computed in `f32`, and rounded once.
    pub widens: bool,
    pub outputs: Outputs,
    /// The position of each mutated argument, with the condition under which it is.
    pub mutations: Vec<(usize, Option<Formula>)>,
}

/// A condition with its message, or else a call that raises its own.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub formula: Formula,
    pub message: Option<Message>,
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub text: String,
    /// The names whose values it shows, as `{name}`.
    pub shown: Vec<String>,
}

impl Requirement {
    pub fn reads(&self) -> impl Iterator<Item = &String> {
        self.formula.reads.iter().chain(self.message.iter().flat_map(|message| &message.shown))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Promotion {
    /// The arguments that decide the dtype, and are cast to it.
    pub positions: Vec<usize>,
    pub to: Option<PromoteTo>,
    /// Those that go straight to the widened dtype if they have one element.
    pub unrounded: Vec<usize>,
    /// Whether the schema's `dtype` argument overrides it.
    pub takes_dtype: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Outputs {
    /// The strategy alone decides them.
    Unstated,
    /// One formula gives them all.
    Together(Box<Formula>),
    Each(Vec<OutputRule>),
}

#[derive(Clone, Debug)]
pub(crate) struct OutputRule {
    pub name: String,
    pub base: OutputBase,
    pub shape: Option<Formula>,
    pub dtype: Option<Formula>,
    pub strides: Option<Strides>,
    pub when: Option<Formula>,
    pub on_cpu: bool,
}

/// What an output is before `shape`, `dtype` and `strides` override it.
#[derive(Clone, Debug)]
pub(crate) enum OutputBase {
    Rule(Formula),
    Like(Formula),
    /// As the entry's `kind` says.
    Usual,
    /// With the promoted dtype, or else that of the first tensor.
    Plain,
}

#[derive(Clone, Debug)]
pub(crate) enum Strides {
    Contiguous,
    Given(Box<Formula>),
}

#[derive(Clone, Debug)]
pub(crate) enum Strategy {
    /// With the positions of the scalars that are symbolic.
    Lower {
        formula: Formula,
        symbolic: BTreeSet<usize>,
    },
    Decompose(Formula),
    /// With the position of the argument whose storage is viewed.
    View {
        formula: Formula,
        base: usize,
    },
    Read(Formula),
}

impl Strategy {
    pub fn formula(&self) -> &Formula {
        match self {
            Self::Lower { formula, .. }
            | Self::Decompose(formula)
            | Self::View { formula, .. }
            | Self::Read(formula) => formula,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Host {
    pub when: Option<Formula>,
    /// `None` if it is PyTorch's.
    pub kernel: Option<HostKernel>,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub(crate) struct HostKernel {
    pub path: syn::Path,
    /// The arguments that it takes.
    pub positions: Vec<usize>,
    pub returns_result: bool,
    pub origin: Origin,
    pub definition: Definition,
}

impl Entry {
    /// Each of its texts that becomes Rust.
    pub(crate) fn origins(&self) -> Vec<&Origin> {
        let kernel = self.kernel().map(|kernel| &kernel.origin);
        self.formulas().map(|formula| &formula.origin).chain(kernel).collect()
    }

    /// The functions that its formulas name, and its kernel.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &Definition> {
        let kernel = self.kernel().map(|kernel| &kernel.definition);
        self.formulas().flat_map(|formula| &formula.functions).chain(kernel)
    }

    fn kernel(&self) -> Option<&HostKernel> {
        self.host.as_ref()?.kernel.as_ref()
    }

    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let (rules, host) = (&self.rules, self.host.as_ref());
        itertools::chain!(
            self.strategy.as_ref().map(Strategy::formula),
            host.and_then(|host| host.when.as_ref()),
            rules.expectations.iter().flat_map(Expectation::formulas),
            rules.lets.iter().map(|(_, formula)| formula),
            rules.requirements.iter().map(|requirement| &requirement.formula),
            rules.result_formulas(),
        )
    }
}

impl Rules {
    /// The names that `formulas` read, and those that the `let`s among them read in turn.
    pub fn reach<'a>(&self, formulas: impl IntoIterator<Item = &'a Formula>) -> BTreeSet<String> {
        self.through_lets(formulas.into_iter().flat_map(|formula| formula.reads.clone()).collect())
    }

    /// `names`, and those that the `let`s among them read in turn.
    pub fn through_lets(&self, mut names: BTreeSet<String>) -> BTreeSet<String> {
        for (name, formula) in self.lets.iter().rev() {
            if names.contains(name) {
                names.extend(formula.reads.clone());
            }
        }
        names
    }

    /// As [`Self::reach`], with what it takes to match the arguments that give sizes their names.
    pub fn needs(&self, formula: &Formula) -> BTreeSet<String> {
        self.expectations.iter().rev().fold(self.reach([formula]), |mut names, expectation| {
            if expectation.names_any(&names) {
                names.extend(self.reach(expectation.formulas()));
            }
            names
        })
    }

    /// The formulas on which the rule's result depends.
    pub fn result_formulas(&self) -> Vec<&Formula> {
        let mut formulas: Vec<&Formula> =
            self.mutations.iter().filter_map(|(_, when)| when.as_ref()).collect();
        match &self.outputs {
            Outputs::Unstated => {}
            Outputs::Together(formula) => formulas.push(formula),
            Outputs::Each(outputs) => {
                formulas.extend(outputs.iter().flat_map(OutputRule::formulas))
            }
        }
        formulas
    }
}

impl OutputRule {
    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let base = if let OutputBase::Rule(formula) | OutputBase::Like(formula) = &self.base {
            Some(formula)
        } else {
            None
        };
        let strides =
            if let Some(Strides::Given(formula)) = &self.strides { Some(&**formula) } else { None };
        [base, self.shape.as_ref(), self.dtype.as_ref(), strides, self.when.as_ref()]
            .into_iter()
            .flatten()
    }
}
