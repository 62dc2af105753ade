//! Each kernel against the library's stable sort, on every instruction set that is here.

use crate::tests::{Spawning, instruction_sets};
use crate::{Call, Element, Output, run_on};
use fastrand::Rng;
use std::cmp::Ordering;

/// The last is beyond every threshold for a long row.
const LENGTHS: [usize; 5] = [1, 2, 70, 1500, 40_000];

trait Number: Element + Default + PartialOrd {
    const IS_SIGNED: bool = true;

    /// With a `spread` of 0 they are equal, and with each step up they differ in more of their bits.
    fn draw(rng: &mut Rng, spread: u32) -> Self;

    fn total_order(&self, other: &Self) -> Ordering {
        rising(self, other)
    }
}

macro_rules! numbers {
    (integers $($rust:ty),*) => {$(
        impl Number for $rust {
            const IS_SIGNED: bool = Self::MIN != 0;

            fn draw(rng: &mut Rng, spread: u32) -> Self {
                match spread {
                    0 => Self::MAX,
                    1 => rng.i64(-3..3) as Self,
                    2 => [Self::MIN, Self::MAX][rng.usize(..2)] ^ Self::from(rng.u8(..9)),
                    _ => rng.u64(..) as Self,
                }
            }
        }
    )*};
    (floats $($rust:ty),*) => {$(
        impl Number for $rust {
            fn draw(rng: &mut Rng, spread: u32) -> Self {
                let special = [Self::NAN, -Self::NAN, Self::INFINITY, -Self::INFINITY, 0.0, -0.0];
                match spread {
                    0 => Self::NAN,
                    1 => special[rng.usize(..special.len())],
                    2 => [1.0, -1.0][rng.usize(..2)] + Self::from(rng.u8(..9)) * Self::EPSILON,
                    _ => (rng.f64() - 0.5) as Self,
                }
            }

            fn total_order(&self, other: &Self) -> Ordering {
                self.total_cmp(other)
            }
        }
    )*};
}
numbers!(integers u8, i16, i64, u64);
numbers!(floats f32, f64);

fn is_nan(x: &impl PartialOrd) -> bool {
    x.partial_cmp(x).is_none()
}

fn rising<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

fn order<T>(row: &[T], compare: impl Fn(&T, &T) -> Ordering) -> Vec<i64> {
    let mut indices: Vec<i64> = (0..row.len() as i64).collect();
    indices.sort_by(|&a, &b| compare(&row[a as usize], &row[b as usize]));
    indices
}

fn assert_gives<T: Number>(kernel: &str, plan: &[usize], x: &[T], expected: &[i64]) {
    let plan: Vec<i64> =
        [T::IS_SIGNED.into()].iter().chain(plan).map(|&each| each as i64).collect();
    for (arch, threads) in instruction_sets().into_iter().zip([1, 3, 2]) {
        let (mut values, mut indices) = (vec![T::default(); x.len()], vec![-1; expected.len()]);
        let mut both: [Output; 2] = [values.as_mut_slice().into(), indices.as_mut_slice().into()];
        let results = &mut both[usize::from(kernel != "sort")..];
        let call =
            Call { plan: &plan, operands: &[x.into()], results, threads: &Spawning(threads) };
        run_on(arch, kernel, call).unwrap();
        assert!(indices == expected, "{kernel} {plan:?} of {:?} on {arch:?}", T::TYPE);
        if kernel == "sort" {
            let length = plan[1] as usize;
            let source = |place: usize| &x[place / length * length + indices[place] as usize];
            assert!(
                values.iter().enumerate().all(|(at, value)| value.total_order(source(at)).is_eq())
            );
        }
    }
}

fn agrees_with_a_stable_sort<T: Number>() {
    let rng = &mut Rng::with_seed(3);
    for (length, spread) in
        LENGTHS.into_iter().flat_map(|length| (0..4).map(move |at| (length, at)))
    {
        let x: Vec<T> = (0..2 * length).map(|_| T::draw(rng, spread)).collect();
        let of_rows =
            |pick: &dyn Fn(&[T]) -> Vec<i64>| x.chunks(length).flat_map(pick).collect::<Vec<_>>();
        let (up, down) =
            (of_rows(&|row| order(row, rising)), of_rows(&|row| order(row, |a, b| rising(b, a))));
        assert_gives("sort", &[length, 0], &x, &up);
        assert_gives("sort", &[length, 1], &x, &down);

        let total = of_rows(&|row| order(row, |a, b| b.total_order(a)));
        for k in [1, length.div_ceil(20), length.div_ceil(2), length] {
            let first: Vec<i64> = total.chunks(length).flat_map(|row| &row[..k]).copied().collect();
            assert_gives("top_k", &[length, k], &x, &first);
        }

        let at = |rank: &dyn Fn(usize) -> usize| -> Vec<i64> {
            let numbers = |row: &[T]| row.iter().filter(|&each| !is_nan(each)).count();
            x.chunks(length)
                .zip(up.chunks(length))
                .map(|(row, up)| up[rank(numbers(row))])
                .collect()
        };
        for rank in [0, rng.usize(..length), length - 1] {
            assert_gives("select", &[length, rank], &x, &at(&|_| rank));
        }
        let middle = |numbers: usize| numbers.saturating_sub(1) / 2;
        let nan_or = |rank| at(&|numbers| if numbers < length { numbers } else { rank });
        assert_gives("select", &[length, -1_isize as usize], &x, &nan_or(middle(length)));
        assert_gives("select", &[length, -2_isize as usize], &x, &at(&middle));

        let largest: Vec<i64> = down.iter().step_by(length).copied().collect();
        let columns: Vec<T> = (0..2 * length).map(|at| x[at % 2 * length + at / 2]).collect();
        for (is_largest, expected) in [nan_or(0), largest].iter().enumerate() {
            assert_gives("find_extreme", &[length, is_largest, 1], &x, expected);
            assert_gives("find_extreme", &[length, is_largest, 2], &columns, expected);
        }
    }
}

#[test]
fn integers() {
    agrees_with_a_stable_sort::<u8>();
    agrees_with_a_stable_sort::<i16>();
    agrees_with_a_stable_sort::<i64>();
    agrees_with_a_stable_sort::<u64>();
}

#[test]
fn floats() {
    agrees_with_a_stable_sort::<f32>();
    agrees_with_a_stable_sort::<f64>();
}

#[test]
fn a_plan_that_does_not_fit_is_refused() {
    let x: &[f32] = &[0.0; 6];
    let plans: [(&str, &[i64]); 7] = [
        ("select", &[1, 4, 0]),
        ("select", &[1, 0, 0]),
        ("select", &[1, 3, 3]),
        ("select", &[1, 2, 0]),
        ("top_k", &[1, 3, 2]),
        ("sort", &[1, 3, 0]),
        ("find_extreme", &[1, 3, 0, 4]),
    ];
    for (kernel, plan) in plans {
        let mut indices = [0_i64; 2];
        let results = &mut [indices.as_mut_slice().into()];
        let call = Call { plan, operands: &[x.into()], results, threads: &Spawning(1) };
        assert!(crate::run(kernel, call).is_err(), "{kernel} {plan:?}");
    }
}
