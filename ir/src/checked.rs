//! Arithmetic that reports overflow. In a shape rule, the generator replaces the operators with
//! these.

use crate::{Error, Result};

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no arithmetic outside `lower`: call an op, or convert it to a number"
)]
pub trait Checked: Default {
    fn plus(self, other: Self) -> Result<Self>;
    fn minus(self, other: Self) -> Result<Self>;
    fn times(self, other: Self) -> Result<Self>;
    fn over(self, other: Self) -> Result<Self>;
    fn modulo(self, other: Self) -> Result<Self>;

    fn negated(self) -> Result<Self> {
        Self::default().minus(self)
    }
}

macro_rules! checked {
    ($($method:ident $operator:tt $checked:ident),*) => {
        impl Checked for f64 {
            $(fn $method(self, other: Self) -> Result<Self> {
                Ok(self $operator other)
            })*
        }
        checked!(@integer i64: $($method $operator $checked),*);
        checked!(@integer usize: $($method $operator $checked),*);
    };
    (@integer $integer:ty: $($method:ident $operator:tt $checked:ident),*) => {
        impl Checked for $integer {
            $(fn $method(self, other: Self) -> Result<Self> {
                self.$checked(other).ok_or_else(|| {
                    Error::Invalid(format!("A size is out of range: {self} {} {other}.", stringify!($operator)))
                })
            })*
        }
    };
}

checked!(
    plus + checked_add,
    minus - checked_sub,
    times * checked_mul,
    over / checked_div,
    modulo % checked_rem
);
