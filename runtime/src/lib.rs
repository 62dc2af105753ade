//! opwright's runtime: lazy tensors, the graph, the executable cache and the XLA backends.

pub mod backend;
