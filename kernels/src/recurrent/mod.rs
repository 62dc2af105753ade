//! `recurrent` and `recurrent_gradient`: all the steps of one recurrent layer, in one direction.
//!
//! The plan is the cell's place in [`Cell::ALL`], whether it runs from the last step, and the steps, the batch and the
//! units. A state is `[batch, units]`, and a share of the gates `[batch, gates, units]`.
//!
//! | Kernel | Operands | Results |
//! | --- | --- | --- |
//! | `recurrent` | The input's share at each step, the hidden and the cell state, the weight as `[strips, gates, units, STRIP]`, and the bias | The hidden state at each step, the last cell state, and at each step the cell state and the hidden state's share. Those two may have room for only one step |
//! | `recurrent_gradient` | The gradient of the hidden state at each step, those of both last states, the weight as `[strips, gates, units, STRIP]` with the other side in strips, and at each step both shares and both states before it | The gradients of both first states, of the hidden state's share at each step, and for a GRU that of the input's |
//!
//! A task takes one strip of the units through its product and its cell. So a thread reads the same part of the
//! weight at each step, and finds it in its cache.
#![allow(unsafe_code)]

mod cells;
mod steps;

use crate::buffer::with_lengths;
use crate::threads::Team;
use crate::{Call, InvalidCall, KernelError, scratch};
use cells::Cell;
use pulp::{Arch, Simd, WithSimd};
use steps::LayerSteps;

const STRIP: usize = 64;

#[derive(Clone, Copy)]
struct Layer {
    cell: Cell,
    is_reversed: bool,
    steps: usize,
    batch: usize,
    units: usize,
}

impl Layer {
    fn new(plan: &[i64]) -> Option<Self> {
        let &[cell, is_reversed, steps @ (1..), batch @ (1..), units @ (1..)] = plan else {
            return None;
        };
        // Then no length overflows.
        [steps, batch, units.checked_add(STRIP as i64)?, units, 4]
            .into_iter()
            .try_fold(1, i64::checked_mul)?;
        let [steps, batch, units] = [steps, batch, units].map(|size| size as usize);
        Some(Self {
            cell: *Cell::ALL.get(cell as usize)?,
            is_reversed: is_reversed != 0,
            steps,
            batch,
            units,
        })
    }

    /// The step that is taken after `done` others.
    fn step_after(&self, done: usize) -> usize {
        if self.is_reversed { self.steps - 1 - done } else { done }
    }

    /// The elements of a state, of a share, and of the weight.
    fn lengths(&self) -> [usize; 3] {
        let (gates, state) = (self.cell.gates(), self.batch * self.units);
        [state, gates * state, self.units.next_multiple_of(STRIP) * gates * self.units]
    }
}

pub(crate) fn run(arch: Arch, kernel: &str, call: Call) -> Result<(), KernelError> {
    let layer = Layer::new(call.plan).ok_or(InvalidCall("a plan that leaves its buffers"))?;
    arch.dispatch(LayerJob { layer, is_forward: kernel == "recurrent", call })
}

struct LayerJob<'a, 'memory> {
    layer: Layer,
    is_forward: bool,
    call: Call<'a, 'memory>,
}

impl WithSimd for LayerJob<'_, '_> {
    type Output = Result<(), KernelError>;

    #[inline(never)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { layer, is_forward, call } = self;
        let (count, [state, share, weight]) = (layer.cell.gates() * layer.units, layer.lengths());
        let mut terms = scratch::with_capacity(count)?;
        terms.extend(0..count as isize);
        let team =
            Team::for_work(call.threads, (layer.batch.max(3) * weight / S::F32_LANES) as f64);
        let (pass, states, shares) =
            (LayerSteps { simd, layer, terms }, layer.steps * state, layer.steps * share);
        if is_forward {
            let record = |result: usize, step: usize| {
                let is_short = call.results.get(result).is_some_and(|each| each.len() == step);
                if is_short { step } else { layer.steps * step }
            };
            let lengths = [states, state, record(2, state), record(3, share)];
            let (operands, results) =
                with_lengths(call, [shares, state, state, weight, count], lengths)?;
            pass.forward(team, operands, results);
        } else {
            let lengths = [states, state, state, weight, shares, shares, states, states];
            let of_input = if layer.cell == Cell::Gru { shares } else { 1 };
            let (operands, results) =
                with_lengths(call, lengths, [state, state, shares, of_input])?;
            pass.backward(team, operands, results);
        }
        Ok(())
    }
}
