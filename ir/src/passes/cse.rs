//! Common subexpression elimination: keeps the first of each set of equal instructions in a block.
//!
//! XLA does that too, but only after it has cut equal loops down to different results. This way a
//! recurrent layer's gradient, which runs the layer again, shares the forward loop.

use crate::Result;
use crate::builder::state::with_builder;
use crate::host_tensor::encode;
use crate::program::{Block, Instruction, TensorType, ValueId, ValueInfo};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;

pub(super) fn eliminate_common_subexpressions(main: &mut Block) -> Result<()> {
    with_builder(|builder| {
        let first = (0..builder.values.len() as u32).map(ValueId).collect();
        Numbering { values: &builder.values, first, splats: FxHashMap::default() }.block(main);
    });
    Ok(())
}

struct Numbering<'a> {
    values: &'a [ValueInfo],
    /// For each value, the first that is equal to it.
    first: Vec<ValueId>,
    /// The first splat constant of each type and bits.
    splats: FxHashMap<(&'a TensorType, SmallVec<[u8; 16]>), ValueId>,
}

/// The values that two regions define at the same places.
type Counterparts = FxHashMap<ValueId, ValueId>;

impl Numbering<'_> {
    fn substitute(&mut self, values: &mut [ValueId]) {
        for value in values {
            *value = match &self.values[value.index()] {
                ValueInfo { ty, splat: Some(number) } => {
                    *self.splats.entry((ty, encode(ty.dtype, *number))).or_insert(*value)
                }
                _ => self.first[value.index()],
            };
        }
    }

    fn block(&mut self, block: &mut Block) {
        let count = block.instructions.len();
        let mut kept: Vec<Box<Instruction>> = Vec::with_capacity(count);
        let mut by_hash: FxHashMap<u64, SmallVec<[u32; 4]>> =
            FxHashMap::with_capacity_and_hasher(count, FxBuildHasher);
        for mut own in block.instructions.drain(..) {
            self.substitute(&mut own.operands);
            own.regions.iter_mut().for_each(|region| self.block(region));
            let ty = &self.values[own.results[0].index()].ty;
            let alike =
                by_hash.entry(FxBuildHasher.hash_one((&own.op, &own.operands, ty))).or_default();
            let mut earlier = alike.iter().map(|&place| &kept[place as usize]);
            if let Some(equal) =
                earlier.find(|each| self.are_equal(&own, each, &mut Counterparts::default()))
            {
                own.results
                    .iter()
                    .zip(&equal.results)
                    .for_each(|(a, b)| self.first[a.index()] = *b);
            } else {
                alike.push(kept.len() as u32);
                kept.push(own);
            }
        }
        block.instructions = kept;
        self.substitute(&mut block.results);
    }

    fn are_equal(&self, a: &Instruction, b: &Instruction, inner: &mut Counterparts) -> bool {
        a.op == b.op
            && correspond(&a.operands, &b.operands, inner)
            && self.have_equal_types(&a.results, &b.results)
            && a.regions.iter().zip(&b.regions).all(|(a, b)| self.are_equal_regions(a, b, inner))
    }

    fn are_equal_regions(&self, a: &Block, b: &Block, inner: &mut Counterparts) -> bool {
        let pair = |a: &[ValueId], b: &[ValueId], inner: &mut Counterparts| {
            inner.extend(a.iter().copied().zip(b.iter().copied()));
        };
        pair(&a.arguments, &b.arguments, inner);
        a.instructions.len() == b.instructions.len()
            && a.instructions.iter().zip(&b.instructions).all(|(a, b)| {
                pair(&a.results, &b.results, inner);
                self.are_equal(a, b, inner)
            })
            && correspond(&a.results, &b.results, inner)
    }

    fn have_equal_types(&self, a: &[ValueId], b: &[ValueId]) -> bool {
        let ty = |value: &ValueId| &self.values[value.index()].ty;
        a.iter().map(ty).eq(b.iter().map(ty))
    }
}

fn correspond(a: &[ValueId], b: &[ValueId], inner: &Counterparts) -> bool {
    a.iter().map(|value| inner.get(value).unwrap_or(value)).eq(b)
}
