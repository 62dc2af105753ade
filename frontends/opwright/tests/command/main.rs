//! Runs the built command on the example archive and on damaged copies of it, with no PyTorch.

mod archive_limits;
mod backend_choice;
mod bad_archives;
mod bad_inputs;
mod check;
mod coverage;
mod disk_cache;
mod earlier_output;
mod exit;
mod export;
mod faulty_plugins;
mod folder;
mod loaded_model;
mod lower_and_doctor;
mod new;
mod run;
mod surface;
