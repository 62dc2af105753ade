use crate::tests::{assert_gives, integers, with_epilogue};
use fastrand::Rng;
use itertools::iproduct;

/// For each output along an axis, each tap that meets an element, and that element.
fn meetings(
    [inputs, outputs, taps, stride, dilation, padding, spacing, is_mirrored]: [i64; 8],
) -> Vec<[i64; 3]> {
    let meeting = |(output, tap): (i64, i64)| {
        let met = output * stride + tap * dilation - padding;
        let tap = if is_mirrored == 1 { taps - 1 - tap } else { tap };
        (met >= 0 && met % spacing == 0 && met / spacing < inputs).then_some([
            output,
            tap,
            met / spacing,
        ])
    };
    iproduct!(0..outputs, 0..taps).filter_map(meeting).collect()
}

#[test]
fn each_channel_is_correlated_with_its_own_filter() {
    let mut rng = Rng::with_seed(6);
    for case in 0..200 {
        let (batch, channels) = (rng.i64(1..3), [2, 7, 16, 24, 40, 64, 83, 300][case % 8]);
        let [down, across] = [6, if case % 5 == 0 { 70 } else { 12 }].map(|most| {
            let spacing = if rng.bool() { 1 } else { rng.i64(1..5) };
            [
                rng.i64(1..most),
                rng.i64(1..most),
                rng.i64(1..6),
                rng.i64(1..4),
                rng.i64(1..4),
                rng.i64(-2..6),
                spacing,
                rng.i64(0..2),
            ]
        });
        let [x, filter] = [(batch, 0), (1, 2)]
            .map(|(images, at)| integers(&mut rng, images * down[at] * across[at] * channels));
        let mut expected = vec![0.0; (batch * down[1] * across[1] * channels) as usize];
        for (image, row, column) in iproduct!(0..batch, meetings(down), meetings(across)) {
            // The places in the output, the filter and the input, whose sizes are these of an axis's numbers.
            let [out, tap, input] =
                [(image, 0, 1), (0, 1, 2), (image, 2, 0)].map(|(image, at, size)| {
                    (((image * down[size] + row[at]) * across[size] + column[at]) * channels)
                        as usize
                });
            (0..channels as usize)
                .for_each(|at| expected[out + at] += x[input + at] * filter[tap + at]);
        }
        let plan = [&[batch, channels][..], &down, &across].concat();
        assert_gives("depthwise", &plan, &[&x, &filter], &expected);
        let (epilogue, [scale, residual]) = with_epilogue(&mut rng, &mut expected);
        assert_gives(
            "depthwise",
            &[epilogue, plan].concat(),
            &[&x, &filter, &scale, &residual],
            &expected,
        );
    }
}
