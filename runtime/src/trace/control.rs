//! A traced model's branches and loops, as regions.
//!
//! A region reads what is around it, but can change that only through its results. So beside the
//! model's own values it hands on its *effects*: each storage that it writes, the first failed check,
//! and the count of random ops.

use super::Tracer;
use crate::graph::LazyNode;
use crate::storage::{self, Storage};
use crate::{Error, Result};
use itertools::Itertools;
use opwright_ir::program::Block;
use opwright_ir::{
    self as ir, DType, Meta, Tensor, Value, cast, dense_strides, ensure, memory_order, reshape,
};
use std::sync::Arc;

/// A storage that a region can reach.
struct Reachable {
    whole: Tensor,
    /// Its value outside the region.
    node: Arc<LazyNode>,
}

impl Reachable {
    fn all(tensors: &[Tensor]) -> ir::Result<Vec<Self>> {
        let distinct =
            tensors.iter().unique_by(|tensor| Arc::as_ptr(tensor.storage()).cast::<()>());
        let each = distinct.map(|tensor| {
            let (node, layout) = Storage::of(tensor)?.node_and_layout();
            Ok(Self { whole: Tensor::new(layout, Arc::clone(tensor.storage())), node })
        });
        each.collect()
    }

    fn is_changed(&self) -> ir::Result<bool> {
        Ok(!Arc::ptr_eq(&Storage::of(&self.whole)?.node(), &self.node))
    }
}

/// What the regions of one branch or loop can reach, and which of that they are known to write.
struct Surroundings {
    reachable: Vec<Reachable>,
    written: Vec<Tensor>,
}

impl Tracer {
    /// The results of `trace(true)` if `predicate` holds at run time, or else those of `trace(false)`.
    /// `operands` must have each tensor that either uses. It may be called more than once.
    pub fn branch<E: From<Error>>(
        &self,
        predicate: &Tensor,
        operands: &[Tensor],
        mut trace: impl FnMut(bool) -> Result<Vec<Tensor>, E>,
    ) -> Result<Vec<Tensor>, E> {
        let flag = self.flag(predicate)?;
        let mut layouts = None;
        let (regions, written) = self.with_writes(operands, |around, written| {
            let mut region = |is_taken| {
                self.region(around, &[], |_| {
                    let results = trace(is_taken)?;
                    let own = layouts_of(&results).map_err(Error::from)?;
                    let first = layouts.get_or_insert(own);
                    require_alike(first, &results, "the two branches").map_err(Error::from)?;
                    Ok::<_, E>(self.state(&results, written)?)
                })
            };
            Ok::<_, E>([region(true)?, region(false)?])
        })?;
        let state = self.graph.if_else(flag, regions).map_err(Error::from)?;
        Ok(self.resume(&state, &layouts.unwrap_or_default(), &written)?)
    }

    /// Applies `step` to `carried`, for as long as the first of those is true and no check has failed.
    /// `operands` must have each other tensor that it uses. It may be called more than once.
    pub fn repeat<E: From<Error>>(
        &self,
        carried: &[Tensor],
        operands: &[Tensor],
        mut step: impl FnMut(Vec<Tensor>) -> Result<Vec<Tensor>, E>,
    ) -> Result<Vec<Tensor>, E> {
        let layouts = layouts_of(carried).map_err(Error::from)?;
        let ((start, regions), written) = self.with_writes(operands, |around, written| {
            let start = self.state(carried, written)?;
            let condition = self.region(around, &start, |state| {
                let flag = self.flag(&self.resume(state, &layouts, written)?[0])?;
                Ok::<_, Error>(vec![flag & self.has_no_failure()])
            })?;
            let body = self.region(around, &start, |state| {
                let given = self.resume(state, &layouts, written)?;
                let own = Reachable::all(&given).map_err(Error::from)?;
                let results = step(given)?;
                require_fit_for_a_loop(&own, &layouts, &results).map_err(Error::from)?;
                Ok::<_, E>(self.state(&results, written)?)
            })?;
            Ok::<_, E>((start, [condition, body]))
        })?;
        let state = self.graph.while_loop(&start, regions).map_err(Error::from)?;
        Ok(self.resume(&state, &layouts, &written)?)
    }

    /// Calls `build` with the storages that its regions write, and gives those too. They show only
    /// once the regions have been traced, so then it starts again.
    fn with_writes<T, E: From<Error>>(
        &self,
        operands: &[Tensor],
        mut build: impl FnMut(&mut Surroundings, &[Tensor]) -> Result<T, E>,
    ) -> Result<(T, Vec<Tensor>), E> {
        let reachable = Reachable::all(operands).map_err(Error::from)?;
        // What is pending belongs outside the regions.
        self.values(&reachable.iter().map(|each| each.whole.clone()).collect_vec())?;
        let mut around = Surroundings { reachable, written: Vec::new() };
        loop {
            let written = around.written.clone();
            let (checks, failure) = (self.checks.borrow().len(), self.failure.get());
            let built = build(&mut around, &written)?;
            if around.written.len() == written.len() {
                return Ok((built, written));
            }
            self.checks.borrow_mut().truncate(checks);
            self.failure.set(failure);
        }
    }

    /// Traces `body` into a region, and puts all that it has changed back as it was.
    fn region<E: From<Error>>(
        &self,
        around: &mut Surroundings,
        arguments: &[Value],
        body: impl FnOnce(&[Value]) -> Result<Vec<Value>, E>,
    ) -> Result<Block, E> {
        let (lowered, failure) = (self.lowered.borrow().count(), self.failure.get());
        let (random, mut fault) = (self.runtime.random_state(), None);
        let block = self.graph.region(arguments, |arguments| {
            Ok(body(arguments).map_err(|error| fault = Some(error)).unwrap_or_default())
        });
        fault.map_or(Ok(()), Err)?;
        self.lowered.borrow_mut().truncate(lowered);
        self.failure.set(failure);
        self.runtime.set_random_state(random);
        Ok(around.restore().and(block).map_err(Error::from)?)
    }

    /// The values of `tensors`, and then the effects so far.
    fn state(&self, tensors: &[Tensor], written: &[Tensor]) -> Result<Vec<Value>> {
        let mut state = self.values(&[tensors, written].concat())?;
        state.extend([self.failure.get(), self.draws()]);
        Ok(state)
    }

    /// Goes on from a [`state`](Self::state), and gives its tensors.
    fn resume(&self, state: &[Value], layouts: &[Meta], written: &[Tensor]) -> Result<Vec<Tensor>> {
        let (own, effects) = state.split_at(layouts.len());
        let mut lowered = self.lowered.borrow_mut();
        for (whole, &value) in written.iter().zip(effects) {
            storage::write(whole, lowered.node(value, whole))?;
        }
        self.failure.set(effects[written.len()]);
        self.start_stretch(effects[written.len() + 1]);
        let each = own.iter().zip(layouts).map(|(&value, layout)| {
            storage::new_tensor(lowered.node(value, layout), layout.clone(), &Arc::default())
        });
        Ok(each.collect::<ir::Result<_>>()?)
    }

    fn flag(&self, predicate: &Tensor) -> Result<Value> {
        if predicate.numel() != 1 {
            return Err(
                ir::Error::Invalid(format!("{} is not one number.", predicate.meta())).into()
            );
        }
        let value = self.values(std::slice::from_ref(predicate))?[0];
        Ok(reshape(cast(value, DType::Bool), &[]))
    }
}

impl Surroundings {
    /// Gives each storage its value from outside the region, and notes those that had another.
    fn restore(&mut self) -> ir::Result<()> {
        for each in &self.reachable {
            if each.is_changed()? {
                storage::write(&each.whole, Arc::clone(&each.node))?;
                if !self.written.iter().any(|known| known.shares_storage_with(&each.whole)) {
                    self.written.push(each.whole.clone());
                }
            }
        }
        Ok(())
    }
}

/// For each tensor, that of a storage of its own, with its order of axes.
fn layouts_of(tensors: &[Tensor]) -> ir::Result<Vec<Meta>> {
    let layout = |tensor: &Tensor| {
        let strides = dense_strides(tensor.sizes(), &memory_order(tensor.strides()));
        Meta::strided(tensor.dtype(), tensor.sizes(), &strides, 0)
    };
    tensors.iter().map(layout).collect()
}

fn require_alike(layouts: &[Meta], tensors: &[Tensor], sources: &str) -> ir::Result<()> {
    let ty = |meta: &Meta| format!("{}{:?}", meta.dtype(), meta.sizes());
    let one = layouts.iter().map(ty).join(", ");
    let other = tensors.iter().map(|tensor| ty(tensor)).join(", ");
    ensure!(one == other, "A module's sizes are fixed, but {sources} give ({one}) and ({other}).");
    Ok(())
}

fn require_fit_for_a_loop(
    own: &[Reachable],
    layouts: &[Meta],
    results: &[Tensor],
) -> ir::Result<()> {
    for each in own {
        ensure!(
            !each.is_changed()?,
            "A loop in a module cannot write to a tensor that it carries."
        );
    }
    require_alike(layouts, results, "two rounds of the loop")
}
