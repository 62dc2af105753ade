//! The passes, in the order in which they run. Each turns a program into one that computes the same.
//!
//! None regroups arithmetic across ops, or skips a rounding between them.

mod cse;
mod dce;
mod epilogues;
mod factorizations;
mod guards;
mod hoist;
mod kernels;
mod layout;
mod norms;
mod order;
mod recurrent;
mod reductions;
mod rewrite;
mod xla_cpu;

use crate::program::Block;
use crate::{Result, Target, target};

/// One step from the builder's program to the one that is printed or interpreted.
type Pass = fn(&mut Block) -> Result<()>;

/// Who needs a pass.
#[derive(PartialEq)]
enum For {
    All,
    Xla,
}

/// Each has a name, by which a test can leave it out.
const PASSES: &[(&str, For, Pass)] = &[
    // These see the axes in the order that the lowerings gave them.
    ("xla-cpu", For::Xla, xla_cpu::avoid_slow_instructions),
    ("kernels", For::All, kernels::choose_kernels),
    ("expand", For::All, rewrite::expand_composites),
    ("dce", For::All, dce::eliminate_dead_code),
    ("guard-padding", For::Xla, guards::replace_faulty_padding),
    ("layout", For::All, layout::assign_layouts),
    // These see the tensors as they lie in memory.
    ("hoist", For::All, hoist::hoist_weight_transposes),
    ("reductions", For::Xla, reductions::choose_reduction_kernels),
    ("guard-updates", For::Xla, guards::protect_updates),
    ("cse", For::All, cse::eliminate_common_subexpressions),
    ("epilogues", For::All, epilogues::fuse_epilogues),
    ("guard-functions", For::Xla, guards::replace_faulty_functions),
    ("dce", For::All, dce::eliminate_dead_code),
    ("records", For::All, recurrent::shrink_unread_records),
    ("guard-rounding", For::Xla, guards::prevent_fusing_and_folding),
];

/// Runs the passes on `main`, whose values the open builder holds.
pub(crate) fn run(main: &mut Block, skipped: &[&str]) -> Result<()> {
    let is_for_xla = target() != Target::Interpreter;
    let needed = PASSES.iter().filter(|(_, who, _)| is_for_xla || *who == For::All);
    needed.filter(|(name, ..)| !skipped.contains(name)).try_for_each(|(.., pass)| pass(main))
}
