//! One recurrent layer in one direction, and its gradient. Each is one loop, which holds only what
//! depends on the step before: all else is one large product ahead of it or after it.

use super::rnn_cell::{CellStep, State, with_bias};
use crate::linalg::{apply_linear, matrix_transpose};
use opwright_ir::{
    Composite, DType, RecurrentCell, Value, broadcast_to, cast, composite, concatenate, dot,
    dynamic_slice, lay_out, lay_out_right_factor, lt, narrow, other_axes, reshape, sum_over,
    update_slice, while_loop, zeros,
};

/// The parameters of one layer in one direction.
#[derive(Clone, Copy)]
pub(super) struct LayerWeights {
    input: Value,
    recurrent: Value,
    biases: [Option<Value>; 2],
    projection: Option<Value>,
}

impl LayerWeights {
    /// `flat` is in PyTorch's order.
    pub fn new(flat: &[Value], has_biases: bool) -> Self {
        let biases = [2, 3].map(|index| has_biases.then(|| flat[index]));
        let projection = flat.get(if has_biases { 4 } else { 2 }).copied();
        Self { input: flat[0], recurrent: flat[1], biases, projection }
    }

    pub fn flat(self) -> impl Iterator<Item = Value> {
        let optional = self.biases.into_iter().chain([self.projection]).flatten();
        [self.input, self.recurrent].into_iter().chain(optional)
    }
}

/// A pass over a sequence of `[steps, batch, features]`. The records that nothing reads take no memory.
pub(super) struct LayerRun {
    cell: RecurrentCell,
    weights: LayerWeights,
    is_reversed: bool,
    sequence: Value,
    first: State,
    /// The input's and the hidden state's shares of the gates, at every step.
    shares: [Value; 2],
    /// The state after every step.
    pub states: State,
    pub last: State,
}

impl LayerRun {
    pub fn run(
        cell: RecurrentCell,
        weights: LayerWeights,
        sequence: Value,
        first: State,
        is_reversed: bool,
    ) -> Self {
        let from_inputs = before_loop(apply_linear(sequence, weights.input, weights.biases[0]));
        let [hidden, cell_state, hiddens, cells, from_hiddens] = composite(
            Composite::RecurrentLayer { cell, is_reversed },
            [from_inputs, first[0], first[1], weights.recurrent],
            [weights.biases[1], weights.projection],
            |operands, optional| run_steps(cell, is_reversed, operands, optional),
        );
        let (shares, states, last) =
            ([from_inputs, from_hiddens], [hiddens, cells], [hidden, cell_state]);
        Self { cell, weights, is_reversed, sequence, first, shares, states, last }
    }

    /// The gradients of the sequence, the first state and the weights, from those of the hidden
    /// state at every step and of the last state.
    pub fn gradients(&self, d_hiddens: Value, d_last: State) -> (Value, State, LayerWeights) {
        let before = [0, 1].map(|which| self.states_before(which));
        let (&Self { cell, is_reversed, shares, .. }, cells) = (self, self.states[1]);
        let [d_hidden, d_cell, d_ours, d_theirs, d_hiddens] = composite(
            Composite::RecurrentLayerGradient { cell, is_reversed },
            [
                d_hiddens,
                d_last[0],
                d_last[1],
                self.weights.recurrent,
                shares[0],
                shares[1],
                before[0],
                before[1],
                cells,
            ],
            [self.weights.projection],
            |operands, [projection]| run_back(cell, is_reversed, operands, projection),
        );
        let (d_shares, unprojected) =
            ([d_ours, d_theirs], || cell.step(shares[0], shares[1], before).0[0]);
        let over_steps =
            |gradient, factor| dot(matrix_transpose(as_rows(gradient)), as_rows(factor));
        let d_bias = |which: usize| sum_over(as_rows(d_shares[which]), &[0]);
        let d_weights = LayerWeights {
            input: over_steps(d_shares[0], self.sequence),
            recurrent: over_steps(d_shares[1], before[0]),
            biases: [0, 1].map(|which| self.weights.biases[which].map(|_| d_bias(which))),
            projection: self.weights.projection.map(|_| over_steps(d_hiddens, unprojected())),
        };
        (dot(d_shares[0], self.weights.input), [d_hidden, d_cell], d_weights)
    }

    /// The hidden (0) or the cell (1) state before every step.
    fn states_before(&self, which: usize) -> Value {
        let (after, first) = (self.states[which], with_first_axis(self.first[which]));
        let rest = narrow(after, 0, self.is_reversed.into(), after.sizes()[0] - 1);
        concatenate(&if self.is_reversed { [rest, first] } else { [first, rest] }, 0)
    }
}

/// The decomposition of [`Composite::RecurrentLayer`].
fn run_steps(
    cell: RecurrentCell,
    is_reversed: bool,
    [from_inputs, hidden, cell_state, recurrent]: [Value; 4],
    [bias, projection]: [Option<Value>; 2],
) -> [Value; 5] {
    let transposed = |weight| lay_out_right_factor(matrix_transpose(weight));
    let (recurrent, projection) = (transposed(recurrent), projection.map(transposed));
    let steps = from_inputs.sizes()[0];
    let [hiddens, cells] = [hidden, cell_state].map(|state| blank_steps(steps, state));
    let [_, results @ ..] = while_loop(
        [cast(0, DType::I64), hidden, cell_state, hiddens, cells, zeros(from_inputs)],
        |[done, ..]| lt(done, steps),
        |[done, hidden, cell_state, hiddens, cells, from_hiddens]| {
            let at = Timestep::after(done, steps, is_reversed);
            let from_hidden = with_bias(dot(hidden, recurrent), bias);
            let ([hidden, cell_state], _) =
                cell.step(at.read(from_inputs), from_hidden, [hidden, cell_state]);
            let hidden = projection.map_or(hidden, |projection| dot(hidden, projection));
            let (hiddens, cells) = (at.write(hiddens, hidden), at.write(cells, cell_state));
            [done + 1, hidden, cell_state, hiddens, cells, at.write(from_hiddens, from_hidden)]
        },
    );
    results
}

/// The decomposition of [`Composite::RecurrentLayerGradient`].
fn run_back(
    cell: RecurrentCell,
    is_reversed: bool,
    operands: [Value; 9],
    projection: Option<Value>,
) -> [Value; 5] {
    let [d_outputs, d_hidden, d_cell, recurrent, ours, theirs, hiddens, cells, cells_after] =
        operands;
    let [d_outputs, workspace] =
        [d_outputs, cell.step(ours, theirs, [hiddens, cells]).1].map(before_loop);
    let (recurrent, projection) =
        (lay_out_right_factor(recurrent), projection.map(lay_out_right_factor));
    let (steps, blank, is_gru) = (d_outputs.sizes()[0], zeros(ours), cell == RecurrentCell::Gru);
    let [_, d_hidden, d_cell, d_ours, d_theirs, d_hiddens] = while_loop(
        [cast(0, DType::I64), d_hidden, d_cell, blank, blank, zeros(d_outputs)],
        |[done, ..]| lt(done, steps),
        |[done, d_hidden, d_cell, d_ours, d_theirs, d_hiddens]| {
            let at = Timestep::after(done, steps, !is_reversed);
            let d_hidden = d_hidden + at.read(d_outputs);
            let d_step = projection.map_or(d_hidden, |projection| dot(d_hidden, projection));
            let cells = [cells, cells_after].map(|cells| at.read(cells));
            let ([ours, theirs], [d_kept, d_cell]) =
                cell.step_back([d_step, d_cell], at.read(workspace), cells);
            let d_before = with_bias(dot(theirs, recurrent), is_gru.then_some(d_kept));
            let (d_ours, d_theirs) = (at.write(d_ours, ours), at.write(d_theirs, theirs));
            [done + 1, d_before, d_cell, d_ours, d_theirs, at.write(d_hiddens, d_hidden)]
        },
    );
    // Only a GRU treats the two shares differently.
    [d_hidden, d_cell, if is_gru { d_ours } else { d_theirs }, d_theirs, d_hiddens]
}

/// One step of a sequence, within a loop.
#[derive(Clone, Copy)]
struct Timestep([Value; 3]);

impl Timestep {
    fn after(done: Value, steps: i64, is_reversed: bool) -> Self {
        Self([if is_reversed { steps - 1 - done } else { done }, 0.into(), 0.into()])
    }

    fn read(self, sequence: Value) -> Value {
        without_first_axis(dynamic_slice(
            sequence,
            &self.0,
            &[&[1], &sequence.sizes()[1..]].concat(),
        ))
    }

    fn write(self, sequence: Value, step: Value) -> Value {
        update_slice(sequence, with_first_axis(step), &self.0)
    }
}

/// `x` in row-major order, so that no transpose is left to repeat at every step.
fn before_loop(x: Value) -> Value {
    lay_out(x, &other_axes(x.rank(), &[]))
}

fn blank_steps(steps: i64, state: Value) -> Value {
    broadcast_to(zeros(state), &[vec![steps], state.sizes()].concat())
}

/// A matrix with a row for each item of the batch at each step.
fn as_rows(x: Value) -> Value {
    let sizes = x.sizes();
    reshape(x, &[sizes[0] * sizes[1], sizes[2]])
}

pub(super) fn with_first_axis(x: Value) -> Value {
    reshape(x, &[vec![1], x.sizes()].concat())
}

pub(super) fn without_first_axis(x: Value) -> Value {
    reshape(x, &x.sizes()[1..])
}
