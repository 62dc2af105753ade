//! The names that an export's expressions use: symbols for dynamic sizes, and paths to inputs.

use crate::expression::{Expression, Property, Scope};
use crate::schema::{Argument, ExportedProgram, Graph, InputSpec, SymInt};

pub(crate) struct Names<'a> {
    pub graph: &'a Graph,
    /// The name of each flattened argument of `forward`, or `None` for a constant.
    pub arguments: Vec<Option<&'a str>>,
    pub symbols: Vec<String>,
}

impl<'a> Names<'a> {
    pub fn new(program: &'a ExportedProgram) -> Self {
        let graph = &program.graph_module.graph;
        let specs = program.graph_module.signature.input_specs.iter().zip(&graph.inputs);
        let arguments = specs.filter_map(|(spec, argument): (_, &Argument)| match spec {
            InputSpec::UserInput(_) => Some(argument.name()),
            InputSpec::ConstantInput(_) => Some(None),
            _ => None,
        });
        Self { graph, arguments: arguments.collect(), symbols: Vec::new() }
    }

    pub fn expression(&mut self, int: &SymInt) -> Option<Expression> {
        match int {
            SymInt::AsInt(int) => Some(Expression::constant(*int)),
            // A size cannot refer to an input as a guard does, or reading it might never end.
            SymInt::AsExpr { expr_str, .. } => Expression::parse(expr_str, &mut self.symbols),
        }
    }

    /// A strict export's guards number the arguments. The others' give the path from which
    /// PyTorch also makes the input's name.
    fn argument(&self, path: &[&str]) -> Option<&'a str> {
        if let ["flat_args", position] = path {
            return *self.arguments.get(position.parse::<usize>().ok()?)?;
        }
        let name = path.join("_").to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.arguments.iter().flatten().copied().find(|&argument| argument == name)
    }
}

impl Scope for Vec<String> {
    fn symbol(&mut self, name: &str) -> usize {
        self.iter().position(|known| known == name).unwrap_or_else(|| {
            self.push(name.into());
            self.len() - 1
        })
    }

    fn input(&mut self, _: &[&str], _: Property) -> Option<Expression> {
        None
    }
}

impl Scope for Names<'_> {
    fn symbol(&mut self, name: &str) -> usize {
        self.symbols.symbol(name)
    }

    fn input(&mut self, path: &[&str], property: Property) -> Option<Expression> {
        let (graph, name) = (self.graph, self.argument(path)?);
        self.expression(match property {
            Property::Value => graph.sym_int_values.get(name)?,
            Property::Size(axis) => graph.tensor_values.get(name)?.sizes.get(axis)?,
            Property::Stride(axis) => graph.tensor_values.get(name)?.strides.get(axis)?,
            Property::Offset => &graph.tensor_values.get(name)?.storage_offset,
        })
    }
}
