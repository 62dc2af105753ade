//! Common subexpression elimination: keeps the first of each set of equal instructions in a block.
//!
//! XLA does that too, but only after it has cut equal loops down to different results. This way a
//! recurrent layer's gradient, which runs the layer again, shares the forward loop.
//!
//! A program may call an op again so as not to keep its result, as activation checkpointing does.
//! Such a recomputation stays, behind a barrier that hides it from XLA.

use crate::builder::state::with_builder;
use crate::host_tensor::encode;
use crate::program::{Block, Instruction, Location, Op, TensorType, ValueId, ValueInfo};
use crate::{Result, Target};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// A smaller result is not worth computing twice.
const LARGE_BYTES: i64 = 64 << 10;

/// Nor is one whose last use was so recent that only this many times its bytes were computed since.
const NEAR: i64 = 8;

pub(super) fn eliminate_common_subexpressions(main: &mut Block) -> Result<()> {
    with_builder(|builder| {
        let count = builder.values.len();
        let mut numbering = Numbering {
            values: &builder.values,
            locations: &builder.locations,
            first: (0..count as u32).map(ValueId).collect(),
            splats: FxHashMap::default(),
            computed_bytes: 0,
            last_uses: vec![0; count],
            recomputed: FxHashSet::default(),
        };
        numbering.block(main);
        let Numbering { recomputed, .. } = numbering;
        if recomputed.is_empty() || builder.target == Target::Interpreter {
            return Ok(());
        }
        for mut own in std::mem::take(&mut main.instructions) {
            let is_computed = |operand: &&mut ValueId| builder.splat_of(**operand).is_none();
            if recomputed.contains(&own.results[0])
                && let Some(operand) = own.operands.iter_mut().find(is_computed)
            {
                let hidden = builder.declare(builder.ty(*operand).clone())?;
                main.instructions.push(Box::new(Instruction {
                    op: Op::OptimizationBarrier,
                    operands: [std::mem::replace(operand, hidden)][..].into(),
                    regions: Vec::new(),
                    results: [hidden][..].into(),
                    location: own.location,
                }));
            }
            main.instructions.push(own);
        }
        Ok(())
    })
}

struct Numbering<'a> {
    values: &'a [ValueInfo],
    locations: &'a [Location],
    /// For each value, the first that is equal to it.
    first: Vec<ValueId>,
    /// The first splat constant of each type and bits.
    splats: FxHashMap<(&'a TensorType, SmallVec<[u8; 16]>), ValueId>,
    /// The bytes of all results so far, and what that sum was when each value was last used.
    computed_bytes: i64,
    last_uses: Vec<i64>,
    /// The first result of each instruction that stays although it has an equal.
    recomputed: FxHashSet<ValueId>,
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
            self.last_uses[value.index()] = self.computed_bytes;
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
            let mut earlier = alike.iter().rev().map(|&place| &kept[place as usize]);
            let equal =
                earlier.find(|each| self.are_equal(&own, each, &mut Counterparts::default()));
            if let Some(equal) = equal.filter(|equal| !self.is_recomputation(&own, equal)) {
                own.results
                    .iter()
                    .zip(&equal.results)
                    .for_each(|(a, b)| self.first[a.index()] = *b);
            } else {
                self.recomputed.extend(equal.map(|_| own.results[0]));
                self.computed_bytes = self.computed_bytes.saturating_add(self.new_bytes(&own));
                self.last_uses[own.results[0].index()] = self.computed_bytes;
                alike.push(kept.len() as u32);
                kept.push(own);
            }
        }
        block.instructions = kept;
        self.substitute(&mut block.results);
    }

    /// The memory that its results take. A view takes none.
    fn new_bytes(&self, instruction: &Instruction) -> i64 {
        if matches!(instruction.op, Op::Reshape | Op::Broadcast(_) | Op::Slice(_) | Op::Iota) {
            return 0;
        }
        let each = instruction.results.iter().map(|result| self.values[result.index()].ty.bytes());
        each.fold(0, i64::saturating_add)
    }

    /// Whether `own` is from another call of the op that made `equal`, whose result is long unused.
    fn is_recomputation(&self, own: &Instruction, equal: &Instruction) -> bool {
        let op = |each: &Instruction| self.locations[each.location as usize].op;
        let bytes = self.new_bytes(own);
        let since = self.computed_bytes - self.last_uses[equal.results[0].index()];
        bytes >= LARGE_BYTES
            && since / NEAR > bytes
            && own.location != equal.location
            && op(own) == op(equal)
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
