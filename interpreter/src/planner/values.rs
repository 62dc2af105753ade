//! Finds a value's elements in memory, and copies them where a step needs them in order.

use super::Planner;
use crate::plan::CONSTANTS;
use crate::steps::assemble;
use crate::view::{Address, Slot, View};
use opwright_ir::encode;
use opwright_ir::program::{ValueId, ValueInfo};

impl Planner<'_> {
    pub fn define(&mut self, value: ValueId, view: View) {
        self.views[value.index()] = Some(Box::new(view));
    }

    /// The value that has the same elements in the same order, and is no reshape.
    pub fn source(&self, value: ValueId) -> ValueId {
        self.sources[value.index()]
    }

    /// `value`, as it lies.
    pub fn view(&mut self, value: ValueId) -> View {
        let (source, ValueInfo { ty, splat }) =
            (self.source(value), &self.program.values[value.index()]);
        if source != value {
            return self.view(source).reshaped(ty).unwrap_or_else(|| self.dense(value));
        }
        let Some(number) = splat else {
            return *self.views[value.index()].clone().expect("a value is stored before its use");
        };
        let bytes = encode(ty.dtype, *number);
        let address = self.numbers.get(&bytes).copied().unwrap_or_else(|| self.constant(&bytes));
        self.numbers.insert(bytes, address);
        View::splat(address, ty)
    }

    /// `value`, in row-major order with no gaps.
    pub fn dense(&mut self, value: ValueId) -> View {
        let source = self.source(value);
        let mut view = self.view(source);
        if !view.is_dense() {
            // A copy that is made within a region does not outlive it.
            let serves_later_steps = self.slots[view.slot() as usize].depth + 1 == self.open.len();
            view = self.copied(&view);
            if serves_later_steps {
                self.define(source, view.clone());
            }
        }
        View::dense(view.address, self.ty(value))
    }

    /// A slot that holds `value` in row-major order, and nothing else.
    pub fn whole(&mut self, value: ValueId) -> Slot {
        let view = self.view(self.source(value));
        if self.is_whole(&view) { view.slot() } else { self.copied(&view).slot() }
    }

    /// A row-major copy of `view`, in a new slot.
    pub fn copied(&mut self, view: &View) -> View {
        let copy = self.new_tensor(&view.ty());
        assemble(self, &copy, [(copy.clone(), view.clone())]);
        copy
    }

    pub(super) fn constant(&mut self, bytes: &[u8]) -> Address {
        let offset = self.constants.len().next_multiple_of(16);
        self.constants.resize(offset, 0);
        self.constants.extend_from_slice(bytes);
        Address { slot: CONSTANTS, offset: offset as isize }
    }
}
