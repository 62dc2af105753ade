//! `torch.vmap`, as an export that was not decomposed records it: nodes that open and close a level,
//! and that hide and show a tensor's batch axis. The ops between them are written for one element of
//! the batch, so each is called once for each *lane*.

use crate::graph::{NodeInput, NodeKind, ResolvedGraph, ResolvedNode};
use crate::interpreter::{Interpreter, read, store};
use crate::slices::{self, AxisOrder};
use crate::{Cause, limits};
use itertools::Itertools;
use opwright_ir::ParamRole::{Addressed, StorageOffset};
use opwright_ir::{Arg, OpDef, Scalar, Tensor, memory_order};
use opwright_runtime::{RandomState, Runtime};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

#[derive(Clone, Copy)]
pub(crate) enum VmapStep {
    /// It prepares PyTorch, and does nothing here.
    Prepare,
    /// It takes the batch's size and its `randomness`.
    Open,
    Close,
    /// It takes a tensor, its batch axis and the level.
    HideAxis,
    /// It takes a tensor, the level, the batch's size and the result's batch axis.
    ShowAxis,
}

impl VmapStep {
    pub fn named(target: &str) -> Option<Self> {
        Some(match target.strip_prefix("torch._functorch.predispatch.")? {
            "lazy_load_decompositions" => Self::Prepare,
            "_vmap_increment_nesting" => Self::Open,
            "_vmap_decrement_nesting" => Self::Close,
            "_add_batch_dim" => Self::HideAxis,
            "_remove_batch_dim" => Self::ShowAxis,
            _ => return None,
        })
    }
}

/// One open `vmap`.
struct Level {
    size: i64,
    /// Whether every lane draws the same random numbers.
    draws_alike: bool,
}

#[derive(Clone)]
enum Batched {
    Plain(Arg),
    /// It differs between the lanes of the level at this depth. Those may differ at outer levels.
    Lanes(usize, Rc<[Batched]>),
}

type Draw<'a> = &'a dyn Fn() -> RandomState;
type Call<'a> = &'a dyn Fn(Vec<Arg>, Draw) -> Result<Vec<Arg>, Cause>;

/// Walks a graph that has `vmap`s.
pub(crate) fn run(
    interpreter: Interpreter,
    graph: &ResolvedGraph,
    inputs: Vec<Arg>,
) -> Result<Vec<Arg>, Cause> {
    let values = vec![Batched::Plain(Arg::None); graph.slots];
    let mut walk = Walk { interpreter, values, levels: Vec::new() };
    store(&mut walk.values, &graph.inputs, inputs.into_iter().map(Batched::Plain).collect())?;
    for node in &graph.nodes {
        walk.advance(node).map_err(|cause| cause.at(&node.origin))?;
    }
    graph.outputs.iter().map(|output| walk.plain(output)).collect()
}

struct Walk<'a> {
    interpreter: Interpreter<'a>,
    values: Vec<Batched>,
    /// Outermost first.
    levels: Vec<Level>,
}

impl Walk<'_> {
    fn advance(&mut self, node: &ResolvedNode) -> Result<(), Cause> {
        let results = match &node.kind {
            NodeKind::Vmap(step, order) => self.step(*step, &node.operands, order)?,
            _ => self.in_each_lane(node)?,
        };
        node.last_uses.iter().for_each(|&slot| self.values[slot] = Batched::Plain(Arg::None));
        if node.results.iter().all(Option::is_none) {
            return Ok(());
        }
        store(&mut self.values, &node.results, results)
    }

    fn in_each_lane(&self, node: &ResolvedNode) -> Result<Vec<Batched>, Cause> {
        let mut slots = Vec::new();
        node.operands.iter().for_each(|operand| operand.visit_slots(&mut |slot| slots.push(slot)));
        let operands_from = |values: Vec<Arg>| -> Result<Vec<Arg>, Cause> {
            // `read` asks for the slots in the order in which they were visited.
            let mut values = values.into_iter();
            let mut next = |_| Ok(values.next().unwrap_or(Arg::None));
            node.operands.iter().map(|operand| read(operand, &mut next)).collect()
        };
        let operands = slots.iter().map(|&slot| self.values[slot].clone()).collect_vec();
        let in_first_lane = operands_from(operands.iter().map(Batched::first).collect())?;
        let call = |values: Vec<Arg>, draw: Draw| {
            let mut operands = operands_from(values)?;
            if let NodeKind::Op(op) = node.kind {
                move_offset(op, &mut operands, &in_first_lane);
            }
            self.interpreter.drawing(draw).evaluate(node, operands)
        };
        for_lanes(&self.levels, &operands, &|| self.interpreter.draw(), &call)
    }

    fn step(
        &mut self,
        step: VmapStep,
        operands: &[NodeInput],
        order: &AxisOrder,
    ) -> Result<Vec<Batched>, Cause> {
        match (step, operands) {
            (VmapStep::Prepare, _) => {}
            (VmapStep::Open, [size, randomness]) => {
                let draws_alike =
                    matches!(self.plain(randomness)?, Arg::Str(word) if word == "same");
                let size = self.integer(size)?;
                limits::VMAP_BATCH.check("the batch of a `vmap`", size.unsigned_abs())?;
                self.levels.push(Level { size, draws_alike });
            }
            (VmapStep::Close, _) => _ = self.levels.pop(),
            (VmapStep::HideAxis, [NodeInput::Value(slot), axis, _]) => {
                return self.hide_axis(&self.values[*slot], self.integer(axis)?);
            }
            (VmapStep::ShowAxis, [NodeInput::Value(slot), _, _, axis]) => {
                return self.show_axis(&self.values[*slot], self.integer(axis)?, order);
            }
            _ => return Err(misplaced()),
        }
        Ok(vec![Batched::Plain(Arg::None)])
    }

    fn hide_axis(&self, value: &Batched, axis: i64) -> Result<Vec<Batched>, Cause> {
        let (level, outer) = self.levels.split_last().ok_or_else(misplaced)?;
        let unbind = |values: Vec<Arg>, _: Draw| {
            let [Arg::Tensor(tensor)] = &values[..] else { return Err(misplaced()) };
            let axis = counted_from_the_start(axis, tensor.rank())?;
            (slices::length(tensor, axis)? == level.size).then_some(()).ok_or_else(misplaced)?;
            let lane = |lane| slices::select(self.interpreter.runtime, tensor, axis, lane);
            level.lanes().map(|index| lane(index as i64).map(Arg::Tensor)).collect()
        };
        let lanes = for_lanes(outer, std::slice::from_ref(value), &RandomState::default, &unbind)?;
        Ok(vec![Batched::Lanes(outer.len(), lanes.into())])
    }

    fn show_axis(
        &self,
        value: &Batched,
        axis: i64,
        order: &AxisOrder,
    ) -> Result<Vec<Batched>, Cause> {
        let (level, outer) = self.levels.split_last().ok_or_else(misplaced)?;
        let join = |lanes: Vec<Arg>, _: Draw| {
            let lanes: Option<Vec<_>> = lanes.into_iter().map(Arg::into_tensor).collect();
            let lanes = lanes.ok_or_else(misplaced)?;
            let axis = counted_from_the_start(axis, lanes[0].rank() + 1)?;
            Ok(vec![stack(self.interpreter.runtime, &lanes, (axis, level.size), order)?.into()])
        };
        let lanes = level.lanes().map(|lane| value.lane(outer.len(), lane)).collect_vec();
        for_lanes(outer, &lanes, &RandomState::default, &join)
    }

    fn plain(&self, operand: &NodeInput) -> Result<Arg, Cause> {
        read(operand, &mut |slot| self.values[slot].plain())
    }

    fn integer(&self, operand: &NodeInput) -> Result<i64, Cause> {
        if let Arg::Scalar(Scalar::Int(int)) = self.plain(operand)? {
            Ok(int)
        } else {
            Err(misplaced())
        }
    }
}

impl Level {
    /// An empty batch has one made-up lane, which tells the sizes of its results.
    fn lanes(&self) -> std::ops::Range<usize> {
        0..self.size.max(1) as usize
    }
}

impl Batched {
    fn plain(&self) -> Result<Arg, Cause> {
        if let Self::Plain(arg) = self { Ok(arg.clone()) } else { Err(misplaced()) }
    }

    fn first(&self) -> Arg {
        match self {
            Self::Plain(arg) => arg.clone(),
            Self::Lanes(_, lanes) => lanes[0].first(),
        }
    }

    fn differs_at(&self, depth: usize) -> bool {
        matches!(self, Self::Lanes(own, _) if *own == depth)
    }

    fn lane(&self, depth: usize, lane: usize) -> Self {
        match self {
            Self::Lanes(own, lanes) if *own == depth => lanes.get(lane).unwrap_or(self).clone(),
            _ => self.clone(),
        }
    }
}

/// An offset into a storage, as `as_strided` takes, is that of the first lane. Each other lane's lies
/// as much further on as that lane does.
fn move_offset(op: &OpDef, args: &mut [Arg], in_first_lane: &[Arg]) {
    if let [Some(base), Some(offset)] = [Addressed, StorageOffset].map(|role| op.position_of(role))
        && let (Some(Arg::Tensor(own)), Some(Arg::Tensor(first))) =
            (args.get(base), in_first_lane.get(base))
        && let Some(&Arg::Scalar(Scalar::Int(given))) = args.get(offset)
    {
        args[offset] = given.saturating_add(own.offset() - first.offset()).into();
    }
}

/// Makes `call` once for each lane of the `levels` at which its operands or its random numbers differ.
fn for_lanes(
    levels: &[Level],
    operands: &[Batched],
    draw: Draw,
    call: Call,
) -> Result<Vec<Batched>, Cause> {
    let Some((level, outer)) = levels.split_last() else {
        let results = call(operands.iter().map(Batched::plain).try_collect()?, draw)?;
        return Ok(results.into_iter().map(Batched::Plain).collect());
    };
    let (depth, drawn) = (outer.len(), RefCell::new(Vec::new()));
    let in_lane = |lane, draw: Draw| {
        let operands = operands.iter().map(|each| each.lane(depth, lane)).collect_vec();
        for_lanes(outer, &operands, draw, call)
    };
    let first = in_lane(0, &|| *drawn.borrow_mut().push_mut(draw()))?;
    let drawn = drawn.take();
    let draws_apart = !drawn.is_empty() && !level.draws_alike;
    if !draws_apart && !operands.iter().any(|each| each.differs_at(depth)) {
        return Ok(first);
    }
    let mut results = first.into_iter().map(|result| vec![result]).collect_vec();
    for lane in level.lanes().skip(1) {
        let count = Cell::new(0);
        let again = || drawn.get(count.replace(count.get() + 1)).copied().unwrap_or_else(draw);
        let own = in_lane(lane, if level.draws_alike { &again } else { draw })?;
        results.iter_mut().zip(own).for_each(|(lanes, result)| lanes.push(result));
    }
    // Only a tensor can differ: `vmap` forbids reading a value.
    let joined = results.into_iter().map(|mut lanes| match &lanes[0] {
        Batched::Plain(Arg::Tensor(_)) | Batched::Lanes(..) => Batched::Lanes(depth, lanes.into()),
        Batched::Plain(_) => lanes.swap_remove(0),
    });
    Ok(joined.collect())
}

fn stack(
    runtime: &Runtime,
    lanes: &[Tensor],
    (axis, size): (usize, i64),
    order: &AxisOrder,
) -> Result<Tensor, Cause> {
    let is_as_traced =
        |view: &Tensor| order.as_ref().is_none_or(|order| *order == memory_order(view.strides()));
    if let Some(view) = as_one_view(runtime, lanes, (axis, size)).filter(is_as_traced) {
        return Ok(view);
    }
    let stack = slices::stack_for(runtime, &lanes[0], (axis, size), order)?;
    for (index, lane) in (0..size).zip(lanes) {
        runtime.assign(&slices::select(runtime, &stack, axis, index)?, lane)?;
    }
    Ok(stack)
}

/// Lanes that are evenly spaced views of one storage stay a view, as they do in PyTorch.
fn as_one_view(runtime: &Runtime, lanes: &[Tensor], (axis, size): (usize, i64)) -> Option<Tensor> {
    let first = &lanes[0];
    let step = lanes.get(1).map_or(first.numel(), |second| second.offset() - first.offset());
    let follows = |(before, after): (&Tensor, &Tensor)| {
        after.shares_storage_with(before)
            && after.at_start() == before.at_start()
            && after.offset() - before.offset() == step
    };
    lanes.iter().tuple_windows().all(follows).then_some(())?;
    let (mut sizes, mut strides) = (first.sizes().to_vec(), first.strides().to_vec());
    sizes.insert(axis, size);
    strides.insert(axis, step);
    runtime.view(first, first.with_geometry(&sizes, &strides, first.offset()).ok()?).ok()
}

fn counted_from_the_start(axis: i64, rank: usize) -> Result<usize, Cause> {
    let axis = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(axis).ok().filter(|&axis| axis < rank).ok_or_else(misplaced)
}

fn misplaced() -> Cause {
    Cause::Unsupported(
        "The nodes of a `vmap` are not as opwright expects. Export the model after \
         `run_decompositions()`."
            .into(),
    )
}
