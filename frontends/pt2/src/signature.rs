//! Checks a set of inputs against the export: their names, and the ranges of their dynamic sizes
//! and the relations between those.

use crate::Cause;
use crate::expression::Expression;
use crate::input::{Dimension, Input, InputKind, Inputs};
use crate::schema::{ExportedProgram, RangeConstraint};
use crate::symbols::{GuardScope, LeafKind};
use itertools::Itertools;
use opwright_ir::Scalar;
use std::collections::{HashMap, HashSet};
use std::fmt;

/// A model's inputs, with the conditions on their dynamic sizes.
pub(crate) struct InputSignature {
    pub inputs: Vec<Input>,
    /// The integers that the user does not give, with their positions among the graph's inputs.
    pub fixed: Vec<(usize, i64)>,
    symbols: usize,
    /// The export's ranges, keyed by the symbols in the expression that each bounds.
    ranges: HashMap<Vec<usize>, Vec<(Expression, RangeConstraint)>>,
    /// The symbols that stand for what the guards read of the inputs.
    properties: HashMap<usize, Expression>,
    /// What the model's Python assumed while it was traced, with `None` where it cannot be read.
    guards: Vec<(String, Option<Expression>)>,
}

impl InputSignature {
    pub fn new(program: &ExportedProgram) -> Result<Self, Cause> {
        let mut names = GuardScope::new(program);
        let (mut inputs, mut fixed) = (Vec::new(), Vec::new());
        for leaf in names.arguments.clone() {
            match leaf.role {
                LeafKind::Input => inputs.push(Input::new(leaf, &mut names)?),
                LeafKind::FixedInteger(int) => fixed.push((leaf.position, int)),
                LeafKind::OtherConstant => {}
            }
        }
        let ranges = program.range_constraints.iter();
        let ranges = ranges
            .filter_map(|(text, range)| {
                Some((Expression::parse(text, &mut names.symbols)?, *range))
            })
            .into_group_map_by(|(expression, _)| expression.symbols().collect());
        let guards = program.guards_code.iter();
        let guards =
            guards.map(|text| (text.clone(), Expression::parse(text, &mut names))).collect();
        let GuardScope { symbols, properties, .. } = names;
        Ok(Self { inputs, fixed, symbols: symbols.count(), ranges, properties, guards })
    }

    pub fn examples(&self) -> opwright_ir::Result<Inputs> {
        self.inputs.iter().map(|input| Ok((input.name.clone(), input.example()?))).collect()
    }

    /// Says how `given` does not fit, if it does not.
    pub fn check(&self, given: &Inputs) -> Result<(), String> {
        self.check_names(given)?;
        let mut dynamic = Vec::new();
        for input in &self.inputs {
            let values = input.dimensions.iter().zip(input.measure(&given[&input.name])?);
            let sizes = values.enumerate().filter(|(_, (dimension, _))| dimension.is_dynamic());
            dynamic.extend(sizes.map(|(axis, (dimension, value))| GivenSize {
                input,
                axis,
                dimension,
                value,
            }));
        }
        if dynamic.iter().all(|size| size.value == size.dimension.example) {
            return Ok(());
        }
        // A size such as `n * n` or `n * m` can be checked only once other sizes have bound those.
        dynamic.sort_by_cached_key(
            |GivenSize { dimension: Dimension { expression, .. }, .. }| {
                (expression.symbols().unique().count(), !expression.is_symbol())
            },
        );
        let mut symbols = vec![None; self.symbols];
        for (at, size) in dynamic.iter().enumerate() {
            size.bind(&mut symbols, &dynamic[..at])?;
            self.check_range(size, &symbols)?;
        }
        for (&symbol, meaning) in &self.properties {
            symbols[symbol] = meaning.evaluate(&symbols).map(Scalar::to_i64);
        }
        self.check_guards(&symbols)
    }

    fn check_names(&self, given: &Inputs) -> Result<(), String> {
        let absent = self.inputs.iter().filter(|input| !given.contains_key(&input.name));
        let known: HashSet<_> = self.inputs.iter().map(|input| &input.name).collect();
        let unknown = given.keys().filter(|name| !known.contains(name));
        let faults = absent.map(|input| format!("`{}` is missing", input.name));
        let faults =
            faults.chain(unknown.map(|name| format!("`{name}` is not the name of an input")));
        let faults = faults.collect_vec();
        if faults.is_empty() {
            return Ok(());
        }
        // A file of weights, given by mistake, has hundreds of names.
        const SHOWN: usize = 8;
        let more = if faults.len() > SHOWN { ", and so on" } else { "" };
        let takes =
            if self.inputs.is_empty() { "none".into() } else { self.inputs.iter().join(", ") };
        Err(format!("{}{more}. The model takes {takes}.", faults.iter().take(SHOWN).join(", ")))
    }

    fn check_range(&self, size: &GivenSize, symbols: &[Option<i64>]) -> Result<(), String> {
        let ranges = self.ranges.get(&size.dimension.expression.symbols().collect_vec());
        for (expression, range) in ranges.into_iter().flatten() {
            let bounds_this = expression.evaluate(symbols) == Some(Scalar::Int(size.value));
            // Tracing assumes that every dynamic size is at least 2, but PyTorch then runs the
            // graph on sizes 0 and 1 too.
            let least = range.min_val.map(|least| if least > 2 { least } else { least.min(0) });
            match (least, range.max_val) {
                _ if !bounds_this => {}
                (Some(least), _) if least > size.value.into() => {
                    return Err(format!("{size}, but the export allows no less than {least}."));
                }
                (_, Some(most)) if most < size.value.into() => {
                    return Err(format!("{size}, but the export allows no more than {most}."));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_guards(&self, symbols: &[Option<i64>]) -> Result<(), String> {
        self.guards.iter().try_for_each(|(text, guard)| match guard {
            Some(guard) if guard.evaluate(symbols).is_some_and(Scalar::to_bool) => Ok(()),
            Some(_) => Err(format!(
                "the export holds only for shapes where `{text:.500}`. Export the model with an \
                 example of these sizes."
            )),
            None => Err(format!(
                "the export holds only for shapes where `{text:.500}`, which opwright cannot \
                 evaluate. So it runs only on its example's sizes."
            )),
        })
    }
}

/// A dynamic dimension, with the value that the user gave it.
struct GivenSize<'a> {
    input: &'a Input,
    axis: usize,
    dimension: &'a Dimension,
    value: i64,
}

impl GivenSize<'_> {
    /// Gives this size's symbol a value, or checks it against the one that `earlier` gave it.
    fn bind(&self, symbols: &mut [Option<i64>], earlier: &[GivenSize]) -> Result<(), String> {
        let expression = &self.dimension.expression;
        let Some(free) = expression.symbols().find(|&symbol| symbols[symbol].is_none()) else {
            let expected = expression.evaluate(symbols).map(Scalar::to_i64);
            if expected == Some(self.value) {
                return Ok(());
            }
            let is_related = |other: &&GivenSize| {
                other.dimension.expression.symbols().any(|own| expression.symbols().contains(&own))
            };
            return match (expected, earlier.iter().find(is_related)) {
                (Some(expected), Some(other)) => {
                    Err(format!("{self}, but must have {expected}, since {other}."))
                }
                _ => Err(format!("{self}, which the export does not allow.")),
            };
        };
        // PyTorch derives one size from another only as `slope * symbol + base`.
        let mut at = |value| {
            symbols[free] = Some(value);
            expression.evaluate(symbols).map(Scalar::to_i64)
        };
        let line = at(0).zip(at(1)).and_then(|(base, next)| Some((next.checked_sub(base)?, base)));
        let (slope, base) = line.ok_or(format!("{self}, which opwright cannot check."))?;
        match self.value.checked_sub(base).and_then(|rest| rest.checked_div(slope)).and_then(at) {
            Some(value) if value == self.value => Ok(()),
            _ => Err(format!("{self}, but the export allows only {slope}*n{base:+}.")),
        }
    }
}

impl fmt::Display for GivenSize<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input, axis, value, .. } = self;
        match input.form {
            InputKind::Tensor { .. } => {
                write!(f, "`{}` has size {value} on axis {axis}", input.name)
            }
            InputKind::Integer => write!(f, "`{}` has the value {value}", input.name),
        }
    }
}
