//! The names that an export's expressions use: symbols for dynamic sizes, and paths to inputs.

use crate::expression::{Expression, Property, SymbolScope};
use crate::schema::{
    ExportedArgument, ExportedGraph, ExportedProgram, GraphModule, InputSpec, SymInt,
};
use std::collections::{HashMap, HashSet};

/// The scope of a size or a range: the number of each symbol, by its name.
#[derive(Default)]
pub(crate) struct Symbols(HashMap<String, usize>);

/// The scope of a guard, which can also name the inputs.
pub(crate) struct GuardScope<'a> {
    pub graph: &'a ExportedGraph,
    pub arguments: Vec<Leaf<'a>>,
    pub symbols: Symbols,
    /// The symbols that stand for what guards read of the inputs, with the meaning of each.
    pub properties: HashMap<usize, Expression>,
    /// The names of the arguments of `forward`, before they are flattened.
    parameters: HashSet<&'a str>,
    /// The leaves by their names in lower case, with `None` where two paths may lead to one name.
    by_name: HashMap<String, Option<Leaf<'a>>>,
}

/// One of the arguments of `forward`, once they are flattened.
#[derive(Clone, Copy)]
pub(crate) struct Leaf<'a> {
    pub name: &'a str,
    /// Its position among the graph's inputs.
    pub position: usize,
    pub role: LeafKind,
}

#[derive(Clone, Copy)]
pub(crate) enum LeafKind {
    /// The user gives it.
    Input,
    /// A constant, or an integer that was marked as dynamic and turned out not to be.
    FixedInteger(i64),
    OtherConstant,
}

impl Symbols {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn expression(&mut self, int: &SymInt) -> Option<Expression> {
        match int {
            SymInt::AsInt(int) => Some(Expression::constant(*int)),
            SymInt::AsExpr { expr_str, .. } => Expression::parse(expr_str, self),
        }
    }
}

impl SymbolScope for Symbols {
    fn symbol(&mut self, name: &str) -> usize {
        let next = self.count();
        *self.0.entry(name.into()).or_insert(next)
    }

    fn input(&mut self, _: &[&str], _: Property) -> Option<usize> {
        None
    }
}

impl<'a> GuardScope<'a> {
    pub fn new(program: &'a ExportedProgram) -> Self {
        let module = &program.graph_module;
        let forward = module.module_call_graph.first().and_then(|model| model.signature.as_ref());
        let parameters = forward.iter().flat_map(|forward| &forward.forward_arg_names).flatten();
        let parameters = parameters.map(String::as_str).collect();
        let arguments = leaves(module);
        Self {
            graph: &module.graph,
            by_name: by_name(&arguments, &parameters),
            arguments,
            parameters,
            symbols: Symbols::default(),
            properties: HashMap::new(),
        }
    }

    /// The guards of a strict export refer to an argument by its position. Those of any other
    /// export give its path, from which PyTorch also makes the input's name.
    fn argument(&self, path: &[&str]) -> Option<Leaf<'a>> {
        let named = |path: &[&str]| {
            let name = path.join("_").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            self.by_name.get(&name.to_lowercase()).copied()
        };
        match path {
            ["flat_args", position] => self.arguments.get(position.parse::<usize>().ok()?).copied(),
            // What `**kwargs` collects is named by its key alone.
            [collector, rest @ ..] if !self.parameters.contains(collector) => {
                named(path).or_else(|| named(rest))?
            }
            _ => named(path)?,
        }
    }

    fn property(&mut self, leaf: Leaf, property: Property) -> Option<Expression> {
        let tensor = self.graph.tensor_values.get(leaf.name);
        self.symbols.expression(match (property, leaf.role) {
            (Property::Value, LeafKind::FixedInteger(int)) => {
                return Some(Expression::constant(int));
            }
            (Property::Value, _) => self.graph.sym_int_values.get(leaf.name)?,
            (Property::Size(axis), _) => tensor?.sizes.get(axis)?,
            (Property::Stride(axis), _) => tensor?.strides.get(axis)?,
            (Property::Offset, _) => &tensor?.storage_offset,
        })
    }
}

impl SymbolScope for GuardScope<'_> {
    fn symbol(&mut self, name: &str) -> usize {
        self.symbols.symbol(name)
    }

    fn input(&mut self, path: &[&str], property: Property) -> Option<usize> {
        let leaf = self.argument(path)?;
        // No symbol of the archive has a quote in its name.
        let symbol = self.symbol(&format!("{}'s {property:?}", leaf.position));
        if !self.properties.contains_key(&symbol) {
            let meaning = self.property(leaf, property)?;
            self.properties.insert(symbol, meaning);
        }
        Some(symbol)
    }
}

fn leaves(GraphModule { graph, signature, .. }: &GraphModule) -> Vec<Leaf<'_>> {
    let specs = signature.input_specs.iter().zip(&graph.inputs);
    let leaves = specs.enumerate().filter_map(|(position, (spec, argument))| {
        let name = match spec {
            InputSpec::UserInput(_) => argument.name().unwrap_or_default(),
            InputSpec::ConstantInput(constant) => &constant.name,
            _ => return None,
        };
        let role = match (argument, graph.sym_int_values.get(name)) {
            (ExportedArgument::AsInt(int), _) => {
                (*int).try_into().map_or(LeafKind::OtherConstant, LeafKind::FixedInteger)
            }
            (_, Some(SymInt::AsInt(int))) => LeafKind::FixedInteger(*int),
            _ if argument.name().is_some() => LeafKind::Input,
            _ => LeafKind::OtherConstant,
        };
        Some(Leaf { name, position, role })
    });
    leaves.collect()
}

/// `x[0]` and `x_0` make the same name, so PyTorch calls the later one `x_0_1`. A guard on either
/// must not be checked against the other.
fn by_name<'a>(
    leaves: &[Leaf<'a>],
    parameters: &HashSet<&str>,
) -> HashMap<String, Option<Leaf<'a>>> {
    let numbered = leaves.iter().filter(|leaf| !parameters.contains(leaf.name));
    let shared = numbered.filter_map(|leaf| {
        let (name, number) = leaf.name.rsplit_once('_')?;
        number.parse::<usize>().is_ok_and(|number| number > 0).then_some((name, None))
    });
    let names = leaves.iter().map(|&leaf| (leaf.name, Some(leaf))).chain(shared);
    names.map(|(name, leaf)| (name.to_lowercase(), leaf)).collect()
}
