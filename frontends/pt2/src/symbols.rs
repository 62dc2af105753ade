//! The names that an export's expressions use: symbols for dynamic sizes, and paths to inputs.

use crate::expression::{Expression, Property, Scope};
use crate::schema::{Argument, ExportedProgram, Graph, InputSpec, SymInt};

pub(crate) struct Names<'a> {
    pub graph: &'a Graph,
    pub arguments: Vec<Leaf<'a>>,
    pub symbols: Vec<String>,
}

/// One of the arguments of `forward`, once they are flattened.
#[derive(Clone, Copy)]
pub(crate) struct Leaf<'a> {
    pub name: &'a str,
    /// Its position among the graph's inputs.
    pub position: usize,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// The user gives it.
    Input,
    /// A constant, or an integer that was marked as dynamic and turned out not to be.
    FixedInteger(i64),
    OtherConstant,
}

impl<'a> Names<'a> {
    pub fn new(program: &'a ExportedProgram) -> Self {
        let graph = &program.graph_module.graph;
        let specs = program.graph_module.signature.input_specs.iter().zip(&graph.inputs);
        let arguments = specs.enumerate().filter_map(|(position, (spec, argument))| {
            let name = match spec {
                InputSpec::UserInput(_) => argument.name().unwrap_or_default(),
                InputSpec::ConstantInput(constant) => &constant.name,
                _ => return None,
            };
            let role = match (argument, graph.sym_int_values.get(name)) {
                (Argument::AsInt(int), _) | (_, Some(SymInt::AsInt(int))) => {
                    Role::FixedInteger(*int)
                }
                _ if argument.name().is_some() => Role::Input,
                _ => Role::OtherConstant,
            };
            Some(Leaf { name, position, role })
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
    fn argument(&self, path: &[&str]) -> Option<Leaf<'a>> {
        if let ["flat_args", position] = path {
            return self.arguments.get(position.parse::<usize>().ok()?).copied();
        }
        let named = |path: &[&str]| {
            let name = path.join("_").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            self.arguments.iter().find(|leaf| leaf.name.eq_ignore_ascii_case(&name)).copied()
        };
        // What `**kwargs` collects is named by its key alone.
        named(path).or_else(|| named(path.get(1..)?))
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
        let (graph, Leaf { name, role, .. }) = (self.graph, self.argument(path)?);
        if let (Role::FixedInteger(int), Property::Value) = (role, property) {
            return Some(Expression::constant(int));
        }
        self.expression(match property {
            Property::Value => graph.sym_int_values.get(name)?,
            Property::Size(axis) => graph.tensor_values.get(name)?.sizes.get(axis)?,
            Property::Stride(axis) => graph.tensor_values.get(name)?.strides.get(axis)?,
            Property::Offset => &graph.tensor_values.get(name)?.storage_offset,
        })
    }
}
