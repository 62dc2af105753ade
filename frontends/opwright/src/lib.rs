//! Runs PyTorch models on XLA from a checked, generated registry of ops.
