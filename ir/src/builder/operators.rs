//! Rust's operators on values. A plain number can stand on either side.

use super::{Value, binary, unary, unchecked_division};
use crate::program::{Binary, Unary};
use std::ops;

macro_rules! operators {
    ($($operator:ident::$method:ident = $emit:ident($function:ident);)*) => {$(
        impl<T: Into<Value>> ops::$operator<T> for Value {
            type Output = Value;
            fn $method(self, other: T) -> Value {
                $emit(Binary::$function, self, other.into())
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
    Add::add = binary(Add);
    Sub::sub = binary(Subtract);
    Mul::mul = binary(Multiply);
    Div::div = unchecked_division(Divide);
    Rem::rem = unchecked_division(Remainder);
    BitAnd::bitand = binary(And);
    BitOr::bitor = binary(Or);
    BitXor::bitxor = binary(Xor);
}

impl ops::Neg for Value {
    type Output = Value;
    fn neg(self) -> Value {
        unary(Unary::Negate, self)
    }
}

impl ops::Not for Value {
    type Output = Value;
    fn not(self) -> Value {
        unary(Unary::Not, self)
    }
}
