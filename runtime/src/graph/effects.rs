//! Whether a call checks values or draws random numbers. The graph must know when the call is
//! recorded, which is before it is lowered, so the lowering is traced once for each signature.

use super::cache::BoundedCache;
use super::lower::lower_call;
use super::{Engine, LazyNode, RecordedCall};
use opwright_ir::{self as ir, CheckNeeds, Graph, Scalar, Value};
use std::sync::Arc;

/// How many signatures are remembered.
const CACHED_SIGNATURES: usize = 4096;

/// What a call's lowering does beside computing its outputs, when no operand is a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Effects {
    /// It makes a check, so it must run even if its outputs are dropped.
    pub checks: bool,
    /// It draws random numbers, so it advances the stream.
    pub draws: bool,
}

impl Effects {
    /// Whether a call that was recorded with these effects may turn out to have `actual`. A constant
    /// operand can fold an effect away, as the divisor 2 does the check for zero.
    pub(super) fn admit(self, actual: Self, has_constant: bool) -> bool {
        self == actual
            || (has_constant && self.checks >= actual.checks && self.draws >= actual.draws)
    }
}

pub(super) type EffectCache = BoundedCache<(Effects, CheckNeeds), CACHED_SIGNATURES>;

impl Engine {
    /// The effects of `call` on `inputs` and the symbolic scalars `numbers`.
    pub fn effects(
        &self,
        call: &RecordedCall,
        inputs: &[Arc<LazyNode>],
        numbers: &[Scalar],
    ) -> (Effects, CheckNeeds) {
        let possible = Effects { checks: call.lower.may_check, draws: call.lower.may_draw };
        if possible == Effects::default() {
            return Default::default();
        }
        let mut by_signature = self.effect_cache.lock();
        if let Some(known) = by_signature.get(&call.key) {
            return known;
        }
        // A lowering that fails here is reported when its graph is lowered, unless it only needs
        // an operand to be a constant.
        let traced = self.trace(call, inputs, numbers).unwrap_or((possible, CheckNeeds::default()));
        by_signature.insert(call.key.clone(), traced.clone(), 1);
        traced
    }

    /// Lowers `call` in a graph of its own, in which every operand is a parameter.
    fn trace(
        &self,
        call: &RecordedCall,
        inputs: &[Arc<LazyNode>],
        numbers: &[Scalar],
    ) -> ir::Result<(Effects, CheckNeeds)> {
        let graph = Graph::open(self.target());
        let input = |node: &Arc<LazyNode>| graph.parameter(0, node.dtype(), node.sizes(), false);
        let number = |number: &Scalar| {
            Ok(graph.weak_elements(graph.parameter(0, number.dtype(), &[1], false)?)?[0])
        };
        let inputs: Vec<Value> = inputs.iter().map(input).collect::<ir::Result<_>>()?;
        let numbers: Vec<Value> = numbers.iter().map(number).collect::<ir::Result<_>>()?;
        let lowering = || lower_call(&graph, call, &inputs, &numbers);
        let (_, effects) = graph.lower(call.op.name, None, lowering)?;
        Ok((effects, graph.check_needs()?))
    }
}
