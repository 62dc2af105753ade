//! One walk over the graph gives both the cache key and the arguments, so the two cannot disagree,
//! whatever other threads do meanwhile.

use super::node::State;
use super::{Action, Held, Node, Step};
use crate::{Error, Scalars};
use opwright_ir::{DType, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Where a value in a plan comes from.
#[derive(Clone, Copy, Hash)]
pub(super) enum Source {
    Input(usize),
    Output { step: usize, output: usize },
}

#[derive(Clone, Copy, Hash)]
pub(super) enum Number {
    Constant(Scalar),
    /// A run-time parameter: an element of one of the plan's packs.
    Packed {
        pack: usize,
        index: usize,
    },
}

pub(super) struct PlannedStep {
    pub step: Arc<Step>,
    pub inputs: Vec<Source>,
    /// The step's numbers, then its seed and counter.
    pub numbers: Vec<Number>,
}

pub(super) struct Input {
    pub node: Arc<Node>,
    pub held: Arc<Held>,
    pub is_weight: bool,
    /// The output that takes over its memory.
    pub donated_to: Option<usize>,
}

/// A snapshot of some pending work, with each step after those that it reads.
#[derive(Default)]
pub(super) struct Plan {
    pub inputs: Vec<Input>,
    /// The run-time scalars, in one list for each dtype.
    pub packs: Vec<(DType, Vec<Scalar>)>,
    pub steps: Vec<PlannedStep>,
    pub outputs: Vec<(Arc<Node>, Source)>,
    /// The place that needs it run.
    pub site: Option<Arc<str>>,
}

/// Keeps every byte that is hashed, so that equal keys mean equal programs.
#[derive(Default)]
pub(super) struct Key(pub Vec<u8>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &self.0)
    }
}

impl Plan {
    pub fn key(&self) -> Vec<u8> {
        let mut key = Key::default();
        (self.inputs.len(), self.packs.len(), self.steps.len()).hash(&mut key);
        for Input { node, is_weight, donated_to, .. } in &self.inputs {
            (node.dtype, &node.sizes, is_weight, donated_to).hash(&mut key);
        }
        self.packs.iter().for_each(|(dtype, numbers)| (dtype, numbers.len()).hash(&mut key));
        for planned in &self.steps {
            (&planned.step.action, &planned.inputs, &planned.numbers).hash(&mut key);
        }
        self.outputs.iter().for_each(|(_, source)| source.hash(&mut key));
        key.0
    }

    /// The action of each step, with a replay's own in its place.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let steps = self.steps.iter().flat_map(|planned| match &planned.step.action {
            Action::Replay(body) => &body.plan.steps,
            _ => std::slice::from_ref(planned),
        });
        steps.map(|planned| &planned.step.action)
    }

    fn pack(&mut self, number: Scalar) -> Number {
        let known = self.packs.iter().position(|(dtype, _)| *dtype == number.dtype());
        let pack = known.unwrap_or_else(|| {
            self.packs.push((number.dtype(), Vec::new()));
            self.packs.len() - 1
        });
        self.packs[pack].1.push(number);
        Number::Packed { pack, index: self.packs[pack].1.len() - 1 }
    }
}

pub(super) struct Walk {
    scalars: Scalars,
    plan: Plan,
    /// Each step that was reached, with its place in the plan or the failure that poisons it.
    /// Holding the step keeps its address from being used again.
    steps: FxHashMap<*const Step, (Arc<Step>, Result<usize, Error>)>,
    inputs: FxHashMap<*const Held, usize>,
    outputs: FxHashSet<*const Node>,
    /// The steps that were seen to share no work with the plan.
    unrelated: FxHashSet<*const Step>,
}

impl Walk {
    pub fn new(scalars: Scalars) -> Self {
        let (plan, steps, inputs, outputs, unrelated) = Default::default();
        Self { scalars, plan, steps, inputs, outputs, unrelated }
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    /// Whether the plan so far has `root`, or a step that it needs.
    pub fn shares_work_with(&mut self, root: &Arc<Step>) -> bool {
        let (mut open, mut seen) = (vec![Arc::clone(root)], FxHashSet::default());
        while let Some(step) = open.pop() {
            let address = Arc::as_ptr(&step);
            if self.steps.contains_key(&address) {
                return true;
            }
            if !self.unrelated.contains(&address) && seen.insert(address) {
                open.extend(step.inputs.iter().filter_map(|input| input.step()));
            }
        }
        self.unrelated.extend(seen);
        false
    }

    /// A poisoned step cannot run, and its poison was raised when it was found.
    pub fn add_check(&mut self, step: &Arc<Step>) {
        _ = self.add_step(step);
    }

    /// Makes `node` an output if it is pending. If it depends on a failure, it fails now.
    pub fn add_output(&mut self, node: &Arc<Node>) {
        let State::Pending { step, output } = node.state() else { return };
        match self.add_step(&step) {
            Ok(step) if self.outputs.insert(Arc::as_ptr(node)) => {
                self.plan.outputs.push((Arc::clone(node), Source::Output { step, output }));
            }
            Ok(_) => {}
            Err(poison) => node.settle(Err(poison)),
        }
    }

    /// Makes `node` the next output, even if it is computed or is one already.
    pub fn add_result(&mut self, node: &Arc<Node>) -> Result<(), Error> {
        let source = match node.state() {
            State::Failed(poison) => return Err(poison),
            State::Computed(held) => self.input(node, held),
            State::Pending { step, output } => {
                Source::Output { step: self.add_step(&step)?, output }
            }
        };
        self.plan.outputs.push((Arc::clone(node), source));
        Ok(())
    }

    /// Plans `root` after all that it needs, and gives its place.
    pub fn add_step(&mut self, root: &Arc<Step>) -> Result<usize, Error> {
        // Each open step, with the sources of its inputs so far. A chain can be too long to recurse.
        let mut open = vec![(Arc::clone(root), Vec::new())];
        loop {
            if let Some((_, place)) = self.steps.get(&Arc::as_ptr(root)) {
                return place.clone();
            }
            if let Some((step, mut inputs)) = open.pop() {
                let place = match self.resolve(&step, &mut inputs) {
                    Ok(Some(needed)) => {
                        open.extend([(step, inputs), (needed, Vec::new())]);
                        continue;
                    }
                    Ok(None) => Ok(self.place(&step, inputs)),
                    Err(poison) => Err(poison),
                };
                self.steps.insert(Arc::as_ptr(&step), (step, place));
            }
        }
    }

    /// Extends `sources` over the inputs of `step`, until one needs a step that is not yet planned.
    fn resolve(
        &mut self,
        step: &Step,
        sources: &mut Vec<Source>,
    ) -> Result<Option<Arc<Step>>, Error> {
        for input in &step.inputs[sources.len()..] {
            sources.push(match input.state() {
                State::Failed(poison) => return Err(poison),
                State::Computed(held) => self.input(input, held),
                State::Pending { step, output } => match self.steps.get(&Arc::as_ptr(&step)) {
                    Some((_, place)) => Source::Output { step: place.clone()?, output },
                    None => return Ok(Some(step)),
                },
            });
        }
        Ok(None)
    }

    fn input(&mut self, node: &Arc<Node>, held: Arc<Held>) -> Source {
        let inputs = &mut self.plan.inputs;
        Source::Input(*self.inputs.entry(Arc::as_ptr(&held)).or_insert_with(|| {
            let is_weight = held.is_weight();
            inputs.push(Input { node: Arc::clone(node), held, is_weight, donated_to: None });
            inputs.len() - 1
        }))
    }

    fn place(&mut self, step: &Arc<Step>, inputs: Vec<Source>) -> usize {
        let number = |(index, &number): (usize, &Scalar)| match self.scalars {
            Scalars::Parameters if !step.is_unit_factor(index) => self.plan.pack(number),
            _ => Number::Constant(number),
        };
        let mut numbers: Vec<Number> = step.numbers.iter().enumerate().map(number).collect();
        numbers.extend(step.random.iter().map(|&word| self.plan.pack(word.into())));
        self.plan.steps.push(PlannedStep { step: Arc::clone(step), inputs, numbers });
        self.plan.steps.len() - 1
    }
}
