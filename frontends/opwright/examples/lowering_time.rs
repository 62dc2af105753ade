//! How long archives take to lower to typed programs: `lowering_time MODEL.pt2 IN.safetensors`.
//!
//! Each round has a new runtime, which has no program in memory and so lowers the model again.

use anyhow::{Context, Result};
use opwright::Options;
use std::time::Duration;

const ROUNDS: usize = 15;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [model, inputs] =
        arguments.as_array().context("usage: lowering_time MODEL.pt2 IN.safetensors")?;
    opwright::fetch_plugin(|notice| eprintln!("{notice}"))?;
    let round = |_| -> Result<(Duration, usize)> {
        let runtime = opwright::start(Options::default())?;
        opwright::open(model)?.load(&runtime)?.run(opwright::read_tensors(inputs)?)?;
        let graphs =
            runtime.report().compile_log.into_iter().filter(|each| !each.lowering_time.is_zero());
        Ok(graphs.fold(Default::default(), |(time, ops), each| {
            (time + each.lowering_time, ops + each.ops)
        }))
    };
    let mut rounds: Vec<_> = (0..ROUNDS).map(round).collect::<Result<_>>()?;
    rounds.sort();
    let (median, ops) = rounds[ROUNDS / 2];
    println!("{ops} {}", median.as_secs_f64());
    Ok(())
}
