//! The Fourier transform along the last axis.

use super::{moving, scratch};
use crate::Result;
use crate::planner::Planner;
use crate::threads::team;
use crate::view::View;
use itertools::Itertools;
use num_complex::Complex;
use opwright_ir::DType;
use opwright_ir::program::ValueId;
use rustfft::{Fft, FftNum, FftPlanner};
use std::sync::{Arc, OnceLock};

const ELEMENTS_PER_TASK: usize = 4096;

/// For each element of a row, the most that the tables take while they are made. With a large prime
/// factor, the row is padded to up to four times its length, and there are four tables.
const TABLE_ELEMENTS: usize = 16;
const SMOOTH_TABLE_ELEMENTS: usize = 2;

pub(crate) fn fft(planner: &mut Planner, x: ValueId) -> View {
    let x = planner.view(x);
    let out = planner.copied(&x);
    match out.dtype {
        DType::C64 => transform_in_place::<f32>(planner, out.clone()),
        _ => transform_in_place::<f64>(planner, out.clone()),
    }
    out
}

fn transform_in_place<T: FftNum>(planner: &mut Planner, x: View) {
    let length = x.sizes.last().map_or(1, |&size| size as usize);
    // Its tables are as long as a row, so they wait until there has been memory for the rows.
    let transform = OnceLock::new();
    planner.step([x.slot()], moving(x.bytes()), move |frame| {
        // SAFETY: it is a new copy of these elements, which nothing else refers to yet.
        let elements = unsafe {
            std::slice::from_raw_parts_mut(frame.pointer(x.address).cast::<Complex<T>>(), x.count())
        };
        let transform = match transform.get() {
            Some(known) => known,
            None => planned::<T>(length).map(|new| transform.get_or_init(|| new))?,
        };
        let (team, room) = (team(20.0 * x.count() as f64), transform.get_inplace_scratch_len());
        let each = x.count().div_ceil(team.size).max(ELEMENTS_PER_TASK).next_multiple_of(length);
        let with_scratch = |rows| scratch(room).map(|spare| (rows, spare));
        let tasks: Vec<_> = elements.chunks_mut(each).map(with_scratch).try_collect()?;
        team.share(tasks.into_iter(), |tasks| {
            for (rows, mut spare) in tasks {
                spare.resize(room, Complex::new(T::zero(), T::zero()));
                transform.process_with_scratch(rows, &mut spare);
            }
        });
        Ok(())
    });
}

/// The library ends the process if it cannot allocate its tables, so their room is tried first.
fn planned<T: FftNum>(length: usize) -> Result<Arc<dyn Fft<T>>> {
    let without = |mut rest: usize, prime: usize| {
        while rest > 1 && rest.is_multiple_of(prime) {
            rest /= prime;
        }
        rest
    };
    let is_smooth = [2, 3, 5, 7].into_iter().fold(length, without) == 1;
    let each = if is_smooth { SMOOTH_TABLE_ELEMENTS } else { TABLE_ELEMENTS };
    // An allocation that nothing uses could be optimised away.
    std::hint::black_box(scratch::<Complex<T>>(length.saturating_mul(each))?);
    Ok(FftPlanner::new().plan_fft_forward(length))
}
