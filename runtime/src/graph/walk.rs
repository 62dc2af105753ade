//! One walk over the graph gives both the cache key and the arguments, so the two cannot disagree,
//! whatever other threads do meanwhile.

use super::node::State;
use super::{Held, Node, Step};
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

/// A snapshot of some pending work, with each step after those that it reads.
#[derive(Default)]
pub(super) struct Plan {
    pub inputs: Vec<(Arc<Node>, Arc<Held>)>,
    /// The run-time scalars, in one list for each dtype.
    pub packs: Vec<(DType, Vec<Scalar>)>,
    pub steps: Vec<PlannedStep>,
    pub outputs: Vec<(Arc<Node>, Source)>,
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
        self.inputs
            .iter()
            .for_each(|(node, held)| (node.dtype, &node.sizes, held.is_weight).hash(&mut key));
        self.packs.iter().for_each(|(dtype, numbers)| (dtype, numbers.len()).hash(&mut key));
        for planned in &self.steps {
            (&planned.step.action, &planned.inputs, &planned.numbers).hash(&mut key);
        }
        self.outputs.iter().for_each(|(_, source)| source.hash(&mut key));
        key.0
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
}

impl Walk {
    pub fn new(scalars: Scalars) -> Self {
        let (plan, steps, inputs, outputs) = Default::default();
        Self { scalars, plan, steps, inputs, outputs }
    }

    pub fn finish(self) -> Plan {
        self.plan
    }

    /// Whether the plan so far computes `node`.
    pub fn reaches(&self, node: &Node) -> bool {
        matches!(node.state(), State::Pending { step, .. } if self.steps.contains_key(&Arc::as_ptr(&step)))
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
            inputs.push((Arc::clone(node), held));
            inputs.len() - 1
        }))
    }

    fn place(&mut self, step: &Arc<Step>, inputs: Vec<Source>) -> usize {
        let number = |&number: &Scalar| match self.scalars {
            Scalars::Constants => Number::Constant(number),
            Scalars::Parameters => self.plan.pack(number),
        };
        let mut numbers: Vec<Number> = step.numbers.iter().map(number).collect();
        numbers.extend(step.random.into_iter().flatten().map(|word| self.plan.pack(word.into())));
        self.plan.steps.push(PlannedStep { step: Arc::clone(step), inputs, numbers });
        self.plan.steps.len() - 1
    }
}
