//! What follows from a call's op and its arguments' metadata alone. A program repeats its calls, so each thread
//! remembers these, and runs a rule once for all of them.

use crate::graph::{CacheKey, CallDescription};
use opwright_ir::{self as ir, Arg, Lower, Meta, OpDef, Output, Result, Scalar, Tensor};
use smallvec::SmallVec;
use std::cell::{OnceCell, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

const SLOTS: usize = 4096;

pub(crate) struct Signature {
    op: &'static OpDef,
    pub metas: SmallVec<[Arg<Meta>; 3]>,
    /// What the rule gives: each output, and then each mutated tensor.
    pub predicted: Vec<Option<Output>>,
    description: OnceCell<Arc<CallDescription>>,
    views: OnceCell<Vec<Option<Meta>>>,
}

type Key = Box<[u8]>;

#[derive(Default)]
struct Slot {
    kept: Option<(Key, Rc<Signature>)>,
    /// The hash of the latest call that it lacked. One is kept only when it comes again, since many never do.
    missed: u64,
}

#[derive(Default)]
struct Remembered {
    slots: Vec<Slot>,
    /// That of the latest call.
    key: CacheKey,
}

thread_local! {
    static REMEMBERED: RefCell<Remembered> = RefCell::default();
}

impl Remembered {
    /// The call's signature, or else its slot and its key if it is worth keeping.
    fn look_up(
        &mut self,
        op: &'static OpDef,
        args: &[Arg],
    ) -> Result<Rc<Signature>, Option<(usize, Key)>> {
        let Self { slots, key } = self;
        key.0.clear();
        (std::ptr::from_ref(op), ir::default_float()).hash(key);
        args.iter().for_each(|arg| arg.hash_metadata(key, Tensor::meta));
        slots.resize_with(SLOTS, Slot::default);
        let hash = key.finish();
        let place = hash as usize % SLOTS;
        match &mut slots[place] {
            Slot { kept: Some((known, signature)), .. } if **known == *key.0 => {
                Ok(Rc::clone(signature))
            }
            Slot { missed, .. } => {
                Err((std::mem::replace(missed, hash) == hash).then(|| (place, key.0[..].into())))
            }
        }
    }
}

impl Signature {
    /// `args` must be bound. If the rule refuses them, the error comes with their metadata.
    pub fn of(op: &'static OpDef, args: &[Arg]) -> Result<Rc<Self>, (Vec<Arg<Meta>>, ir::Error)> {
        let to_keep = match REMEMBERED.with_borrow_mut(|remembered| remembered.look_up(op, args)) {
            Ok(known) => return Ok(known),
            Err(to_keep) => to_keep,
        };
        let metas: SmallVec<_> =
            args.iter().map(|arg| arg.map(|tensor| tensor.meta().clone())).collect();
        let predicted =
            match op.rule.map_or(Ok(Vec::new()), |rule| ir::without_graph(|| rule(&metas))) {
                Ok(predicted) => predicted,
                Err(error) => return Err((metas.into_vec(), error)),
            };
        let signature = Rc::new(Self {
            op,
            metas,
            predicted,
            description: OnceCell::new(),
            views: OnceCell::new(),
        });
        if let Some((place, key)) = to_keep {
            REMEMBERED.with_borrow_mut(|remembered| {
                remembered.slots[place].kept = Some((key, Rc::clone(&signature)))
            });
        }
        Ok(signature)
    }

    /// The call as a graph holds it. `lower` is its op's.
    pub fn description(&self, lower: &'static Lower) -> Result<&Arc<CallDescription>> {
        cached(&self.description, || {
            let known = |output: &Option<Output>| {
                output.as_ref().map(|output| output.known().cloned()).transpose()
            };
            let outputs: SmallVec<_> = self.predicted.iter().map(known).collect::<Result<_>>()?;
            let placed =
                |meta: &Meta| if lower.may_read_offset { meta.clone() } else { meta.at_start() };
            let mut args: Vec<_> = self.metas.iter().map(|arg| arg.map(placed)).collect();
            for &position in lower.operands {
                if let Arg::Scalar(number) = &mut args[position] {
                    *number = Scalar::Int(0).to_category(number.dtype().category());
                }
            }
            Ok(Arc::new(CallDescription::new(self.op, lower, args, outputs)))
        })
    }

    /// That of each view that the call gives. `geometry` is its op's.
    pub fn geometry(
        &self,
        geometry: impl FnOnce(&[Arg<Meta>]) -> Result<Vec<Option<Meta>>>,
    ) -> Result<&[Option<Meta>]> {
        Ok(cached(&self.views, || geometry(&self.metas))?)
    }
}

fn cached<T>(cell: &OnceCell<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}
