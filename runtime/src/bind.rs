//! Fits a call's arguments to the op's schema, with the conversions that PyTorch makes.

use crate::storage::number;
use opwright_ir::{Arg, Category, Error, Literal, OpDef, Param, ParamKind, Result, Scalar, ensure};

/// One argument for each of the op's, of exactly the variant that generated code expects.
pub fn bind(op: &OpDef, mut args: Vec<Arg>) -> Result<Vec<Arg>> {
    let (given, most) = (args.len(), op.params.len());
    ensure!(given <= most, "It takes {most} arguments, but {given} were given.");
    args.resize(most, Arg::Default);
    for (arg, param) in args.iter_mut().zip(op.params) {
        // Most arguments fit already.
        if !matches!(
            (&arg, param.kind),
            (Arg::Tensor(_), ParamKind::Tensor)
                | (Arg::Scalar(_), ParamKind::Scalar)
                | (Arg::Scalar(Scalar::Int(_)), ParamKind::Int)
        ) {
            *arg = fit(std::mem::replace(arg, Arg::None), param)?;
        }
    }
    Ok(args)
}

fn fit(arg: Arg, param: &Param) -> Result<Arg> {
    let arg = match (arg, param.default) {
        _ if param.kind == ParamKind::Opaque => return Ok(Arg::None),
        (Arg::Default, Some(default)) => literal(default),
        (arg, _) => arg,
    };
    match arg {
        Arg::Default | Arg::None if param.optional => Ok(Arg::None),
        Arg::Default => Err(Error::Invalid(format!("The argument `{}` is missing.", param.name))),
        arg => convert(arg, param.kind).map_err(|arg| {
            let (name, given) = (param.name, arg.map(|tensor| tensor.meta().clone()));
            Error::Invalid(format!("`{name}` must be {}, not {given}.", describe(param.kind)))
        }),
    }
}

fn literal(default: Literal) -> Arg {
    match default {
        Literal::Scalar(scalar) => scalar.into(),
        Literal::Str(text) => text.into(),
        Literal::Ints(ints) => ints.into(),
        Literal::DType(dtype) => dtype.into(),
        Literal::MemoryFormat(format) => format.into(),
    }
}

/// `arg` as `kind`, or `arg` back if it is no such thing.
fn convert(arg: Arg, kind: ParamKind) -> Result<Arg, Arg> {
    use ParamKind as Kind;
    use Scalar::{Bool, Float, Int};
    Ok(match (kind, arg) {
        (Kind::Scalar, arg @ Arg::Scalar(_))
        | (Kind::Str, arg @ Arg::Str(_))
        | (Kind::DType, arg @ Arg::DType(_))
        | (Kind::MemoryFormat, arg @ Arg::MemoryFormat(_))
        | (Kind::Tensor, arg @ Arg::Tensor(_))
        | (Kind::Ints(_), arg @ Arg::Ints(_))
        | (Kind::Tensors, arg @ Arg::Tensors(_))
        | (Kind::OptionalTensors, arg @ Arg::OptionalTensors(_)) => arg,
        (Kind::Bool, Arg::Scalar(flag @ (Bool(_) | Int(_)))) => flag.to_bool().into(),
        (Kind::Int, Arg::Scalar(int @ (Bool(_) | Int(_)))) => int.to_i64().into(),
        (Kind::Float, Arg::Scalar(real @ (Bool(_) | Int(_) | Float(_)))) => real.to_f64().into(),
        (Kind::Tensor, Arg::Scalar(scalar)) => number(scalar).into(),
        (Kind::Ints(length), Arg::Scalar(Int(int))) => vec![int; length.unwrap_or(1)].into(),
        (Kind::OptionalTensors, Arg::Tensors(tensors)) => {
            Arg::OptionalTensors(tensors.into_iter().map(Some).collect())
        }
        (_, arg) => numbers(&arg).and_then(|numbers| list(kind, numbers)).ok_or(arg)?,
    })
}

/// The items of a list of numbers. An empty list has no type of its own, so any counts.
fn numbers(arg: &Arg) -> Option<Vec<Scalar>> {
    match arg {
        Arg::Bools(flags) => Some(flags.iter().map(|&flag| flag.into()).collect()),
        Arg::Ints(ints) => Some(ints.iter().map(|&int| int.into()).collect()),
        Arg::Floats(floats) => Some(floats.iter().map(|&float| float.into()).collect()),
        Arg::Scalars(scalars) => Some(scalars.clone()),
        Arg::Tensors(tensors) if tensors.is_empty() => Some(Vec::new()),
        _ => None,
    }
}

fn list(kind: ParamKind, numbers: Vec<Scalar>) -> Option<Arg> {
    let within = |most: Category| numbers.iter().all(|number| number.dtype().category() <= most);
    let each = numbers.iter().copied();
    Some(match kind {
        ParamKind::Bools(length)
            if within(Category::Int) && length.is_none_or(|length| length == numbers.len()) =>
        {
            Arg::Bools(each.map(Scalar::to_bool).collect())
        }
        ParamKind::Ints(_) if within(Category::Int) => {
            Arg::Ints(each.map(Scalar::to_i64).collect())
        }
        ParamKind::Floats if within(Category::Float) => {
            Arg::Floats(each.map(Scalar::to_f64).collect())
        }
        ParamKind::Scalars => Arg::Scalars(numbers),
        ParamKind::Tensors if numbers.is_empty() => Arg::Tensors(Vec::new()),
        ParamKind::OptionalTensors if numbers.is_empty() => Arg::OptionalTensors(Vec::new()),
        _ => return None,
    })
}

fn describe(kind: ParamKind) -> &'static str {
    match kind {
        ParamKind::Bool => "a bool",
        ParamKind::Int => "an integer",
        ParamKind::Float | ParamKind::Scalar => "a number",
        ParamKind::Str => "a string",
        ParamKind::DType => "a dtype",
        ParamKind::MemoryFormat => "a memory format",
        ParamKind::Tensor => "a tensor",
        ParamKind::Bools(_) => "a list of as many bools as the schema says",
        ParamKind::Ints(_) => "a list of integers",
        ParamKind::Floats | ParamKind::Scalars => "a list of numbers",
        ParamKind::Tensors | ParamKind::OptionalTensors => "a list of tensors",
        ParamKind::Opaque => "None",
    }
}
