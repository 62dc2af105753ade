//! The functions of one and of two elements, each with its name in StableHLO or CHLO, and the
//! dtypes that it takes.

use crate::Category::{self, Bool, Complex, Float, Int};
use std::ops::RangeInclusive;

pub type Domain = RangeInclusive<Category>;

macro_rules! functions {
    ($kind:ident { $($variant:ident $name:literal $domain:expr,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind {
            $($variant),*
        }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }

            pub fn domain(self) -> Domain {
                match self {
                    $(Self::$variant => $domain),*
                }
            }
        }
    };
}

functions!(Unary {
    Not "stablehlo.not" Bool..=Int,
    Negate "stablehlo.negate" Int..=Complex,
    Abs "stablehlo.abs" Int..=Complex,
    Sign "stablehlo.sign" Int..=Complex,
    Floor "stablehlo.floor" Float..=Float,
    Ceil "stablehlo.ceil" Float..=Float,
    RoundToEven "stablehlo.round_nearest_even" Float..=Float,
    RoundAwayFromZero "stablehlo.round_nearest_afz" Float..=Float,
    IsFinite "stablehlo.is_finite" Float..=Float,
    Real "stablehlo.real" Float..=Complex,
    Imag "stablehlo.imag" Float..=Complex,
    Conj "chlo.conj" Float..=Complex,
    Square "chlo.square" Float..=Complex,
    Sqrt "stablehlo.sqrt" Float..=Complex,
    Rsqrt "stablehlo.rsqrt" Float..=Complex,
    // XLA has no complex cube root, though StableHLO does.
    Cbrt "stablehlo.cbrt" Float..=Float,
    Exp "stablehlo.exponential" Float..=Complex,
    Expm1 "stablehlo.exponential_minus_one" Float..=Complex,
    Log "stablehlo.log" Float..=Complex,
    Log1p "stablehlo.log_plus_one" Float..=Complex,
    Logistic "stablehlo.logistic" Float..=Complex,
    Sin "stablehlo.sine" Float..=Complex,
    Cos "stablehlo.cosine" Float..=Complex,
    Tan "stablehlo.tan" Float..=Complex,
    Asin "chlo.asin" Float..=Complex,
    Acos "chlo.acos" Float..=Complex,
    Atan "chlo.atan" Float..=Complex,
    Sinh "chlo.sinh" Float..=Complex,
    Cosh "chlo.cosh" Float..=Complex,
    Tanh "stablehlo.tanh" Float..=Complex,
    Asinh "chlo.asinh" Float..=Complex,
    Acosh "chlo.acosh" Float..=Complex,
    Atanh "chlo.atanh" Float..=Complex,
    Erf "chlo.erf" Float..=Float,
    Erfc "chlo.erfc" Float..=Float,
    ErfInv "chlo.erf_inv" Float..=Float,
    Lgamma "chlo.lgamma" Float..=Float,
    Digamma "chlo.digamma" Float..=Float,
    BesselI1e "chlo.bessel_i1e" Float..=Float,
});

functions!(Binary {
    Add "stablehlo.add" Int..=Complex,
    Subtract "stablehlo.subtract" Int..=Complex,
    Multiply "stablehlo.multiply" Int..=Complex,
    Divide "stablehlo.divide" Int..=Complex,
    // XLA's compiler crashes on a complex remainder.
    Remainder "stablehlo.remainder" Int..=Float,
    Maximum "stablehlo.maximum" Int..=Float,
    Minimum "stablehlo.minimum" Int..=Float,
    // XLA reads only the low bits of an integer exponent.
    Power "stablehlo.power" Float..=Complex,
    Atan2 "stablehlo.atan2" Float..=Float,
    Complex "stablehlo.complex" Float..=Float,
    And "stablehlo.and" Bool..=Int,
    Or "stablehlo.or" Bool..=Int,
    Xor "stablehlo.xor" Bool..=Int,
    ShiftLeft "stablehlo.shift_left" Int..=Int,
    ShiftRightArithmetic "stablehlo.shift_right_arithmetic" Int..=Int,
    ShiftRightLogical "stablehlo.shift_right_logical" Int..=Int,
});

functions!(Comparison {
    Eq "EQ" Bool..=Complex,
    Ne "NE" Bool..=Complex,
    Lt "LT" Bool..=Float,
    Le "LE" Bool..=Float,
    Gt "GT" Bool..=Float,
    Ge "GE" Bool..=Float,
});
