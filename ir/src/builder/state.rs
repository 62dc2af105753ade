//! The program that this thread is building: its values, and the blocks that are still open.

use super::{Check, Target, Value, verify};
use crate::program::{
    Block, Instruction, Location, Op, Parameter, TensorType, ValueId, ValueIds, ValueInfo,
};
use crate::{Error, Result, Scalar, element_count};
use std::cell::RefCell;

#[derive(Default)]
pub(crate) struct Builder {
    /// Tells this graph's values from those of all others. It is 0 while no graph is open.
    pub graph: u32,
    pub target: Target,
    pub values: Vec<ValueInfo>,
    /// Where each of `values` is defined.
    places: Vec<Place>,
    /// `main`, and then each region that is being built within the one before.
    open: Vec<OpenBlock>,
    opened_blocks: u32,
    /// One for each argument of `main`.
    pub parameters: Vec<Parameter>,
    /// The argument that holds a zero.
    pub zero: Option<ValueId>,
    pub checks: Vec<(Value, Check)>,
    /// How many of the open regions are a model's own control flow, which hands its checks on.
    pub model_regions: usize,
    pub locations: Vec<Location>,
    /// The one of `locations` that new instructions get.
    pub location: u32,
    /// How often the current lowering has drawn random numbers.
    pub draws: i64,
    /// Whether a caller up the stack catches [`Poisoned`].
    pub can_unwind: bool,
    /// The first error. A graph that has one is poisoned, and gives no program.
    pub error: Option<Error>,
}

#[derive(Clone, Copy)]
struct Place {
    block: u32,
    /// The index of the instruction, which is past the end for an argument.
    instruction: u32,
}

struct OpenBlock {
    id: u32,
    captures: bool,
    block: Block,
}

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

/// `access` must not call back into the builder.
pub(crate) fn with_builder<T>(access: impl FnOnce(&mut Builder) -> T) -> T {
    BUILDER.with_borrow_mut(access)
}

/// What a lowering unwinds with at its first error.
pub(super) struct Poisoned;

/// Runs one operation. If it fails, the graph is poisoned and the lowering ends here, since code that
/// went on with a made-up value could panic or never stop. Where nothing can unwind, `stand_in` is
/// the result.
pub(crate) fn or_poison<T>(stand_in: T, operation: impl FnOnce() -> Result<T>) -> T {
    operation().unwrap_or_else(|error| {
        poison(error);
        stand_in
    })
}

#[cold]
fn poison(error: Error) {
    let can_unwind = with_builder(|builder| {
        builder.error.get_or_insert(error);
        builder.can_unwind
    });
    if can_unwind {
        std::panic::resume_unwind(Box::new(Poisoned));
    }
}

impl Builder {
    pub(crate) fn ty(&self, value: ValueId) -> &TensorType {
        &self.values[value.index()].ty
    }

    pub(crate) fn splat_of(&self, value: ValueId) -> Option<Scalar> {
        self.values[value.index()].splat
    }

    /// The instruction that gives `value`, if that is in the innermost open block.
    pub(crate) fn definition(&self, value: ValueId) -> Option<&Instruction> {
        let place = self.places[value.index()];
        let open = self.open.last().filter(|open| open.id == place.block)?;
        open.block.instructions.get(place.instruction as usize).map(Box::as_ref)
    }

    /// The operand of the reshape that gives `value`, or else `value` itself.
    pub(crate) fn before_reshape(&self, value: ValueId) -> ValueId {
        let reshape = self.definition(value).filter(|definition| definition.op == Op::Reshape);
        reshape.map_or(value, |reshape| reshape.operands[0])
    }

    pub(super) fn main(&self) -> &Block {
        &self.open[0].block
    }

    pub(crate) fn is_in_region(&self) -> bool {
        self.open.len() > 1
    }

    pub(super) fn is_in_a_lowerings_region(&self) -> bool {
        self.open.len() > 1 + self.model_regions
    }

    /// A value that nothing defines yet. XLA aborts on an element count past `i64`, so every type
    /// is checked here.
    pub(crate) fn declare(&mut self, ty: TensorType) -> Result<ValueId> {
        verify!(self.graph != 0, "a value is made with no graph open, which only a lowering has");
        element_count(&ty.sizes)?;
        self.values.push(ValueInfo { ty, splat: None });
        self.places.push(Place { block: u32::MAX, instruction: u32::MAX });
        Ok(ValueId(self.values.len() as u32 - 1))
    }

    /// A constant that is filled with `number`, which the type's dtype must hold exactly.
    pub(crate) fn splat(&mut self, number: Scalar, ty: TensorType) -> Result<ValueId> {
        let value = self.declare(ty)?;
        self.values[value.index()].splat = Some(number);
        Ok(value)
    }

    /// A new argument of `main`.
    pub(crate) fn add_parameter(&mut self, parameter: Parameter) -> Result<ValueId> {
        let value = self.declare(TensorType::new(parameter.dtype, &parameter.sizes))?;
        self.places[value.index()].block = self.open[0].id;
        self.open[0].block.arguments.push(value);
        self.parameters.push(parameter);
        Ok(value)
    }

    /// Appends an instruction, whose results are already declared, to the innermost open block.
    pub(crate) fn push(&mut self, instruction: Box<Instruction>) {
        let Some(OpenBlock { id, block, .. }) = self.open.last_mut() else { return };
        let place = Place { block: *id, instruction: block.instructions.len() as u32 };
        instruction.results.iter().for_each(|result| self.places[result.index()] = place);
        block.instructions.push(instruction);
    }

    /// Appends an instruction with results of these types.
    pub(crate) fn emit_all(
        &mut self,
        op: Op,
        operands: ValueIds,
        regions: Vec<Block>,
        types: impl IntoIterator<Item = TensorType>,
    ) -> Result<ValueIds> {
        let results: ValueIds =
            types.into_iter().map(|ty| self.declare(ty)).collect::<Result<_>>()?;
        let location = self.location;
        self.push(Box::new(Instruction {
            op,
            operands,
            regions,
            results: results.clone(),
            location,
        }));
        Ok(results)
    }

    /// Appends an instruction with one result and no region.
    pub(crate) fn emit(&mut self, op: Op, operands: &[ValueId], ty: TensorType) -> Result<ValueId> {
        let (result, operands) = (self.declare(ty)?, ValueIds::from_slice(operands));
        let results = ValueIds::from_slice(&[result]);
        let (regions, location) = (Vec::new(), self.location);
        self.push(Box::new(Instruction { op, operands, regions, results, location }));
        Ok(result)
    }

    /// Starts a block. One that `captures` can use the values around it.
    pub(crate) fn open_block(&mut self, arguments: Vec<ValueId>, captures: bool, capacity: usize) {
        let id = self.opened_blocks;
        self.opened_blocks += 1;
        for argument in &arguments {
            self.places[argument.index()] = Place { block: id, instruction: u32::MAX };
        }
        let instructions = Vec::with_capacity(capacity);
        let block = Block { arguments, instructions, results: Vec::new() };
        self.open.push(OpenBlock { id, captures, block });
    }

    /// Ends the innermost open block.
    pub(crate) fn close_block(&mut self, results: Vec<ValueId>) -> Block {
        Block { results, ..self.open.pop().map(|open| open.block).unwrap_or_default() }
    }

    /// Fails unless the innermost open block can use `value`.
    pub(super) fn verify_in_scope(&self, value: ValueId) -> Result<()> {
        let owner = self.places[value.index()].block;
        let end = self.open.iter().rfind(|open| open.id == owner || !open.captures);
        verify!(
            end.is_some_and(|open| open.id == owner) || self.splat_of(value).is_some(),
            "a value is used outside the closure that made it, or in one that sees only its arguments"
        );
        Ok(())
    }
}
