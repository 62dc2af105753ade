//! The steps of Sobol's sequence. Its state has a direction number for each dimension and each bit.

use crate::prelude::before_axes;
use opwright_ir::{
    Value, eq, iota, narrow, reshape, select, shift_left, shift_right_logical, sum_over, zeros,
};

/// How many bits a point has.
pub const SOBOL_BITS: i64 = 30;

/// The points with these `indices`, as `[indices, dimension]`, where `point` has the index `current`.
/// An index's Gray code says which direction numbers its point has.
pub fn sobol_points(point: Value, current: i64, directions: Value, indices: Value) -> Value {
    let gray = indices ^ shift_right_logical(indices, 1);
    let changed = before_axes(gray ^ (current ^ (current >> 1)), 1);
    (0..SOBOL_BITS).fold(point, |points, bit| {
        let direction = reshape(narrow(directions, 1, bit, 1), &point.sizes());
        points ^ (direction * (shift_right_logical(changed, bit) & 1))
    })
}

/// Each dimension's matrix of bits, with ones on its diagonal, times its direction numbers, modulo 2.
pub fn scrambled_directions(directions: Value, matrices: Value) -> Value {
    let square = [SOBOL_BITS, SOBOL_BITS];
    let matrices = select(eq(iota(&square, 0), iota(&square, 1)), 1, matrices);
    // The first row and the first column stand for the highest bit.
    let place = |axis| (SOBOL_BITS - 1) - iota(&square, axis);
    let columns = sum_over(shift_left(matrices, place(0)), &[1]);
    (0..SOBOL_BITS).fold(zeros(directions), |product, column| {
        let bit = shift_right_logical(directions, SOBOL_BITS - 1 - column) & 1;
        product ^ (narrow(columns, 1, column, 1) * bit)
    })
}
