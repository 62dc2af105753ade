//! Prints a program as StableHLO, in MLIR's generic form, which is the same for every op.

mod attributes;
mod literals;

pub use attributes::{KERNEL_TARGET, STORE_TARGET, UNPACK_TARGET};

use super::{Binary, Block, Instruction, Location, Op, Program, TensorType, ValueId};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let aliasing = |place: usize| {
            let output = self.parameters[place].donated_to?;
            Some(format!("tf.aliasing_output = {output} : i32"))
        };
        self.print(f, aliasing, |_| None)
    }
}

impl Program {
    /// The module, with a name as an attribute of each argument and each result.
    pub fn with_names<'a>(&'a self, arguments: &'a [&str], results: &'a [&str]) -> impl Display {
        let name = |names: &[&str], place: usize| {
            Some(format!("opwright.name = \"{}\"", literals::escaped(names.get(place)?)))
        };
        fmt::from_fn(move |f| self.print(f, |at| name(arguments, at), |at| name(results, at)))
    }

    /// The closures give the attribute, if any, of the argument or the result at a place.
    fn print(
        &self,
        f: &mut Formatter<'_>,
        of_argument: impl Fn(usize) -> Option<String>,
        of_result: impl Fn(usize) -> Option<String>,
    ) -> fmt::Result {
        let mut printer = Printer { program: self, names: vec![0; self.values.len()], count: 0 };
        let arguments = with_attributes(printer.define(&self.main.arguments), of_argument);
        let results = self.main.results.iter().map(|&result| printer.ty(result));
        let results = with_attributes(results, of_result);
        writeln!(f, "module @opwright {{\n  func.func @main({arguments}) -> ({results}) {{")?;
        printer.block(f, &self.main, "func.return", 4)?;
        writeln!(f, "  }}\n}}")
    }
}

fn with_attributes(
    items: impl IntoIterator<Item: Display>,
    attribute: impl Fn(usize) -> Option<String>,
) -> String {
    let each = items.into_iter().enumerate();
    let each = each.format_with(", ", |(place, item), f| match attribute(place) {
        Some(attribute) => f(&format_args!("{item} {{{attribute}}}")),
        None => f(&item),
    });
    each.to_string()
}

/// Values are numbered as they are printed, so that equal programs have one text.
struct Printer<'a> {
    program: &'a Program,
    names: Vec<u32>,
    count: u32,
}

/// The names of the splat constants in one block. Most regions cannot refer to those outside.
type Splats = FxHashMap<ValueId, u32>;

impl<'a> Printer<'a> {
    fn ty(&self, value: ValueId) -> &'a TensorType {
        &self.program.values[value.index()].ty
    }

    fn types(&self, values: &[ValueId]) -> String {
        values.iter().map(|&value| self.ty(value)).join(", ")
    }

    fn fresh_name(&mut self) -> u32 {
        self.count += 1;
        self.count - 1
    }

    fn name(&mut self, value: ValueId) -> u32 {
        self.names[value.index()] = self.fresh_name();
        self.names[value.index()]
    }

    /// Names a block's arguments, and gives each with its type.
    fn define(&mut self, arguments: &[ValueId]) -> Vec<String> {
        arguments.iter().map(|&each| format!("%{}: {}", self.name(each), self.ty(each))).collect()
    }

    /// The names of `values`. It first prints those splat constants that the block lacks.
    fn refer_to(
        &mut self,
        f: &mut Formatter<'_>,
        values: &[ValueId],
        splats: &mut Splats,
        indent: usize,
    ) -> Result<String, fmt::Error> {
        for value in values {
            if let Some(number) = self.program.values[value.index()].splat
                && !splats.contains_key(value)
            {
                let (name, ty) = (self.fresh_name(), self.ty(*value));
                let dense = literals::dense(ty, &[number]);
                write!(f, "{:indent$}%{name} = \"stablehlo.constant\"()", "")?;
                writeln!(f, " {{value = {dense}}} : () -> ({ty})")?;
                splats.insert(*value, name);
            }
        }
        let name = |value: &ValueId| *splats.get(value).unwrap_or(&self.names[value.index()]);
        Ok(values
            .iter()
            .map(name)
            .format_with(", ", |name, f| f(&format_args!("%{name}")))
            .to_string())
    }

    fn block(
        &mut self,
        f: &mut Formatter<'_>,
        block: &Block,
        terminator: &str,
        indent: usize,
    ) -> fmt::Result {
        let mut splats = Splats::default();
        for instruction in &block.instructions {
            let operands = self.refer_to(f, &instruction.operands, &mut splats, indent)?;
            self.instruction(f, instruction, &operands, indent)?;
        }
        let results = self.refer_to(f, &block.results, &mut splats, indent)?;
        let types = self.types(&block.results);
        writeln!(f, "{:indent$}\"{terminator}\"({results}) : ({types}) -> ()", "")
    }

    fn instruction(
        &mut self,
        f: &mut Formatter<'_>,
        instruction: &Instruction,
        operand_names: &str,
        indent: usize,
    ) -> fmt::Result {
        let Instruction { op, operands, results, location, .. } = instruction;
        let types = |values: &[ValueId]| values.iter().map(|&value| self.ty(value)).collect_vec();
        let attributes = attributes::of(op, &types(operands), &types(results));
        let names = results.iter().map(|&result| format!("%{}", self.name(result))).join(", ");
        write!(f, "{:indent$}{names} = \"{}\"({operand_names})", "", attributes::name(op))?;
        self.regions(f, instruction, indent)?;
        if !attributes.is_empty() {
            write!(f, " {{{attributes}}}")?;
        }
        write!(f, " : ({}) -> ({})", self.types(operands), self.types(results))?;
        writeln!(f, "{}", self.program.locations[*location as usize])
    }

    fn regions(
        &mut self,
        f: &mut Formatter<'_>,
        owner: &Instruction,
        indent: usize,
    ) -> fmt::Result {
        if let Op::Reduce { combiner: Some(combiner), .. } = owner.op {
            return self.combiner(f, combiner, self.ty(owner.operands[1]), indent);
        }
        for (index, region) in owner.regions.iter().enumerate() {
            writeln!(f, "{}{{", if index == 0 { " (" } else { ", " })?;
            writeln!(f, "{:indent$}^bb0({}):", "", self.define(&region.arguments).join(", "))?;
            self.block(f, region, "stablehlo.return", indent + 2)?;
            write!(
                f,
                "{:indent$}}}{}",
                "",
                if index + 1 == owner.regions.len() { ")" } else { "" }
            )?;
        }
        Ok(())
    }

    /// The region of a reduction by one function.
    fn combiner(
        &mut self,
        f: &mut Formatter<'_>,
        function: Binary,
        ty: &TensorType,
        indent: usize,
    ) -> fmt::Result {
        let ([a, b, c], name) = ([(); 3].map(|()| self.fresh_name()), function.name());
        writeln!(f, " ({{\n{:indent$}^bb0(%{a}: {ty}, %{b}: {ty}):", "")?;
        writeln!(f, "{:indent$}  %{c} = \"{name}\"(%{a}, %{b}) : ({ty}, {ty}) -> ({ty})", "")?;
        write!(f, "{:indent$}  \"stablehlo.return\"(%{c}) : ({ty}) -> ()\n{0:indent$}}})", "")
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.site {
            _ if self.op.is_empty() => Ok(()),
            Some(site) => write!(f, " loc(\"{}\"(\"{}\"))", self.op, literals::escaped(site)),
            None => write!(f, " loc(\"{}\")", self.op),
        }
    }
}
