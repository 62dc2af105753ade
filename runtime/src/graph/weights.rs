//! Lays weights out once. A pass takes each transpose of a weight out of the graph, and the
//! result is kept with the weight for every later run.

use super::{DeviceBuffer, Engine};
use crate::backend::Buffer;
use crate::{Compile, Result};
use opwright_ir::{self as ir, Graph, Parameter, Relayout, reshape, transpose};
use std::sync::Arc;

impl DeviceBuffer {
    fn relaid_as(&self, wanted: &Relayout) -> Option<Buffer> {
        self.relaid
            .lock()
            .iter()
            .find(|(relayout, _)| relayout == wanted)
            .map(|(_, buffer)| buffer.clone())
    }
}

/// A weight, and a layout that it lacks.
struct Wanted<'a> {
    weight: &'a DeviceBuffer,
    parameter: &'a Parameter,
    relayout: &'a Relayout,
}

impl Engine {
    /// The buffer for each of an executable's parameters.
    pub(super) fn arguments(
        &self,
        parameters: &[Parameter],
        inputs: &[Arc<DeviceBuffer>],
    ) -> Result<Vec<Buffer>> {
        let mut arguments = Vec::with_capacity(parameters.len());
        let (mut places, mut wanted) = (Vec::new(), Vec::new());
        for parameter in parameters {
            let weight = &*inputs[parameter.input];
            let relaid = parameter.relayout.as_ref().and_then(|relayout| {
                weight.relaid_as(relayout).or_else(|| {
                    places.push(arguments.len());
                    wanted.push(Wanted { weight, parameter, relayout });
                    None
                })
            });
            arguments.push(relaid.unwrap_or_else(|| weight.buffer.clone()));
        }
        if !wanted.is_empty() {
            for (place, buffer) in places.into_iter().zip(self.lay_out(&wanted)?) {
                arguments[place] = buffer;
            }
        }
        Ok(arguments)
    }

    /// One executable does all the transposes, since a compile costs more than any of them.
    fn lay_out(&self, wanted: &[Wanted]) -> Result<Vec<Buffer>> {
        let graph = Graph::open(self.target());
        let transposed = |(input, Wanted { parameter, relayout, .. }): (usize, &Wanted)| {
            let weight = graph.parameter(input, parameter.dtype, &relayout.stored_sizes, false)?;
            Ok(transpose(reshape(weight, &relayout.sizes), &relayout.permutation))
        };
        let outputs = graph.lower("", None, || {
            wanted.iter().enumerate().map(transposed).collect::<ir::Result<Vec<_>>>()
        })?;
        let program = graph.finish(&outputs)?;
        let executable = self.executable(&program, |_| {
            let cause = "weights are laid out, once, as a graph needs them".into();
            Compile { ops: wanted.len(), cause, ..Compile::default() }
        })?;
        let weights: Vec<Buffer> = program
            .parameters
            .iter()
            .map(|parameter| wanted[parameter.input].weight.buffer.clone())
            .collect();
        let buffers = self.backend.execute(&executable, &weights)?;
        // Only what was computed is kept, so that a later run can recover from a lack of memory.
        for (Wanted { weight, relayout, .. }, buffer) in wanted.iter().zip(&buffers) {
            self.backend.wait(buffer)?;
            weight.relaid.lock().push(((*relayout).clone(), buffer.clone()));
        }
        Ok(buffers)
    }
}
