//! PyTorch's type promotion, which `promote` and `dtypes` stand on.

use opwright_ir::{Category, DType, Error, Meta, Residence, Result, Scalar, default_float, ensure};

/// An argument that can take part in promotion and broadcasting. It is not for other crates to implement.
pub trait Operand {
    /// Adds its tensors to `metas`. A scalar counts as a Python number.
    #[doc(hidden)]
    fn append_to(&self, metas: &mut Vec<Meta>);
}

impl Operand for &Meta {
    fn append_to(&self, metas: &mut Vec<Meta>) {
        metas.push((*self).clone());
    }
}

impl Operand for &[Meta] {
    fn append_to(&self, metas: &mut Vec<Meta>) {
        metas.extend_from_slice(self);
    }
}

impl Operand for Scalar {
    fn append_to(&self, metas: &mut Vec<Meta>) {
        metas.push(Meta::scalar(self.dtype()).with_residence(Residence::Number));
    }
}

impl<T: Operand> Operand for Option<T> {
    fn append_to(&self, metas: &mut Vec<Meta>) {
        self.iter().for_each(|operand| operand.append_to(metas));
    }
}

pub(crate) fn metas(operands: &[&dyn Operand]) -> Vec<Meta> {
    let mut metas = Vec::with_capacity(operands.len());
    operands.iter().for_each(|operand| operand.append_to(&mut metas));
    metas
}

/// `torch.result_type`. Tensors with axes decide first, then 0-d tensors, then Python numbers, and
/// a weaker kind counts only if it is of a higher category. No operand gives the default float.
pub fn common_dtype(operands: &[&dyn Operand]) -> Result<DType> {
    match common_dtype_and_parts(operands)? {
        (dtype, None) => Ok(dtype),
        _ => Err(Error::Unsupported("No complex dtype has parts of half precision.".into())),
    }
}

/// As [`common_dtype`]. A complex dtype of half precision is given as `c64` and the dtype of its parts.
pub(crate) fn common_dtype_and_parts(operands: &[&dyn Operand]) -> Result<(DType, Option<DType>)> {
    let mut strongest_first: [Option<DType>; 3] = [None; 3];
    for meta in metas(operands) {
        let (strength, dtype) = match (meta.residence(), meta.dtype().category()) {
            (Residence::Number, Category::Float) => (2, default_float()),
            (Residence::Number, Category::Complex) => (2, default_float().complex()),
            (Residence::Number, _) => (2, meta.dtype()),
            _ => (usize::from(meta.rank() == 0), meta.dtype()),
        };
        let so_far = &mut strongest_first[strength];
        *so_far = Some(so_far.map_or(Ok(dtype), |other| promote_types(other, dtype))?);
    }
    let mut present = strongest_first.into_iter().flatten();
    let first_float = present.find(|dtype| !dtype.is_integral());
    if first_float.is_some_and(|dtype| dtype.widened() != dtype) && present.any(DType::is_complex) {
        return Ok((DType::C64, first_float));
    }
    let common =
        strongest_first.into_iter().flatten().rev().reduce(|weak, strong| match weak.category() {
            category if category <= strong.category() => strong,
            Category::Complex if strong.is_float() => strong.complex(),
            _ => weak,
        });
    Ok((common.unwrap_or(default_float()), None))
}

/// `torch.promote_types`.
pub fn promote_types(a: DType, b: DType) -> Result<DType> {
    a.promote(b)
        .ok_or_else(|| Error::Invalid(format!("The dtypes {a} and {b} have no common dtype.")))
}

/// The default float for an integer or a bool, and else `dtype`.
pub fn at_least_float(dtype: DType) -> DType {
    if dtype.is_integral() { default_float() } else { dtype }
}

/// `i64` for an integer or a bool, and else `dtype`.
pub fn at_least_i64(dtype: DType) -> DType {
    if dtype.is_integral() { DType::I64 } else { dtype }
}

/// Refuses `dtype` unless `accepted` has its name, or its category as `int`, `float` or `complex`.
pub fn require_dtype(dtype: DType, accepted: &[&str]) -> Result<()> {
    let category = match dtype.category() {
        Category::Bool => "bool",
        Category::Int => "int",
        Category::Float => "float",
        Category::Complex => "complex",
    };
    let is_accepted = accepted.contains(&dtype.name()) || accepted.contains(&category);
    ensure!(is_accepted, "It takes {}, not {dtype}.", accepted.join(" or "));
    Ok(())
}
