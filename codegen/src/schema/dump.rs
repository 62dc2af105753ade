//! ATen's overloads, as `tools/dump_schemas.py` found them in PyTorch's dispatcher.

use super::{Schema, words};
use indexmap::IndexMap;
use itertools::Itertools;
use std::sync::LazyLock;

/// The dump's text.
pub const ATEN: &str = include_str!("../../data/aten.tsv");

/// Every `aten::` overload.
pub fn aten() -> &'static Dump {
    static DUMP: LazyLock<Dump> =
        LazyLock::new(|| Dump::parse(ATEN).expect("the committed dump parses, as a test shows"));
    &DUMP
}

/// The overloads of one version of PyTorch.
#[derive(Debug)]
pub struct Dump {
    /// Such as `2.16.0`.
    pub pytorch_version: &'static str,
    ops: IndexMap<String, DumpedOp>,
}

impl Dump {
    /// The overload with this full name, such as `aten::add.Tensor`.
    pub fn get(&self, name: &str) -> Option<&DumpedOp> {
        self.ops.get(name)
    }

    /// Every overload, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &DumpedOp> {
        self.ops.values()
    }

    /// Their full names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.ops.keys().map(String::as_str)
    }

    fn parse(text: &'static str) -> Result<Self, String> {
        let mut lines = text.lines();
        let version = lines.next().and_then(|line| line.strip_prefix("pytorch\t"));
        let pytorch_version = version.ok_or("the first line names no version")?;
        let ops = lines.skip(1).map(|line| {
            let op = DumpedOp::parse(line).map_err(|cause| format!("{cause}, in: {line}"))?;
            Ok::<_, String>((op.schema.name.to_string(), op))
        });
        Ok(Self { pytorch_version, ops: ops.try_collect()? })
    }
}

/// What the dispatcher knows of one overload.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedOp {
    /// Its signature.
    pub schema: Schema,
    /// Its `torch.Tag`s, such as `pointwise`.
    pub tags: Vec<&'static str>,
    /// It is CompositeImplicitAutograd with no CPU kernel, so PyTorch expands it for a device.
    pub composite: bool,
    /// A call on CPU tensors reaches a kernel, the CPU's own or a composite one.
    pub has_cpu_kernel: bool,
    /// What autocast does to its arguments.
    pub autocast: Autocast,
}

impl DumpedOp {
    /// Whether it belongs to Core ATen.
    pub fn is_core(&self) -> bool {
        self.tags.contains(&"core")
    }

    fn parse(line: &'static str) -> Result<Self, String> {
        let cells = line.split('\t').collect_array().ok_or("expected six columns")?;
        let [schema, tags, composite, has_cpu_kernel, cpu, accelerator] = cells;
        let policy = |cell| match cell {
            "-" => Ok(None),
            _ => CastPolicy::from_name(cell).map(Some).ok_or("unknown autocast policy"),
        };
        Ok(Self {
            schema: Schema::parse(schema).map_err(|error| error.message)?,
            tags: tags.split(',').filter(|&tag| tag != "-").collect(),
            composite: composite == "1",
            has_cpu_kernel: has_cpu_kernel == "1",
            autocast: Autocast { cpu: policy(cpu)?, accelerator: policy(accelerator)? },
        })
    }
}

/// An op's policy in each of PyTorch's two lists. With `None`, autocast leaves it alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Autocast {
    /// Under `autocast("cpu")`.
    pub cpu: Option<CastPolicy>,
    /// Under `autocast("cuda")`, whose list other accelerators share.
    pub accelerator: Option<CastPolicy>,
}

words! {
    /// `at::autocast::CastPolicy`. A `banned` op raises, and a `custom` one has its own kernel.
    CastPolicy {
        LowerPrecision = "lower_precision_fp",
        Fp32 = "fp32",
        Fp32SetOptDtype = "fp32_set_opt_dtype",
        Fp32AppendDtype = "fp32_append_dtype",
        Promote = "promote",
        Banned = "banned",
        Custom = "custom",
    }
}
