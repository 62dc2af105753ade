//! Rewrites the instructions at which XLA's CPU code is slow, and which no kernel takes, as others
//! at which it is faster.

mod convolution;
mod reduce_window;

pub(super) use reduce_window::as_slices;

use super::kernels::has_kernels;
use super::rewrite::rewrite;
use crate::program::{Block, Op};
use crate::{Result, Target, target};

pub(super) fn avoid_slow_instructions(main: &mut Block) -> Result<()> {
    if target() == Target::Accelerator {
        return Ok(());
    }
    rewrite(main, |old| match &old.op {
        Op::Composite { kind, .. } if !has_kernels(old.dtype()) => {
            Some(vec![convolution::replacement(kind, old)?])
        }
        Op::ReduceWindow(window) => as_slices(old, window),
        _ => None,
    })
}
