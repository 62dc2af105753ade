//! What each pass makes of a program, and what the builder refuses. That the passes keep a program's
//! results is tested on XLA, in `tests/runtime`.

mod composites;
mod epilogues;
mod guards;
mod hoist;
mod kernels;
mod layout;
mod misuse;
mod pruning;

use opwright_ir::{DType, Graph, Program, Target, Value};

/// Hands out a graph's parameters.
struct Inputs<'a> {
    graph: &'a Graph,
    count: usize,
}

impl Inputs<'_> {
    fn add(&mut self, dtype: DType, sizes: &[i64], is_weight: bool) -> Value {
        self.count += 1;
        self.graph.parameter(self.count - 1, dtype, sizes, is_weight).unwrap()
    }

    fn f32(&mut self, sizes: &[i64]) -> Value {
        self.add(DType::F32, sizes, false)
    }

    fn weight(&mut self, sizes: &[i64]) -> Value {
        self.add(DType::F32, sizes, true)
    }
}

const ZERO: usize = usize::MAX;

fn program_without<const N: usize>(
    skipped: &[&str],
    target: Target,
    build: impl FnOnce(&mut Inputs) -> [Value; N],
) -> Program {
    let graph = Graph::open(target);
    let outputs = graph.lower("test", None, || Ok(build(&mut Inputs { graph: &graph, count: 0 })));
    graph.zero_parameter(ZERO).unwrap();
    graph.finish_without(skipped, &outputs.unwrap()).unwrap()
}

/// The program for XLA's CPU backend, without the subtractions that would hide its shape.
fn program<const N: usize>(build: impl FnOnce(&mut Inputs) -> [Value; N]) -> Program {
    program_without(&["guard-rounding"], Target::Cpu, build)
}

/// The names of its instructions in order, but for constants and returns. A call of a kernel goes by
/// the kernel's name.
fn instructions(program: &Program) -> String {
    let name = |line: &str| {
        let after = |start: &str| line.split_once(start)?.1.split('"').next();
        let name = after("kernel = \"").or(after("call_target_name = \"")).or(after(" = \""))?;
        Some(name.rsplit('.').next()?.to_owned())
    };
    let text = program.to_string();
    let defining = text.lines().filter(|line| line.trim_start().starts_with('%'));
    defining.filter_map(name).filter(|name| name != "constant").collect::<Vec<_>>().join(" ")
}
