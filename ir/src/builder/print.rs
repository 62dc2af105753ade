//! StableHLO as text, in MLIR's generic form, which is the same for every op.

use super::Parameter;
use super::state::{Block, Instruction, Ssa, TensorType};
use crate::host_tensor::{decode, encode};
use crate::{Category, DType, Scalar};
use itertools::Itertools;
use std::fmt::{self, Display, Formatter};

/// The inside of an MLIR string. A site is the user's text, and must stay text.
fn escaped(text: &str) -> impl Display {
    text.chars().format_with("", |letter, write| match letter {
        '"' | '\\' | '\0'..' ' => write(&format_args!("\\{:02X}", u32::from(letter))),
        _ => write(&letter),
    })
}

pub(super) fn module(main: &Block, parameters: &[Parameter], types: &[TensorType]) -> String {
    let printer = Printer { types };
    let text = fmt::from_fn(|f| {
        let arguments = main.arguments.iter().zip(parameters).map(|(ssa, parameter)| {
            let alias = |output| format!(" {{tf.aliasing_output = {output} : i32}}");
            format!(
                "{ssa}: {}{}",
                types[ssa.0],
                parameter.donated_to.map(alias).unwrap_or_default()
            )
        });
        let (arguments, results) = (arguments.format(", "), printer.types(&main.results));
        writeln!(f, "module @opwright {{\n  func.func @main({arguments}) -> ({results}) {{")?;
        printer.body(f, main, "func.return", 4)?;
        writeln!(f, "  }}\n}}")
    });
    text.to_string()
}

struct Printer<'a> {
    types: &'a [TensorType],
}

impl Printer<'_> {
    fn types(&self, values: &[Ssa]) -> String {
        values.iter().map(|ssa| &self.types[ssa.0]).join(", ")
    }

    fn arguments(&self, block: &Block) -> String {
        block.arguments.iter().map(|ssa| format!("{ssa}: {}", self.types[ssa.0])).join(", ")
    }

    fn body(
        &self,
        f: &mut Formatter<'_>,
        block: &Block,
        terminator: &str,
        indent: usize,
    ) -> fmt::Result {
        for instruction in &block.instructions {
            self.instruction(f, instruction, indent)?;
        }
        let (results, types) = (block.results.iter().format(", "), self.types(&block.results));
        writeln!(f, "{:indent$}\"{terminator}\"({results}) : ({types}) -> ()", "")
    }

    fn instruction(
        &self,
        f: &mut Formatter<'_>,
        instruction: &Instruction,
        indent: usize,
    ) -> fmt::Result {
        let Instruction { name, operands, attributes, regions, results, origin, site } =
            instruction;
        write!(
            f,
            "{:indent$}{} = \"{name}\"({})",
            "",
            results.iter().format(", "),
            operands.iter().format(", ")
        )?;
        for (index, region) in regions.iter().enumerate() {
            writeln!(f, "{}{{", if index == 0 { " (" } else { ", " })?;
            writeln!(f, "{:indent$}^bb0({}):", "", self.arguments(region))?;
            self.body(f, region, "stablehlo.return", indent + 2)?;
            write!(f, "{:indent$}}}{}", "", if index + 1 == regions.len() { ")" } else { "" })?;
        }
        if !attributes.is_empty() {
            write!(
                f,
                " {{{}}}",
                attributes.iter().map(|(name, text)| format!("{name} = {text}")).format(", ")
            )?;
        }
        write!(f, " : ({}) -> ({})", self.types(operands), self.types(results))?;
        match site {
            _ if origin.is_empty() => writeln!(f),
            Some(site) => writeln!(f, " loc(\"{origin}\"(\"{}\"))", escaped(site)),
            None => writeln!(f, " loc(\"{origin}\")"),
        }
    }
}

impl Display for Ssa {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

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

pub(super) fn integer(number: impl Display) -> String {
    format!("{number} : i64")
}

pub(super) fn array(numbers: &[impl Display]) -> String {
    let colon = if numbers.is_empty() { "" } else { ": " };
    format!("array<i64{colon}{}>", numbers.iter().format(", "))
}

/// The `padding` of a window.
pub(super) fn padding(pairs: &[(i64, i64)]) -> String {
    let rows = pairs.iter().map(|(low, high)| format!("[{low}, {high}]")).join(", ");
    format!("dense<[{rows}]> : tensor<{}x2xi64>", pairs.len())
}

/// A constant: one number that fills it, or the elements of a vector.
pub(super) fn dense(dtype: DType, sizes: &[i64], numbers: &[Scalar]) -> String {
    let elements = match numbers {
        _ if sizes.contains(&0) => String::new(),
        [number] => element(dtype, *number),
        _ => format!("[{}]", numbers.iter().map(|&number| element(dtype, number)).format(", ")),
    };
    format!("dense<{elements}> : {}", TensorType::new(dtype, sizes))
}

/// Whether all the floats of a [`dense`] constant could be zeros.
pub(super) fn may_be_zero(dense: &str) -> bool {
    ["dense<0.0>", "dense<-0.0>", "dense<["].iter().any(|start| dense.starts_with(start))
}

fn element(dtype: DType, number: Scalar) -> String {
    let bytes = encode(dtype, number);
    let exact = decode(dtype, &bytes);
    match dtype.category() {
        Category::Int if dtype == DType::U64 => exact.to_i64().cast_unsigned().to_string(),
        Category::Bool | Category::Int => exact.to_string(),
        // MLIR wants a decimal point in every float, and takes infinities and NaN only as bits.
        Category::Float if exact.to_f64().is_finite() => match exact.to_string() {
            text if text.contains('.') => text,
            text => text.replace('e', ".0e"),
        },
        Category::Float => format!("0x{:02X}", bytes.iter().rev().format("")),
        Category::Complex => {
            let part = |part: f64| element(dtype.real(), part.into());
            format!("({}, {})", part(exact.to_f64()), part(exact.imaginary()))
        }
    }
}
