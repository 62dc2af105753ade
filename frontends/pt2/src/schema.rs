//! The parts of PyTorch's export schema that running a model needs, as they lie in the JSON.
//!
//! The fields and variants are those of `torch/_export/serde/schema.py`. Unknown fields are
//! ignored, since a minor version of the schema may add some.

use crate::{Cause, limits};
use opwright_ir::{DType, MemoryFormat, Meta};
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use std::collections::{BTreeMap, HashMap};

/// The version that this reader was written for.
pub(crate) const VERSION: Version = Version { major: 8, minor: 20 };

/// Read before the rest, which another version may lay out in any way.
#[derive(Deserialize)]
pub(crate) struct VersionHeader {
    pub schema_version: Version,
}

#[derive(Clone, Copy, Deserialize, PartialEq, PartialOrd)]
pub(crate) struct Version {
    pub major: u64,
    pub minor: u64,
}

#[derive(Deserialize)]
pub(crate) struct ExportedProgram {
    pub graph_module: GraphModule,
    pub range_constraints: BTreeMap<String, RangeConstraint>,
    #[serde(default)]
    pub guards_code: Vec<String>,
}

/// Python's integers have no limit, and a `Dim` can have a `max` beyond 64 bits.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct RangeConstraint {
    pub min_val: Option<i128>,
    pub max_val: Option<i128>,
}

#[derive(Deserialize)]
pub(crate) struct GraphModule {
    pub graph: ExportedGraph,
    pub signature: GraphSignature,
    /// The first is the model itself.
    pub module_call_graph: Vec<ModuleCallEntry>,
}

#[derive(Deserialize)]
pub(crate) struct ModuleCallEntry {
    pub signature: Option<ModuleCallSignature>,
}

#[derive(Deserialize)]
pub(crate) struct ModuleCallSignature {
    pub forward_arg_names: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(crate) struct ExportedGraph {
    pub inputs: Vec<ExportedArgument>,
    pub outputs: Vec<ExportedArgument>,
    #[serde(deserialize_with = "crate::effects::plain_nodes")]
    pub nodes: Vec<ExportedNode>,
    pub tensor_values: HashMap<String, TensorMeta>,
    pub sym_int_values: HashMap<String, SymInt>,
}

#[derive(Deserialize)]
pub(crate) struct ExportedNode {
    pub target: String,
    pub inputs: Vec<NamedArgument>,
    pub outputs: Vec<ExportedArgument>,
    pub metadata: NodeMetadata,
    pub name: Option<String>,
    /// The name of the token that it gave, if it was an op with effects.
    #[serde(skip)]
    pub token: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct NodeMetadata {
    pub stack_trace: Option<String>,
    pub nn_module_stack: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct NamedArgument {
    pub name: String,
    pub arg: ExportedArgument,
}

#[derive(Deserialize)]
pub(crate) struct Named {
    pub name: String,
}

#[derive(Deserialize)]
pub(crate) struct GraphArgument {
    pub graph: ExportedGraph,
}

/// The schema has a union for each place that takes only some of these. They share their tags,
/// so this one type reads them all.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::enum_variant_names, reason = "these are the schema's names")]
pub(crate) enum ExportedArgument {
    AsNone(IgnoredAny),
    AsBool(bool),
    AsBools(Vec<bool>),
    AsInt(i128),
    AsInts(Vec<i64>),
    AsFloat(Float),
    AsFloats(Vec<Float>),
    AsComplex {
        real: Float,
        imag: Float,
    },
    AsString(String),
    AsScalarType(ScalarType),
    AsMemoryFormat(MemoryFormatCode),
    AsLayout(LayoutCode),
    AsDevice(IgnoredAny),
    AsName(String),
    AsTensor(Named),
    AsTensors(Vec<Named>),
    #[serde(rename = "as_sym_int")]
    #[serde(alias = "as_sym_float", alias = "as_sym_bool", alias = "as_optional_tensor")]
    AsSymbolic(Box<ExportedArgument>),
    #[serde(rename = "as_sym_ints")]
    #[serde(alias = "as_sym_floats", alias = "as_sym_bools", alias = "as_optional_tensors")]
    AsList(Vec<ExportedArgument>),
    AsGraph(Box<GraphArgument>),
    AsOperator(String),
    /// What no op in a registry can take. Read all the same, so that missing ops can be listed.
    #[serde(alias = "as_strings", alias = "as_nested_tensors", alias = "as_string_to_argument")]
    #[serde(rename = "as_custom_obj", alias = "as_int_lists", alias = "as_float_lists")]
    AsOther(IgnoredAny),
}

impl ExportedArgument {
    /// The name of the one value that this stands for, if it is no constant and no list.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::AsName(name) | Self::AsTensor(Named { name }) => Some(name),
            Self::AsSymbolic(inner) => inner.name(),
            _ => None,
        }
    }

    pub fn graph(&self) -> Option<&ExportedGraph> {
        if let Self::AsGraph(inner) = self { Some(&inner.graph) } else { None }
    }

    /// The names of all the values that it holds.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::AsTensors(items) => items.iter().map(|item| &*item.name).collect(),
            Self::AsList(items) => items.iter().flat_map(Self::names).collect(),
            single => single.name().into_iter().collect(),
        }
    }
}

/// A number, or one of the strings `Infinity`, `-Infinity` and `NaN`.
#[derive(Clone, Copy)]
pub(crate) struct Float(pub f64);

impl<'de> Deserialize<'de> for Float {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(f64),
            Word(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(number) => Ok(Self(number)),
            Written::Word(word) => word.parse().map(Self).map_err(D::Error::custom),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct ScalarType(u32);

impl ScalarType {
    pub fn dtype(self) -> Result<DType, Cause> {
        let unsupported = |name| Cause::Unsupported(format!("opwright has no {name} tensors."));
        Ok(match self.0 {
            1 => DType::U8,
            2 => DType::I8,
            3 => DType::I16,
            4 => DType::I32,
            5 => DType::I64,
            6 => DType::F16,
            7 => DType::F32,
            8 => DType::F64,
            9 => return Err(unsupported("complex32")),
            10 => DType::C64,
            11 => DType::C128,
            12 => DType::Bool,
            13 => DType::BF16,
            28 => DType::U16,
            29..=33 => return Err(unsupported("float8")),
            34 => DType::U32,
            35 => DType::U64,
            code => return Err(Cause::Unsupported(format!("The dtype {code} is unknown."))),
        })
    }
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct MemoryFormatCode(u32);

impl MemoryFormatCode {
    pub fn format(self) -> Result<MemoryFormat, Cause> {
        match self.0 {
            1 => Ok(MemoryFormat::Contiguous),
            2 => Ok(MemoryFormat::ChannelsLast),
            3 => Ok(MemoryFormat::ChannelsLast3d),
            4 => Ok(MemoryFormat::Preserve),
            code => Err(Cause::Unsupported(format!("The memory format {code} is unknown."))),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct LayoutCode(u32);

impl LayoutCode {
    pub fn require_strided(self) -> Result<(), Cause> {
        const STRIDED: u32 = 7;
        match self.0 {
            STRIDED => Ok(()),
            _ => Err(Cause::Unsupported("opwright has no sparse or MKL-DNN tensors.".into())),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct TensorMeta {
    pub dtype: ScalarType,
    pub sizes: Vec<SymInt>,
    pub strides: Vec<SymInt>,
    pub storage_offset: SymInt,
    pub layout: LayoutCode,
    pub device: ExportedDevice,
}

impl TensorMeta {
    /// The tensor as it was at export, unless that depended on the data or is impossible.
    pub fn example(&self) -> Option<Meta> {
        let ints = |ints: &[SymInt]| ints.iter().map(SymInt::example).collect::<Option<Vec<_>>>();
        let (dtype, offset) = (self.dtype.dtype().ok()?, self.storage_offset.example()?);
        Meta::strided(dtype, &ints(&self.sizes)?, &ints(&self.strides)?, offset).ok()
    }

    /// The dtype, if opwright can hold such a tensor at all.
    pub fn supported_dtype(&self, name: &str) -> Result<DType, Cause> {
        limits::AXES.check(format_args!("`{name}`"), self.sizes.len() as u64)?;
        self.layout.require_strided()?;
        self.dtype.dtype()
    }
}

#[derive(Deserialize)]
pub(crate) struct ExportedDevice {
    pub r#type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SymInt {
    AsInt(i64),
    AsExpr { expr_str: String, hint: Option<ExportedArgument> },
}

impl SymInt {
    /// The value at export, unless it depended on the data.
    pub fn example(&self) -> Option<i64> {
        match self {
            Self::AsInt(int) => Some(*int),
            Self::AsExpr { hint: Some(ExportedArgument::AsInt(int)), .. } => (*int).try_into().ok(),
            Self::AsExpr { .. } => None,
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct GraphSignature {
    pub input_specs: Vec<InputSpec>,
    pub output_specs: Vec<OutputSpec>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InputSpec {
    UserInput(IgnoredAny),
    ConstantInput(Named),
    #[serde(rename = "parameter", alias = "buffer", alias = "tensor_constant")]
    Weight {
        #[serde(rename = "parameter_name", alias = "buffer_name", alias = "tensor_constant_name")]
        name: String,
    },
    /// An object that no op of a registry takes, or a token that nothing reads.
    #[serde(rename = "custom_obj", alias = "token")]
    Other(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OutputSpec {
    /// What `ExportedProgram.module()` returns.
    #[serde(alias = "loss_output")]
    #[serde(alias = "gradient_to_parameter", alias = "gradient_to_user_input")]
    UserOutput(IgnoredAny),
    #[serde(rename = "buffer_mutation", alias = "parameter_mutation")]
    WeightMutation {
        #[serde(rename = "buffer_name", alias = "parameter_name")]
        name: String,
    },
    #[serde(rename = "user_input_mutation", alias = "token")]
    Other(IgnoredAny),
}

#[derive(Deserialize)]
pub(crate) struct PayloadConfig {
    pub config: HashMap<String, PayloadMeta>,
}

#[derive(Deserialize)]
pub(crate) struct PayloadMeta {
    pub path_name: String,
    pub use_pickle: bool,
    pub tensor_meta: Option<TensorMeta>,
}
