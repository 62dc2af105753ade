//! opwright's end-to-end tests, and PyTorch's recorded answers.
