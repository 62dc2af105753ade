//! What the package and the bridge need to know of single ops. It all comes from the registry's
//! entries and from the schemas, and none of it starts the runtime.

use crate::outside::{self, NewOp};
use opwright::OpTable;
use opwright::coverage::CoverageReport;
use opwright_codegen::schema::{self, Schema, aten};
use opwright_ir::{CastPolicy, ParamRole};
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

pub static REGISTRY: LazyLock<OpProperties> = LazyLock::new(OpProperties::read);

pub struct OpProperties {
    pub ops: OpTable,
    /// The schema that each of them was written for.
    pub schemas: HashMap<String, String>,
    /// Each op that the bridge carries out itself, with the name of its kernel there.
    pub bridge_kernels: BTreeMap<String, String>,
    /// Each op that `torch.autocast` changes on the device.
    pub autocast: HashMap<String, CastPolicy>,
    /// Each op whose entry has a `backward`, with the name and the schema of that op.
    pub own_gradients: Vec<(String, String, String)>,
    /// Those of them whose `backward` names a `forward` op.
    pub own_forwards: HashMap<String, ForwardOp>,
    /// Each of PyTorch's ops whose entry has an `expansion`, with that Python expression.
    pub expansions: Vec<(String, String)>,
    /// The ops that an outside crate declares. The lists above leave them out.
    pub new_ops: Vec<NewOp>,
}

/// The name, the schema and the `expansion` of a `forward` op, and the `on_cpu_if` beside it.
pub type ForwardOp = (String, String, String, Option<String>);

impl OpProperties {
    fn read() -> Self {
        let (report, ops) = (outside::report(), outside::ops());
        let new_ops = NewOp::all(&report, &ops);
        let is_new = |name: &str| new_ops.iter().any(|op| op.name == name);
        let mut own_gradients = own_gradients(&report);
        own_gradients.retain(|(op, ..)| !is_new(op));
        let bridged = report.ops().filter_map(|op| {
            let kernel = serde_json::to_value(op.bridge?).ok()?;
            Some((op.name.clone(), kernel.as_str()?.to_owned()))
        });
        let own_forwards = own_forwards(&report);
        let is_forward = |name: &str| own_forwards.values().any(|forward| forward.0 == name);
        let expanded = report
            .ops()
            .filter(|op| !is_forward(&op.name) && !is_new(&op.name))
            .filter_map(|op| Some((op.name.clone(), op.expansion.clone()?)));
        let served = report.ops().filter(|op| ops.get(&op.name).is_some());
        Self {
            schemas: served.filter_map(|op| Some((op.name.clone(), op.schema.clone()?))).collect(),
            autocast: autocast_policies(&ops, own_gradients.iter().map(|(op, ..)| &**op)),
            ops,
            bridge_kernels: bridged.collect(),
            expansions: expanded.collect(),
            own_gradients,
            own_forwards,
            new_ops,
        }
    }
}

fn own_gradients(report: &CoverageReport) -> Vec<(String, String, String)> {
    let each = report.ops().filter_map(|op| {
        let name = &op.backward.as_ref()?.op;
        let backward = report.ops().find(|other| other.name == *name)?;
        Some((op.name.clone(), name.clone(), backward.schema.clone()?))
    });
    each.collect()
}

fn own_forwards(report: &CoverageReport) -> HashMap<String, ForwardOp> {
    let each = report.ops().filter_map(|op| {
        let backward = op.backward.as_ref()?;
        let name = backward.forward.clone()?;
        let forward = report.ops().find(|other| other.name == name)?;
        let (schema, expansion) = (forward.schema.clone()?, forward.expansion.clone()?);
        Some((op.name.clone(), (name, schema, expansion, backward.on_cpu_if.clone())))
    });
    each.collect()
}

/// The policies for accelerators: PyTorch's, and those that entries state. It has none for the ops in `whole`, since it expands them.
/// Each of those takes the CPU's policy, or else that of the products in its expansion.
fn autocast_policies<'a>(
    ops: &OpTable,
    whole: impl Iterator<Item = &'a str>,
) -> HashMap<String, CastPolicy> {
    let listed = aten().iter().filter_map(|op| {
        Some((op.schema.name.to_string(), cast_policy(op.autocast.accelerator?)?))
    });
    let whole = whole.map(|op| {
        let on_cpu = aten().get(op).and_then(|op| cast_policy(op.autocast.cpu?));
        (op.to_owned(), on_cpu.unwrap_or(CastPolicy::LowerPrecision))
    });
    let outside_aten = ops.iter().filter(|op| aten().get(op.name).is_none());
    let stated = outside_aten.filter_map(|op| Some((op.name.to_owned(), op.autocast[1]?)));
    listed.chain(whole).chain(stated).collect()
}

/// `None` for an op with an autocast kernel of its own, which only CUDA has.
fn cast_policy(dumped: schema::CastPolicy) -> Option<CastPolicy> {
    use schema::CastPolicy as Dumped;
    Some(match dumped {
        Dumped::LowerPrecision => CastPolicy::LowerPrecision,
        Dumped::Fp32 => CastPolicy::Fp32,
        Dumped::Fp32SetOptDtype => CastPolicy::Fp32SetOptDtype,
        Dumped::Fp32AppendDtype => CastPolicy::Fp32AppendDtype,
        Dumped::Promote => CastPolicy::Promote,
        Dumped::Banned => CastPolicy::Banned,
        Dumped::Custom => return None,
    })
}

/// Whether the op with this schema depends on where a tensor lies in its storage. Of an op with no
/// entry, the schema tells as much as it would tell the generator.
pub fn reads_offset(schema: &str) -> bool {
    let name = schema.split('(').next().unwrap_or_default();
    match REGISTRY.ops.get(name) {
        Some(op) => op.position_of(ParamRole::Addressed).is_some(),
        None => Schema::parse(schema).is_ok_and(|schema| schema.storage_offset().is_some()),
    }
}

/// The argument that the entry of `op` names under `random_if`.
pub fn random_if(op: &str) -> Option<&'static str> {
    let op = REGISTRY.ops.get(op)?;
    Some(op.params[op.position_of(ParamRole::RandomIf)?].name)
}
