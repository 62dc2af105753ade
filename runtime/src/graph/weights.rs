//! Lays weights out once. A pass takes each transpose of a weight out of the graph, and the
//! result is kept with the weight for every later run.

use super::{DeviceBuffer, Engine};
use crate::{Compile, CompilePolicy, Result};
use opwright_interpreter::Plan;
use opwright_ir::{self as ir, Graph, Parameter, Program, Relayout, Target, reshape, transpose};
use std::sync::Arc;

impl DeviceBuffer {
    fn relaid_as(&self, wanted: &Relayout) -> Option<Arc<Self>> {
        let relaid = self.relaid.lock();
        relaid.iter().find(|(relayout, _)| relayout == wanted).map(|(_, copy)| Arc::clone(copy))
    }

    /// Keeps `copy`, unless another thread has made one meanwhile, and gives the one that is kept.
    fn keep_relaid(&self, relayout: &Relayout, copy: Arc<Self>) -> Arc<Self> {
        let mut relaid = self.relaid.lock();
        if let Some((_, known)) = relaid.iter().find(|(known, _)| known == relayout) {
            return Arc::clone(known);
        }
        relaid.push((relayout.clone(), Arc::clone(&copy)));
        copy
    }
}

/// A weight, and a layout that it lacks.
struct Wanted<'a> {
    weight: &'a Arc<DeviceBuffer>,
    parameter: &'a Parameter,
    relayout: &'a Relayout,
}

impl Engine {
    /// The buffer for each of a program's parameters.
    pub(super) fn arguments(
        &self,
        parameters: &[Parameter],
        inputs: &[Arc<DeviceBuffer>],
    ) -> Result<Vec<Arc<DeviceBuffer>>> {
        let mut arguments = Vec::with_capacity(parameters.len());
        let (mut places, mut wanted) = (Vec::new(), Vec::new());
        for parameter in parameters {
            let weight = &inputs[parameter.input];
            let relaid = parameter.relayout.as_ref().and_then(|relayout| {
                weight.relaid_as(relayout).or_else(|| {
                    places.push(arguments.len());
                    wanted.push(Wanted { weight, parameter, relayout });
                    None
                })
            });
            arguments.push(relaid.unwrap_or_else(|| Arc::clone(weight)));
        }
        if !wanted.is_empty() {
            for ((place, copy), Wanted { weight, relayout, .. }) in
                places.into_iter().zip(self.lay_out(&wanted)?).zip(wanted)
            {
                arguments[place] = weight.keep_relaid(relayout, copy);
            }
        }
        Ok(arguments)
    }

    /// One program does all the transposes, since a compile costs more than any of them.
    fn lay_out(&self, wanted: &[Wanted]) -> Result<Vec<Arc<DeviceBuffer>>> {
        let compiles = self.policy() == CompilePolicy::Always;
        let program =
            transposes(wanted, if compiles { self.target() } else { Target::Interpreter })?;
        let weights: Vec<_> =
            program.parameters.iter().map(|each| Arc::clone(wanted[each.input].weight)).collect();
        if !compiles {
            return Ok(self.run_plan(&Plan::new(&program)?, &program.parameters, &weights)?.0);
        }
        let module = self.compiler.module(&program, |_| {
            let cause = "weights are laid out, once, as a graph needs them".into();
            Compile { ops: wanted.len(), cause, ..Compile::default() }
        });
        let copies = self.launch(&self.compiler.compile(module)?, &program.parameters, &weights)?;
        // Only what was computed is kept, so that a later run can recover from a lack of memory.
        self.wait()?;
        Ok(copies)
    }
}

fn transposes(wanted: &[Wanted], target: Target) -> ir::Result<Program> {
    let graph = Graph::open(target);
    let transposed = |(input, Wanted { parameter, relayout, .. }): (usize, &Wanted)| {
        let weight = graph.parameter(input, parameter.dtype, &relayout.stored_sizes, false)?;
        Ok(transpose(reshape(weight, &relayout.sizes), &relayout.permutation))
    };
    let outputs = graph.lower("", None, || {
        wanted.iter().enumerate().map(transposed).collect::<ir::Result<Vec<_>>>()
    })?;
    graph.finish(&outputs)
}
