# Evenly spaced numbers.

- op: arange.start_step
  also: [arange.start]
  promote: {args: [start, end, step], to: i64}
  dtypes: [int, float, complex]
  shape: "[range_length(start, end, step, promoted)]"
  lower: range_values(start, step, out)
  samples:
    - 2, 11, 3
    - 5, -5, -4
    - 0, 1, 0.1
    - 1, 1.3, 0.1, dtype=f64
    - 0.5, 5.5, 1.5, dtype=i64
    - -0.5, 3, dtype=i32
    - 254, 259, dtype=u8
    - 250, 270, dtype=bf16
    - 4611686018427387904, 4611686018427387907
    - 1, 1, -1
    - 0, 2, 0.5, dtype=c64
  rejects: ["1, 0", "0, 1, 0", "0, inf", "0, 1, nan", "0, 1e30", "0, 2, dtype=bool", "-9223372036854775807, 9223372036854775807"]

- op: arange
  decompose: arange::start_step(0, end, dtype = dtype)
  samples: ["5", "2.5", "0", "True", "3, dtype=f16"]
  rejects: ["-1"]

- op: range.step
  also: [range]
  dtypes: [int, float]
  kind: factory
  require: ["range_length(start, end, step, promoted)"]
  shape: "[((end.to_f64() - start.to_f64()) / step.to_f64()) as i64 + 1]"
  lower: range_values(start, step, out)
  samples: ["1, 4", "5, 0, -2, dtype=i64"]
  rejects: ["1, 0"]

- op: linspace
  kind: factory
  promote: {args: [start, end], to: float}
  dtypes: [int, float, complex]
  shape: "[steps]"
  require:
    - that: fits_in(start, promoted) && fits_in(end, promoted)
      else: An end overflows the dtype.
  lower: evenly_spaced(cast(start, promoted), cast(end, promoted), steps)
  samples: ["0, 1, 7", "3, -2.5, 4, dtype=f64", "-0.5, 10.7, 5, dtype=i64", "10, 0, 3, dtype=u8", "0, 1, 7, dtype=f16", "-1, 1, 40, dtype=f16", "-1, 1, 40, dtype=bf16", "2, 5, 1", "0, 1, 0", "1, 2j, 4, dtype=c64", "1, 2j, 4", "0, 3, 3"]
  rejects: ["0, 1, -1", "0, 300, 2, dtype=u8", "0, 1, 2, dtype=bool"]

- op: linspace.Tensor_Tensor
  also: [linspace.Tensor_Scalar, linspace.Scalar_Tensor]
  kind: factory
  dtypes: [int, float, complex]
  expect: &ends {start: "[]", end: "[]"}
  shape: "[steps]"
  dtype: &of_the_ends dtype.unwrap_or(if start.dtype().is_complex() || end.dtype().is_complex() { promoted.complex() } else { promoted })
  lower: evenly_spaced(checked_cast(start, out.dtype()), checked_cast(end, out.dtype()), steps)
  samples: ["f64[], i64[], 7", "f32[], c128[], 3", "f32[]=-0.5, f32[]=10.7, 5, dtype=i64"]
  rejects: ["f32[1], f32[], 2"]

- op: logspace.Tensor_Tensor
  also: [logspace.Tensor_Scalar, logspace.Scalar_Tensor]
  kind: factory
  dtypes: [int, float, complex]
  expect: *ends
  shape: "[steps]"
  dtype: *of_the_ends
  lower: evenly_raised(base, [start, end], steps, out.dtype())
  samples: ["f32[], i64[]=2, 5", "c64[] in -1..1, f32[]=1, 3", "i64[]=0, i64[]=3, 4, dtype=i64", "f32[]=4.3, f32[]=0, 4, dtype=i64"]

- op: logspace
  kind: factory
  dtypes: [int, float, complex]
  shape: "[steps]"
  dtype: *of_the_ends
  lower: evenly_raised(base, [start.into(), end.into()], steps, out.dtype())
  samples:
    - -1, 2, 5
    - 0, 1j, 3
    - 0.5, 3, 1, 2, dtype=f64
    - 0, 1j, 3, dtype=c128
    - 0, 1, 0
    - 4.3, 0.5, 4, dtype=i64
    - 1.5, 3, 1, dtype=i64
    - 0, 30.06, 3, dtype=bf16
  rejects: ["0, 1, -1"]
