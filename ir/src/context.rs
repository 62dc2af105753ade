//! The context that each strategy's generated function receives. None of them gives access to
//! memory.

use crate::{
    Arg, DType, Dispatch, Error, FromArg, Meta, Result, Rng, Scalar, Tensor, Value, argument,
    broadcast_to, cast, reshape, widen,
};
use typed_arena::Arena;

/// One call, as its lowering sees it.
#[doc(hidden)]
pub struct Lowering<'a> {
    /// Every argument. A scalar that may be a run-time parameter is replaced here by a zero of its
    /// kind.
    pub args: &'a [Arg<Meta>],
    /// What the rule gave.
    pub outputs: &'a [Option<Meta>],
    /// The tensors and the symbolic scalars that the lowering reads, at their positions.
    values: &'a [Arg<Value>],
    rng: Option<Rng>,
    converted: Arena<Arg<Value>>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        args: &'a [Arg<Meta>],
        values: &'a [Arg<Value>],
        outputs: &'a [Option<Meta>],
        rng: Option<Rng>,
    ) -> Self {
        Self { args, outputs, values, rng, converted: Arena::new() }
    }

    pub fn value<R: FromArg<'a, Value>>(&self, position: usize) -> Result<R> {
        argument(self.values, position)
    }

    pub fn widened<'s, R: FromArg<'s, Value>>(&'s self, position: usize) -> Result<R> {
        self.convert(position, widen)
    }

    /// The value at `position`, rounded to `common` and then cast to `compute`.
    pub fn promoted<'s, R: FromArg<'s, Value>>(
        &'s self,
        position: usize,
        common: DType,
        compute: DType,
    ) -> Result<R> {
        self.convert(position, |x| cast(cast(x, common), compute))
    }

    /// As [`promoted`](Self::promoted), but a single element keeps its precision.
    pub fn unrounded<'s, R: FromArg<'s, Value>>(
        &'s self,
        position: usize,
        common: DType,
        compute: DType,
    ) -> Result<R> {
        self.convert(position, |x| cast(if x.numel() == 1 { x } else { cast(x, common) }, compute))
    }

    fn convert<'s, R: FromArg<'s, Value>>(
        &'s self,
        position: usize,
        convert: impl Fn(Value) -> Value,
    ) -> Result<R> {
        let converted = self.values.get(position).map(|arg| arg.map(|&value| convert(value)));
        argument(self.converted.alloc_extend(converted), 0)
    }

    pub fn optional_output(&self, index: usize) -> Option<&Meta> {
        self.outputs.get(index)?.as_ref()
    }

    pub fn output(&self, index: usize) -> Result<&Meta> {
        self.optional_output(index)
            .ok_or_else(|| Error::FaultyEntry(format!("output {index} is absent")))
    }

    /// `results`, with each one that was computed in `f32` rounded to its output's `f16` or `bf16`.
    pub fn rounded(&self, results: Vec<Option<Value>>) -> Vec<Option<Value>> {
        self.fit(results, |value, out| {
            let is_wide = value.dtype() == out.dtype().widened() || value.is_weak();
            if is_wide { cast(value, out.dtype()) } else { value }
        })
    }

    /// `results`, broadcast to their outputs' sizes.
    pub fn broadcast(&self, results: Vec<Option<Value>>) -> Vec<Option<Value>> {
        self.fit(results, |value, out| broadcast_to(value, out.sizes()))
    }

    /// `results`, with the axes of size 1 that their outputs have.
    pub fn unsqueezed(&self, results: Vec<Option<Value>>) -> Vec<Option<Value>> {
        let squeezed =
            |sizes: &[i64]| sizes.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
        self.fit(results, |value, out| {
            if squeezed(&value.sizes()) == squeezed(out.sizes()) {
                reshape(value, out.sizes())
            } else {
                value
            }
        })
    }

    fn fit(
        &self,
        mut results: Vec<Option<Value>>,
        fit: impl Fn(Value, &Meta) -> Value,
    ) -> Vec<Option<Value>> {
        for (result, out) in results.iter_mut().zip(self.outputs) {
            *result = result.zip(out.as_ref()).map(|(value, out)| fit(value, out));
        }
        results
    }

    pub fn rng(&self) -> Result<Rng> {
        self.rng.ok_or_else(|| Error::FaultyEntry("the call has no random stream".into()))
    }
}

/// One call, as its decomposition sees it. It owns every intermediate result, so that a formula's
/// tensors are plain references, which are `Copy`. A helper function that takes this as its first
/// argument can call ops.
pub struct Decomposing<'a> {
    #[doc(hidden)]
    pub args: &'a [Arg<Meta>],
    #[doc(hidden)]
    pub tensors: &'a [Arg],
    dispatch: &'a dyn Dispatch,
    results: Arena<Vec<Arg>>,
}

impl<'a> Decomposing<'a> {
    #[doc(hidden)]
    pub fn new(dispatch: &'a dyn Dispatch, args: &'a [Arg<Meta>], tensors: &'a [Arg]) -> Self {
        Self { args, tensors, dispatch, results: Arena::new() }
    }

    /// The results of the op with this full name, which the generator must find as a literal.
    pub fn op(&self, name: &'static str, args: impl Into<Vec<Arg>>) -> Result<&[Arg]> {
        Ok(self.results.alloc(self.dispatch.call(name, args.into())?))
    }

    /// As [`op`](Self::op), for one that gives a tensor.
    pub fn tensor(&self, name: &'static str, args: impl Into<Vec<Arg>>) -> Result<&Tensor> {
        argument(self.op(name, args)?, 0)
    }

    /// The arguments, with the tensors at `positions` cast to `dtype`.
    #[doc(hidden)]
    pub fn promoted(&self, positions: &[usize], dtype: DType) -> Result<&[Arg]> {
        let cast = |tensor: &Tensor| {
            if tensor.dtype() == dtype {
                return Ok(tensor.clone());
            }
            self.dispatch.copy(tensor, &Meta::contiguous(dtype, tensor.sizes())?)
        };
        let each = self.tensors.iter().enumerate().map(|(position, arg)| {
            if positions.contains(&position) { arg.try_map(cast) } else { Ok(arg.clone()) }
        });
        Ok(self.results.alloc(each.collect::<Result<_>>()?))
    }
}

/// One call, as a `read` formula sees it.
#[doc(hidden)]
pub struct Reading<'a> {
    pub args: &'a [Arg<Meta>],
    pub tensors: &'a [Arg],
    dispatch: &'a dyn Dispatch,
}

impl<'a> Reading<'a> {
    pub fn new(dispatch: &'a dyn Dispatch, args: &'a [Arg<Meta>], tensors: &'a [Arg]) -> Self {
        Self { args, tensors, dispatch }
    }

    pub fn item(&self, tensor: &Tensor) -> Result<Scalar> {
        self.dispatch.item(tensor)
    }
}
