//! The `opwright` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    opwright::command_with(&[])
}
