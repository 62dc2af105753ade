//! Takes out of a finished graph what it does twice, and what nothing needs.

use super::state::{Block, Instruction, Ssa, TensorType};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Write;

/// Keeps the first of each set of equal instructions in `block`. XLA does that too, but too late for
/// two loops that it has already cut down to different results, as in an LSTM and its gradient.
///
/// `kept` maps each SSA value to the one that stands for it.
pub(super) fn drop_repeated(block: &mut Block, types: &[TensorType], kept: &mut [Ssa]) {
    let mut seen: HashMap<String, Vec<Ssa>> = HashMap::new();
    block.instructions.retain_mut(|instruction| {
        instruction.operands.iter_mut().for_each(|ssa| *ssa = kept[ssa.0]);
        instruction.regions.iter_mut().for_each(|region| drop_repeated(region, types, kept));
        let mut description = Description { types, text: String::new(), locals: HashMap::new() };
        description.add(instruction);
        match seen.entry(description.text) {
            Entry::Occupied(first) => {
                instruction
                    .results
                    .iter()
                    .zip(first.get())
                    .for_each(|(own, &first)| kept[own.0] = first);
                false
            }
            Entry::Vacant(place) => {
                place.insert(instruction.results.clone());
                true
            }
        }
    });
    block.results.iter_mut().for_each(|ssa| *ssa = kept[ssa.0]);
}

/// A text that two instructions share only if they compute the same.
struct Description<'a> {
    types: &'a [TensorType],
    text: String,
    /// The values that the instruction itself defines, numbered as they come.
    locals: HashMap<usize, usize>,
}

impl Description<'_> {
    fn add(&mut self, instruction: &Instruction) {
        self.text += instruction.name;
        self.refer_to(&instruction.operands);
        for (name, value) in &instruction.attributes {
            _ = write!(self.text, "{name}={value};");
        }
        for region in &instruction.regions {
            self.text.push('{');
            self.define(&region.arguments);
            region.instructions.iter().for_each(|inner| self.add(inner));
            self.refer_to(&region.results);
            self.text.push('}');
        }
        self.define(&instruction.results);
    }

    fn define(&mut self, values: &[Ssa]) {
        for ssa in values {
            self.locals.insert(ssa.0, self.locals.len());
            _ = write!(self.text, "{}", self.types[ssa.0]);
        }
    }

    fn refer_to(&mut self, values: &[Ssa]) {
        for ssa in values {
            _ = match self.locals.get(&ssa.0) {
                Some(local) => write!(self.text, "#{local},"),
                None => write!(self.text, "{ssa},"),
            };
        }
    }
}

pub(super) fn drop_unused(block: &mut Block, is_used: &mut [bool]) {
    block.results.iter().for_each(|ssa| is_used[ssa.0] = true);
    block.instructions.reverse();
    block.instructions.retain_mut(|instruction| {
        let needed = instruction.results.iter().any(|ssa| is_used[ssa.0]);
        if needed {
            instruction.operands.iter().for_each(|ssa| is_used[ssa.0] = true);
            instruction.regions.iter_mut().for_each(|region| drop_unused(region, is_used));
        }
        needed
    });
    block.instructions.reverse();
}
