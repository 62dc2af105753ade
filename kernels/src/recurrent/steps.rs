//! Takes a layer through its steps, forward or backward.

use super::cells::{CellInputs, Gates, Units, ZERO};
use super::{Layer, STRIP};
use crate::contraction::tile::{self, Outer, ROWS, Tile};
use crate::loops::block;
use crate::threads::Team;
use pulp::Simd;
use std::array::from_fn;
use std::ops::Range;

/// The most items of the batch in a task.
const ITEMS: usize = 8 * ROWS;

/// A result, of which each task writes its own part, and reads that or what earlier steps wrote.
#[derive(Clone, Copy)]
struct Shared(*mut f32);

// SAFETY: see the type.
unsafe impl Sync for Shared {}

impl Shared {
    fn new(elements: &mut [f32]) -> Self {
        Self(elements.as_mut_ptr())
    }

    fn at(&self, offset: usize) -> *mut f32 {
        self.0.wrapping_add(offset)
    }
}

/// One strip of the units, of some items of the batch.
struct Task {
    strip: usize,
    units: Range<usize>,
    items: Range<usize>,
}

impl Task {
    /// # Safety
    /// `row` must have all the layer's units.
    #[inline(always)]
    unsafe fn read(&self, row: *const f32) -> Units {
        let mut units = ZERO;
        // SAFETY: the caller's promise.
        unsafe { self.copy(row.add(self.units.start), units.0.as_mut_ptr()) };
        units
    }

    /// # Safety
    /// As for [`read`](Self::read).
    #[inline(always)]
    unsafe fn write(&self, row: *mut f32, units: &Units) {
        // SAFETY: the caller's promise.
        unsafe { self.copy(units.0.as_ptr(), row.add(self.units.start)) }
    }

    /// With a constant length, it is a few vectors and no call.
    #[inline(always)]
    unsafe fn copy(&self, from: *const f32, to: *mut f32) {
        // SAFETY: both sides have this task's units.
        unsafe {
            match self.units.len() {
                STRIP => to.cast::<[f32; STRIP]>().write(from.cast::<[f32; STRIP]>().read()),
                length => to.copy_from_nonoverlapping(from, length),
            }
        }
    }
}

/// A run through a layer, whose buffers have the plan's lengths.
pub(super) struct LayerSteps<S> {
    pub simd: S,
    pub layer: Layer,
    /// The offsets of a product's terms.
    pub terms: Vec<isize>,
}

impl<S: Simd> LayerSteps<S> {
    /// Does one step's tasks. Each gets `multiply`, and then `finish` for each item, which must be inlined always.
    fn share(
        &self,
        team: Team,
        multiply: impl Fn(&Task) + Sync,
        finish: impl Fn(&Task, usize) + Sync,
    ) {
        let Layer { batch, units, .. } = self.layer;
        let down = batch.div_ceil(ITEMS).max(team.size / units.div_ceil(STRIP)).min(batch);
        let (height, simd) = (batch.div_ceil(down), self.simd);
        let down = batch.div_ceil(height);
        team.share(0..units.div_ceil(STRIP) * down, |tasks| {
            for (strip, rows) in tasks.map(|task| (task / down, task % down)) {
                let task = Task {
                    strip,
                    units: block(strip, STRIP, units),
                    items: block(rows, height, batch),
                };
                multiply(&task);
                simd.vectorize(
                    #[inline(always)]
                    || {
                        for item in task.items.clone() {
                            finish(&task, item);
                        }
                    },
                );
            }
        });
    }

    /// Multiplies the task's items of `a`, each of `depth` terms, by a strip. The items of `out` are `stride` apart.
    ///
    /// # Safety
    /// The three must have those elements.
    unsafe fn multiply(
        &self,
        task: &Task,
        (a, depth): (*const f32, usize),
        strip: *const f32,
        (out, stride): (*mut f32, usize),
        adds: bool,
    ) {
        let panel = tile::most_vectors::<S>() * S::F32_LANES;
        for column in (0..task.units.len()).step_by(panel) {
            let mut item = task.items.start;
            while item < task.items.end {
                let height = tile::height(task.items.end - item, ROWS);
                let [a_rows, out_rows] = [depth, stride]
                    .map(|step| from_fn::<_, ROWS, _>(|row| ((item + row) * step) as isize));
                let tile = Tile {
                    a,
                    a_rows: &a_rows[..height],
                    a_depth: &self.terms[..depth],
                    b: strip.wrapping_add(column),
                    b_stride: STRIP as isize,
                    out: out.wrapping_add(task.units.start + column),
                    out_rows: &out_rows[..height],
                    width: panel.min(task.units.len() - column),
                    adds,
                    ahead: &[],
                };
                // SAFETY: the caller's promise.
                unsafe { tile.run::<S, Outer>(self.simd) };
                item += height;
            }
        }
    }

    /// # Safety
    /// `row` must have all the units of all the gates.
    #[inline(always)]
    unsafe fn read_gates(&self, task: &Task, row: *const f32) -> Gates {
        let mut gates = [ZERO; 4];
        for (gate, units) in gates.iter_mut().enumerate().take(self.layer.cell.gates()) {
            // SAFETY: the caller's promise.
            *units = unsafe { task.read(row.add(gate * self.layer.units)) };
        }
        gates
    }

    /// # Safety
    /// As for [`read_gates`](Self::read_gates).
    #[inline(always)]
    unsafe fn write_gates(&self, task: &Task, row: *mut f32, gates: &Gates) {
        for (gate, units) in gates.iter().enumerate().take(self.layer.cell.gates()) {
            // SAFETY: the caller's promise.
            unsafe { task.write(row.add(gate * self.layer.units), units) };
        }
    }

    pub fn forward(
        &self,
        team: Team,
        [from_inputs, hidden, cell, weight, bias]: [&[f32]; 5],
        [hiddens, last_cell, cells, from_hiddens]: [&mut [f32]; 4],
    ) {
        let records = [hiddens, cells, from_hiddens].map(|all| (all.len(), Shared::new(all)));
        let Layer { cell: kind, steps, units, .. } = self.layer;
        let (gates, [state, share, _]) = (kind.gates(), self.layer.lengths());
        let mut before = [hidden, cell].map(|first| Shared(first.as_ptr().cast_mut()));
        for step in (0..steps).map(|done| self.layer.step_after(done)) {
            // A record with room for one step is overwritten at each.
            let now =
                |(length, all): (usize, Shared), each: usize| Shared(all.at(step * each % length));
            let (after, from_hidden) =
                ([now(records[0], state), now(records[1], state)], now(records[2], share));
            let multiply = |task: &Task| {
                for gate in 0..gates {
                    let strip = weight[(task.strip * gates + gate) * units * STRIP..].as_ptr();
                    let out = (from_hidden.at(gate * units), gates * units);
                    // SAFETY: these are a state, a strip and a share.
                    unsafe { self.multiply(task, (before[0].at(0), units), strip, out, false) }
                }
            };
            // SAFETY: each row is that of one item, in a state or a share.
            self.share(
                team,
                multiply,
                #[inline(always)]
                |task, item| unsafe {
                    let (row, at) = (step * share + item * gates * units, item * units);
                    let (ours, biases) = (
                        &self.read_gates(task, from_inputs[row..].as_ptr()),
                        self.read_gates(task, bias.as_ptr()),
                    );
                    let mut theirs = self.read_gates(task, from_hidden.at(gates * at));
                    for gate in 0..gates {
                        theirs[gate] = theirs[gate] + biases[gate];
                    }
                    self.write_gates(task, from_hidden.at(gates * at), &theirs);
                    let state = [task.read(before[0].at(at)), task.read(before[1].at(at))];
                    let [hidden, cell] = &kind.step(&CellInputs { ours, theirs: &theirs, state });
                    task.write(after[0].at(at), hidden);
                    task.write(after[1].at(at), cell);
                },
            );
            before = after;
        }
        // SAFETY: both are states.
        unsafe { last_cell.as_mut_ptr().copy_from_nonoverlapping(before[1].at(0), state) }
    }

    pub fn backward(
        &self,
        team: Team,
        operands: [&[f32]; 8],
        [d_hidden, d_cell, d_theirs, d_ours]: [&mut [f32]; 4],
    ) {
        let [
            d_outputs,
            d_last_hidden,
            d_last_cell,
            weight,
            from_inputs,
            from_hiddens,
            hiddens,
            cells,
        ] = operands;
        d_hidden.copy_from_slice(d_last_hidden);
        d_cell.copy_from_slice(d_last_cell);
        d_ours[0] = 0.0;
        let [d_hidden, d_cell, d_theirs, d_ours] =
            [d_hidden, d_cell, d_theirs, d_ours].map(Shared::new);
        let Layer { cell: kind, steps, units, .. } = self.layer;
        let (depth, [state, share, _]) = (kind.gates() * units, self.layer.lengths());
        // What the step after gives to the hidden state, through its share of the gates.
        let add_from = |later: Option<usize>, task: &Task| {
            if let Some(later) = later {
                let strip = weight[task.strip * depth * STRIP..].as_ptr();
                // SAFETY: these are a share, a strip and a state.
                unsafe {
                    self.multiply(
                        task,
                        (d_theirs.at(later * share), depth),
                        strip,
                        (d_hidden.at(0), units),
                        true,
                    )
                }
            }
        };
        let mut later = None;
        for step in (0..steps).rev().map(|done| self.layer.step_after(done)) {
            // SAFETY: each row is that of one item, in a state or a share.
            self.share(
                team,
                |task| add_from(later, task),
                #[inline(always)]
                |task, item| unsafe {
                    let (row, at, now) =
                        (step * share + item * depth, item * units, step * state + item * units);
                    let inputs = CellInputs {
                        ours: &self.read_gates(task, from_inputs[row..].as_ptr()),
                        theirs: &self.read_gates(task, from_hiddens[row..].as_ptr()),
                        state: [
                            task.read(hiddens[now..].as_ptr()),
                            task.read(cells[now..].as_ptr()),
                        ],
                    };
                    let d_after = task.read(d_hidden.at(at)) + task.read(d_outputs[now..].as_ptr());
                    let mut gradients =
                        kind.step_back(&inputs, [d_after, task.read(d_cell.at(at))]);
                    task.write(d_hidden.at(at), &gradients.state[0]);
                    task.write(d_cell.at(at), &gradients.state[1]);
                    self.write_gates(task, d_theirs.at(row), &gradients.theirs);
                    if let Some(last) = gradients.our_last {
                        gradients.theirs[2] = last;
                        self.write_gates(task, d_ours.at(row), &gradients.theirs);
                    }
                },
            );
            later = Some(step);
        }
        self.share(team, |task| add_from(later, task), |_, _| {});
    }
}
