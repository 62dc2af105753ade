//! One step of a recurrent layer, and its gradient. The gates lie side by side along the last axis,
//! and any axes before it are a batch.

use opwright_ir::{
    RecurrentCell, Value, concatenate, le, logistic, maximum, narrow, select, tanh, zeros,
};

/// The hidden state and the cell state. Only an LSTM changes the second.
pub(super) type State = [Value; 2];

/// `x` plus `bias`, if there is one.
pub fn with_bias(x: Value, bias: Option<Value>) -> Value {
    bias.map_or(x, |bias| x + bias)
}

fn parts<const N: usize>(x: Value) -> [Value; N] {
    let last = x.rank() - 1;
    let width = x.sizes()[last] / N as i64;
    std::array::from_fn(|index| narrow(x, last, index as i64 * width, width))
}

fn side_by_side(parts: &[Value]) -> Value {
    concatenate(parts, parts[0].rank() - 1)
}

fn logistic_slope(y: Value) -> Value {
    y * (1.0 - y)
}

fn tanh_slope(y: Value) -> Value {
    1.0 - y * y
}

/// The arithmetic of each kind of cell.
pub trait CellStep {
    /// The next state, from the input's and the hidden state's shares of the gates, and the
    /// workspace that its gradient needs. That is laid out as by PyTorch's fused cells.
    fn step(self, from_input: Value, from_hidden: Value, state: State) -> (State, Value);

    /// The gradients of the two shares of the gates, and of the state before, from that of the
    /// state after. What reaches the hidden state through its share is left out. `cells` are the
    /// cell states before and after.
    fn step_back(self, gradient: State, workspace: Value, cells: [Value; 2])
    -> ([Value; 2], State);
}

impl CellStep for RecurrentCell {
    fn step(self, from_input: Value, from_hidden: Value, state: State) -> (State, Value) {
        let [hidden, cell] = state;
        match self {
            Self::Lstm => {
                let [admit, keep, new, show] = parts(from_input + from_hidden);
                let ([admit, keep, show], new) = ([admit, keep, show].map(logistic), tanh(new));
                let cell = keep * cell + admit * new;
                ([show * tanh(cell), cell], side_by_side(&[admit, keep, new, show]))
            }
            Self::Gru => {
                let (ours, theirs): ([Value; 3], [Value; 3]) =
                    (parts(from_input), parts(from_hidden));
                let [reset, keep] = [0, 1].map(|gate| logistic(ours[gate] + theirs[gate]));
                let new = tanh(ours[2] + reset * theirs[2]);
                let workspace = side_by_side(&[reset, keep, new, hidden, theirs[2]]);
                ([(hidden - new) * keep + new, cell], workspace)
            }
            Self::Tanh | Self::Relu => {
                let sum = from_input + from_hidden;
                let hidden = if self == Self::Tanh { tanh(sum) } else { maximum(sum, 0) };
                ([hidden, cell], hidden)
            }
        }
    }

    fn step_back(
        self,
        gradient: State,
        workspace: Value,
        cells: [Value; 2],
    ) -> ([Value; 2], State) {
        let [d_hidden, d_cell] = gradient;
        match self {
            Self::Lstm => {
                let ([admit, keep, new, show], squashed) = (parts(workspace), tanh(cells[1]));
                let d_cell = d_cell + d_hidden * show * tanh_slope(squashed);
                let d_gates = side_by_side(&[
                    d_cell * new * logistic_slope(admit),
                    d_cell * cells[0] * logistic_slope(keep),
                    d_cell * admit * tanh_slope(new),
                    d_hidden * squashed * logistic_slope(show),
                ]);
                ([d_gates; 2], [zeros(d_hidden), d_cell * keep])
            }
            Self::Gru => {
                let [reset, keep, new, hidden, from_hidden] = parts(workspace);
                let d_new = d_hidden * (1.0 - keep) * tanh_slope(new);
                let d_reset = d_new * from_hidden * logistic_slope(reset);
                let d_keep = d_hidden * (hidden - new) * logistic_slope(keep);
                let shares =
                    [d_new, d_new * reset].map(|last| side_by_side(&[d_reset, d_keep, last]));
                (shares, [d_hidden * keep, d_cell])
            }
            Self::Tanh => ([d_hidden * tanh_slope(workspace); 2], [zeros(d_hidden), d_cell]),
            Self::Relu => ([select(le(workspace, 0), 0, d_hidden); 2], [zeros(d_hidden), d_cell]),
        }
    }
}
