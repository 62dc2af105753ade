//! Applies a rule to each instruction of a program. A rule matches on the instruction, and writes its
//! replacement with the builder's functions, as a lowering would.

use crate::builder::state::{or_poison, with_builder};
use crate::builder::{first, verify};
use crate::program::{Block, Instruction, Op, ValueId};
use crate::{DType, Result, Value};
use std::mem::take;

/// Replaces each instruction for which `rule` gives new results. The rule does not see its own output.
pub(super) fn rewrite(
    main: &mut Block,
    rule: impl FnMut(&Instruction) -> Option<Vec<Value>>,
) -> Result<()> {
    Rewriter::new(rule, false).block(main, false)
}

/// Replaces each composite by its decomposition.
pub(super) fn expand_composites(main: &mut Block) -> Result<()> {
    Rewriter::new(|_: &Instruction| None, true).block(main, false)
}

/// A handle with which a rule can use `id`.
pub(super) fn value_of(id: ValueId) -> Value {
    or_poison(Value::POISON, || with_builder(|builder| builder.value(id)))
}

impl Instruction {
    pub(super) fn all_operands(&self) -> Vec<Value> {
        self.operands.iter().copied().map(value_of).collect()
    }

    /// Its first `N` operands.
    pub(super) fn operands<const N: usize>(&self) -> [Value; N] {
        first(&self.all_operands())
    }

    /// The dtype of its first result.
    pub(super) fn dtype(&self) -> DType {
        with_builder(|builder| builder.ty(self.results[0]).dtype)
    }
}

struct Rewriter<Rule> {
    rule: Rule,
    expands_composites: bool,
    /// For each value of the old program, the one that stands for it.
    replacements: Vec<ValueId>,
}

impl<Rule: FnMut(&Instruction) -> Option<Vec<Value>>> Rewriter<Rule> {
    fn new(rule: Rule, expands_composites: bool) -> Self {
        let count = with_builder(|builder| builder.values.len() as u32);
        Self { rule, expands_composites, replacements: (0..count).map(ValueId).collect() }
    }

    fn substitute(&self, values: &mut [ValueId]) {
        values.iter_mut().for_each(|value| *value = self.replacements[value.index()]);
    }

    fn replace(&mut self, old: &[ValueId], new: &[ValueId]) {
        old.iter().zip(new).for_each(|(old, new)| self.replacements[old.index()] = *new);
    }

    fn block(&mut self, block: &mut Block, captures: bool) -> Result<()> {
        let Block { arguments, instructions, mut results } = take(block);
        with_builder(|builder| builder.open_block(arguments, captures, instructions.len()));
        instructions.into_iter().try_for_each(|instruction| self.instruction(instruction))?;
        self.substitute(&mut results);
        *block = with_builder(|builder| builder.close_block(results));
        Ok(())
    }

    fn instruction(&mut self, mut instruction: Box<Instruction>) -> Result<()> {
        self.substitute(&mut instruction.operands);
        if self.expands_composites && matches!(instruction.op, Op::Composite { .. }) {
            return self.inline(take(&mut instruction.regions[0]), &instruction);
        }
        with_builder(|builder| builder.location = instruction.location);
        if let Some(results) = (self.rule)(&instruction) {
            self.replace(&instruction.results, &replacing(&instruction, &results)?);
            return Ok(());
        }
        let captures = instruction.op.captures();
        instruction.regions.iter_mut().try_for_each(|region| self.block(region, captures))?;
        with_builder(|builder| builder.push(instruction));
        Ok(())
    }

    fn inline(&mut self, mut body: Block, caller: &Instruction) -> Result<()> {
        self.replace(&body.arguments, &caller.operands);
        body.instructions.into_iter().try_for_each(|instruction| self.instruction(instruction))?;
        self.substitute(&mut body.results);
        self.replace(&caller.results, &body.results);
        Ok(())
    }
}

/// A rule's `results`, which must have the types of those of `old`.
fn replacing(old: &Instruction, results: &[Value]) -> Result<Vec<ValueId>> {
    with_builder(|builder| {
        let new: Vec<ValueId> = builder.operands(results)?;
        let ty = |value: &ValueId| builder.ty(*value);
        let fits = old.results.iter().map(ty).eq(new.iter().map(ty));
        verify!(fits, "a rewrite changes the type of {:?}", old.op);
        Ok(new)
    })
}
