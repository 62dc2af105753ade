//! Turns a call of one overload into a call of a form that is derived from it.

use crate::case::{Case, CaseRole, dtype_of};
use crate::entry::DerivedForm;
use crate::outcome::{Item, RecordedTensor, Returned};
use crate::spelling::in_outline;
use itertools::Itertools;
use opwright_codegen::model::FormKind;
use opwright_codegen::samples::{Number, SampleArg, SampleTensor};
use opwright_codegen::schema::{Argument, BaseType, DType, Schema, Type};

/// The same call through `form`, if the arguments can be converted. Any `out` is added later.
pub fn adapt<'a>(parent: &Case<'a>, form: &'a DerivedForm) -> Option<Case<'a>> {
    let argument = |(position, arg): (usize, &Argument)| {
        let source = source(parent.schema, form, position).filter(|_| !arg.is_out());
        let value = match (source.and_then(|at| parent.args[at].clone()), source) {
            (Some(value), _) => value,
            _ if arg.is_out() || arg.default.is_some() => return Some(None),
            (None, Some(at)) => SampleArg::from(&parent.schema.args[at].default.as_ref()?.value),
            (None, None) => SampleArg::None,
        };
        let is_foreach = form.kind == FormKind::Foreach;
        let converted = if is_foreach { for_each(&value, arg.ty) } else { convert(&value, arg.ty) };
        let can_default = value == SampleArg::None && arg.default.is_some();
        converted.map(Some).or(can_default.then_some(None))
    };
    let args = form.schema.args.iter().enumerate().map(argument).collect::<Option<_>>()?;
    let (addition, role) = (parent.addition.clone(), CaseRole::Derived);
    Some(Case { schema: &form.schema, args, addition, role, ..*parent })
}

/// The position in `parent` of the argument that the form has at `position`.
fn source(parent: &Schema, form: &DerivedForm, position: usize) -> Option<usize> {
    let by_name = parent.position(&form.schema.args[position].name);
    let counterpart = parent.args.get(position);
    match form.kind {
        FormKind::Also => by_name,
        FormKind::Foreach => counterpart.map(|_| position),
        _ => {
            let renamed = counterpart.filter(|arg| form.schema.position(&arg.name).is_none());
            by_name.or(renamed.map(|_| position))
        }
    }
}

/// The nearest thing to `value` that is of type `ty`.
fn convert(value: &SampleArg, ty: Type) -> Option<SampleArg> {
    let converted = match (value, ty.list) {
        (SampleArg::Tensor(tensor), None) if ty.base != BaseType::Tensor => {
            SampleArg::Number(first(tensor)?)
        }
        (SampleArg::List(items), None) => items.first()?.clone(),
        (SampleArg::Number(_), Some(list)) if list.length.is_none() => {
            SampleArg::List(vec![value.clone()])
        }
        _ => value.clone(),
    };
    converted.as_type(ty)
}

/// An argument of a `_foreach_` form: a list of two different items, so that a mix-up shows, or one
/// value if `ty` is no list.
fn for_each(value: &SampleArg, ty: Type) -> Option<SampleArg> {
    let item = convert(value, Type { list: None, ..ty })?;
    let second = match (&item, ty.list) {
        (SampleArg::Tensor(tensor), None) => {
            return SampleTensor::scalar(tensor.dtype, first(tensor)?).map(SampleArg::Tensor);
        }
        (_, None) => return Some(item),
        (SampleArg::Tensor(tensor), _) => SampleArg::Tensor(tensor.sibling()),
        (SampleArg::Number(Number::Int(int)), _) => {
            SampleArg::Number(Number::Int(int.saturating_add(1)))
        }
        (SampleArg::Number(Number::Float(float)), _) => {
            SampleArg::Number(Number::Float(float + 0.5))
        }
        _ => item.clone(),
    };
    SampleArg::List(vec![item, second]).as_type(ty)
}

fn first(tensor: &SampleTensor) -> Option<Number> {
    tensor.storage().first().copied()
}

/// Gives a case an `out` for each of `parent`'s results. `first_dtype` overrides the first's.
pub fn with_outs<'a>(
    mut case: Case<'a>,
    parent: &Returned,
    first_dtype: Option<DType>,
) -> Option<Case<'a>> {
    let outs = case.schema.args.iter().positions(Argument::is_out);
    for (index, (position, result)) in outs.zip(&parent.results).enumerate() {
        let dtype = first_dtype.filter(|_| index == 0);
        let out = |result: &RecordedTensor, sizes: &[i64]| {
            SampleTensor::new(dtype.or(DType::from_name(&result.dtype))?, sizes, 0).ok()
        };
        let value = match result {
            Item::Tensor(result) => SampleArg::Tensor(out(result, &[0])?),
            // A list of `out` tensors is not returned, so a resize could not be observed. Give them
            // their final sizes.
            Item::List(_) => {
                let sized = result
                    .tensors()
                    .map(|result| out(result, &result.sizes).map(SampleArg::Tensor));
                SampleArg::List(sized.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        case.addition += &format!(", {}={}", case.schema.args[position].name, in_outline(&value));
        case.args[position] = Some(value);
    }
    Some(case)
}

/// As [`with_outs`], but the first `out` is of a dtype that is wider than its result's.
pub fn with_wider_out<'a>(case: Case<'a>, parent: &Returned) -> Option<Case<'a>> {
    let result = DType::from_name(&parent.results.first()?.tensors().next()?.dtype)?;
    let wider = match result {
        DType::Bool | DType::U8 | DType::I8 | DType::I16 | DType::I32 => DType::I64,
        DType::F16 | DType::BF16 => DType::F32,
        DType::I64 | DType::F32 => DType::F64,
        DType::C64 => DType::C128,
        _ => return None,
    };
    with_outs(Case { computed_in: dtype_of(result).ok(), ..case }, parent, Some(wider))
}
