//! The `opwright` command, with this crate's ops in it.

fn main() -> std::process::ExitCode {
    opwright::command_with(&[custom_ops::REGISTRY])
}
