//! Both kernels against the loops that define them, in `f64`, on every instruction set that is here.

use crate::tests::{Spawning, UNWRITTEN, instruction_sets};
use crate::{Call, Flag, InvalidCall, KernelError, Operand, Output, philox, run_on};
use fastrand::Rng;
use pulp::Arch;

const SCALE: f32 = 0.3;
const STATE: [u64; 3] = [7, 1 << 48, 5];
/// With two threads, one item is cut into parts.
const ITEMS: usize = 3;

/// Row-major tensors, with one mask for all heads.
struct Case {
    /// The group, the queries, the keys, the features and the channels.
    sizes: [usize; 5],
    is_causal: bool,
    dropout: f64,
    mask: Option<Vec<Flag>>,
    /// The query, the key, the value and the output's gradient.
    tensors: [Vec<f32>; 4],
}

impl Case {
    fn new(rng: &mut Rng, sizes @ [g, l, s, e, c]: [usize; 5], features: u8) -> Self {
        let seen = |at: usize| Flag((at % s < at / s * 2 % s && rng.u8(..8) > 0).into());
        let mask = (features & 1 != 0).then(|| (0..l * s).map(seen).collect());
        let tensors = [g * l * e, s * e, s * c, g * l * c]
            .map(|count| (0..ITEMS * count).map(|_| 4.0 * rng.f32() - 2.0).collect());
        let dropout = if features & 4 != 0 { 0.25 } else { 0.0 };
        Self { sizes, is_causal: features & 2 != 0, dropout, mask, tensors }
    }

    fn plan(&self) -> Vec<i64> {
        let [g, l, s, e, c] = self.sizes;
        let axes = [
            [
                ITEMS,
                g * l * e,
                s * e,
                s * c,
                0,
                g * l * s,
                g * l,
                g * l * c,
                g * l * e,
                s * e,
                s * c,
            ],
            [g, l * e, 0, 0, 0, l * s, l, l * c, l * e, 0, 0],
            [l, e, 0, 0, s, s, 1, c, e, 0, 0],
            [s, 0, e, c, 1, 1, 0, 0, 0, e, c],
            [e, 1, 1, 0, 0, 0, 0, 0, 1, 1, 0],
            [c, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1],
        ];
        let header = [self.is_causal.into(), 0, 0, self.dropout.to_bits().cast_signed()];
        header.into_iter().chain(axes.as_flattened().iter().map(|&number| number as i64)).collect()
    }

    /// The output, the peaks, the totals, the projections and the three gradients.
    fn expected(&self) -> [Vec<f32>; 7] {
        let ([g, l, s, e, c], rows) = (self.sizes, ITEMS * self.sizes[0] * self.sizes[1]);
        let [q, k, v, dy] =
            self.tensors.each_ref().map(|x| Vec::from_iter(x.iter().map(|&x| f64::from(x))));
        let mut all =
            [dy.len(), rows, rows, rows, q.len(), k.len(), v.len()].map(|count| vec![0.0; count]);
        let [out, peaks, totals, projections, dq, dk, dv] = &mut all;
        let mut words = vec![0; rows * s];
        philox(STATE[0], u128::from(STATE[1]) | u128::from(STATE[2]) << 64, &mut words);
        let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let add = |to: &mut [f64], times: f64, x: &[f64]| {
            to.iter_mut().zip(x).for_each(|(to, x)| *to += times * x)
        };
        for row in 0..rows {
            let (q, dy, first) = (&q[row * e..][..e], &dy[row * c..][..c], row / (g * l) * s);
            let is_seen = |key: &usize| {
                !(self.is_causal && *key > row % l)
                    && self.mask.as_ref().is_none_or(|mask| mask[row % l * s + key].0 != 0)
            };
            let score = |key: usize| (key, inner(q, &k[(first + key) * e..]) * f64::from(SCALE));
            let scores = Vec::from_iter((0..s).filter(is_seen).map(score));
            let peak = scores.iter().map(|each| each.1).reduce(f64::max).unwrap_or(0.0);
            let total: f64 = scores.iter().map(|each| (each.1 - peak).exp()).sum();
            let weights = scores.iter().map(|&(key, score)| {
                let is_kept =
                    f64::from(words[row * s + key]) < (1.0 - self.dropout) * 2_f64.powi(32);
                (
                    first + key,
                    (score - peak).exp() / total,
                    f64::from(is_kept) / (1.0 - self.dropout),
                )
            });
            for (key, weight, factor) in weights.clone() {
                add(&mut out[row * c..], weight * factor, &v[key * c..][..c]);
                add(&mut dv[key * c..], weight * factor, dy);
            }
            (peaks[row], totals[row], projections[row]) = (peak, total, inner(dy, &out[row * c..]));
            for (key, weight, factor) in weights {
                let d_score = weight
                    * (factor * inner(dy, &v[key * c..]) - projections[row])
                    * f64::from(SCALE);
                add(&mut dq[row * e..], d_score, &k[key * e..][..e]);
                add(&mut dk[key * e..], d_score, q);
            }
        }
        all.map(|x| x.into_iter().map(|x| x as f32).collect())
    }

    /// With nothing `saved`, this is the forward pass.
    fn run(
        &self,
        (arch, threads): (Arch, usize),
        plan: &[i64],
        saved: &[Vec<f32>],
        results: &mut [Vec<f32>],
    ) -> Result<(), KernelError> {
        let [q, k, v, dy] = self.tensors.each_ref().map(|x| Operand::from(&x[..]));
        let mut operands = vec![q, k, v, [SCALE][..].into()];
        operands.extend((!saved.is_empty()).then_some(dy));
        operands.extend(saved.iter().map(|x| Operand::from(&x[..])));
        operands.extend(self.mask.as_deref().map(Operand::from));
        operands.extend((self.dropout > 0.0).then_some(Operand::from(&STATE[..])));
        let results = &mut Vec::from_iter(results.iter_mut().map(|x| Output::from(&mut x[..])));
        let call = Call { plan, operands: &operands, results, threads: &Spawning(threads) };
        run_on(arch, if saved.is_empty() { "attention" } else { "attention_gradient" }, call)
    }
}

fn unwritten(like: &[Vec<f32>]) -> Vec<Vec<f32>> {
    like.iter().map(|x| vec![UNWRITTEN; x.len()]).collect()
}

#[test]
fn attention_and_its_gradients_are_those_of_all_the_scores_at_once() {
    let mut rng = Rng::with_seed(5);
    let sizes = [
        [1, 1, 1, 1, 1],
        [3, 1, 1301, 20, 32],
        [1, 5, 300, 130, 7],
        [2, 203, 281, 5, 70],
        [1, 400, 33, 16, 16],
    ];
    for (sizes, features) in
        sizes.into_iter().flat_map(|sizes| (0..8).map(move |features| (sizes, features)))
    {
        let case = Case::new(&mut rng, sizes, features);
        let all = case.expected();
        for machine in instruction_sets().into_iter().zip([1, 3, 2]) {
            for (saved, expected) in [(&all[..0], &all[..3]), (&all[1..4], &all[4..])] {
                let mut results = unwritten(expected);
                case.run(machine, &case.plan(), saved, &mut results).unwrap();
                let mut pairs = results.iter().flatten().zip(expected.iter().flatten());
                let is_close = |(a, b): &(&f32, &f32)| (*a - *b).abs() <= 1e-4 * (1.0 + b.abs());
                assert_eq!(
                    pairs.find(|pair| !is_close(pair)),
                    None,
                    "{sizes:?}, {features}, {machine:?}"
                );
            }
        }
    }
}

#[test]
fn a_plan_that_does_not_fit_is_refused_and_nothing_is_written() {
    let case = Case::new(&mut Rng::with_seed(6), [2, 3, 4, 5, 6], 1);
    let (all, queries) = (case.expected(), 4 + 2 * 11);
    for (place, number, reason) in [
        (queries, 0, "a wrong plan"),
        (queries + 1, -1, "a wrong plan"),
        (queries + 1, 6, "a plan that leaves its buffers"),
        (queries + 4, 5, "a plan that leaves its buffers"),
        (queries, 2, "a plan that does not cover its output"),
        (3, 0.5_f64.to_bits().cast_signed(), "a buffer of the wrong dtype"),
    ] {
        let mut plan = case.plan();
        plan[place] = number;
        for (saved, like) in [(&all[..0], &all[..3]), (&all[1..4], &all[4..])] {
            let mut results = unwritten(like);
            assert_eq!(
                case.run((Arch::new(), 1), &plan, saved, &mut results),
                Err(InvalidCall(reason))
            );
            assert_eq!(results, unwritten(like));
        }
    }
}
