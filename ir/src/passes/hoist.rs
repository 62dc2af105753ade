//! Takes the transposes of weights out of the program. Each becomes a parameter of its own, which the
//! runtime computes once and keeps.

use super::rewrite::{rewrite, value_of};
use crate::builder::state::{Builder, or_poison, with_builder};
use crate::program::{Block, Op, ValueId};
use crate::{Parameter, Relayout, Result};
use rustc_hash::FxHashMap;

pub(super) fn hoist_weight_transposes(main: &mut Block) -> Result<()> {
    let weights: FxHashMap<ValueId, usize> = with_builder(|builder| {
        let all = main.arguments.iter().copied().zip(0..);
        all.filter(|&(_, place): &(_, usize)| builder.parameters[place].is_weight).collect()
    });
    let mut hoisted: FxHashMap<Parameter, ValueId> = FxHashMap::default();
    rewrite(main, |instruction| {
        let Op::Transpose(permutation) = &instruction.op else { return None };
        let operand = instruction.operands[0];
        let wanted = with_builder(|builder| {
            let weight = &builder.parameters[*weights.get(&builder.before_reshape(operand))?];
            Some(relaid(weight, &builder.ty(operand).sizes, permutation))
        })?;
        let add = |builder: &mut Builder| builder.add_parameter(wanted.clone());
        let argument = match hoisted.get(&wanted) {
            Some(&known) => known,
            None => or_poison(None, || with_builder(add).map(Some))?,
        };
        hoisted.insert(wanted, argument);
        Some(vec![value_of(argument)])
    })
}

/// The parameter that holds `weight`, reshaped to `sizes` and transposed.
fn relaid(weight: &Parameter, sizes: &[i64], permutation: &[usize]) -> Parameter {
    let relayout = Relayout {
        stored_sizes: weight.sizes.clone(),
        sizes: sizes.to_vec(),
        permutation: permutation.to_vec(),
    };
    let sizes = permutation.iter().map(|&axis| sizes[axis]).collect();
    Parameter { sizes, relayout: Some(relayout), donated_to: None, ..*weight }
}
