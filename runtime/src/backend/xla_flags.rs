//! The debug options of XLA that every backend compiles with, so that all give the same answers.

/// The value of one of XLA's debug options.
#[derive(Clone, Copy)]
pub enum Flag {
    Bool(bool),
    Int(u64),
}

/// Otherwise XLA drops a rounding to `bf16` or `f16` that a widening follows.
const EVERYWHERE: &[(&str, Flag)] = &[("xla_allow_excess_precision", Flag::Bool(false))];

const ON_THE_CPU: &[(&str, Flag)] = &[
    // Otherwise `maximum`, `minimum` and their reductions drop NaN.
    ("xla_cpu_enable_fast_min_max", Flag::Bool(false)),
    // A preference only: a CPU without AVX-512 keeps its own width.
    ("xla_cpu_prefer_vector_width", Flag::Int(512)),
    // It shortens the compile, and the code is no slower.
    ("xla_backend_optimization_level", Flag::Int(1)),
    // The older emitters compile faster, but a loop of theirs that works in place is not vectorised.
    ("xla_cpu_use_fusion_emitters", Flag::Bool(true)),
];

pub fn for_platform(platform: &str) -> impl Iterator<Item = (&'static str, Flag)> {
    EVERYWHERE.iter().chain(if platform == "cpu" { ON_THE_CPU } else { &[] }).copied()
}
