# Rules: expected sizes, lets, several outputs, and mutation.

- op: mylib::track
  schema: track(Tensor x, Tensor? total, int[] tail, bool[2] mask, bool update) -> (Tensor, Tensor, Tensor)
  expect: {x: "[n, _, ..]", total: "[n + 1]"}
  let:
    rows: n * 2
    sizes: "[rows, ..tail]"
  require:
    - that: n > 0
      else: There must be a row.
    - that: sizes.len() < 4
      else: The tail is too long.
  returns:
    copy: {like: x, strides: contiguous}
    grown: {shape: sizes, dtype: i64, when: "mask[0]"}
    counts: {shape: "[rows, ..tail]", strides: "dense_strides(out.sizes(), &[1, 0])", on_cpu: true}
  mutates: {total: update}
  lower: (x, out.1.map(zeros), zeros(out.2), total.map(|total| total + 1))
  samples: ["f32[2,2], f32[3], [3], [True, True], True"]
