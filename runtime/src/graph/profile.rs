//! Divides the time of a run among its ops and their modules, for a profiler.
//!
//! The interpreter times its steps. XLA's executable is opaque, so its time is divided as the
//! interpreter's estimates for the same graph are.

use super::compiled::CompiledGraph;
use super::interpreted::PlannedGraph;
use super::lower::lower_schedule;
use super::schedule::Schedule;
use super::tiers::run_seconds;
use super::{DeviceBuffer, Engine, LazyOpKind};
use crate::{Profiler, Result};
use opwright_interpreter::Plan;
use opwright_ir::Target;
use std::sync::Arc;
use std::time::{Duration, Instant};

impl Engine {
    pub(super) fn interpret_profiled(
        &self,
        graph: &PlannedGraph,
        arguments: &[Arc<DeviceBuffer>],
        (schedule, profiler): (&Schedule, &dyn Profiler),
    ) -> Result<Vec<Arc<DeviceBuffer>>> {
        let _span = profiler.begin("run (interpreter)");
        let mut clock = Vec::new();
        let results = self.interpret(graph, arguments, Some(&mut clock))?;
        if let Some(&start) = clock.first() {
            let steps = clock.array_windows().map(|&[from, to]| (to - from).as_secs_f64());
            report(profiler, schedule, start, by_location(&graph.plan, steps), "");
        }
        Ok(results)
    }

    /// Waits for the run, whose time would otherwise go to whatever reads its results.
    pub(super) fn execute_profiled(
        &self,
        graph: &CompiledGraph,
        arguments: &[Arc<DeviceBuffer>],
        (schedule, profiler): (&Schedule, &dyn Profiler),
    ) -> Result<Vec<Arc<DeviceBuffer>>> {
        let shares = graph.shares.get_or_init(|| {
            let _span = profiler.begin("estimate");
            estimated_shares(schedule).unwrap_or_default()
        });
        let _span = profiler.begin("run (XLA)");
        let start = Instant::now();
        let results = self.execute(graph, arguments)?;
        results.iter().for_each(|data| data.wait(&*self.backend));
        let seconds = start.elapsed().as_secs_f64();
        let times = shares.iter().map(|share| share * seconds).collect();
        report(profiler, schedule, start, times, " (estimated)");
        Ok(results)
    }
}

/// The part of a run that each location of the schedule's program should take.
fn estimated_shares(schedule: &Schedule) -> Option<Vec<f64>> {
    let plan = Plan::new(&lower_schedule(schedule, Target::Interpreter, false).ok()?.0).ok()?;
    let steps =
        || plan.steps().map(|(work, _)| run_seconds(work) - run_seconds(Default::default()));
    let total: f64 = steps().sum();
    Some(by_location(&plan, steps().map(|seconds| seconds / total)))
}

/// Sums the steps' amounts by location. The instructions of a fused loop get equal parts of it.
fn by_location(plan: &Plan, amounts: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = Vec::new();
    for ((_, locations), amount) in plan.steps().zip(amounts) {
        for &location in locations {
            sums.resize(sums.len().max(location as usize + 1), 0.0);
            sums[location as usize] += amount / locations.len() as f64;
        }
    }
    sums
}

/// The name and the modules of the op at each location, from 1 on: `Lowerer` opens a location for
/// each op but a replay and its arguments.
fn origins(schedule: &Schedule) -> Vec<(&'static str, &[String])> {
    let (mut origins, mut modules) = (Vec::new(), &[][..]);
    // Views and numbers are recorded just before the call that reads them, and take its modules.
    for outer in schedule.ops.iter().rev() {
        if outer.calls() > 0 {
            modules = outer.op.modules.as_deref().unwrap_or_default();
        }
        origins.extend(outer.expanded().iter().rev().filter_map(|each| match &each.op.kind {
            LazyOpKind::Argument(_) => None,
            LazyOpKind::Call(call) => Some((call.origin.called.split('.').next()?, modules)),
            _ => Some(("copy", modules)),
        }));
    }
    origins.reverse();
    origins
}

/// Gives each op a range of its `seconds`, within those of its modules. They follow each other from
/// `start`, in the order of the calls.
fn report(
    profiler: &dyn Profiler,
    schedule: &Schedule,
    start: Instant,
    seconds: Vec<f64>,
    suffix: &str,
) {
    let mut ranges: Vec<(String, Instant, Instant)> = Vec::new();
    // The modules of the latest op, each with the place of its range.
    let (mut open, mut now) = (Vec::<(&String, usize)>::new(), start);
    let timed = origins(schedule).into_iter().zip(seconds.into_iter().skip(1));
    for ((op, modules), seconds) in timed.filter(|&(_, seconds)| seconds > 0.0) {
        let end = now + Duration::try_from_secs_f64(seconds).unwrap_or_default();
        open.truncate(open.iter().zip(modules).take_while(|((old, _), new)| old == new).count());
        for module in &modules[open.len()..] {
            open.push((module, ranges.len()));
            ranges.push((format!("module {module}"), now, end));
        }
        open.iter().for_each(|&(_, place)| ranges[place].2 = end);
        ranges.push((format!("op {op}{suffix}"), now, end));
        now = end;
    }
    ranges.iter().for_each(|(name, start, end)| profiler.add(name, *start, *end));
}
