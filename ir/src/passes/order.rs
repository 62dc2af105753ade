//! Gives sorting and selection to the kernels. XLA's own are slower, and end the process if they
//! cannot allocate their scratch memory.

use super::reductions::LONGEST_FUSED_SUM;
use super::rewrite::value_of;
use crate::builder::emit_all;
use crate::builder::state::or_poison;
use crate::program::{Instruction, Kernel, Op};
use crate::{Composite, Rank, Value, zeros};

pub(super) fn by_kernel(instruction: &Instruction) -> Option<Vec<Value>> {
    let Op::Composite { kind, .. } = &instruction.op else { return None };
    let sizes = || instruction.operands::<1>()[0].sizes();
    let results = || instruction.results.iter().map(|&result| value_of(result));
    let (kernel, plan) = match **kind {
        Composite::Sort { is_descending } => {
            (Kernel::Sort, vec![*sizes().last()?, is_descending.into()])
        }
        Composite::TopK { k } => (Kernel::TopK, vec![sizes()[1], k]),
        Composite::SortedFirst { k, is_descending } => {
            (Kernel::TopK, vec![sizes()[1], k, is_descending.into()])
        }
        Composite::Select(Rank::At(place)) => (Kernel::Select, vec![sizes()[1], place]),
        Composite::Select(Rank::Median) => (Kernel::Select, vec![sizes()[1], -1]),
        Composite::Select(Rank::MedianOfNumbers) => (Kernel::Select, vec![sizes()[1], -2]),
        // A short axis is searched within the loop that computes it, in any layout.
        Composite::FindExtreme { axis, is_largest } if sizes()[axis] > LONGEST_FUSED_SUM => {
            let inner = sizes()[axis + 1..].iter().product();
            (Kernel::FindExtreme, vec![sizes()[axis], is_largest.into(), inner])
        }
        _ => return None,
    };
    let [x] = instruction.operands();
    if x.numel() == 0 || results().all(|result| result.numel() == 0) {
        return Some(results().map(zeros).collect());
    }
    let is_signed = !x.dtype().is_unsigned() && !x.dtype().is_bool();
    let call = Op::KernelCall { kernel, plan: [vec![is_signed.into()], plan].concat() };
    let types: Vec<_> = results().map(Value::ty).collect();
    or_poison(None, || emit_all(call, &[x], Vec::new(), types).map(Some))
}
