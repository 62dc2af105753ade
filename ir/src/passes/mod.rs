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
#[derive(Debug)]
pub struct Pass {
    /// By which [`Graph::finish_without`](crate::Graph::finish_without) leaves it out.
    pub name: &'static str,
    run: fn(&mut Block) -> Result<()>,
}

/// All the passes.
pub const PASSES: &[Pass] = &[
    // These see the axes in the order that the lowerings gave them.
    Pass { name: "xla-cpu", run: xla_cpu::avoid_slow_instructions },
    Pass { name: "kernels", run: kernels::choose_kernels },
    Pass { name: "expand", run: rewrite::expand_composites },
    Pass { name: "dce", run: dce::eliminate_dead_code },
    Pass { name: "guard-instructions", run: guards::replace_faulty_instructions },
    Pass { name: "layout", run: layout::assign_layouts },
    // These see the tensors as they lie in memory.
    Pass { name: "hoist", run: hoist::hoist_weight_transposes },
    Pass { name: "reductions", run: reductions::choose_reduction_kernels },
    Pass { name: "guard-updates", run: guards::protect_updates },
    Pass { name: "cse", run: cse::eliminate_common_subexpressions },
    Pass { name: "dce", run: dce::eliminate_dead_code },
    Pass { name: "guard-rounding", run: guards::prevent_fusing_and_folding },
];

/// Runs the passes on `main`, whose values the open builder holds.
pub(crate) fn run(main: &mut Block, skipped: &[&str]) -> Result<()> {
    PASSES.iter().filter(|pass| !skipped.contains(&pass.name)).try_for_each(|pass| (pass.run)(main))
}
