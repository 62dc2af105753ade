//! The debug options of XLA that every backend compiles with, so that all give the same answers.

use std::fmt::{self, Display, Formatter};

/// One of XLA's debug options.
#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub name: &'static str,
    pub value: FlagValue,
    /// Whether answers are wrong without it. Any other is only for speed.
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum FlagValue {
    Bool(bool),
    Int(u64),
    Text(&'static str),
}

impl Flag {
    const fn required(name: &'static str, value: FlagValue) -> Self {
        Self { name, value, is_required: true }
    }

    pub const fn for_speed(name: &'static str, value: FlagValue) -> Self {
        Self { name, value, is_required: false }
    }
}

const EVERYWHERE: &[Flag] = &[
    // Otherwise XLA drops a rounding to `bf16` or `f16` if the value is widened again afterwards.
    Flag::required("xla_allow_excess_precision", FlagValue::Bool(false)),
    // The algebraic simplifier treats floats as real numbers. It regroups sums and quotients,
    // cancels `log(exp(x))`, and divides by a constant by multiplying.
    Flag::required("xla_disable_hlo_passes", FlagValue::Text("algsimp")),
];

const ON_THE_CPU: &[Flag] = &[
    // Otherwise `maximum`, `minimum` and their reductions drop NaN.
    Flag::required("xla_cpu_enable_fast_min_max", FlagValue::Bool(false)),
    // A preference only: a CPU without AVX-512 keeps its own width.
    Flag::for_speed("xla_cpu_prefer_vector_width", FlagValue::Int(512)),
    // It shortens the compile, and the code is no slower.
    Flag::for_speed("xla_backend_optimization_level", FlagValue::Int(1)),
    // The older emitters compile faster, but do not vectorise a loop that works in place.
    Flag::for_speed("xla_cpu_use_fusion_emitters", FlagValue::Bool(true)),
    // Otherwise independent work is interleaved, and all its temporaries are held at once.
    Flag::for_speed("xla_cpu_enable_concurrency_optimized_scheduler", FlagValue::Bool(false)),
];

pub fn for_platform(platform: &str) -> Vec<Flag> {
    [EVERYWHERE, if platform == "cpu" { ON_THE_CPU } else { &[] }].concat()
}

impl Display for Flag {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.value {
            FlagValue::Bool(value) => write!(f, "{}={value}", self.name),
            FlagValue::Int(value) => write!(f, "{}={value}", self.name),
            FlagValue::Text(value) => write!(f, "{}={value}", self.name),
        }
    }
}
