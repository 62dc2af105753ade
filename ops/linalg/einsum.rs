//! The plan of an `einsum`. It takes PyTorch's steps, since they decide the result's strides.

use opwright_ir::{Meta, Result, broadcast_sizes, element_count, ensure};
use std::cmp::Reverse;
use std::mem::swap;

/// What one axis of an operand stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// One of the axes under `...`, by how many more follow it there.
    Batch(Reverse<usize>),
    Letter(char),
}

/// An `einsum`, as views and products of two operands.
#[derive(Debug)]
pub struct Einsum {
    /// A view of each operand with an axis for every label: the result's, then those to sum.
    pub aligned: Vec<Meta>,
    /// Each adds its result to the operands.
    pub products: Vec<PairProduct>,
    /// The axes that the result lacks.
    pub summed: Vec<i64>,
}

/// A product of two aligned operands, which is aligned too.
#[derive(Debug)]
pub struct PairProduct {
    /// The left one and the right one.
    pub factors: [Factor; 2],
    /// Whether they share no axis to sum, so that they multiply element by element.
    pub is_pointwise: bool,
    /// The axes of the batch, the rows, the sum and the columns. A factor has size 1 along the
    /// other's own axes, so this order serves both.
    pub grouping: Vec<i64>,
    /// The sizes of the product, in that order.
    pub sizes: Vec<i64>,
}

/// One side of a [`PairProduct`].
#[derive(Debug)]
pub struct Factor {
    /// Its place among the operands.
    pub operand: usize,
    /// The axes to sum first, since no other operand has them.
    pub summed: Vec<i64>,
    /// Its sizes as a batch of matrices.
    pub matrices: [i64; 3],
}

/// An operand that is yet to be multiplied: its place, and its aligned sizes.
type Pending = (usize, Vec<i64>);

impl Einsum {
    /// `path` lists pairs of operands. Each pair leaves the list, and its product joins the end.
    pub fn new(equation: &str, operands: &[Meta], path: Option<&[i64]>) -> Result<Self> {
        let (inputs, mut labels) = parse(equation, operands)?;
        let kept = labels.len();
        for &label in inputs.iter().flatten() {
            if !labels.contains(&label) {
                labels.push(label);
            }
        }
        let each = operands.iter().zip(&inputs).map(|(x, own)| align(x, own, &labels));
        let aligned: Vec<Meta> = each.collect::<Result<_>>()?;
        aligned.iter().try_fold(Vec::new(), |all, x| broadcast_sizes(&all, x.sizes()))?;
        let products = contractions(&aligned, kept, path)?;
        Ok(Self { aligned, products, summed: (kept as i64..labels.len() as i64).collect() })
    }
}

/// The labels of each operand, and those of the result.
fn parse(equation: &str, operands: &[Meta]) -> Result<(Vec<Vec<Label>>, Vec<Label>)> {
    let (left, right) = equation.split_once("->").map_or((equation, None), |(a, b)| (a, Some(b)));
    let terms = left.split(',').count();
    ensure!(terms == operands.len(), "{equation:?} does not have {} operands.", operands.len());
    let mut inputs = Vec::new();
    for (term, x) in left.split(',').zip(operands) {
        let letters = term.chars().filter(char::is_ascii_alphabetic).count();
        let labels = term_labels(term, x.rank().saturating_sub(letters))?;
        ensure!(labels.len() == x.rank(), "The subscripts {term:?} do not fit {x}.");
        inputs.push(labels);
    }
    let mut all = inputs.concat();
    all.sort();
    let uses = all.chunk_by(Label::eq);
    let is_batch = |uses: &&[Label]| matches!(uses[0], Label::Batch(_));
    let Some(term) = right else {
        let implied = uses.filter(|uses| is_batch(uses) || uses.len() == 1).map(|uses| uses[0]);
        return Ok((inputs, implied.collect()));
    };
    let output = term_labels(term, uses.filter(is_batch).count())?;
    let fits = |(at, label)| all.contains(label) && !output[..at].contains(label);
    let all_fit = output.iter().enumerate().all(fits);
    ensure!(all_fit, "Each subscript of {term:?} must occur once there, and in an operand.");
    Ok((inputs, output))
}

/// The labels of one term, in which `...` stands for `batch` axes.
fn term_labels(term: &str, batch: usize) -> Result<Vec<Label>> {
    let letters = |text: &str| -> Result<Vec<Label>> {
        let is_valid = text.chars().all(|letter| letter == ' ' || letter.is_ascii_alphabetic());
        ensure!(is_valid, "The subscripts {term:?} must be letters, with one `...` at most.");
        Ok(text.chars().filter(|&letter| letter != ' ').map(Label::Letter).collect())
    };
    let Some((before, after)) = term.split_once("...") else { return letters(term) };
    let batch = (0..batch).rev().map(|following| Label::Batch(Reverse(following))).collect();
    Ok([letters(before)?, batch, letters(after)?].concat())
}

/// `x` with one axis for each of `labels`. One that it lacks has size 1, and one that it repeats
/// runs along the diagonal.
fn align(x: &Meta, own: &[Label], labels: &[Label]) -> Result<Meta> {
    let (mut sizes, mut strides) = (Vec::new(), Vec::new());
    for label in labels {
        let axes = || (0..own.len()).filter(|&axis| own[axis] == *label);
        let size = axes().next().map_or(1, |axis| x.sizes()[axis]);
        let is_square = axes().all(|axis| x.sizes()[axis] == size);
        ensure!(is_square, "A subscript repeats over dimensions of {x} that differ in size.");
        sizes.push(size);
        // Even the stride of a new axis can decide the order of a pointwise product.
        strides.push(axes().map(|axis| x.strides()[axis]).reduce(i64::saturating_add).unwrap_or(1));
    }
    x.with_geometry(&sizes, &strides, x.offset())
}

fn contractions(aligned: &[Meta], kept: usize, path: Option<&[i64]>) -> Result<Vec<PairProduct>> {
    let steps = aligned.len() - 1;
    let is_whole = path.is_none_or(|path| path.len() == (2 * steps).max(1));
    ensure!(is_whole, "The path must have a pair for each of the {steps} products.");
    let mut pending: Vec<Pending> =
        aligned.iter().map(|x| x.sizes().to_vec()).enumerate().collect();
    let mut products = Vec::new();
    for step in 0..steps {
        let (a, b) = path.map_or((0, 1), |path| (path[2 * step], path[2 * step + 1]));
        let (first, second) = (a.min(b), a.max(b));
        let is_pair = 0 <= first && first < second && second < pending.len() as i64;
        ensure!(is_pair, "{a} and {b} are no pair among {} operands.", pending.len());
        let right = pending.remove(second as usize);
        let left = pending.remove(first as usize);
        let is_finished = |axis: usize| axis >= kept && pending.iter().all(|x| x.1[axis] == 1);
        let (product, sizes) = PairProduct::new(left, right, is_finished)?;
        products.push(product);
        let place = if path.is_some() { pending.len() } else { 0 };
        pending.insert(place, (aligned.len() + step, sizes));
    }
    Ok(products)
}

impl PairProduct {
    /// The product that sums every axis that `is_finished`, and its aligned sizes.
    fn new(
        (left, a): Pending,
        (right, b): Pending,
        is_finished: impl Fn(usize) -> bool,
    ) -> Result<(Self, Vec<i64>)> {
        let [mut batch, mut rows, mut inner, mut columns]: [Vec<i64>; 4] = Default::default();
        let mut sizes = broadcast_sizes(&a, &b)?;
        for (axis, size) in sizes.iter_mut().enumerate() {
            let group = match (a[axis] != 1, b[axis] != 1, is_finished(axis)) {
                (true, true, true) => &mut inner,
                (true, true, false) => &mut batch,
                (true, false, false) => &mut rows,
                _ => &mut columns,
            };
            group.push(axis as i64);
            *size = if is_finished(axis) { 1 } else { *size };
        }
        element_count(&sizes)?;
        let (mut left, mut right) = ((left, &a), (right, &b));
        // Then the product of the transposes lies in the result's order.
        if !inner.is_empty() && columns.last().zip(rows.first()).is_some_and(|(a, b)| a < b) {
            swap(&mut left, &mut right);
            swap(&mut rows, &mut columns);
        }
        let count = |axes: &[i64]| sizes_along(&sizes, axes).iter().product();
        let length = sizes_along(&a, &inner).iter().product();
        let factor = |(operand, own): (usize, &Vec<i64>), m, n| {
            let is_alone = |&axis: &usize| own[axis] != sizes[axis] && sizes[axis] == 1;
            let alone = (0..own.len()).filter(is_alone).map(|axis| axis as i64);
            let summed = alone.filter(|axis| !inner.contains(axis)).collect();
            Factor { operand, summed, matrices: [count(&batch), m, n] }
        };
        let factors = [factor(left, count(&rows), length), factor(right, length, count(&columns))];
        let is_pointwise = inner.is_empty();
        let grouping = [batch, rows, inner, columns].concat();
        Ok((Self { factors, is_pointwise, sizes: sizes_along(&sizes, &grouping), grouping }, sizes))
    }

    /// The permutation that undoes the grouping.
    pub fn alignment(&self) -> Vec<i64> {
        let mut places: Vec<i64> = (0..self.grouping.len() as i64).collect();
        places.sort_by_key(|&place| self.grouping[place as usize]);
        places
    }
}

fn sizes_along(sizes: &[i64], axes: &[i64]) -> Vec<i64> {
    axes.iter().map(|&axis| sizes[axis as usize]).collect()
}
