//! Types, numbers and strings, as MLIR writes them.

use crate::host_tensor::encode;
use crate::program::TensorType;
use crate::{Category, DType, Scalar};
use itertools::Itertools;
use std::fmt::{self, Display, Formatter};

impl Display for TensorType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("tensor<")?;
        self.sizes.iter().try_for_each(|size| write!(f, "{size}x"))?;
        match self.dtype {
            DType::Bool => f.write_str("i1>"),
            dtype if dtype.is_unsigned() => write!(f, "ui{}>", dtype.bytes() * 8),
            dtype if dtype.is_complex() => write!(f, "complex<{}>>", dtype.real()),
            dtype => write!(f, "{dtype}>"),
        }
    }
}

/// The inside of an MLIR string. A site is the user's text, and must stay text.
pub(super) fn escaped(text: &str) -> impl Display {
    text.chars().format_with("", |letter, write| match letter {
        '"' | '\\' | '\0'..' ' => write(&format_args!("\\{:02X}", u32::from(letter))),
        _ => write(&letter),
    })
}

pub(super) fn array(numbers: impl IntoIterator<Item: Display>) -> String {
    let numbers = numbers.into_iter().join(", ");
    format!("array<i64{}{numbers}>", if numbers.is_empty() { "" } else { ": " })
}

/// One number that fills a tensor, or the elements of a vector. The dtype holds each exactly.
pub(super) fn dense(ty: &TensorType, numbers: &[Scalar]) -> String {
    let elements = match numbers {
        _ if ty.numel() == 0 => String::new(),
        [number] => element(ty.dtype, *number),
        _ => format!("[{}]", numbers.iter().map(|&number| element(ty.dtype, number)).format(", ")),
    };
    format!("dense<{elements}> : {ty}")
}

fn element(dtype: DType, number: Scalar) -> String {
    match dtype.category() {
        Category::Int if dtype == DType::U64 => number.to_i64().cast_unsigned().to_string(),
        Category::Bool | Category::Int => number.to_string(),
        // MLIR wants a decimal point in every float, and takes infinities and NaN only as bits.
        Category::Float if number.to_f64().is_finite() => match number.to_string() {
            text if text.contains('.') => text,
            text => text.replace('e', ".0e"),
        },
        Category::Float => format!("0x{:02X}", encode(dtype, number).iter().rev().format("")),
        Category::Complex => {
            let part = |part: f64| element(dtype.real(), part.into());
            format!("({}, {})", part(number.to_f64()), part(number.imaginary()))
        }
    }
}
