//! Loops and branches.

use crate::plan::Frame;
use crate::planner::Planner;
use crate::view::Slot;
use crate::{Result, Work};
use itertools::{Itertools, chain};
use opwright_ir::program::Instruction;
use std::sync::Arc;

pub(crate) fn while_loop<'a>(
    planner: &mut Planner<'a>,
    instruction: &'a Instruction,
) -> Result<()> {
    let start = instruction.operands.iter().map(|&operand| planner.whole(operand)).collect_vec();
    let condition = planner.routine(&instruction.regions[0])?;
    let body = planner.routine(&instruction.regions[1])?;
    // The body can update a state in place only if the loop has the last reference to it.
    let is_free = |place: usize| {
        !planner.is_captured(start[place]) && !start[place + 1..].contains(&start[place])
    };
    let sources = (0..start.len()).map(|place| (start[place], is_free(place))).collect_vec();
    let results = new_slots(planner, instruction);
    planner.step(chain(start, results.clone()), Work::default(), move |frame| {
        let first = |frame: &mut Frame, &(slot, is_free)| match is_free {
            true => frame.take_or_share(slot),
            false => Arc::clone(frame.memory(slot)),
        };
        let mut state = sources.iter().map(|source| first(frame, source)).collect_vec();
        while condition.run(frame, state.clone())?[0].bytes() != [0] {
            state = body.run(frame, state)?;
        }
        frame.set_all(&results, state);
        Ok(())
    });
    Ok(())
}

pub(crate) fn branch<'a>(planner: &mut Planner<'a>, instruction: &'a Instruction) -> Result<()> {
    let flag = planner.view(instruction.operands[0]).address;
    let then = planner.routine(&instruction.regions[0])?;
    let otherwise = planner.routine(&instruction.regions[1])?;
    let results = new_slots(planner, instruction);
    planner.step(chain([flag.slot], results.clone()), Work::default(), move |frame| {
        let holds = frame.memory(flag.slot).bytes()[flag.offset as usize] != 0;
        let values = if holds { &then } else { &otherwise }.run(frame, Vec::new())?;
        frame.set_all(&results, values);
        Ok(())
    });
    Ok(())
}

fn new_slots(planner: &mut Planner, instruction: &Instruction) -> Vec<Slot> {
    instruction.results.iter().map(|&result| planner.new_result(result).slot()).collect()
}
