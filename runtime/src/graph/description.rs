//! A call as a graph holds it. Calls that differ only in their offsets and their symbolic scalars
//! share one description.

use super::CacheKey;
use opwright_ir::{Arg, DType, Lower, Meta, OpDef, Output, Result, Scalar};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

const SLOTS: usize = 256;

/// What decides a call's outputs and its effects.
pub(crate) struct CallDescription {
    pub op: &'static OpDef,
    pub lower: &'static Lower,
    /// With a zero for each symbolic scalar and each offset, so that those stay out of the cache key.
    pub args: Vec<Arg<Meta>>,
    pub outputs: SmallVec<[Option<Meta>; 1]>,
    pub default_float: DType,
    /// Its part of a cache key.
    pub(super) key: Vec<u8>,
}

#[derive(Default)]
struct RecentDescriptions {
    slots: Vec<Option<Arc<CallDescription>>>,
    /// That of the latest call.
    key: CacheKey,
}

thread_local! {
    static RECENT: RefCell<RecentDescriptions> = RefCell::default();
}

impl CallDescription {
    /// `lower` is that of `op`, and `predicted` is what its rule gave for `metas`.
    pub fn of(
        op: &'static OpDef,
        lower: &'static Lower,
        metas: &[Arg<Meta>],
        predicted: &[Option<Output>],
    ) -> Result<Arc<Self>> {
        let args = || metas.iter().enumerate().map(|(at, arg)| as_lowering_sees(lower, at, arg));
        let default_float = opwright_ir::default_float();
        RECENT.with_borrow_mut(|RecentDescriptions { slots, key }| {
            key.0.clear();
            (std::ptr::from_ref(op), default_float).hash(key);
            args().for_each(|arg| arg.hash(key));
            slots.resize(SLOTS, None);
            let slot = &mut slots[key.finish() as usize % SLOTS];
            if let Some(same) = slot.as_ref().filter(|recent| recent.key == key.0) {
                return Ok(Arc::clone(same));
            }
            let (args, outputs, key) = (args().collect(), known(predicted)?, key.0.clone());
            let new = Arc::new(Self { op, lower, args, outputs, default_float, key });
            Ok(Arc::clone(slot.insert(new)))
        })
    }
}

fn as_lowering_sees(lower: &Lower, position: usize, arg: &Arg<Meta>) -> Arg<Meta> {
    match arg {
        Arg::Scalar(number) if lower.operands.contains(&position) => {
            Arg::Scalar(Scalar::Int(0).to_category(number.dtype().category()))
        }
        _ if lower.may_read_offset => arg.clone(),
        _ => arg.map(Meta::at_start),
    }
}

fn known(predicted: &[Option<Output>]) -> Result<SmallVec<[Option<Meta>; 1]>> {
    let each = predicted.iter().map(Option::as_ref);
    each.map(|output| output.map(|output| output.known().cloned()).transpose()).collect()
}
