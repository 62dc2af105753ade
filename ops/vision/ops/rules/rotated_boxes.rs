//! The overlap of rotated boxes, by Green's theorem. Unlike a list of the intersection's corners,
//! it is continuous where edges touch.

use opwright_ops::ir::{
    DType, Value, abs, cast, cos, eq, lt, maximum, minimum, narrow, reshape, select, sin,
};

/// torchvision takes a smaller box to be empty.
const LEAST_AREA: f64 = 1e-14;

/// The intersection over the union, for each of `first` with each of `second`. A row is the
/// centre, the width, the height, and the angle in degrees.
pub fn rotated_overlaps(first: Value, second: Value) -> Value {
    let columns = |boxes: Value, sizes: [i64; 2]| {
        [0, 1, 2, 3, 4].map(|at| reshape(cast(narrow(boxes, 1, at, 1), DType::F64), &sizes))
    };
    let [x, y, width, height, angle] = columns(first, [first.sizes()[0], 1]);
    let [other_x, other_y, other_width, other_height, other_angle] =
        columns(second, [1, second.sizes()[0]]);
    // In the frame of the first box, that one is upright and centred.
    let centre = turned([other_x - x, other_y - y], -angle);
    let corners =
        [[0.5, 0.5], [-0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]].map(|[across, down]: [f64; 2]| {
            let arm = turned([other_width * across, other_height * down], other_angle - angle);
            [centre[0] + arm[0], centre[1] + arm[1]]
        });
    let reach = [width, height].map(|side| abs(side) / 2.0);
    let [a, b, c, d] = [0, 1, 2, 3].map(|at| swept(corners[at], corners[(at + 1) % 4], reach));
    let (shared, area, other_area) =
        (abs(a + b + c + d), width * height, other_width * other_height);
    select(
        lt(area, LEAST_AREA) | lt(other_area, LEAST_AREA),
        0,
        shared / (area + other_area - shared),
    )
}

/// Anticlockwise in an image, whose `y` points down.
fn turned([x, y]: [Value; 2], degrees: Value) -> [Value; 2] {
    let angle = degrees * 1.0_f64.to_radians();
    [x * cos(angle) + y * sin(angle), y * cos(angle) - x * sin(angle)]
}

/// The integral of `x dy` along an edge, once it is clamped to a box with this `reach` from the origin.
fn swept([x0, y0]: [Value; 2], [x1, y1]: [Value; 2], reach: [Value; 2]) -> Value {
    let (start, end) = (clamped(y0, reach[1]), clamped(y1, reach[1]));
    let [from, to] = [start, end].map(|y| x0 + (y - y0) / (y1 - y0) * (x1 - x0));
    select(eq(start, end), 0, (end - start) * clamped_mean(from, to, reach[0]))
}

fn clamped(x: Value, reach: Value) -> Value {
    minimum(maximum(x, -reach), reach)
}

/// The mean of [`clamped`] between two numbers.
fn clamped_mean(from: Value, to: Value, reach: Value) -> Value {
    let (start, end) = (clamped(from, reach), clamped(to, reach));
    let above = maximum(to, reach) - maximum(from, reach);
    let below = minimum(to, -reach) - minimum(from, -reach);
    let integral = (end - start) * (end + start) / 2.0 + reach * (above - below);
    select(eq(from, to), start, integral / (to - from))
}
