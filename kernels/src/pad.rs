//! `pad`: copies a strided view of its operand to a strided view of an output of zeros.
//!
//! The plan is one [`StridedLoops`] over the operand and the output.

use crate::loops::{Axis, Loops, StridedLoops, block};
use crate::threads::Team;
use crate::{InvalidCall, Invocation, KernelError, Number};

const FROM: usize = 0;
const TO: usize = 1;

const TASK_ELEMENTS: usize = 8 << 10;

pub(crate) fn pad<T: Number>(
    Invocation { mut plan, operands, mut output, threads }: Invocation<T>,
) -> Result<(), KernelError> {
    let &[source] = operands else { return Err(InvalidCall("other than one operand")) };
    let nest = StridedLoops::take(&mut plan, [source.len(), output.len()])?;
    if !nest.has_disjoint_writes() || nest.axes.iter().any(|axis| axis.strides[TO] == 0) {
        return Err(InvalidCall("writes that overlap"));
    }
    let all = Loops::new(nest.axes, TO);
    let (run, runs) = (all.inner(), all.outer());
    let start_of =
        |index: usize, buffer| (nest.starts[buffer] + runs.offsets_at(index)[buffer]) as usize;

    let team = Team::for_work(threads, output.len() as f64 / 2.0);
    let (each, length, mut done) = (TASK_ELEMENTS.div_ceil(run.size), output.len(), 0);
    let tasks = (0..runs.length.div_ceil(each)).map(|task| {
        let own = block(task, each, runs.length);
        let end = if own.end == runs.length { length } else { start_of(own.end, TO) };
        let start = std::mem::replace(&mut done, end);
        (own, start, output.split_off_mut(..end - start).unwrap_or_default())
    });
    team.share(tasks, |tasks| {
        let (mut sources, mut targets) = (Vec::new(), Vec::new());
        for (own, start, part) in tasks {
            runs.tabulate(FROM, own.clone(), &mut sources);
            runs.tabulate(TO, own, &mut targets);
            let mut filled = 0;
            for (from, to) in sources.iter().zip(&targets) {
                let (from, to) =
                    (nest.starts[FROM] + from, (nest.starts[TO] + to) as usize - start);
                let end = to + (run.size - 1) * run.strides[TO] as usize + 1;
                part[filled..if run.strides[TO] == 1 { to } else { end }].fill(T::zero());
                copy_run(source, from, &mut part[to..end], run);
                filled = end;
            }
            part[filled..].fill(T::zero());
        }
    });
    Ok(())
}

fn copy_run<T: Copy>(source: &[T], from: isize, target: &mut [T], run: Axis<2>) {
    if run.strides == [1, 1] {
        return target.copy_from_slice(&source[from as usize..][..run.size]);
    }
    for (index, element) in (0..).zip(target.iter_mut().step_by(run.strides[TO] as usize)) {
        *element = source[(from + index * run.strides[FROM]) as usize];
    }
}
