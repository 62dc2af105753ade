//! Expressions over symbolic sizes.
//!
//! An archive writes them in three ways, all of them Python: `Add(Symbol('s0'), Integer(1))` for a
//! size, `s0 + 1` for a range, and `L['x'].size()[0] % 2 == 0` for a guard. One parser reads all.

use crate::arithmetic::Function;
use opwright_ir::Scalar;

/// Deeper nesting is refused, to keep the parser within its stack.
const MAX_DEPTH: usize = 100;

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

/// An expression, in postfix order.
#[derive(Clone, Debug)]
pub(crate) struct Expression(Vec<Term>);

#[derive(Clone, Copy, Debug)]
enum Term {
    Number(Scalar),
    Symbol(usize),
    Apply(Function, usize),
}

/// What a guard reads of an input.
#[derive(Clone, Copy)]
pub(crate) enum Property {
    Value,
    Size(usize),
    Stride(usize),
    Offset,
}

/// Gives meaning to the names in an expression.
pub(crate) trait Scope {
    /// The number of the symbol with this name.
    fn symbol(&mut self, name: &str) -> usize;

    /// A property of the input at `path`, which is `["x", "0"]` for `L['x'][0]`.
    fn input(&mut self, path: &[&str], property: Property) -> Option<Expression>;
}

impl Expression {
    pub fn constant(int: i64) -> Self {
        Self(vec![Term::Number(int.into())])
    }

    /// Gives `None` for Python beyond arithmetic, or for a name that `scope` does not know.
    pub fn parse(text: &str, scope: &mut dyn Scope) -> Option<Self> {
        let mut parser = Parser { rest: text, scope, terms: Vec::new(), depth: 0 };
        parser.conditional()?;
        parser.rest.trim().is_empty().then_some(Self(parser.terms))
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

struct Parser<'a> {
    rest: &'a str,
    scope: &'a mut dyn Scope,
    terms: Vec<Term>,
    depth: usize,
}

impl<'a> Parser<'a> {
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
        self.terms.push(Term::Apply(Function::named(function)?, count));
        Some(())
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then(|| parse(self))??;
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
        loop {
            let next = INFIX.iter().find(|(token, ..)| self.rest.trim_start().starts_with(token));
            let Some(&(token, function, precedence)) = next.filter(|next| next.2 >= lowest) else {
                return Some(());
            };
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
        self.terms.extend(self.scope.input(&path, property)?.0);
        Some(())
    }

    fn axis(&mut self) -> Option<usize> {
        let axis = self.word().parse().ok()?;
        self.eat("]").map(|()| axis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::{Bool, Float, Int};

    /// Knows one symbol, and one input whose size on each axis is ten more than the axis.
    struct OneInput;

    impl Scope for OneInput {
        fn symbol(&mut self, _: &str) -> usize {
            0
        }

        fn input(&mut self, path: &[&str], property: Property) -> Option<Expression> {
            let (["x", "0", "mask"], Property::Size(axis)) = (path, property) else { return None };
            Some(Expression::constant(10 + axis as i64))
        }
    }

    fn evaluate(text: &str) -> Option<Scalar> {
        Expression::parse(text, &mut OneInput)?.evaluate(&[Some(5)])
    }

    #[test]
    fn gives_what_python_gives() {
        for (text, python) in [
            ("2*s0 + 1", Int(11)),
            ("Add(Mul(Integer(-2), Symbol('s0', integer=True)), Integer(1), Integer(3))", Int(-6)),
            ("(L['x'][0].mask.size()[2] % 4) == 0", Bool(true)),
            ("10 - 3 - 2", Int(5)),
            ("-7 // 2", Int(-4)),
            ("7 // -2", Int(-4)),
            ("-7 % 3", Int(2)),
            ("7 % -3", Int(-2)),
            ("-7.5 // 2", Float(-4.0)),
            ("-7.5 % 2", Float(0.5)),
            ("1 // 0.1", Float(9.0)),
            ("7 / 2", Float(3.5)),
            ("-2**2", Int(-4)),
            ("2**3**2", Int(512)),
            ("2**-1", Float(0.5)),
            ("math.pow(2, 3)", Float(8.0)),
            ("1 << 4 | 33 >> 5 ^ 6 & 3", Int(19)),
            ("True + True", Int(2)),
            ("True & False", Bool(false)),
            ("round(2.5) + math.ceil(-1.5) + math.trunc(-1.5) + math.floor(-1.5)", Int(-2)),
            ("max(1, s0, 3) - min(abs(-2), 4)", Int(3)),
            ("not (s0 < 3) and 1 != 1 or 2.5e-1 >= 0.25", Bool(true)),
            ("1 if s0 > 9 else 2 if s0 <= 5 else 3", Int(2)),
            ("9007199254740993 > 9007199254740992", Bool(true)),
        ] {
            assert_eq!(evaluate(text), Some(python), "{text}");
        }
    }

    #[test]
    fn has_no_value_where_python_raises_or_an_integer_overflows() {
        let raising = ["1 // 0", "1 % 0", "1 / 0.0", "0 ** -1", "1 << -1", "math.sqrt(-1)"];
        let overflowing = ["2**63", "1 << 200", "9223372036854775807 + 1", "int(math.inf)"];
        for text in raising.into_iter().chain(overflowing) {
            assert!(Expression::parse(text, &mut OneInput).is_some(), "{text}");
            assert_eq!(evaluate(text), None, "{text}");
        }
    }

    #[test]
    fn refuses_all_but_arithmetic() {
        let deep = format!("{}1{}", "(".repeat(10_000), ")".repeat(10_000));
        for text in ["", "1 +", "(1", "1 2", "open('x')", "L['y'].size()[0]", &deep] {
            assert!(Expression::parse(text, &mut OneInput).is_none(), "{text}");
        }
    }
}
