//! Reads the part of Python that is arithmetic, by precedence climbing.

use super::{Property, SymbolScope, Term};
use crate::arithmetic::NumberFunction;
use crate::limits::EXPRESSION_DEPTH;

/// Each infix operator with its function and its precedence. Of two that start alike, the longer
/// is first.
const INFIX: &[(&str, &str, u8)] = &[
    ("or ", "or", 1),
    ("and ", "and", 2),
    ("<<", "lshift", 8),
    (">>", "rshift", 8),
    ("==", "eq", COMPARISON),
    ("!=", "ne", COMPARISON),
    ("<=", "le", COMPARISON),
    (">=", "ge", COMPARISON),
    ("<", "lt", COMPARISON),
    (">", "gt", COMPARISON),
    ("|", "or_", 5),
    ("^", "xor", 6),
    ("&", "and_", 7),
    ("+", "add", 9),
    ("-", "sub", 9),
    ("**", "pow", POWER),
    ("*", "mul", 10),
    ("//", "floordiv", 10),
    ("/", "truediv", 10),
    ("%", "mod", 10),
];
const COMPARISON: u8 = 4;
const POWER: u8 = 11;

pub(super) fn parse(text: &str, scope: &mut dyn SymbolScope) -> Option<Vec<Term>> {
    let mut parser = ExpressionParser { rest: text, scope, terms: Vec::new(), depth: 0 };
    parser.conditional()?;
    parser.rest.trim().is_empty().then_some(parser.terms)
}

struct ExpressionParser<'a> {
    rest: &'a str,
    scope: &'a mut dyn SymbolScope,
    terms: Vec<Term>,
    depth: usize,
}

impl<'a> ExpressionParser<'a> {
    fn eat(&mut self, token: &str) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(token)?;
        Some(())
    }

    fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !accept(c)).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }

    fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || c == '_')
    }

    fn string(&mut self) -> Option<&'a str> {
        self.eat("'")?;
        let (string, rest) = self.rest.split_once('\'')?;
        self.rest = rest;
        Some(string)
    }

    fn apply(&mut self, function: &str, count: usize) -> Option<()> {
        self.terms.push(Term::Apply(NumberFunction::named(function)?, count));
        Some(())
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        (self.depth <= EXPRESSION_DEPTH).then(|| parse(self))??;
        self.depth -= 1;
        Some(())
    }

    fn conditional(&mut self) -> Option<()> {
        let start = self.terms.len();
        self.operation(0)?;
        if self.eat("if ").is_none() {
            return Some(());
        }
        let chosen = self.terms.split_off(start);
        self.operation(0)?;
        self.terms.extend(chosen);
        self.eat("else ")?;
        self.nested(Self::conditional)?;
        self.apply("ite", 3)
    }

    /// An operand, and every infix operator after it whose precedence is at least `lowest`.
    fn operation(&mut self, lowest: u8) -> Option<()> {
        self.nested(Self::operand)?;
        let mut has_compared = false;
        loop {
            let next = INFIX.iter().find(|(token, ..)| self.rest.trim_start().starts_with(token));
            let Some(&(token, function, precedence)) = next.filter(|next| next.2 >= lowest) else {
                return Some(());
            };
            // Python reads `a < b < c` as two comparisons. PyTorch writes no such chain.
            if precedence == COMPARISON && std::mem::replace(&mut has_compared, true) {
                return None;
            }
            self.eat(token)?;
            // Only a power groups from the right.
            self.nested(|parser| parser.operation((precedence + 1).min(POWER)))?;
            self.apply(function, 2)?;
        }
    }

    fn operand(&mut self) -> Option<()> {
        for (token, function, precedence) in [("-", "neg", POWER), ("not ", "not", COMPARISON)] {
            if self.eat(token).is_some() {
                self.operation(precedence)?;
                return self.apply(function, 1);
            }
        }
        if self.eat("(").is_some() {
            self.conditional()?;
            return self.eat(")");
        }
        let term = match self.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '.')) {
            "" => return None,
            "L" => return self.input(),
            "Symbol" => self.sympy_symbol()?,
            "True" => Term::Number(true.into()),
            "False" => Term::Number(false.into()),
            "math.inf" => Term::Number(f64::INFINITY.into()),
            digits if digits.starts_with(|c: char| c.is_ascii_digit()) => self.number(digits)?,
            function if self.eat("(").is_some() => return self.call(function),
            name => Term::Symbol(self.scope.symbol(name)),
        };
        self.terms.push(term);
        Some(())
    }

    fn number(&mut self, digits: &str) -> Option<Term> {
        if let Ok(int) = digits.parse::<i64>() {
            return Some(Term::Number(int.into()));
        }
        let mut text = digits.to_owned();
        if digits.ends_with('e') {
            text.extend([self.take_while(|c| matches!(c, '+' | '-')), self.word()]);
        }
        Some(Term::Number(text.parse::<f64>().ok()?.into()))
    }

    /// The rest of `Symbol('s0', positive=True)`.
    fn sympy_symbol(&mut self) -> Option<Term> {
        self.eat("(")?;
        let name = self.string()?;
        self.take_while(|c| c != ')');
        self.eat(")")?;
        Some(Term::Symbol(self.scope.symbol(name)))
    }

    fn call(&mut self, function: &str) -> Option<()> {
        let mut count = 0;
        while count == 0 || self.eat(",").is_some() {
            self.conditional()?;
            count += 1;
        }
        self.eat(")")?;
        self.apply(function, count)
    }

    /// The rest of `L['x'][0].size()[1]`.
    fn input(&mut self) -> Option<()> {
        let mut path = Vec::new();
        let property = loop {
            if self.eat(".size()[").is_some() {
                break Property::Size(self.axis()?);
            } else if self.eat(".stride()[").is_some() {
                break Property::Stride(self.axis()?);
            } else if self.eat(".storage_offset()").is_some() {
                break Property::Offset;
            } else if self.eat(".").is_some() {
                path.push(self.word());
            } else if self.eat("[").is_some() {
                path.push(self.string().unwrap_or_else(|| self.word()));
                self.eat("]")?;
            } else {
                break Property::Value;
            }
        };
        self.terms.push(Term::Symbol(self.scope.input(&path, property)?));
        Some(())
    }

    fn axis(&mut self) -> Option<usize> {
        let axis = self.word().parse().ok()?;
        self.eat("]").map(|()| axis)
    }
}
