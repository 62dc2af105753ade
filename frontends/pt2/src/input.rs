//! One of the user's inputs, as the export describes it.

use crate::expression::Expression;
use crate::schema::SymInt;
use crate::symbols::{GuardScope, Leaf};
use crate::{Cause, limits};
use itertools::Itertools;
use opwright_ir::{DType, HostTensor, Meta, Scalar};
use std::collections::BTreeMap;
use std::fmt;

/// Tensors by name, as a model takes them.
pub type Inputs = BTreeMap<String, HostTensor>;

/// One input of a model. It prints as `x: f32[?, 3]`, with a question mark for each dynamic size.
#[derive(Debug)]
pub struct Input {
    pub(crate) name: String,
    /// Its position among the graph's inputs.
    pub(crate) position: usize,
    dtype: DType,
    /// A tensor's sizes, or a dynamic integer's one value.
    pub(crate) dimensions: Vec<Dimension>,
    pub(crate) form: InputKind,
}

#[derive(Debug)]
pub(crate) enum InputKind {
    /// With the geometry that it had at export.
    Tensor { example: Meta },
    /// A Python `int` that was exported as dynamic. It is given as a 0-d `i64` tensor.
    Integer,
}

#[derive(Debug)]
pub(crate) struct Dimension {
    pub expression: Expression,
    pub example: i64,
}

impl Input {
    pub(crate) fn new(
        Leaf { name, position, .. }: Leaf,
        names: &mut GuardScope,
    ) -> Result<Self, Cause> {
        let unreadable = || {
            Cause::Unsupported(format!(
                "The input `{name}` has a size that is impossible, is more than arithmetic, or is \
                 nested more than {} deep.",
                limits::EXPRESSION_DEPTH
            ))
        };
        let (dtype, sizes, form) = if let Some(meta) = names.graph.tensor_values.get(name) {
            let dtype = meta.supported_dtype(name)?;
            let example = meta.example().ok_or_else(unreadable)?;
            (dtype, &meta.sizes[..], InputKind::Tensor { example })
        } else if let Some(value) = names.graph.sym_int_values.get(name) {
            (DType::I64, std::slice::from_ref(value), InputKind::Integer)
        } else {
            return Err(Cause::Unsupported(format!("The input `{name}` is no tensor or integer.")));
        };
        let dimension = |size: &SymInt| {
            Some(Dimension {
                expression: names.symbols.expression(size)?,
                example: size.example()?,
            })
        };
        let dimensions = sizes.iter().map(dimension).collect::<Option<_>>();
        let dimensions = dimensions.ok_or_else(unreadable)?;
        Ok(Self { name: name.into(), position, dtype, dimensions, form })
    }

    /// The name under which the input is given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The sizes that it had at export.
    pub fn example_sizes(&self) -> Vec<i64> {
        match self.form {
            InputKind::Tensor { .. } => self.dimensions.iter().map(|size| size.example).collect(),
            InputKind::Integer => Vec::new(),
        }
    }

    /// Zeros of the sizes that the input had at export, or the value that an integer had.
    pub(crate) fn example(&self) -> opwright_ir::Result<HostTensor> {
        match (&self.form, &self.dimensions[..]) {
            (InputKind::Integer, [value]) => HostTensor::from_slice(&[], &[value.example]),
            _ => HostTensor::zeros(self.dtype, &self.example_sizes()),
        }
    }

    /// The value of each dimension, if the dtype, the rank and the fixed sizes are right.
    pub(crate) fn measure(&self, tensor: &HostTensor) -> Result<Vec<i64>, String> {
        let values = match self.form {
            InputKind::Tensor { .. } => tensor.sizes().to_vec(),
            InputKind::Integer => tensor.scalars().take(1).map(Scalar::to_i64).collect(),
        };
        let fits = |(size, &value): (&Dimension, &i64)| size.is_dynamic() || size.example == value;
        let fault = if tensor.dtype() != self.dtype {
            "dtype"
        } else if tensor.sizes().len() != self.example_sizes().len()
            || !self.dimensions.iter().zip(&values).all(fits)
        {
            "shape"
        } else {
            return Ok(values);
        };
        let (name, dtype, sizes) = (&self.name, tensor.dtype(), tensor.sizes());
        Err(format!(
            "`{name}` has the wrong {fault}: it is {dtype}{sizes:?}, but the model takes {self}."
        ))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rank = self.example_sizes().len();
        let sizes = self.dimensions.iter().take(rank).map(|size| match size.is_dynamic() {
            true => "?".to_owned(),
            false => size.example.to_string(),
        });
        write!(f, "{}: {}[{}]", self.name, self.dtype, sizes.format(", "))
    }
}

impl Dimension {
    pub fn is_dynamic(&self) -> bool {
        self.expression.symbols().next().is_some()
    }
}
