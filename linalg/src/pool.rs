//! Shares work among the caller's threads. How it is cut depends on the sizes and the number of
//! threads alone, so no result depends on their timing.

use crate::Result;
use faer::MatMut;
use parking_lot::Mutex;

/// About how many cycles the loops spend on a term, in a matrix too small for products to help.
const CYCLES_PER_SMALL_TERM: f64 = 1.0;
/// The same for a term of a product.
const CYCLES_PER_TERM: f64 = 1.0 / 32.0;
/// A thread's share of the columns is a multiple of this.
const SHARED_COLUMNS: usize = 16;

/// The caller's threads.
pub trait Pool {
    /// How many are worth using for work of about this many cycles.
    fn threads_for(&self, cycles: f64) -> usize;

    /// Calls `work` this many times, on as many threads if they are free.
    fn repeat(&self, times: usize, work: &(dyn Fn() + Sync));
}

/// The calling thread alone.
pub struct Serial;

impl Pool for Serial {
    fn threads_for(&self, _: f64) -> usize {
        1
    }

    fn repeat(&self, times: usize, work: &(dyn Fn() + Sync)) {
        (0..times).for_each(|_| work());
    }
}

/// Runs `work` on each of `count` matrices, which takes about this many `terms`. Each thread has one
/// `scratch`. The threads take whole matrices if there are enough, and else share each.
pub(crate) fn for_each_matrix<Item, Scratch>(
    pool: &dyn Pool,
    (count, terms): (usize, f64),
    mut matrices: impl Iterator<Item = Item> + Send,
    scratch: impl Fn() -> Result<Scratch> + Sync,
    work: impl Fn(Item, &mut Scratch, &dyn Pool) -> Result + Sync,
) -> Result {
    let run = |matrices: &mut dyn Iterator<Item = Item>, pool: &dyn Pool| {
        let mut scratch = scratch()?;
        for matrix in matrices {
            work(matrix, &mut scratch, pool)?;
        }
        Ok(())
    };
    let cycles = 100.0 + terms * CYCLES_PER_SMALL_TERM;
    let threads = pool.threads_for(count as f64 * cycles);
    if threads == 1 || count < threads {
        return run(&mut matrices, pool);
    }
    // A thread takes enough at a time to repay the lock.
    let (matrices, group) = (Mutex::new(matrices), (20e3 / cycles) as usize + 1);
    repeat(pool, threads, &|| {
        let take = || Some(Vec::from_iter(matrices.lock().by_ref().take(group)));
        let groups = std::iter::from_fn(take).take_while(|group| !group.is_empty());
        run(&mut groups.flatten(), &Serial)
    })
}

type BlockWork<'a, T> = dyn Fn(usize, MatMut<'_, T>, &dyn Pool) -> Result + Sync + 'a;

/// Runs `work` on blocks of the columns of `matrix`, with the first one's index. All take about this
/// many `terms` of products. If there is only one block, it gets the threads.
pub(crate) fn for_column_blocks<T: Send>(
    pool: &dyn Pool,
    terms: f64,
    mut matrix: MatMut<'_, T>,
    work: &BlockWork<'_, T>,
) -> Result {
    if matrix.ncols() <= SHARED_COLUMNS {
        return work(0, matrix, pool);
    }
    let threads = pool.threads_for(terms * CYCLES_PER_TERM);
    let width = matrix.ncols().div_ceil(threads).next_multiple_of(SHARED_COLUMNS);
    if width >= matrix.ncols() {
        return work(0, matrix, pool);
    }
    let mut blocks = Vec::new();
    while matrix.ncols() > 0 {
        let start = (matrix.ncols() - 1) / width * width;
        let (rest, block) = matrix.split_at_col_mut(start);
        blocks.push((start, block));
        matrix = rest;
    }
    let (count, blocks) = (blocks.len(), Mutex::new(blocks));
    repeat(pool, count, &|| {
        let next = blocks.lock().pop();
        next.map_or(Ok(()), |(start, block)| work(start, block, &Serial))
    })
}

fn repeat(pool: &dyn Pool, times: usize, work: &(dyn Fn() -> Result + Sync)) -> Result {
    let outcome = Mutex::new(Ok(()));
    pool.repeat(times, &|| {
        if let Err(error) = work() {
            *outcome.lock() = Err(error);
        }
    });
    outcome.into_inner()
}
