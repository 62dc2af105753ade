//! What a run and an export do around the graph: arrange its arguments, and distribute its results.

use crate::input::InputKind;
use crate::program::{Destination, ResolvedProgram};
use crate::repacked::Repacked;
use crate::{Cause, Input};
use itertools::Itertools;
use opwright_ir::{Arg, HostTensor, Meta, Tensor, dense_strides, memory_order};
use opwright_runtime::Runtime;

/// One call of a model.
#[derive(Clone, Copy)]
pub(crate) struct Forward<'a> {
    pub runtime: &'a Runtime,
    pub plan: &'a ResolvedProgram,
    /// The graph's inputs, with the weights in their places and `None` elsewhere.
    pub weights: &'a [Arg],
}

impl ResolvedProgram {
    pub fn place_weights(&self, placed: Vec<(usize, Tensor)>) -> Vec<Arg> {
        let mut weights = vec![Arg::None; self.graph.inputs.len()];
        for (position, tensor) in placed {
            weights[position] = tensor.into();
        }
        weights
    }
}

/// The value of an input that is an integer.
pub(crate) fn integer(given: &HostTensor) -> Arg {
    given.scalars().next().into()
}

impl<'a> Forward<'a> {
    /// The graph's inputs. `give` makes each of the user's: an integer, or a contiguous tensor.
    pub fn arguments(
        self,
        mut give: impl FnMut(&Input) -> Result<Arg, Cause>,
    ) -> Result<Vec<Arg>, Cause> {
        let mut arguments = self.weights.to_vec();
        for &(position, int) in &self.plan.signature.fixed {
            arguments[position] = int.into();
        }
        for input in &self.plan.signature.inputs {
            arguments[input.position] = match (&input.form, give(input)?) {
                (InputKind::Tensor { example }, Arg::Tensor(tensor)) => {
                    self.in_order_of(example, tensor)?.into()
                }
                (_, number) => number,
            };
        }
        Ok(arguments)
    }

    /// The graph's views were traced on the example's strides, and may hold for no others.
    fn in_order_of(self, example: &Meta, tensor: Tensor) -> Result<Tensor, Cause> {
        let order = memory_order(example.strides());
        // An expanded example has no order of its own.
        if order.is_sorted() || example.strides().contains(&0) {
            return Ok(tensor);
        }
        let strides = dense_strides(tensor.sizes(), &order);
        let layout = tensor.with_geometry(tensor.sizes(), &strides, 0)?;
        Ok(self.runtime.copy(&tensor, &layout)?)
    }

    pub fn repacked(self, arguments: &[Arg]) -> Vec<Repacked<'a>> {
        let repacked = self.plan.signature.inputs.iter().filter_map(|input| {
            let InputKind::Tensor { example } = &input.form else { return None };
            Repacked::new(input.name(), arguments[input.position].tensors().next()?, example)
        });
        repacked.collect()
    }

    /// Writes back the graph's results that are new values of weights, and gives the user's.
    pub fn distribute(self, results: &[Arg]) -> Result<Vec<Arg>, Cause> {
        // A result may be a view of a buffer, so all are set apart before any buffer is written.
        let snapshot = |result: &Arg| result.try_map(|tensor| self.snapshot(tensor));
        let results: Vec<Arg> = results.iter().map(snapshot).try_collect()?;
        let mut outputs = Vec::new();
        for (result, destination) in results.into_iter().zip(&self.plan.destinations) {
            match *destination {
                Destination::User => outputs.push(result),
                Destination::Weight(position) => {
                    for (weight, value) in self.weights[position].tensors().zip(result.tensors()) {
                        self.runtime.assign(weight, value)?;
                    }
                }
                Destination::Nowhere => {}
            }
        }
        Ok(outputs)
    }

    fn snapshot(self, tensor: &Tensor) -> Result<Tensor, Cause> {
        Ok(self.runtime.copy(tensor, &Meta::contiguous(tensor.dtype(), tensor.sizes())?)?)
    }
}
