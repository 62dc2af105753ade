//! The arithmetic of each kind of cell, for one strip of the units of one item at one step.

use super::STRIP;
use crate::vector_math::{self, maximum};
use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    Lstm,
    Gru,
    Tanh,
    Relu,
}

/// A number for each unit of a strip.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Units(pub [f32; STRIP]);

pub(super) const ZERO: Units = Units([0.0; STRIP]);
const ONE: Units = Units([1.0; STRIP]);

/// One for each gate that a cell has, and then zeros.
pub(super) type Gates = [Units; 4];

impl Units {
    #[inline(always)]
    fn zip(mut self, other: Self, f: impl Fn(f32, f32) -> f32) -> Self {
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = f(*own, other);
        }
        self
    }

    #[inline(always)]
    fn logistic(self) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |x, _| vector_math::logistic(x),
        )
    }

    #[inline(always)]
    fn tanh(self) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |x, _| vector_math::tanh(x),
        )
    }

    /// The derivatives of those two, from their values.
    #[inline(always)]
    fn logistic_slope(self) -> Self {
        self * (ONE - self)
    }

    #[inline(always)]
    fn tanh_slope(self) -> Self {
        ONE - self * self
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Units {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, f32::$method)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul);

/// What a cell has at one step. `ours` and `theirs` are the input's and the hidden state's shares of the gates.
pub(super) struct CellInputs<'a> {
    pub ours: &'a Gates,
    pub theirs: &'a Gates,
    /// The hidden and the cell state before it.
    pub state: [Units; 2],
}

/// The gradients of those. What reaches the hidden state through its share is left out.
pub(super) struct Gradients {
    pub theirs: Gates,
    /// That of the last gate of `ours`, if the two shares differ there.
    pub our_last: Option<Units>,
    pub state: [Units; 2],
}

impl CellInputs<'_> {
    #[inline(always)]
    fn sum(&self, gate: usize) -> Units {
        self.ours[gate] + self.theirs[gate]
    }

    #[inline(always)]
    fn lstm_gates(&self) -> Gates {
        [self.sum(0).logistic(), self.sum(1).logistic(), self.sum(2).tanh(), self.sum(3).logistic()]
    }

    #[inline(always)]
    fn gru_gates(&self) -> [Units; 3] {
        let reset = self.sum(0).logistic();
        [reset, self.sum(1).logistic(), (self.ours[2] + reset * self.theirs[2]).tanh()]
    }
}

impl Cell {
    pub const ALL: [Self; 4] = [Self::Lstm, Self::Gru, Self::Tanh, Self::Relu];

    pub fn gates(self) -> usize {
        match self {
            Self::Lstm => 4,
            Self::Gru => 3,
            Self::Tanh | Self::Relu => 1,
        }
    }

    /// The next state.
    #[inline(always)]
    pub fn step(self, inputs: &CellInputs) -> [Units; 2] {
        let [hidden, cell] = inputs.state;
        match self {
            Self::Lstm => {
                let [admit, keep, new, show] = inputs.lstm_gates();
                let cell = keep * cell + admit * new;
                [show * cell.tanh(), cell]
            }
            Self::Gru => {
                let [_, keep, new] = inputs.gru_gates();
                [(hidden - new) * keep + new, cell]
            }
            Self::Tanh => [inputs.sum(0).tanh(), cell],
            Self::Relu => [inputs.sum(0).zip(ZERO, maximum), cell],
        }
    }

    /// From the gradient of the next state. It computes the gates again, which costs less than keeping them.
    #[inline(always)]
    pub fn step_back(self, inputs: &CellInputs, [d_hidden, d_cell]: [Units; 2]) -> Gradients {
        let [hidden, cell] = inputs.state;
        let plain = |d_sum| Gradients {
            theirs: [d_sum, ZERO, ZERO, ZERO],
            our_last: None,
            state: [ZERO, d_cell],
        };
        match self {
            Self::Lstm => {
                let [admit, keep, new, show] = inputs.lstm_gates();
                let squashed = (keep * cell + admit * new).tanh();
                let d_cell = d_cell + d_hidden * show * squashed.tanh_slope();
                let theirs = [
                    d_cell * new * admit.logistic_slope(),
                    d_cell * cell * keep.logistic_slope(),
                    d_cell * admit * new.tanh_slope(),
                    d_hidden * squashed * show.logistic_slope(),
                ];
                Gradients { theirs, our_last: None, state: [ZERO, d_cell * keep] }
            }
            Self::Gru => {
                let [reset, keep, new] = inputs.gru_gates();
                let d_new = d_hidden * (ONE - keep) * new.tanh_slope();
                let d_reset = d_new * inputs.theirs[2] * reset.logistic_slope();
                let d_keep = d_hidden * (hidden - new) * keep.logistic_slope();
                let theirs = [d_reset, d_keep, d_new * reset, ZERO];
                Gradients { theirs, our_last: Some(d_new), state: [d_hidden * keep, d_cell] }
            }
            Self::Tanh => plain(d_hidden * inputs.sum(0).tanh().tanh_slope()),
            Self::Relu => plain(
                inputs
                    .sum(0)
                    .zip(d_hidden, |sum, d_hidden| if sum <= 0.0 { 0.0 } else { d_hidden }),
            ),
        }
    }
}
