//! Finds an entry whose memory or work grows faster than its operands and results. Nothing is run:
//! `scale` enlarges a sample, `trace` follows the call, and `cost` counts what its program does.

mod cost;
mod scale;
#[cfg(test)]
mod tests;
mod trace;

use crate::{SampledEntry, TestSubject};
use anyhow::{Context, Result, bail};
use cost::Cost;
use opwright_codegen::samples::StatedGrowth;
use opwright_ir::Strategy;
use scale::Scaling;
use trace::Tracer;

/// What the chosen sizes are multiplied by. A loop over blocks has several even at the first.
const FACTORS: [i64; 2] = [256, 1024];

/// How much faster than the tensors a cost may rise from one factor to the other. That admits a
/// logarithm, and no further power of a size.
const SLACK: f64 = 2.0;

/// Up to this many elements, a temporary may be one block of a loop, which grows until it is full.
const BLOCK: f64 = (1 << 21) as f64;

/// With a further power of a size, a cost would be above this many times the tensors' elements.
const PLAINLY_LINEAR: f64 = 32.0;

/// What was found out about an entry that does not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrowthVerdict {
    /// It grows no faster than its tensors, or than it states.
    Bounded,
    /// It is a view or gives a number, so it has no temporaries.
    ComputesNothing,
    /// No enlarged sample could be followed: each is refused, or needs values or the host.
    Unscaled,
}

impl TestSubject {
    /// Enlarges each sample in each way that the op accepts. The error names the first that grows too fast.
    pub fn check_growth(&self, entry: &SampledEntry) -> Result<GrowthVerdict> {
        let op = self.ops.get(&entry.schema.name.to_string()).context("it is in no table")?;
        if matches!(op.strategy, Strategy::View { .. } | Strategy::Read(_)) {
            return Ok(GrowthVerdict::ComputesNothing);
        }
        let (tracer, mut verdict) = (Tracer::new(self, entry, op)?, GrowthVerdict::Unscaled);
        for sample in &entry.samples {
            for alternatives in Scaling::all(sample) {
                let accepted = |scaling| Some((tracer.cost(&scaling, FACTORS[1])?, scaling));
                let Some((large, scaling)) = alternatives.into_iter().find_map(accepted) else {
                    continue;
                };
                if large.work.max(large.temporary) > PLAINLY_LINEAR * large.tensors {
                    let Some(small) = tracer.cost(&scaling, FACTORS[0]) else { continue };
                    if let Some(excess) = excess(small, large, &entry.terms.growth) {
                        let (source, name) = (&entry.source, entry.name());
                        bail!(
                            "{source}: {name}: with {scaling} enlarged in `{}`, {excess}",
                            sample.text
                        );
                    }
                }
                verdict = GrowthVerdict::Bounded;
            }
        }
        Ok(verdict)
    }
}

/// Says which cost rises too fast, among those that the entry does not state.
fn excess(small: Cost, large: Cost, stated: &StatedGrowth) -> Option<String> {
    let tensors = large.tensors / small.tensors;
    let judge = |what: &str, key: &str, rise: f64| {
        (rise > SLACK * tensors).then(|| {
            format!(
                "its {what} grows {rise:.0} times while its operands and results grow {tensors:.0} \
                 times. If PyTorch's does too, say why in `growth: {{{key}: ..}}`."
            )
        })
    };
    let memory = judge("largest temporary", "memory", large.temporary / small.temporary)
        .filter(|_| large.temporary > BLOCK.max(large.tensors));
    let work = judge("work", "work", large.work / small.work).filter(|_| stated.work.is_none());
    memory.or(work).filter(|_| stated.memory.is_none())
}
