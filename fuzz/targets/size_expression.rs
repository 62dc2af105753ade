//! A size or a guard is refused, or can be evaluated, and means the same within parentheses.

#![no_main]
#![allow(dead_code)]

// These are private to the reader.
#[path = "../../frontends/pt2/src/arithmetic.rs"]
mod arithmetic;
#[path = "../../frontends/pt2/src/expression/mod.rs"]
mod expression;
#[path = "../../frontends/pt2/src/limits.rs"]
mod limits;

use expression::{Expression, Property, SymbolScope};
use opwright_pt2::Cause;

const VALUES: [i64; 7] = [0, 1, -1, 7, 64, i64::MAX, i64::MIN];

struct ByLength;

impl SymbolScope for ByLength {
    fn symbol(&mut self, name: &str) -> usize {
        name.len() % VALUES.len()
    }

    fn input(&mut self, path: &[&str], _: Property) -> Option<usize> {
        Some(self.symbol(path.first()?))
    }
}

/// As text, since the value can be NaN.
fn evaluate(text: &str) -> Option<String> {
    Some(format!("{:?}", Expression::parse(text, &mut ByLength)?.evaluate(&VALUES.map(Some))))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let (Some(bare), Some(enclosed)) = (evaluate(text), evaluate(&format!("({text})"))) {
        assert_eq!(bare, enclosed);
    }
});
