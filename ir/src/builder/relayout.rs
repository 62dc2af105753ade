//! Transposes of weights, taken out of the graph. Each becomes a parameter of its own, which the
//! runtime computes once and keeps.

use super::Parameter;
use super::state::{Ssa, TensorType, declare, with_builder};
use crate::Result;

/// A reshape from `stored_sizes` to `sizes`, followed by a transpose.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Relayout {
    pub stored_sizes: Vec<i64>,
    pub sizes: Vec<i64>,
    pub permutation: Vec<usize>,
}

/// The parameter that holds `source` reshaped and transposed, if `source` is a weight.
pub(super) fn relaid_parameter(
    source: Ssa,
    sizes: &[i64],
    permutation: &[usize],
) -> Result<Option<Ssa>> {
    let weight = with_builder(|builder| {
        let (_, parameter) = builder.parameters.iter().find(|(ssa, _)| *ssa == source)?;
        (parameter.is_weight && parameter.relayout.is_none()).then(|| parameter.clone())
    });
    let Some(weight) = weight else { return Ok(None) };
    let wanted = Parameter {
        sizes: permutation.iter().map(|&axis| sizes[axis]).collect(),
        relayout: Some(Relayout {
            stored_sizes: weight.sizes,
            sizes: sizes.to_vec(),
            permutation: permutation.to_vec(),
        }),
        donated_to: None,
        ..weight
    };
    let known = with_builder(|builder| {
        builder.parameters.iter().find(|(_, parameter)| *parameter == wanted).map(|&(ssa, _)| ssa)
    });
    if known.is_some() {
        return Ok(known);
    }
    let ssa = declare(TensorType::new(wanted.dtype, wanted.sizes.clone()))?;
    with_builder(|builder| builder.parameters.push((ssa, wanted)));
    Ok(Some(ssa))
}

pub(super) fn is_weight(source: Ssa) -> bool {
    with_builder(|builder| {
        builder.parameters.iter().any(|(ssa, found)| *ssa == source && found.is_weight)
    })
}
