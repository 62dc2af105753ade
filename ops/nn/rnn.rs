//! Stacks of recurrent layers, in one direction or both.

use super::dropout::drop_out;
use super::normalization::times;
use super::rnn_cell::State;
use super::rnn_layer::{LayerRun, LayerWeights, with_first_axis, without_first_axis};
use opwright_ir::{
    Error, Meta, RecurrentCell, Result, Rng, Value, concatenate, dense_strides, ensure, full,
    narrow, transpose, zeros,
};

/// One layer, once it has run.
struct Layer {
    /// The factors by which dropout changed its input.
    dropped: Option<Value>,
    /// One for each direction.
    runs: Vec<LayerRun>,
}

impl Layer {
    fn output(&self) -> Value {
        concatenate(&self.runs.iter().map(|run| run.states[0]).collect::<Vec<_>>(), 2)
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

/// The width of one of an LSTM's two `states`, which must be `[runs, batch, width]`.
pub fn lstm_state_width(states: &[Meta], index: usize, runs: i64, batch: i64) -> Result<i64> {
    ensure!(states.len() == 2, "`hx` must have 2 tensors, not {}.", states.len());
    let state = &states[index];
    match *state.sizes() {
        [a, b, width] if [a, b] == [runs, batch] => Ok(width),
        _ => Err(Error::Invalid(format!("The state {state} must be [{runs}, {batch}, _]."))),
    }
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

    /// The strides of the last layer's output, whose steps lie outermost even under `batch_first`.
    pub fn output_strides(self, out: &Meta) -> Vec<i64> {
        dense_strides(out.sizes(), &self.order())
    }

    /// The input's axes for the steps, the batch and the features.
    fn order(self) -> [usize; 3] {
        if self.batch_first { [1, 0, 2] } else { [0, 1, 2] }
    }

    /// Refuses parameters unless they are those of every layer and direction in turn. `widths` are
    /// those of the hidden and the cell state, which differ if there is a projection.
    pub fn require_parameters(self, given: &[Meta], features: i64, widths: [i64; 2]) -> Result<()> {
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
        let (layers, output) = self.run_layers(input, states, parameters, rng);
        let runs = layers.iter().flat_map(|layer| &layer.runs);
        let finals: Vec<State> = runs.map(|run| run.last).collect();
        [transpose(output, &self.order())]
            .into_iter()
            .chain(stacked(&finals, states.len()))
            .collect()
    }

    /// The values of [`gradient_outputs`](Self::gradient_outputs). The layers run again, so `rng`
    /// must be the stream that [`run`](Self::run) had.
    pub fn gradients(
        self,
        given: &[Option<Value>],
        input: Value,
        states: &[Value],
        parameters: &[Value],
        rng: Rng,
    ) -> Vec<Value> {
        let (layers, output) = self.run_layers(input, states, parameters, rng);
        let or_zeros = |(given, &state): (&Option<Value>, _)| given.unwrap_or(zeros(state));
        let d_finals: Vec<Value> = given[1..].iter().zip(states).map(or_zeros).collect();
        let mut d_sequence =
            given[0].map_or(zeros(output), |given| transpose(given, &self.order()));
        let (mut d_firsts, mut d_weights) = (Vec::new(), Vec::new());
        for (depth, layer) in layers.iter().enumerate().rev() {
            let (width, mut d_input) = (d_sequence.sizes()[2] / self.directions, None);
            for (direction, run) in layer.runs.iter().enumerate().rev() {
                let d_hiddens = narrow(d_sequence, 2, direction as i64 * width, width);
                let d_last = state_of(&d_finals, (depth * layer.runs.len() + direction) as i64);
                let (own, d_first, weights) = run.gradients(d_hiddens, d_last);
                d_input = Some(d_input.map_or(own, |other| other + own));
                d_firsts.insert(0, d_first);
                d_weights.splice(..0, weights.flat());
            }
            d_sequence = times(d_input.unwrap_or(d_sequence), layer.dropped);
        }
        let d_input = transpose(d_sequence, &self.order());
        [d_input].into_iter().chain(stacked(&d_firsts, states.len())).chain(d_weights).collect()
    }

    /// Each layer, and the last one's output as `[steps, batch, features]`.
    fn run_layers(
        self,
        input: Value,
        states: &[Value],
        parameters: &[Value],
        rng: Rng,
    ) -> (Vec<Layer>, Value) {
        let mut own =
            parameters.chunks(parameters.len() / (self.layers * self.directions) as usize);
        let (mut layers, mut sequence) = (Vec::new(), transpose(input, &self.order()));
        for depth in 0..self.layers {
            let drops = self.dropout > 0.0 && depth > 0;
            let dropped = drops.then(|| {
                drop_out(rng.of_expanded_op(depth - 1), full(sequence, 1), self.dropout.into()).0
            });
            let input = times(sequence, dropped);
            let run = |(direction, own)| {
                let first = state_of(states, depth * self.directions + direction);
                LayerRun::run(
                    self.cell,
                    LayerWeights::new(own, self.has_biases),
                    input,
                    first,
                    direction == 1,
                )
            };
            let runs = (0..self.directions).zip(&mut own).map(run).collect();
            let layer = Layer { dropped, runs };
            sequence = layer.output();
            layers.push(layer);
        }
        (layers, sequence)
    }
}

/// The state of the run with this index, among those of all. Without a cell state, the hidden
/// one stands in.
fn state_of(all: &[Value], index: i64) -> State {
    [all[0], all[all.len() - 1]].map(|all| without_first_axis(narrow(all, 0, index, 1)))
}

/// The hidden states of all the runs, and their cell states if `count` is 2.
fn stacked(states: &[State], count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|which| {
        concatenate(
            &states.iter().map(|state| with_first_axis(state[which])).collect::<Vec<_>>(),
            0,
        )
    })
}
