//! Dead code elimination: drops the instructions and the parameters that no result needs.

use crate::Result;
use crate::builder::state::{Builder, with_builder};
use crate::program::{Block, ValueId};

pub(super) fn eliminate_dead_code(main: &mut Block) -> Result<()> {
    with_builder(|builder| {
        let mut is_used = vec![false; builder.values.len()];
        // A guard may yet need it.
        builder.zero.inspect(|zero| is_used[zero.index()] = true);
        drop_unused(main, &mut is_used);
        retain_parameters(builder, main, |argument| is_used[argument.index()]);
    });
    Ok(())
}

pub(super) fn retain_parameters(
    builder: &mut Builder,
    main: &mut Block,
    is_kept: impl Fn(ValueId) -> bool,
) {
    let mut arguments = main.arguments.iter().copied();
    builder.parameters.retain(|_| arguments.next().is_some_and(&is_kept));
    main.arguments.retain(|&argument| is_kept(argument));
}

fn drop_unused(block: &mut Block, is_used: &mut [bool]) {
    block.results.iter().for_each(|result| is_used[result.index()] = true);
    let is_needed = |results: &[ValueId], is_used: &[bool]| {
        results.iter().any(|result| is_used[result.index()])
    };
    for instruction in block.instructions.iter_mut().rev() {
        if is_needed(&instruction.results, is_used) {
            instruction.operands.iter().for_each(|operand| is_used[operand.index()] = true);
            instruction.regions.iter_mut().for_each(|region| drop_unused(region, is_used));
        }
    }
    block.instructions.retain(|instruction| is_needed(&instruction.results, is_used));
}
