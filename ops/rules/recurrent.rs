//! Recurrent layers. Each layer and direction is one loop, which holds only what depends on the
//! step before: the input's share of the gates is one large product ahead of it.

use super::{apply_linear, drop_out, matrix_transpose};
use opwright_ir::{
    DType, Error, Meta, Result, Rng, Value, broadcast_to, cast, concatenate, dense_strides, dot,
    dynamic_slice, ensure, lay_out, logistic, lt, maximum, narrow, other_axes, reshape, tanh,
    transpose, update_slice, while_loop,
};

/// What a recurrent layer computes at each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecurrentCell {
    /// Long short-term memory.
    Lstm,
    /// A gated recurrent unit.
    Gru,
    /// An Elman cell with `tanh`.
    Tanh,
    /// An Elman cell with `relu`.
    Relu,
}

/// The hidden state and the cell state. Only an LSTM changes the second.
type State = [Value; 2];

impl RecurrentCell {
    fn gates(self) -> i64 {
        match self {
            Self::Lstm => 4,
            Self::Gru => 3,
            Self::Tanh | Self::Relu => 1,
        }
    }

    /// The next state, from the input's and the hidden state's shares of the gates.
    fn step(self, from_input: Value, from_hidden: Value, [hidden, cell]: State) -> State {
        let width = from_input.sizes()[1] / self.gates();
        let part = |gates, index| narrow(gates, 1, index * width, width);
        let gate = |index| part(from_input, index) + part(from_hidden, index);
        match self {
            Self::Lstm => {
                let cell = logistic(gate(1)) * cell + logistic(gate(0)) * tanh(gate(2));
                [logistic(gate(3)) * tanh(cell), cell]
            }
            Self::Gru => {
                let new = tanh(part(from_input, 2) + logistic(gate(0)) * part(from_hidden, 2));
                [(hidden - new) * logistic(gate(1)) + new, cell]
            }
            Self::Tanh => [tanh(gate(0)), cell],
            Self::Relu => [maximum(gate(0), 0), cell],
        }
    }
}

/// A stack of recurrent layers, as the arguments that are no tensors describe it.
#[derive(Clone, Copy, Debug)]
pub struct Recurrence {
    cell: RecurrentCell,
    has_biases: bool,
    layers: i64,
    dropout: f64,
    directions: i64,
    batch_first: bool,
}

impl Recurrence {
    /// The arguments after `cell` are the op's own.
    pub fn new(
        cell: RecurrentCell,
        has_biases: bool,
        layers: i64,
        dropout: f64,
        train: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> Result<Self> {
        ensure!(layers > 0, "There must be at least one layer.");
        let dropout = if train && layers > 1 { dropout } else { 0.0 };
        ensure!((0.0..=1.0).contains(&dropout), "`dropout` must be from 0 to 1, not {dropout}.");
        let directions = 1 + i64::from(bidirectional);
        Ok(Self { cell, has_biases, layers, dropout, directions, batch_first })
    }

    /// The last layer's output at every step, and then each final state.
    pub fn outputs(self, input: &Meta, states: &[Meta], parameters: &[Meta]) -> Result<Vec<Meta>> {
        let &[first, second, features] = input.sizes() else {
            return Err(Error::Invalid(format!("The input {input} must have 3 dimensions.")));
        };
        let (steps, batch) = if self.batch_first { (second, first) } else { (first, second) };
        ensure!(steps > 0, "The sequence must have at least one step.");
        let agree = states.iter().chain(parameters).all(|x| x.dtype() == input.dtype());
        ensure!(agree, "The states and the parameters must have the dtype of the input {input}.");
        let widths = self.state_widths(states, batch)?;
        self.require_parameters(parameters, features, widths)?;

        let sizes = [first, second, self.directions * widths[0]];
        let output = Meta::strided(input.dtype(), &sizes, &dense_strides(&sizes, &self.order()), 0);
        let finals = states.iter().map(|state| Meta::contiguous(state.dtype(), state.sizes()));
        std::iter::once(output).chain(finals).collect()
    }

    /// The input's axes for the steps, the batch and the features.
    fn order(self) -> [usize; 3] {
        if self.batch_first { [1, 0, 2] } else { [0, 1, 2] }
    }

    /// The widths of the hidden and the cell state, which differ if there is a projection.
    fn state_widths(self, states: &[Meta], batch: i64) -> Result<[i64; 2]> {
        let count = 1 + usize::from(self.cell == RecurrentCell::Lstm);
        ensure!(states.len() == count, "`hx` must have {count} tensors, not {}.", states.len());
        let runs = self.layers.saturating_mul(self.directions);
        let width = |state: &Meta| match *state.sizes() {
            [a, b, width] if [a, b] == [runs, batch] => Ok(width),
            _ => Err(Error::Invalid(format!("The state {state} must be [{runs}, {batch}, _]."))),
        };
        Ok([width(&states[0])?, width(&states[count - 1])?])
    }

    fn require_parameters(self, given: &[Meta], features: i64, widths: [i64; 2]) -> Result<()> {
        let ([hidden, cell], mut given) = (widths, given.iter());
        let gates = self.cell.gates() * cell;
        for run in 0..self.layers * self.directions {
            let inputs = if run < self.directions { features } else { self.directions * hidden };
            let mut expected = vec![vec![gates, inputs], vec![gates, hidden]];
            expected.extend(std::iter::repeat_n(vec![gates], if self.has_biases { 2 } else { 0 }));
            expected.extend((hidden != cell).then(|| vec![hidden, cell]));
            let found: Vec<&[i64]> = given.by_ref().take(expected.len()).map(Meta::sizes).collect();
            let layer = run / self.directions;
            ensure!(
                found == expected,
                "Layer {layer} needs parameters {expected:?}, not {found:?}."
            );
        }
        ensure!(given.next().is_none(), "There are more parameters than the layers take.");
        Ok(())
    }

    /// The values of [`outputs`](Self::outputs).
    pub fn run(self, input: Value, states: &[Value], parameters: &[Value], rng: Rng) -> Vec<Value> {
        let runs = (self.layers * self.directions) as usize;
        let mut sequence = transpose(input, &self.order());
        let mut finals: Vec<State> = Vec::new();
        for layer in parameters.chunks(parameters.len() / self.layers as usize) {
            if self.dropout > 0.0 && !finals.is_empty() {
                sequence = drop_out(rng, sequence, self.dropout.into()).0;
            }
            let mut outputs = Vec::new();
            for own in layer.chunks(parameters.len() / runs) {
                let initial = |all| without_first_axis(narrow(all, 0, finals.len() as i64, 1));
                let state = [initial(states[0]), initial(states[states.len() - 1])];
                let (output, state) = self.sweep(sequence, state, own, !outputs.is_empty());
                outputs.push(output);
                finals.push(state.map(with_first_axis));
            }
            sequence = concatenate(&outputs, 2);
        }
        let stacked = |index: usize| {
            concatenate(&finals.iter().map(|state| state[index]).collect::<Vec<_>>(), 0)
        };
        let output = transpose(sequence, &self.order());
        std::iter::once(output).chain((0..states.len()).map(stacked)).collect()
    }

    /// One layer in one direction: its hidden state at every step, and its final state.
    fn sweep(
        self,
        sequence: Value,
        [hidden, cell]: State,
        parameters: &[Value],
        is_reversed: bool,
    ) -> (Value, State) {
        let bias = |index: usize| self.has_biases.then(|| parameters[2 + index]);
        let from_inputs = before_loop(apply_linear(sequence, parameters[0], bias(0)));
        let transposed = |&weight: &Value| before_loop(matrix_transpose(weight));
        let recurrent = transposed(&parameters[1]);
        let projection = parameters.get(if self.has_biases { 4 } else { 2 }).map(transposed);

        let (steps, mut one_step) = (sequence.sizes()[0], from_inputs.sizes());
        one_step[0] = 1;
        let blank = broadcast_to(cast(0, hidden.dtype()), &[vec![steps], hidden.sizes()].concat());
        let [_, outputs, hidden, cell] = while_loop(
            [cast(0, DType::I64), blank, hidden, cell],
            |[done, ..]| lt(done, steps),
            |[done, outputs, hidden, cell]| {
                let at = [if is_reversed { steps - 1 - done } else { done }, 0.into(), 0.into()];
                let from_input = without_first_axis(dynamic_slice(from_inputs, &at, &one_step));
                let product = dot(hidden, recurrent);
                let from_hidden = bias(1).map_or(product, |bias| product + bias);
                let [hidden, cell] = self.cell.step(from_input, from_hidden, [hidden, cell]);
                let hidden = projection.map_or(hidden, |projection| dot(hidden, projection));
                [done + 1, update_slice(outputs, with_first_axis(hidden), &at), hidden, cell]
            },
        );
        (outputs, [hidden, cell])
    }
}

/// `x` in row-major order, so that no transpose is left to repeat at every step.
fn before_loop(x: Value) -> Value {
    lay_out(x, &other_axes(x.rank(), &[]))
}

fn with_first_axis(x: Value) -> Value {
    reshape(x, &[vec![1], x.sizes()].concat())
}

fn without_first_axis(x: Value) -> Value {
    reshape(x, &x.sizes()[1..])
}
