//! The forms that the generator derives from an entry: other overloads, in-place, `out=`,
//! `_foreach_` and `_copy`. Each calls the op that it comes from.

use crate::{Arg, Dispatch, Error, Meta, Result, Tensor, ensure};

#[doc(hidden)]
#[derive(Debug)]
pub struct Derivation {
    /// The op that does the work.
    pub of: &'static str,
    /// For each of that op's arguments, the position of this form's, or `None` for its default.
    pub args: &'static [Option<usize>],
    pub form: Form,
}

#[doc(hidden)]
#[derive(Debug)]
pub enum Form {
    /// The results are the other op's: another overload, or a view taken in place.
    Same,
    /// The result is written to the first argument.
    InPlace,
    /// The results are written to the arguments at `outs`. The other op's argument at `dtype`, if
    /// it is not given, takes the first one's dtype. None may overlap another argument if `apart`.
    Out { outs: &'static [usize], casts: bool, order: OutOrder, apart: bool, dtype: Option<usize> },
    /// One call for each item of the other op's arguments at `lists`.
    Foreach { lists: &'static [usize] },
    /// The views are copied.
    Copy,
}

/// How an `out` that is resized lies in memory.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutOrder {
    OfResult,
    OfResultUnlessCast,
    Contiguous,
}

impl Derivation {
    /// The arguments of the op that does the work.
    pub fn forwarded(&self, args: &[Arg]) -> Vec<Arg> {
        let given =
            |position: &Option<usize>| position.and_then(|position| args.get(position).cloned());
        self.args.iter().map(|at| given(at).unwrap_or(Arg::Default)).collect()
    }

    pub fn call(&self, dispatch: &dyn Dispatch, args: &[Arg]) -> Result<Vec<Arg>> {
        let mut forwarded = self.forwarded(args);
        match self.form {
            Form::Same => dispatch.call(self.of, forwarded),
            Form::InPlace => {
                write_each(args.first(), dispatch.call(self.of, forwarded)?, |target, result| {
                    write_in_place(dispatch, target, result)
                })
            }
            Form::Out { outs, casts, order, apart, dtype } => {
                let outs = outs.iter().filter_map(|&position| args.get(position));
                let first = outs.clone().flat_map(Arg::tensors).next();
                if let (Some(slot @ (Arg::Default | Arg::None)), Some(out)) =
                    (dtype.and_then(|position| forwarded.get_mut(position)), first)
                {
                    *slot = Arg::DType(out.dtype());
                }
                write_each(outs, dispatch.call(self.of, forwarded)?, |out, result| {
                    let fitted = fitted_out(out, result, casts, order)?;
                    if apart {
                        require_apart(out, &fitted, args)?;
                    }
                    dispatch.assign(&fitted, result).map(|()| fitted)
                })
            }
            Form::Foreach { lists } => foreach(dispatch, self.of, &forwarded, lists),
            Form::Copy => {
                let copy = |view: &Tensor| {
                    dispatch.copy(view, &Meta::contiguous(view.dtype(), view.sizes())?)
                };
                dispatch
                    .call(self.of, forwarded)?
                    .iter()
                    .map(|result| result.try_map(copy))
                    .collect()
            }
        }
    }
}

/// Whether two tensors certainly overlap. As in PyTorch, tensors that are not dense are assumed not
/// to.
fn overlap(a: &Tensor, b: &Tensor) -> bool {
    let bytes = |x: &Tensor| [x.offset(), x.extent()].map(|at| at * x.dtype().bytes() as i64);
    let ([a_start, a_end], [b_start, b_end]) = (bytes(a), bytes(b));
    let is_block = |x: &Tensor| x.numel() > 0 && x.is_dense();
    a.shares_storage_with(b) && is_block(a) && is_block(b) && a_start < b_end && b_start < a_end
}

/// Pairs each tensor of `targets` with its result, and gives the targets as `write` leaves them.
fn write_each<'a>(
    targets: impl IntoIterator<Item = &'a Arg>,
    results: Vec<Arg>,
    write: impl Fn(&Tensor, &Tensor) -> Result<Tensor>,
) -> Result<Vec<Arg>> {
    let each = targets.into_iter().zip(results).map(|(targets, results)| {
        let (given, needed) = (targets.tensors().count(), results.tensors().count());
        let is_absent = matches!(results, Arg::None);
        ensure!(
            is_absent || given == needed,
            "There are {needed} results for {given} tensors to hold them."
        );
        let mut results = results.tensors();
        targets.try_map(|target| {
            results.next().map_or(Ok(target.clone()), |result| write(target, result))
        })
    });
    each.collect()
}

fn write_in_place(dispatch: &dyn Dispatch, target: &Tensor, result: &Tensor) -> Result<Tensor> {
    ensure!(
        target.sizes() == result.sizes() && result.dtype().can_cast_to(target.dtype()),
        "The result, {}, cannot be written in place to {}.",
        result.meta(),
        target.meta()
    );
    dispatch.assign(target, result)?;
    Ok(target.clone())
}

/// Refuses an `out` that repeats its own elements, or that overlaps another of `args` once `fitted`.
fn require_apart(out: &Tensor, fitted: &Tensor, args: &[Arg]) -> Result<()> {
    let repeats = out.sizes().iter().zip(out.strides()).any(|(&size, &step)| size > 1 && step == 0);
    // An empty tensor that is also `out` grows with it.
    let is_out = |other: &Tensor| other.shares_storage_with(out) && other.meta() == out.meta();
    let is_clobbered = |other| overlap(other, fitted) || (is_out(other) && fitted.numel() > 0);
    let mut others = args.iter().flat_map(Arg::tensors).filter(|other| !std::ptr::eq(*other, out));
    ensure!(
        !repeats && !others.any(is_clobbered),
        "`out` shares memory with itself or with another argument. Clone it first."
    );
    Ok(())
}

/// `out`, with the sizes of `result`.
fn fitted_out(out: &Tensor, result: &Tensor, casts: bool, order: OutOrder) -> Result<Tensor> {
    let fits =
        if casts { result.dtype().can_cast_to(out.dtype()) } else { result.dtype() == out.dtype() };
    ensure!(
        fits,
        "The result is {}, which cannot be written to an `out` of {}.",
        result.dtype(),
        out.dtype()
    );
    let mut out = out.clone();
    if out.sizes() != result.sizes() {
        let keeps_order = order == OutOrder::OfResult
            || (order == OutOrder::OfResultUnlessCast && result.dtype() == out.dtype());
        let layout = if keeps_order && result.is_dense() {
            result.meta().clone()
        } else {
            Meta::contiguous(out.dtype(), result.sizes())?
        };
        let resized = out.with_geometry(layout.sizes(), layout.strides(), out.offset())?;
        out = Tensor::new(resized, out.storage().clone());
    }
    Ok(out)
}

fn foreach(dispatch: &dyn Dispatch, op: &str, args: &[Arg], lists: &[usize]) -> Result<Vec<Arg>> {
    let items = |arg: &Arg| -> Vec<Arg> {
        match arg {
            Arg::Scalars(scalars) => scalars.iter().copied().map(Arg::Scalar).collect(),
            other => other.tensors().map(Arg::from).collect(),
        }
    };
    let columns: Vec<(usize, Vec<Arg>)> = lists.iter().map(|&at| (at, items(&args[at]))).collect();
    let count = columns.first().map_or(0, |(_, items)| items.len());
    let agree = count > 0 && columns.iter().all(|(_, items)| items.len() == count);
    ensure!(agree, "The lists must have the same length, and not be empty.");
    let call = |index: usize| {
        let item = |(position, shared): (usize, &Arg)| {
            columns
                .iter()
                .find(|(at, _)| *at == position)
                .map_or(shared, |(_, items)| &items[index])
                .clone()
        };
        let result = dispatch.call(op, args.iter().enumerate().map(item).collect())?.pop();
        result
            .and_then(Arg::into_tensor)
            .ok_or_else(|| Error::FaultyEntry(format!("`{op}` gave no tensor")))
    };
    Ok(vec![Arg::Tensors((0..count).map(call).collect::<Result<_>>()?)])
}
