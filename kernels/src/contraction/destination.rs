//! The output of a contraction, with the epilogue that each finished block of it gets.

use crate::KernelError;
use crate::epilogue::Epilogue;
use crate::threads::Threads;
use itertools::Itertools;
use pulp::Simd;

#[derive(Clone, Copy)]
pub(super) struct Destination<'a> {
    /// Where the offsets of a nest, or of an item of its batch, count from.
    pub start: *mut f32,
    whole: *mut f32,
    epilogue: Option<&'a Epilogue<'a>>,
}

// SAFETY: no two tasks write one element.
unsafe impl Sync for Destination<'_> {}

impl<'a> Destination<'a> {
    /// Has `multiply` fill `output`. Unless that `fuses` the epilogue, it follows in a pass of its own.
    pub fn fill<S: Simd>(
        simd: S,
        output: &mut [f32],
        epilogue: &'a Epilogue,
        threads: &dyn Threads,
        fuses: bool,
        multiply: impl FnOnce(Self) -> Result<(), KernelError>,
    ) -> Result<(), KernelError> {
        let whole = output.as_mut_ptr();
        multiply(Self {
            start: whole,
            whole,
            epilogue: (fuses && !epilogue.is_empty()).then_some(epilogue),
        })?;
        if !fuses {
            epilogue.apply_to_all(simd, output, threads);
        }
        Ok(())
    }

    pub fn moved(self, offset: isize) -> Self {
        Self { start: self.start.wrapping_offset(offset), ..self }
    }

    /// Applies the epilogue to the runs that have these starts and lengths.
    ///
    /// # Safety
    /// They must be within the output, and this thread's.
    pub unsafe fn finish<S: Simd>(&self, simd: S, runs: impl Iterator<Item = (isize, usize)>) {
        let Some(epilogue) = self.epilogue else { return };
        let origin = (self.start.addr() - self.whole.addr()) / size_of::<f32>();
        // Runs that touch are joined, since each step has a cost for each run.
        let joined = |a: (isize, usize), b: (isize, usize)| {
            if a.0 + a.1 as isize == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) }
        };
        for (start, length) in runs.coalesce(joined) {
            // SAFETY: the caller's promise.
            let part = unsafe { std::slice::from_raw_parts_mut(self.start.offset(start), length) };
            epilogue.apply(simd, origin.wrapping_add_signed(start), part);
        }
    }

    /// The same, for the elements at each sum of an `outer` and an `inner` offset. The latter come in runs.
    ///
    /// # Safety
    /// As for [`finish`](Self::finish).
    pub unsafe fn finish_block<S: Simd>(&self, simd: S, outer: &[isize], inner: &[isize]) {
        if self.epilogue.is_some() {
            let runs: Vec<_> =
                inner.chunk_by(|a, b| b - a == 1).map(|run| (run[0], run.len())).collect();
            let moved =
                |&offset: &isize| runs.iter().map(move |&(start, length)| (offset + start, length));
            // SAFETY: the caller's promise.
            unsafe { self.finish(simd, outer.iter().flat_map(moved)) }
        }
    }
}
