# Reductions and scans: totals, extremes and truth.

- op: sum.dim_IntList
  also: [sum]
  kind: reduction
  promote: {to: i64}
  lower: sum_over(self, axes)
  samples:
    - f32[2,3,4], [0,-1]
    - bf16[1000]=1, None  # A sum in bf16 would stop at 256.
    - bool[2,3], [1], True
    - f32[2,3].permute(1,0), [0], dtype=f64
    - f32[4]=[0.6,0.6,-1.5,2], [], dtype=i32
    - i8[3]=100, [0]
    - i64[3]=[1,0,-1], [0], dtype=bool
    - c64[2,3], [1]
    - f32[0,2], [0]
    - f32[], [0]
  rejects: ["f32[2,3], [2]", "f32[2,3], [0,0]"]

- op: mean.dim
  also: [mean]
  kind: reduction
  dtypes: [float, complex]
  lower: mean_over(self, axes)
  samples:
    - f32[2,3,4], [0,-1]
    - f32[2,3,2,2].channels_last(), [-1,-2], True
    - f16[1000] in 100..200, None
    - i64[2,3], [1], dtype=f64
    - c64[3], []
    - f32[0,2], [0]
    - f32[], [-1]
  rejects: ["i64[3], [0]", "f32[3], [0], dtype=i64", "f32[2,3], [1,-1]"]

- op: prod.dim_int
  kind: reduction
  promote: {to: i64}
  lower: product_over(self, axes)
  samples: ["f32[2,3,4].permute(2,0,1), -1", "i8[2,3]=100, 1, True", "bool[2,2], 0", "f32[3], 0, dtype=f64", "f32[0,2], 0", "f32[], 0"]
  rejects: ["f32[2,3], 2"]

- op: prod
  kind: reduction
  promote: {to: i64}
  lower: product_over(self, axes)
  samples: ["f32[2,3]", "i32[4] in 1..9", "bf16[3]", "f32[2]=[0,inf]", "i64[3], dtype=f32", "f32[0]"]

- op: amax
  kind: reduction
  dtypes: [bool, int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  lower: max_over(self, axes)
  samples: &extremes_over
    - f32[2,3,4].permute(2,0,1), [0,-1], True
    - f32[3,3]=[nan,1,2,1,2,nan,-inf,inf,0], [1]
    - f32[40]=[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,nan,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2]
    - bf16[5]
    - u8[2,3], [0]
    - bool[2,3], [1]
    - f32[0,3], [1]
    - i64[], [0]
  rejects: &no_extremes_over ["f32[0,3], [0]", "f32[0,3]", "f32[2], [1]", "c64[2]"]

- op: amin
  kind: reduction
  dtypes: [bool, int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  lower: min_over(self, axes)
  samples: *extremes_over
  rejects: *no_extremes_over

- op: max
  out: cast
  decompose: amax(self)
  samples: &extremes ["f32[2,3].permute(1,0)", "f32[3]=[1,nan,2]", "i32[4]", "bool[2]", "f16[]"]
  rejects: ["f32[0,2]"]

- op: min
  out: cast
  decompose: amin(self)
  samples: *extremes
  rejects: ["f32[0,2]"]

- op: max.dim
  kind: reduction
  dtypes: [bool, int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  returns: {values: {}, indices: {dtype: i64}}
  lower: |
    let largest = max_over(self, axes);
    (largest, first_position_of(largest, self, axes))
  samples: &extremes_along
    - f32[2,3,4].permute(2,0,1), 1
    - f32[4,3]=[1,nan,nan,2,2,2,-inf,-inf,-inf,-0.0,0,inf], -1, True
    - i8[2,40] in 0..3, 1
    - bool[3,2], 0
    - bf16[5], 0
    - f32[0,3], 1
    - f64[], 0
  rejects: &no_extremes_along ["f32[0,3], 0", "f32[2], 1", "c64[2], 0"]

- op: min.dim
  kind: reduction
  dtypes: [bool, int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  returns: {values: {}, indices: {dtype: i64}}
  lower: |
    let least = min_over(self, axes);
    (least, first_position_of(least, self, axes))
  samples: *extremes_along
  rejects: *no_extremes_along

- op: argmax
  kind: reduction
  dtypes: [int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  dtype: i64
  lower: first_position_of(max_over(self, axes), self, axes)
  samples: &positions
    - f32[2,3,4].permute(2,0,1)
    - f32[3,3]=[1,nan,nan,2,2,2,-inf,inf,-inf], 1
    - i64[2,3] in 0..2.permute(1,0), None, True
    - f16[2,3], -2, True
    - f32[0,3], 1
    - u8[]
  rejects: &no_positions ["f32[0,3]", "f32[0,3], 0", "bool[2]", "f32[2], 1"]

- op: argmin
  kind: reduction
  dtypes: [int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  dtype: i64
  lower: first_position_of(min_over(self, axes), self, axes)
  samples: *positions
  rejects: *no_positions

# Unlike other reductions, these two take an empty `dim` to mean no dimension.
- op: any.dims
  also: [any, any.dim]
  let: {over: "listed_or_all_axes(self, dim)"}
  rule: reduction(truth_dtype(self), self, &over, keepdim)
  lower: reshape(cast(max_over(cast(self, bool), &over), out.dtype()), out.sizes())
  samples: &truths
    - bool[3,2]=[0,0,0,1,1,1], [1]
    - f32[3,2]=[0,-0.0,nan,0,nan,0.5], [-1], True
    - u8[2,2,2]=[0,0,2,3,0,0,4,5].permute(2,0,1), [0,1]
    - i64[2,3] in 0..2.permute(1,0), []
    - c64[2]=[0,1j]
    - bool[0,2], [0]
    - f16[], [0]
  rejects: &no_truths ["bool[2], [1]", "bool[2,2], [0,0]"]

- op: all.dims
  also: [all, all.dim]
  let: {over: "listed_or_all_axes(self, dim)"}
  rule: reduction(truth_dtype(self), self, &over, keepdim)
  lower: reshape(cast(min_over(cast(self, bool), &over), out.dtype()), out.sizes())
  samples: *truths
  rejects: *no_truths

- op: logsumexp
  kind: reduction
  promote: {to: float}
  dtypes: [float]
  out: cast
  lower: log_sum_exp_over(self, axes)
  samples:
    - f32[2,3,4].permute(2,0,1), [0,2]
    - f32[5,2]=[1000,1001,-inf,-inf,inf,1,nan,1,-inf,inf], [1], True
    - i64[2,3], [0]
    - bf16[6] in 0..4, [0]
    - f32[0,3], [0]
    - f64[], []
  rejects: ["f32[2], [1]"]

- op: cumsum
  promote: {to: i64}
  widen: true
  dtypes: [int, float, complex]
  let: {along: "axis(self, dim)"}
  shape: self.sizes()
  out: compute
  lower: scan_along(self, along, 0, |a, b| a + b)
  samples:
    - f32[2,3,4].permute(2,0,1), -2
    - f32[6]=[1e8,1,-1e8,inf,-inf,1], 0
    - bf16[300]=1, 0
    - bool[2,40], 1
    - i8[3]=100, 0, dtype=i8
    - c64[3], 0
    - f32[2,0], 1
    - i32[], 0
  rejects: ["f32[2], 1", "f32[], 1", "i64[2], 0, dtype=bool"]

- op: cumprod
  promote: {to: i64}
  widen: true
  dtypes: [int, float]
  let: {along: "axis(self, dim)"}
  shape: self.sizes()
  out: compute
  lower: scan_along(self, along, 1, |a, b| a * b)
  samples: ["f32[2,3,4].permute(2,0,1), 0", "f32[40] in 0.5..1.5, 0", "f32[4]=[2,0,inf,1], 0", "u8[3]=200, 0", "i64[3], 0, dtype=f16", "f32[0], 0", "f64[], -1"]
  rejects: ["f32[2], 1", "i64[2], 0, dtype=bool"]
