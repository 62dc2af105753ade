//! The graph that this thread is building: StableHLO instructions, and the values over them.

use super::{Check, Parameter, Symbol, Target, Value, verify};
use crate::{DType, Error, Result, element_count};
use std::cell::RefCell;
use std::sync::Arc;

/// An SSA value of the StableHLO program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Ssa(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct TensorType {
    pub dtype: DType,
    pub sizes: Vec<i64>,
}

impl TensorType {
    pub fn new(dtype: DType, sizes: impl Into<Vec<i64>>) -> Self {
        Self { dtype, sizes: sizes.into() }
    }
}

#[derive(Debug, Default)]
pub(super) struct Instruction {
    pub name: &'static str,
    pub operands: Vec<Ssa>,
    pub attributes: Vec<(&'static str, String)>,
    pub regions: Vec<Block>,
    pub results: Vec<Ssa>,
    /// The ATen op whose lowering emitted it.
    pub origin: &'static str,
    pub site: Option<Arc<str>>,
}

#[derive(Debug)]
pub(super) struct Block {
    pub arguments: Vec<Ssa>,
    pub instructions: Vec<Instruction>,
    pub results: Vec<Ssa>,
}

impl Instruction {
    pub fn new(name: &'static str, operands: impl Into<Vec<Ssa>>) -> Self {
        Self { name, operands: operands.into(), ..Self::default() }
    }

    pub fn custom_call(target: &str, operands: &[Ssa]) -> Self {
        Self::new("stablehlo.custom_call", operands)
            .attribute("call_target_name", format!("{target:?}"))
    }

    pub fn attribute(mut self, name: &'static str, text: impl Into<String>) -> Self {
        self.attributes.push((name, text.into()));
        self
    }

    pub fn region(mut self, block: Block) -> Self {
        self.regions.push(block);
        self
    }

    /// Appends this to the current block.
    pub fn emit_all(mut self, types: Vec<TensorType>) -> Result<Vec<Ssa>> {
        self.results = types.into_iter().map(declare).collect::<Result<_>>()?;
        let results = self.results.clone();
        with_builder(|builder| {
            (self.origin, self.site) = (builder.origin, builder.site.clone());
            builder.instructions.push(self);
        });
        Ok(results)
    }

    pub fn emit(self, dtype: DType, sizes: impl Into<Vec<i64>>) -> Result<Ssa> {
        Ok(self.emit_all(vec![TensorType::new(dtype, sizes)])?[0])
    }
}

#[derive(Default)]
pub(super) struct Builder {
    pub target: Target,
    pub types: Vec<TensorType>,
    pub symbols: Vec<Symbol>,
    pub parameters: Vec<(Ssa, Parameter)>,
    /// The parameter that holds a zero.
    pub zero: Option<Ssa>,
    /// The instructions of the innermost open block.
    pub instructions: Vec<Instruction>,
    pub open_regions: usize,
    pub checks: Vec<(Value, Check)>,
    pub origin: &'static str,
    pub site: Option<Arc<str>>,
    /// How often the current lowering has drawn random numbers.
    pub draws: i64,
    pub error: Option<Error>,
}

impl Builder {
    /// The instruction that gives `ssa`, if it is in the innermost open block.
    pub fn definition(&self, ssa: Ssa) -> Option<&Instruction> {
        let place =
            self.instructions.partition_point(|each| each.results.iter().all(|own| own.0 < ssa.0));
        self.instructions.get(place).filter(|instruction| instruction.results.contains(&ssa))
    }
}

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

/// `access` must not call back into the builder.
pub(super) fn with_builder<T>(access: impl FnOnce(&mut Builder) -> T) -> T {
    BUILDER.with_borrow_mut(access)
}

/// A new SSA value. XLA aborts on an element count past `i64`, so every type is checked here.
pub(super) fn declare(ty: TensorType) -> Result<Ssa> {
    element_count(&ty.sizes)?;
    Ok(with_builder(|builder| {
        builder.types.push(ty);
        Ssa(builder.types.len() - 1)
    }))
}

pub(super) fn type_of(ssa: Ssa) -> TensorType {
    with_builder(|builder| builder.types[ssa.0].clone())
}

/// Runs one operation. If it fails, the builder keeps the error and `stand_in` is the result.
pub(super) fn or_keep_error<T>(stand_in: T, operation: impl FnOnce() -> Result<T>) -> T {
    operation().unwrap_or_else(|error| {
        with_builder(|builder| _ = builder.error.get_or_insert(error));
        stand_in
    })
}

/// Builds a region's block. `body` gets its arguments, and gives the SSA values that it returns.
pub(super) fn block(
    arguments: &[TensorType],
    body: impl FnOnce(&[Value]) -> Result<Vec<Ssa>>,
) -> Result<Block> {
    let arguments: Vec<Ssa> = arguments.iter().cloned().map(declare).collect::<Result<_>>()?;
    let values: Vec<Value> = arguments.iter().map(|&ssa| Value::of(ssa)).collect();
    let outer = with_builder(|builder| {
        builder.open_regions += 1;
        std::mem::take(&mut builder.instructions)
    });
    let results = body(&values);
    let instructions = with_builder(|builder| {
        builder.open_regions -= 1;
        std::mem::replace(&mut builder.instructions, outer)
    });
    Ok(Block { arguments, instructions, results: results? })
}

/// The SSA values of a region's results, which must have these types.
pub(super) fn returned(values: &[Value], types: &[TensorType]) -> Result<Vec<Ssa>> {
    verify!(
        values.len() == types.len(),
        "a region gives {} values, not {}",
        values.len(),
        types.len()
    );
    let each = values.iter().zip(types).map(|(value, ty)| {
        let symbol = value.adapted_to(ty.dtype)?.symbol();
        verify!(
            symbol.sizes == ty.sizes,
            "a region gives sizes {:?}, not {:?}",
            symbol.sizes,
            ty.sizes
        );
        symbol.in_logical_order()
    });
    each.collect()
}
