//! The Fourier transform along the last axis.

use super::moving;
use crate::planner::Planner;
use crate::threads::team;
use crate::view::View;
use num_complex::Complex;
use opwright_ir::DType;
use opwright_ir::program::ValueId;
use rustfft::{FftNum, FftPlanner};
use std::sync::LazyLock;

const ELEMENTS_PER_TASK: usize = 4096;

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
    let transform = LazyLock::new(move || FftPlanner::<T>::new().plan_fft_forward(length));
    planner.step([x.slot()], moving(x.bytes()), move |frame| {
        // SAFETY: it is a new copy of these elements, which nothing else refers to yet.
        let elements = unsafe {
            std::slice::from_raw_parts_mut(frame.pointer(x.address).cast::<Complex<T>>(), x.count())
        };
        let tasks = elements.chunks_mut(ELEMENTS_PER_TASK.next_multiple_of(length));
        team(20.0 * x.count() as f64)
            .share(tasks, |tasks| tasks.for_each(|rows| transform.process(rows)));
        Ok(())
    });
}
