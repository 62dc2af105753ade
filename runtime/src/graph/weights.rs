//! Lays weights out once. A pass takes each transpose of a weight out of the graph, and the
//! result is kept with the weight for every later run.
//!
//! On the CPU, an uploaded weight then gives up its first form, unless a graph reads that too. It is transposed
//! back if that is ever needed.

use super::{BufferRole, DeviceBuffer, Engine};
use crate::backend::Backend;
use crate::{Compile, Result, headroom};
use opwright_interpreter::{Memory, Plan};
use opwright_ir::{
    self as ir, DType, Graph, Parameter, Program, Relayout, Target, reshape, transpose,
};
use std::sync::Arc;

/// A transposed copy of a weight.
#[derive(Clone)]
pub(super) struct Relaid {
    dtype: DType,
    relayout: Relayout,
    copy: Arc<DeviceBuffer>,
}

impl Relaid {
    /// The weight's elements, in their first order.
    pub fn restore(&self, backend: &dyn Backend) -> Result<Arc<Memory>> {
        let Relayout { sizes, permutation, .. } = &self.relayout;
        let sizes: Vec<i64> = permutation.iter().map(|&axis| sizes[axis]).collect();
        let mut inverse: Vec<usize> = (0..sizes.len()).collect();
        inverse.sort_by_key(|&axis| permutation[axis]);
        headroom::require(sizes.iter().product::<i64>() as usize * self.dtype.bytes(), false)?;
        let back = Relayout { stored_sizes: sizes.clone(), sizes, permutation: inverse };
        transposed_on_host(self.copy.share(backend)?, self.dtype, &back)
    }
}

fn transposed_on_host(
    elements: Arc<Memory>,
    dtype: DType,
    relayout: &Relayout,
) -> Result<Arc<Memory>> {
    let program = transposes([(dtype, relayout)], Target::Interpreter)?;
    Ok(Plan::new(&program)?.run(vec![elements])?.0.remove(0))
}

impl DeviceBuffer {
    fn relaid_as(&self, wanted: &Relayout) -> Option<Arc<Self>> {
        let relaid = self.relaid.lock();
        relaid.iter().find(|each| each.relayout == *wanted).map(|each| Arc::clone(&each.copy))
    }

    /// Keeps `copy`, unless another thread has made one meanwhile, and gives the one that is kept.
    fn keep_relaid(&self, dtype: DType, relayout: &Relayout, copy: Arc<Self>) -> Arc<Self> {
        let mut relaid = self.relaid.lock();
        if let Some(known) = relaid.iter().find(|each| each.relayout == *relayout) {
            return Arc::clone(&known.copy);
        }
        relaid.push(Relaid { dtype, relayout: relayout.clone(), copy: Arc::clone(&copy) });
        copy
    }
}

/// A weight, a layout that it lacks, and the place of the argument for that.
struct Wanted<'a> {
    weight: &'a DeviceBuffer,
    parameter: &'a Parameter,
    relayout: &'a Relayout,
    place: usize,
}

impl Wanted<'_> {
    fn keep(&self, copy: Arc<DeviceBuffer>) -> Arc<DeviceBuffer> {
        self.weight.keep_relaid(self.parameter.dtype, self.relayout, copy)
    }
}

impl Engine {
    /// The buffer for each of a program's parameters.
    pub(super) fn arguments(
        &self,
        parameters: &[Parameter],
        inputs: &[Arc<DeviceBuffer>],
    ) -> Result<Vec<Arc<DeviceBuffer>>> {
        let (mut arguments, mut wanted) = (Vec::with_capacity(parameters.len()), Vec::new());
        for (place, parameter) in parameters.iter().enumerate() {
            let weight = &inputs[parameter.input];
            let relaid = parameter.relayout.as_ref().and_then(|relayout| {
                weight.relaid_as(relayout).or_else(|| {
                    wanted.push(Wanted { weight, parameter, relayout, place });
                    None
                })
            });
            arguments.push(relaid.unwrap_or_else(|| Arc::clone(weight)));
        }
        if self.backend.target() != Target::Accelerator {
            self.lay_out_on_host(&wanted, parameters, &mut arguments)?;
            // Once a run has begun to take the arguments that are donated to it, it must not fail.
            // So each weight that has given up its first form gets that back now.
            let mut weights = arguments.iter().filter(|data| data.role == BufferRole::Weight);
            weights.try_for_each(|data| data.restored_forms(&*self.backend).map(drop))?;
        } else if !wanted.is_empty() {
            self.lay_out_on_device(&wanted, &mut arguments)?;
        }
        Ok(arguments)
    }

    /// One weight after another, so that only one is held twice.
    fn lay_out_on_host(
        &self,
        wanted: &[Wanted],
        parameters: &[Parameter],
        arguments: &mut [Arc<DeviceBuffer>],
    ) -> Result<()> {
        for each @ &Wanted { weight, parameter, relayout, place } in wanted {
            let copy =
                transposed_on_host(weight.share(&*self.backend)?, parameter.dtype, relayout)?;
            arguments[place] = each.keep(DeviceBuffer::on_host(copy, BufferRole::Plain));
            let reads_it =
                |other: &Parameter| other.input == parameter.input && other.relayout.is_none();
            // A weight that was computed is being trained, and will be read again.
            if weight.role == BufferRole::Weight && !parameters.iter().any(reads_it) {
                weight.give_up_forms();
            }
        }
        Ok(())
    }

    /// One program does all the transposes, since a compile costs more than any of them.
    fn lay_out_on_device(
        &self,
        wanted: &[Wanted],
        arguments: &mut [Arc<DeviceBuffer>],
    ) -> Result<()> {
        let program = transposes(
            wanted.iter().map(|each| (each.parameter.dtype, each.relayout)),
            self.target(),
        )?;
        let weights: Vec<_> = program
            .parameters
            .iter()
            .map(|each| Arc::clone(&arguments[wanted[each.input].place]))
            .collect();
        let module = self.compiler.module(&program, |_| {
            let cause = "weights are laid out, once, as a graph needs them".into();
            Compile { ops: wanted.len(), cause, ..Compile::default() }
        });
        let copies = self.launch(&self.compiler.compile(module)?, &program.parameters, &weights)?;
        // Only what was computed is kept, so that a later run can recover from a lack of memory.
        self.wait()?;
        wanted.iter().zip(copies).for_each(|(each, copy)| arguments[each.place] = each.keep(copy));
        Ok(())
    }
}

fn transposes<'a>(
    wanted: impl IntoIterator<Item = (DType, &'a Relayout)>,
    target: Target,
) -> ir::Result<Program> {
    let graph = Graph::open(target);
    let transposed = |(input, (dtype, relayout)): (usize, (DType, &Relayout))| {
        let weight = graph.parameter(input, dtype, &relayout.stored_sizes, false)?;
        Ok(transpose(reshape(weight, &relayout.sizes), &relayout.permutation))
    };
    let outputs = graph.lower("", None, || {
        wanted.into_iter().enumerate().map(transposed).collect::<ir::Result<Vec<_>>>()
    })?;
    graph.finish(&outputs)
}
