//! Finds the op whose lowering emitted the line that XLA refused.

use super::BackendError;

/// The error for a `module` that XLA refused with `reason`.
///
/// The builder ends each instruction with `loc("aten::..")`. XLA's verifier and compiler quote that
/// name, and its parser gives the line's number.
pub fn refusal(module: &str, reason: String) -> BackendError {
    match op_at_line(module, &reason).or_else(|| quoted_op(module, &reason)) {
        Some(op) => BackendError::CompileOp { op: op.into(), reason: reason.trim().into() },
        None => BackendError::Compile(reason.trim().into()),
    }
}

fn op_at_line<'a>(module: &'a str, reason: &str) -> Option<&'a str> {
    let number = reason.split(':').collect::<Vec<_>>().windows(3).find_map(|parts| {
        let is_place = parts[0].ends_with(['-', '"']) && parts[2].starts_with(char::is_numeric);
        parts[1].parse::<usize>().ok().filter(|_| is_place)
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
    Some(line.rsplit_once(" loc(\"")?.1.split_once('"')?.0)
}
