//! Finds the op whose lowering emitted the line that XLA refused.
//!
//! The builder ends each instruction with `loc("aten::..")`. XLA's verifier quotes that name, and
//! its parser gives the line's number. Its later passes give neither, so the module is bisected.

use super::BackendError;
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// The error for a `module` that XLA refused with `reason`. `compiles` tries another module.
pub fn refusal(module: &str, reason: &str, compiles: impl Fn(&str) -> bool) -> BackendError {
    let op = (op_at_line(module, reason))
        .or_else(|| quoted_op(module, reason))
        .or_else(|| first_refused_op(module, compiles));
    // XLA ends every parse error with a guess that versions clash, which would mislead.
    let is_guess = |line: &&str| line.contains("could indicate forward incompatibility");
    let reason = reason.trim().lines().filter(|line| !is_guess(line)).join("\n");
    let reason = reason.replace("<unknown>:0: ", "");
    match op {
        Some(op) => BackendError::CompileOp { op: op.into(), reason },
        None => BackendError::Compile(reason),
    }
}

fn op_at_line<'a>(module: &'a str, reason: &str) -> Option<&'a str> {
    let number = reason.split(':').tuple_windows().find_map(|(file, line, column)| {
        let is_place = file.ends_with(['-', '"']) && column.starts_with(char::is_numeric);
        line.parse::<usize>().ok().filter(|_| is_place)
    })?;
    // An instruction with regions takes several lines, and has its name on the last.
    let is_complete = |line: &&str| line.contains(" : (") && !line.contains("stablehlo.return");
    origin(module.lines().skip(number.checked_sub(1)?).find(is_complete)?)
}

/// The first of the module's ops that `reason` names. Of `add` and `addmm`, the longer counts.
fn quoted_op<'a>(module: &'a str, reason: &str) -> Option<&'a str> {
    let ops = module.lines().filter_map(origin).filter(|op| op.contains("::"));
    let mentions = ops.filter_map(|op| Some((reason.find(op)?, std::cmp::Reverse(op.len()), op)));
    mentions.min().map(|(.., op)| op)
}

fn origin(line: &str) -> Option<&str> {
    Some(line.split_once(" loc(\"")?.1.split_once('"')?.0)
}

/// Bisects `main` for the shortest prefix that XLA refuses, and returns the op of its last
/// instruction.
fn first_refused_op(module: &str, compiles: impl Fn(&str) -> bool) -> Option<&str> {
    let (header, body) = module.split_once("@main(")?.1.split_once('\n')?;
    // Drop the arguments' attributes: that of a donated argument names an output that a prefix
    // lacks.
    let arguments = header.split_once(") -> ")?.0.split(['{', '}']).step_by(2).join("");
    let instructions = instructions(body);
    let is_sound = |count: usize| compiles(&module_of(&arguments, &instructions[..count]));
    let counts = (0..=instructions.len()).collect_vec();
    // If even an empty `main` fails, or the whole of it passes, no instruction is to blame.
    let culprit = counts.partition_point(|&count| is_sound(count)).checked_sub(1)?;
    origin(instructions.get(culprit)?)
}

/// The text of each instruction of a function's body, with its regions.
fn instructions(mut body: &str) -> Vec<&str> {
    let mut instructions = Vec::new();
    while body.trim_start().starts_with('%') {
        let mut depth = 0;
        let end = body.find(|character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            character == '\n' && depth == 0
        });
        let (instruction, rest) = body.split_at(end.map_or(body.len(), |end| end + 1));
        instructions.push(instruction);
        body = rest;
    }
    instructions
}

/// A module that returns each result which none of `instructions` reads, so that XLA drops none.
fn module_of(arguments: &str, instructions: &[&str]) -> String {
    let parts = instructions.iter().filter_map(|instruction| instruction.split_once(" = "));
    let read: FxHashSet<&str> = parts.clone().flat_map(|(_, rest)| values(rest)).collect();
    let results = parts.flat_map(|(names, rest)| values(names).zip(result_types(rest)));
    let (names, types): (Vec<_>, Vec<_>) = results.filter(|(name, _)| !read.contains(name)).unzip();
    let (body, names, types) = (instructions.concat(), names.join(", "), types.join(", "));
    format!(
        "func.func @main({arguments}) -> ({types}) {{\n{body}\
         \"func.return\"({names}) : ({types}) -> ()\n}}"
    )
}

fn values(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',', '(', ')']).filter(|word| word.starts_with('%'))
}

fn result_types(instruction: &str) -> impl Iterator<Item = &str> {
    let (_, types) = instruction.rsplit_once(") -> (").unwrap_or_default();
    types.split_once(')').unwrap_or_default().0.split(", ")
}
