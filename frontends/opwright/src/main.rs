//! The `opwright` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    opwright::command::run(std::env::args_os()).into()
}
