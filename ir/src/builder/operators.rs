//! Rust's operators on values. A plain number can stand on either side.

use super::{BITS, NUMBERS, REALS, Value, binary, unary, unchecked_division};
use std::ops;

macro_rules! operators {
    ($($operator:ident::$method:ident = $emit:ident($name:literal, $domain:ident);)*) => {$(
        impl<T: Into<Value>> ops::$operator<T> for Value {
            type Output = Value;
            fn $method(self, other: T) -> Value {
                $emit($name, $domain, self, other.into())
            }
        }
        operators!(@left $operator::$method for i64, f64);
    )*};
    (@left $operator:ident::$method:ident for $($number:ty),*) => {$(
        impl ops::$operator<Value> for $number {
            type Output = Value;
            fn $method(self, other: Value) -> Value {
                Value::from(self).$method(other)
            }
        }
    )*};
}

operators! {
    Add::add = binary("stablehlo.add", NUMBERS);
    Sub::sub = binary("stablehlo.subtract", NUMBERS);
    Mul::mul = binary("stablehlo.multiply", NUMBERS);
    Div::div = unchecked_division("stablehlo.divide", NUMBERS);
    // Reals only: XLA's compiler crashes on a complex remainder.
    Rem::rem = unchecked_division("stablehlo.remainder", REALS);
    BitAnd::bitand = binary("stablehlo.and", BITS);
    BitOr::bitor = binary("stablehlo.or", BITS);
    BitXor::bitxor = binary("stablehlo.xor", BITS);
}

impl ops::Neg for Value {
    type Output = Value;
    fn neg(self) -> Value {
        unary("stablehlo.negate", NUMBERS, self)
    }
}

impl ops::Not for Value {
    type Output = Value;
    fn not(self) -> Value {
        unary("stablehlo.not", BITS, self)
    }
}
