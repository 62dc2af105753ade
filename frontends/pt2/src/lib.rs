//! Reads and runs PyTorch's .pt2 archives on opwright, with no Python.
