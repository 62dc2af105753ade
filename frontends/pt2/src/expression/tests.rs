use super::*;
use Scalar::{Bool, Float, Int};

/// Knows one symbol, and the size of one input on its third axis.
struct OneInput;

impl SymbolScope for OneInput {
    fn symbol(&mut self, _: &str) -> usize {
        0
    }

    fn input(&mut self, path: &[&str], property: Property) -> Option<usize> {
        matches!((path, property), (["x", "0", "mask"], Property::Size(2))).then_some(1)
    }
}

fn evaluate(text: &str) -> Option<Scalar> {
    Expression::parse(text, &mut OneInput)?.evaluate(&[Some(5), Some(12)])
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
        ("max(math.inf * 0, 1.0) == 1 or min(math.inf * 0, 1.0) == 1", Bool(false)),
        ("max(1.0, math.inf * 0) + min(2.0, math.inf * 0)", Float(3.0)),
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
    for text in ["", "1 +", "(1", "1 2", "3 > 2 > 1", "open('x')", "L['y'].size()[0]", &deep] {
        assert!(Expression::parse(text, &mut OneInput).is_none(), "{text}");
    }
}
