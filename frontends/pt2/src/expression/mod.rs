//! Expressions over symbolic sizes.
//!
//! An archive writes them in three ways, all of them Python: `Add(Symbol('s0'), Integer(1))` for a
//! size, `s0 + 1` for a range, and `L['x'].size()[0] % 2 == 0` for a guard. One parser reads all.

mod parser;
#[cfg(test)]
mod tests;

use crate::arithmetic::NumberFunction;
use opwright_ir::Scalar;

/// An expression, in postfix order.
#[derive(Clone, Debug)]
pub(crate) struct Expression(Vec<Term>);

#[derive(Clone, Copy, Debug)]
enum Term {
    Number(Scalar),
    Symbol(usize),
    Apply(NumberFunction, usize),
}

/// What a guard reads of an input.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Property {
    Value,
    Size(usize),
    Stride(usize),
    Offset,
}

/// Gives meaning to the names in an expression.
pub(crate) trait SymbolScope {
    /// The number of the symbol with this name.
    fn symbol(&mut self, name: &str) -> usize;

    /// The number of a symbol for a property of an input. `L['x'][0]` has the path `["x", "0"]`.
    fn input(&mut self, path: &[&str], property: Property) -> Option<usize>;
}

impl Expression {
    pub fn constant(int: i64) -> Self {
        Self(vec![Term::Number(int.into())])
    }

    /// Gives `None` for Python beyond arithmetic, or for a name that `scope` does not know.
    pub fn parse(text: &str, scope: &mut dyn SymbolScope) -> Option<Self> {
        parser::parse(text, scope).map(Self)
    }

    pub fn is_symbol(&self) -> bool {
        matches!(self.0[..], [Term::Symbol(_)])
    }

    pub fn symbols(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|term| if let Term::Symbol(at) = term { Some(*at) } else { None })
    }

    /// Gives `None` if a symbol has no value, or where Python would raise.
    pub fn evaluate(&self, symbols: &[Option<i64>]) -> Option<Scalar> {
        let mut stack = Vec::new();
        for term in &self.0 {
            let value = match *term {
                Term::Number(number) => number,
                Term::Symbol(at) => Scalar::Int((*symbols.get(at)?)?),
                Term::Apply(function, count) => {
                    function.apply(&stack.split_off(stack.len().checked_sub(count)?)).ok()?
                }
            };
            stack.push(value);
        }
        stack.pop()
    }
}
