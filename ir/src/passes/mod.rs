//! The passes, in the order in which they run. Each turns a program into one that computes the same.
//!
//! None regroups arithmetic across ops, or skips a rounding between them.

mod cse;
mod dce;
mod guards;
mod hoist;
mod kernels;
mod layout;
mod reductions;
mod rewrite;
mod xla_cpu;

use crate::Result;
use crate::program::Block;

/// One step from the builder's program to the one that is printed.
type Pass = fn(&mut Block) -> Result<()>;

/// Each has a name, by which a test can leave it out.
const PASSES: &[(&str, Pass)] = &[
    // These see the axes in the order that the lowerings gave them.
    ("xla-cpu", xla_cpu::avoid_slow_instructions),
    ("kernels", kernels::choose_kernels),
    ("expand", rewrite::expand_composites),
    ("dce", dce::eliminate_dead_code),
    ("guard-instructions", guards::replace_faulty_instructions),
    ("layout", layout::assign_layouts),
    // These see the tensors as they lie in memory.
    ("hoist", hoist::hoist_weight_transposes),
    ("reductions", reductions::choose_reduction_kernels),
    ("guard-updates", guards::protect_updates),
    ("cse", cse::eliminate_common_subexpressions),
    ("dce", dce::eliminate_dead_code),
    ("guard-rounding", guards::prevent_fusing_and_folding),
];

/// Runs the passes on `main`, whose values the open builder holds.
pub(crate) fn run(main: &mut Block, skipped: &[&str]) -> Result<()> {
    PASSES.iter().filter(|(name, _)| !skipped.contains(name)).try_for_each(|(_, pass)| pass(main))
}
