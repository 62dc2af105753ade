//! Sorting and selection along the rows of a matrix. Among equal elements the earlier comes first.
//!
//! A plan starts with whether integers are signed, and the length of a row. Its third number depends
//! on the kernel. Indices are `i64`. No kernel here needs scratch memory that grows with its operand.
//!
//! | Kernel | The third number | Results |
//! | --- | --- | --- |
//! | `sort` | 1 for descending order. NaN is the largest number | the elements and their indices |
//! | `top_k` | How many. Floats are in their total order | the indices of the largest |
//! | `select` | The rank, or −1 for the median, or −2 for that of the numbers alone | an index for each row |
//! | `find_extreme` | 1 for the largest, or 0 for the least. A NaN is either | an index for each row |
//!
//! With a fourth number like that of `sort`, `top_k` gives the first in that order.
//! `find_extreme` works along the middle axis of `[outer, length, inner]`, and its plan ends with `inner`.

mod extreme;
mod keys;
mod select;
mod sort;
#[cfg(test)]
mod tests;

use crate::ElementType::{Int8, Int16, Int32, Int64};
use crate::KernelError::{self, InvalidCall};
use crate::threads::{Team, Threads};
use crate::{Call, Output};
use keys::{Bits, Keys};
use pulp::Arch;

/// A call's operand, and what works on it.
#[derive(Clone, Copy)]
struct Rows<'a, B> {
    arch: Arch,
    threads: &'a dyn Threads,
    elements: &'a [B],
    length: usize,
}

impl<B: Bits> Rows<'_, B> {
    fn count(&self) -> usize {
        self.elements.len() / self.length
    }

    /// The threads for work that takes about this many cycles an element.
    fn team(&self, cycles: f64) -> Team<'_> {
        Team::for_work(self.threads, cycles * self.elements.len() as f64)
    }

    /// How many rows make a task.
    fn per_task(&self, team: Team) -> usize {
        self.count().div_ceil(4 * team.size)
    }
}

pub(crate) fn run(arch: Arch, kernel: &str, call: Call) -> Result<(), KernelError> {
    match call.operands.first().map(|operand| operand.ty().as_integer()) {
        Some(Int8) => run_on_bits::<u8>(arch, kernel, call),
        Some(Int16) => run_on_bits::<u16>(arch, kernel, call),
        Some(Int32) => run_on_bits::<u32>(arch, kernel, call),
        Some(Int64) => run_on_bits::<u64>(arch, kernel, call),
        _ => Err(InvalidCall("elements that have no order")),
    }
}

fn run_on_bits<B: Bits>(arch: Arch, kernel: &str, call: Call) -> Result<(), KernelError> {
    let Call { plan, operands, results, threads } = call;
    let ([operand], &[is_signed, length @ 1..=i64::MAX, ref rest @ ..]) = (operands, plan) else {
        return Err(InvalidCall("a wrong plan"));
    };
    let rows = Rows { arch, threads, elements: operand.bits::<B>()?, length: length as usize };
    if rows.elements.is_empty() || !rows.elements.len().is_multiple_of(rows.length) {
        return Err(InvalidCall("a plan that leaves its buffers"));
    }
    let (keys, count) = (Keys::new(operand.ty(), is_signed != 0), rows.count());
    match (kernel, rest, results) {
        ("sort", &[is_descending], [values, indices]) => {
            let keys = if is_descending != 0 { keys.descending() } else { keys };
            let all = rows.elements.len();
            sort::sort(rows, keys, result(values, all)?, result(indices, all)?);
        }
        ("top_k", &[k, ref order @ ..], [indices]) if (1..=length).contains(&k) => {
            let keys = match order {
                [] => keys.total().descending(),
                [0] => keys,
                [1] => keys.descending(),
                _ => return Err(InvalidCall("a wrong plan")),
            };
            select::first_few(rows, keys, k as usize, result(indices, count * k as usize)?);
        }
        ("select", &[rank], [indices]) if (select::MEDIAN_OF_NUMBERS..length).contains(&rank) => {
            select::select(rows, keys, rank, result(indices, count)?);
        }
        ("find_extreme", &[is_largest, inner @ 1..=i64::MAX], [indices])
            if count.is_multiple_of(inner as usize) =>
        {
            let keys = if is_largest != 0 { keys.descending() } else { keys.with_nan_first() };
            extreme::find_first(rows, keys, inner as usize, result(indices, count)?);
        }
        _ => return Err(InvalidCall("a wrong plan")),
    }
    Ok(())
}

fn result<'a, B: Bits>(output: &'a mut Output, length: usize) -> Result<&'a mut [B], KernelError> {
    let elements = Some(output.bits()?).filter(|elements| elements.len() == length);
    elements.ok_or(InvalidCall("a plan that leaves its buffers"))
}
