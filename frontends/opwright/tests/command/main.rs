//! Runs the built command on the example archive and on damaged copies of it, with no PyTorch.

mod bad_archives;
mod bad_inputs;
mod check;
mod folder;
mod loaded_model;
mod lower_and_doctor;
mod run;
