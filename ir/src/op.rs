//! A row of the generated table, and the two traits through which its functions reach the runtime.

use crate::{
    Arg, Decomposing, Derivation, HostTensor, Lowering, Meta, Output, Reading, Result, Scalar,
    Tensor, Value,
};

/// One overload of an op, as the generator compiled it.
#[derive(Debug)]
pub struct OpDef {
    /// The full name, such as `aten::add.Tensor`.
    pub name: &'static str,
    /// The file and line of its entry.
    pub source: &'static str,
    /// Whether its entry says that it takes the place of another registry's.
    #[doc(hidden)]
    pub replaces: bool,
    /// The schema's arguments, in order.
    pub params: &'static [Param],
    /// Its policy under `autocast` on the CPU, and on an accelerator.
    #[doc(hidden)]
    pub autocast: [Option<crate::CastPolicy>; 2],
    #[doc(hidden)]
    pub rule: Option<Rule>,
    #[doc(hidden)]
    pub strategy: Strategy,
    #[doc(hidden)]
    pub fallback: Option<Fallback>,
    /// The arguments whose new values follow the outputs of the rule, the lowering and the kernel.
    #[doc(hidden)]
    pub mutates: &'static [usize],
    /// If it takes the items of its lists in turn, the arguments that it writes.
    #[doc(hidden)]
    pub itemwise_writes: &'static [usize],
    #[doc(hidden)]
    pub returns: &'static [Return],
}

/// One argument in an op's schema.
#[derive(Debug)]
pub struct Param {
    /// Its name in the schema.
    pub name: &'static str,
    #[doc(hidden)]
    pub kind: ParamKind,
    #[doc(hidden)]
    pub optional: bool,
    #[doc(hidden)]
    pub default: Option<Literal>,
    #[doc(hidden)]
    pub may_be_on_cpu: bool,
    #[doc(hidden)]
    pub role: Option<ParamRole>,
}

/// What an argument means to a frontend.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamRole {
    /// The result depends on where this tensor lies in its storage.
    Addressed,
    /// An offset from the start of that storage.
    StorageOffset,
    /// If this is false or 0, the result depends on no random number.
    RandomIf,
}

#[doc(hidden)]
impl OpDef {
    pub fn position_of(&self, role: ParamRole) -> Option<usize> {
        self.params.iter().position(|param| param.role == Some(role))
    }
}

#[doc(hidden)]
impl Param {
    pub const fn new(name: &'static str, kind: ParamKind) -> Self {
        Self { name, kind, optional: false, default: None, may_be_on_cpu: false, role: None }
    }

    pub const fn or_none(self) -> Self {
        Self { optional: true, ..self }
    }

    pub const fn or_on_cpu(self) -> Self {
        Self { may_be_on_cpu: true, ..self }
    }

    pub const fn with_role(self, role: ParamRole) -> Self {
        Self { role: Some(role), ..self }
    }

    pub const fn with_default(self, default: Literal) -> Self {
        Self { default: Some(default), ..self }
    }
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Bool,
    Int,
    Float,
    Scalar,
    Str,
    DType,
    MemoryFormat,
    Tensor,
    /// With the length that it must have, as in `bool[3]`.
    Bools(Option<usize>),
    /// With the length to which a single number is repeated, as in `int[2]`.
    Ints(Option<usize>),
    Floats,
    Scalars,
    Tensors,
    OptionalTensors,
    /// A device, a layout or the like, which no entry can read.
    Opaque,
}

/// A default in a schema.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Scalar(Scalar),
    Str(&'static str),
    Ints(&'static [i64]),
    DType(crate::DType),
    MemoryFormat(crate::MemoryFormat),
}

/// Where one of a schema's returns comes from, under `lower`, `view` and `host`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Return {
    /// The next output.
    Output,
    /// All the outputs, as a list.
    OutputList,
    /// The mutated argument at this position.
    Argument(usize),
}

/// Checks a call, and predicts each output and then each mutated argument. `None` is absent.
#[doc(hidden)]
pub type Rule = OnMetadata<Vec<Option<Output>>>;

/// A generated function that sees only the arguments' metadata.
#[doc(hidden)]
pub type OnMetadata<T> = fn(&[Arg<Meta>]) -> Result<T>;

#[doc(hidden)]
#[derive(Debug)]
pub enum Strategy {
    Lower(Lower),
    Decompose(fn(&Decomposing) -> Result<Vec<Arg>>),
    /// New geometry on the storage of the argument at `base`.
    View {
        base: usize,
        geometry: OnMetadata<Vec<Option<Meta>>>,
    },
    Read(fn(&Reading) -> Result<Vec<Arg>>),
    Derived(Derivation),
    /// The fallback does all the work.
    Host,
}

#[doc(hidden)]
#[derive(Debug)]
pub struct Lower {
    pub function: fn(&Lowering) -> Result<Vec<Option<Value>>>,
    /// The arguments that it reads as values: tensors, and symbolic scalars.
    pub operands: &'static [usize],
    /// False if no call of it can make a check. Otherwise the runtime finds out for each call.
    pub may_check: bool,
    /// The same, for drawing random numbers.
    pub may_draw: bool,
    /// False if it cannot depend on where a tensor lies in its storage.
    pub may_read_offset: bool,
}

/// An op's way to the host.
#[doc(hidden)]
#[derive(Debug)]
pub struct Fallback {
    pub reason: &'static str,
    /// Whether this call takes it. With `None`, every call does.
    pub when: Option<OnMetadata<bool>>,
    /// With `None` it takes PyTorch's kernel, which only the Python device can call.
    pub shim: Option<Shim>,
}

#[doc(hidden)]
pub type Shim = fn(&mut dyn Host, &[Arg]) -> Result<Vec<Arg>>;

/// What the runtime offers a decomposition: calls to other entries, and copies. No memory.
#[doc(hidden)]
pub trait Dispatch {
    /// Calls the op with this full name.
    fn call(&self, op: &str, args: Vec<Arg>) -> Result<Vec<Arg>>;

    /// A new tensor laid out as `meta`, with the values of `source`, broadcast and cast.
    fn copy(&self, source: &Tensor, meta: &Meta) -> Result<Tensor>;

    /// Writes `source`, broadcast and cast, to the elements of `target`. The storage grows if
    /// `target` reaches past its end.
    fn assign(&self, target: &Tensor, source: &Tensor) -> Result<()>;

    /// Computes a tensor of one element, and gives its value.
    fn item(&self, tensor: &Tensor) -> Result<Scalar>;
}

/// What the runtime offers a shim, and nothing else: the way to host memory and back.
#[doc(hidden)]
pub trait Host {
    /// Computes every tensor among `args`, and brings it to the host.
    fn fetch(&mut self, args: &[Arg]) -> Result<Vec<Arg<HostTensor>>>;

    /// Checks a kernel's results against the rule, uploads them, and writes back what was mutated.
    fn finish(&mut self, results: Vec<Option<HostTensor>>) -> Result<Vec<Arg>>;
}
