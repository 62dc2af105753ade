# The steps of `torch.quasirandom.SobolEngine`. PyTorch's code for them reads memory, so the device takes them whole.

- template: sobol_step
  bridge: whole
  expect: {sobolstate: "i64[dimension, 30]"}
  require:
    - that: n >= 0 && num_generated >= 0 && num_generated + n < 1 << SOBOL_BITS
      else: The sequence has 2³⁰ points, so it cannot go {n} on from {num_generated}.

- op: _sobol_engine_draw
  use: sobol_step
  expect: {quasi: "i64[dimension]"}
  require: ['require_dtype(dtype.unwrap_or(f32), &["f32", "f64"])']
  returns:
    points: {shape: "[n, dimension]", dtype: dtype.unwrap_or(f32)}
    last: {shape: "[dimension]"}
  lower: |
    let points = sobol_points(quasi, num_generated, sobolstate, iota(&[n + 1], 0) + num_generated);
    (cast(narrow(points, 0, 1, n), out.0.dtype()) / (1_i64 << SOBOL_BITS), raveled(narrow(points, 0, n, 1)))
  samples:
    - i64[3] in 0..1073741824, 9, i64[3,30] in 0..1073741824, 3, 0, None
    - i64[2] in 0..1073741824, 4, i64[2,30] in 0..1073741824, 2, 536870909, f64
    - i64[2], 0, i64[2,30], 2, 5, f32
  rejects: ["i64[2], 1, i64[2,30], 2, 0, f16", "i32[2], 1, i64[2,30], 2, 0, None"]

- op: _sobol_engine_ff_
  use: sobol_step
  expect: {self: "i64[dimension]"}
  ignore: [dimension]
  lower: raveled(sobol_points(self, num_generated, sobolstate, constants(i64, [num_generated + n])))
  samples: ["i64[3] in 0..1073741824, 1000, i64[3,30] in 0..1073741824, 3, 77", "i64[1], 0, i64[1,30], 1, 0"]

- op: _sobol_engine_scramble_
  bridge: whole
  expect: {self: "i64[dimension, 30]", ltm: "i64[dimension, 30, 30]"}
  ignore: [dimension]
  lower: scrambled_directions(self, ltm)
  samples: ["i64[2,30] in 0..1073741824, i64[2,30,30] in 0..2, 2"]
  rejects: ["i32[1,30], i64[1,30,30] in 0..2, 1"]

- op: _sobol_engine_initialize_state_
  bridge: whole
  expect: {self: "i64[dimension, 30]"}
  require:
    - that: (1..=21201).contains(&dimension)
      else: The sequence has from 1 to 21,201 dimensions.
  host:
    reason: It reads PyTorch's table of direction numbers.
  samples: ["i64[3,30]=0, 3"]
