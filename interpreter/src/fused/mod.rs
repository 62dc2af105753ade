//! Pointwise instructions, and perhaps a reduction of their result, as one pass over memory.
//!
//! All the members have the same number of elements, and the loop goes through them in row-major
//! order. So reshapes between them mean nothing to it.

mod run;
mod tiling;

use crate::copy::CopyAxes;
use crate::elements::Reducer;
use crate::expression::{Expression, ExpressionBuilder, Node};
use crate::planner::Planner;
use crate::steps::Gathered;
use crate::view::{Address, Slot, View};
use crate::{Result, Work};
use opwright_ir::DType;
use opwright_ir::program::{Instruction, Op, ValueId};
use smallvec::SmallVec;
use tiling::{Steps, TileFactors, Tiling};

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub instruction: &'a Instruction,
    /// Whether something outside the loop needs its result.
    pub is_stored: bool,
}

struct FusedLoop {
    /// Its outputs are the loop's, and then the terms of the reduction, unless those are one of
    /// these or an input.
    expression: Expression,
    tiling: Tiling,
    inputs: Vec<Input>,
    outputs: SmallVec<[Output; 1]>,
    reduction: Option<Box<Reduction>>,
    cycles: f64,
}

struct Input {
    address: Address,
    width: usize,
    steps: Steps,
    /// How a tile of it is copied to a register, unless it lies as a register would.
    staging: Option<CopyAxes>,
    /// If it has this, `steps` are those of a dense tensor that is never stored.
    gathered: Option<Box<Gathered>>,
}

struct Output {
    slot: Slot,
    width: usize,
    steps: Steps,
    /// The inputs whose memory it can overwrite, if they die here.
    candidates: SmallVec<[Slot; 2]>,
}

struct Reduction {
    reducer: Reducer,
    /// The place of its terms among the expression's pointers.
    terms: usize,
    slot: Slot,
    width: usize,
    count: usize,
    steps: Steps,
}

/// Plans one loop. The last of `members` is its root.
pub(crate) fn plan(planner: &mut Planner, members: &[Member]) -> Result<()> {
    let Some(root) = members.last().map(|member| member.instruction) else { return Ok(()) };
    let totals = reduction_of(planner, root);
    let mut builder = LoopBuilder {
        factors: TileFactors::new(planner.ty(root.operands[0]).numel()),
        planner,
        expression: ExpressionBuilder::default(),
        nodes: SmallVec::new(),
        inputs: Vec::new(),
        gathers: Vec::new(),
        outputs: SmallVec::new(),
        stored: SmallVec::new(),
    };
    totals.iter().for_each(|(_, totals)| _ = builder.factors.split_for(totals));
    let pointwise = &members[..members.len() - usize::from(totals.is_some())];
    pointwise.iter().try_for_each(|&member| builder.add(member))?;
    let reduction =
        totals.map(|(reducer, totals)| (reducer, builder.terms(root.operands[0]), totals));
    builder.finish(reduction);
    Ok(())
}

/// If `root` reduces: how, and its result as a view with the sizes of its operand.
fn reduction_of(planner: &mut Planner, root: &Instruction) -> Option<(Reducer, View)> {
    let Op::Reduce { axes, combiner } = &root.op else { return None };
    let ty = planner.ty(root.operands[0]);
    let kept: SmallVec<[usize; 5]> =
        (0..ty.sizes.len()).filter(|axis| !axes.contains(axis)).collect();
    Some((
        Reducer::new((*combiner)?, ty.dtype)?,
        planner.new_result(root.results[0]).broadcast(ty, &kept),
    ))
}

struct LoopBuilder<'p, 'a> {
    planner: &'p mut Planner<'a>,
    factors: TileFactors,
    expression: ExpressionBuilder,
    nodes: SmallVec<[(ValueId, Node); 16]>,
    inputs: Vec<View>,
    /// One for each input.
    gathers: Vec<Option<Box<Gathered>>>,
    /// Those of the expression.
    outputs: SmallVec<[(Node, DType); 2]>,
    stored: SmallVec<[View; 1]>,
}

impl LoopBuilder<'_, '_> {
    fn add(&mut self, Member { instruction, is_stored }: Member) -> Result<()> {
        let Instruction { op, operands, results, .. } = instruction;
        let nodes: SmallVec<[Node; 3]> =
            operands.iter().map(|&operand| self.node(operand)).collect();
        let [from, to] =
            [operands[operands.len() - 1], results[0]].map(|value| self.planner.ty(value).dtype);
        let node = self.expression.apply(op, &nodes, from, to)?;
        self.nodes.push((results[0], node));
        if is_stored {
            self.outputs.push((node, to));
            self.stored.push(self.planner.new_result(results[0]));
        }
        Ok(())
    }

    /// `value` within the expression. One that no member computes becomes an input.
    fn node(&mut self, value: ValueId) -> Node {
        let source = self.planner.source(value);
        if let Some((_, node)) = self.nodes.iter().rfind(|(known, _)| *known == source) {
            return *node;
        }
        let gathered = self.planner.gathered.remove(&source);
        let mut view = match &gathered {
            Some(gathered) => View::dense(gathered.start, self.planner.ty(source)),
            None => self.planner.view(source),
        };
        if !self.factors.split_for(&view) {
            view = self.planner.dense(source);
        }
        let node = self.expression.input(view.dtype);
        self.nodes.push((source, node));
        self.inputs.push(view);
        self.gathers.push(gathered.map(Box::new));
        node
    }

    /// The place of `value` among the expression's pointers, after all else has been added.
    fn terms(&mut self, value: ValueId) -> usize {
        let node = self.node(value);
        if let Node::Input(input) = node {
            return input as usize;
        }
        let known = self.outputs.iter().position(|(output, _)| *output == node);
        self.inputs.len()
            + known.unwrap_or_else(|| {
                self.outputs.push((node, self.planner.ty(value).dtype));
                self.outputs.len() - 1
            })
    }

    fn finish(self, reduction: Option<(Reducer, usize, View)>) {
        let Self { planner, factors, inputs, gathers, stored, .. } = self;
        let (expression, totals) =
            (self.expression.finish(&self.outputs), reduction.as_ref().map(|each| &each.2));
        let tiling = Tiling::new(factors, totals);
        let indexed: SmallVec<[Slot; 4]> = gathers
            .iter()
            .flatten()
            .flat_map(|each| [each.start.slot, each.indices().slot])
            .collect();
        let is_unshared = |input: &&View| {
            planner.is_whole(input)
                && !indexed.contains(&input.slot())
                && inputs.iter().filter(|other| other.slot() == input.slot()).count() == 1
        };
        let output = |view: &View| {
            let alike = inputs.iter().filter(|input| input.width() == view.width());
            let candidates = alike.filter(is_unshared).map(View::slot).collect();
            Output { slot: view.slot(), width: view.width(), steps: tiling.steps(view), candidates }
        };
        let input = |(view, gathered): (&View, _)| Input {
            gathered,
            address: view.address,
            width: view.width(),
            steps: tiling.steps(view),
            staging: tiling.staging(view),
        };
        let is_streamed = |view: &&View| view.varying_axes().all(|(_, stride)| stride != 0);
        let bytes =
            inputs.iter().chain(&stored).filter(is_streamed).map(View::bytes).sum::<usize>() as f64;
        let operations =
            tiling.elements() as f64 * (expression.cost + usize::from(totals.is_some())) as f64;
        let slots: SmallVec<[Slot; 8]> = inputs
            .iter()
            .chain(&stored)
            .chain(totals)
            .map(View::slot)
            .chain(indexed.clone())
            .collect();
        let fused = FusedLoop {
            inputs: inputs.iter().zip(gathers).map(input).collect(),
            outputs: stored.iter().map(output).collect(),
            reduction: reduction.map(|(reducer, terms, totals)| {
                let kept = totals.varying_axes().filter(|(_, stride)| *stride != 0);
                let count = kept.map(|(size, _)| size as usize).product();
                let (slot, width, steps) = (totals.slot(), totals.width(), tiling.steps(&totals));
                Box::new(Reduction { reducer, terms, slot, width, count, steps })
            }),
            cycles: bytes / 16.0 + operations / 6.0,
            expression,
            tiling,
        };
        fused.outputs.iter().for_each(|output| planner.may_reuse(output.slot, &output.candidates));
        planner.step(slots, Work { bytes, operations, ..Work::default() }, move |frame| {
            fused.run(frame)
        });
    }
}
