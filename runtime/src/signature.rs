//! What follows from a call's op and its arguments' metadata alone. A program repeats its calls, so each thread
//! remembers these, and runs a rule once for all of them.

use crate::graph::{CacheKey, CallDescription};
use opwright_ir::{self as ir, Arg, Lower, Meta, OpDef, Output, Result, Tensor};
use smallvec::SmallVec;
use std::cell::{OnceCell, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

const SLOTS: usize = 4096;

pub(crate) struct Signature {
    pub op: &'static OpDef,
    pub metas: SmallVec<[Arg<Meta>; 3]>,
    /// What the rule gives: each output, and then each mutated tensor.
    pub predicted: Vec<Option<Output>>,
    description: OnceCell<Arc<CallDescription>>,
    views: OnceCell<Vec<Option<Meta>>>,
}

type Key = Box<[u8]>;

#[derive(Default)]
struct SignatureSlot {
    kept: Option<(Key, Rc<Signature>)>,
    /// That of the kept call, so that another call need not fetch its key from memory.
    hash: u32,
    /// The hash of the latest call that it lacked. One is kept only when it comes again, since many never do.
    missed: u32,
}

enum Lookup {
    Known(Rc<Signature>),
    /// The call has come again, and is worth keeping under this hash and this key.
    Repeated(u32, Key),
    New,
}

#[derive(Default)]
struct Remembered {
    slots: Vec<SignatureSlot>,
    /// That of the latest call.
    key: CacheKey,
}

thread_local! {
    static REMEMBERED: RefCell<Remembered> = RefCell::default();
}

impl Remembered {
    fn look_up(&mut self, op: &'static OpDef, args: &[Arg]) -> Lookup {
        let Self { slots, key } = self;
        key.0.clear();
        (std::ptr::from_ref(op), ir::default_float()).hash(key);
        args.iter().for_each(|arg| arg.hash_metadata(key, Tensor::meta));
        slots.resize_with(SLOTS, SignatureSlot::default);
        let hash = key.finish() as u32;
        let slot = &mut slots[hash as usize % SLOTS];
        match &slot.kept {
            Some((known, signature)) if slot.hash == hash && **known == *key.0 => {
                Lookup::Known(Rc::clone(signature))
            }
            _ if std::mem::replace(&mut slot.missed, hash) == hash => {
                Lookup::Repeated(hash, key.0[..].into())
            }
            _ => Lookup::New,
        }
    }

    fn keep(&mut self, hash: u32, key: Key, signature: Rc<Signature>) {
        let slot = &mut self.slots[hash as usize % SLOTS];
        (slot.hash, slot.kept) = (hash, Some((key, signature)));
    }
}

impl Signature {
    /// Calls `then` with the signature of a call, unless the rule refuses it. `args` must be bound.
    pub fn with<T>(
        op: &'static OpDef,
        args: &[Arg],
        then: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        match REMEMBERED.with_borrow_mut(|remembered| remembered.look_up(op, args)) {
            Lookup::Known(signature) => then(&signature),
            Lookup::Repeated(hash, key) => {
                let signature = Rc::new(Self::new(op, args)?);
                REMEMBERED.with_borrow_mut(|all| all.keep(hash, key, Rc::clone(&signature)));
                then(&signature)
            }
            Lookup::New => then(&Self::new(op, args)?),
        }
    }

    fn new(op: &'static OpDef, args: &[Arg]) -> Result<Self> {
        let metas = metas_of(args);
        let predicted =
            op.rule.map_or(Ok(Vec::new()), |rule| ir::without_graph(|| rule(&metas)))?;
        Ok(Self { op, metas, predicted, description: OnceCell::new(), views: OnceCell::new() })
    }

    /// The call as a graph holds it. `lower` is its op's.
    pub fn description(&self, lower: &'static Lower) -> Result<&Arc<CallDescription>> {
        cached(&self.description, || {
            CallDescription::of(self.op, lower, &self.metas, &self.predicted)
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

pub(crate) fn metas_of(args: &[Arg]) -> SmallVec<[Arg<Meta>; 3]> {
    args.iter().map(|arg| arg.map(|tensor| tensor.meta().clone())).collect()
}

fn cached<T>(cell: &OnceCell<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => compute().map(|value| cell.get_or_init(|| value)),
    }
}
