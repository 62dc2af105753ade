# Running totals and extremes.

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
  dtypes: [int, float, complex]
  let: {along: "axis(self, dim)"}
  shape: self.sizes()
  out: compute
  lower: scan_along(self, along, 1, |a, b| a * b)
  samples: ["f32[2,3,4].permute(2,0,1), 0", "f32[40] in 0.5..1.5, 0", "f32[4]=[2,0,inf,1], 0", "u8[3]=200, 0", "i64[3], 0, dtype=f16", "f32[0], 0", "f64[], -1", "c64[4], 0"]
  rejects: ["f32[2], 1", "i64[2], 0, dtype=bool"]

- op: logcumsumexp
  also: [_logcumsumexp]
  widen: true
  dtypes: [float]
  let: {along: "axis(self, dim)"}
  shape: self.sizes()
  lower: scan_along(self, along, f64::NEG_INFINITY, |a, b| pointwise::log_of_sum(a, b, E))
  samples: ["f32[2,3,4].permute(2,0,1), -2", "f32[7]=[-inf,-inf,1,inf,inf,nan,1], 0", "f64[40] in -1000..1000, 0", "bf16[2,20], 1", "f32[0,2], 0", "f32[], 0"]
  rejects: ["i64[2], 0", "f32[2], 1"]

# PyTorch writes garbage to an `out` of another dtype.
- op: _logcumsumexp.out
  decompose: written_to(out, logcumsumexp(self, dim))
  samples: ["f32[2,3], 1, out=f32[0]"]

- op: cummax
  dtypes: [bool, int, float]
  let: {along: "axis(self, dim)"}
  shape: self.sizes()
  returns: {values: {}, indices: {dtype: i64}}
  lower: running_maximum(self, along)
  samples: &records
    - f32[2,3,4].permute(2,0,1), -2
    - f32[8]=[-inf,inf,inf,1,nan,2,nan,-inf], 0
    - i8[2,40] in 0..9, 1
    - bool[3,2], 0
    - bf16[5], 0
    - f32[2,0], 1
    - f64[], 0
  rejects: &no_records ["f32[2], 1", "c64[2], 0"]

- op: cummin
  dtypes: [bool, int, float]
  let: {along: "axis(self, dim)"}
  shape: self.sizes()
  returns: {values: {}, indices: {dtype: i64}}
  lower: running_minimum(self, along)
  samples: *records
  rejects: *no_records

- op: _cummax_helper
  expect: &sized {values: "[..self.sizes()]", indices: "[..self.sizes()]"}
  decompose: cummax::out(self, dim, values, indices)
  samples: &filled ["f32[2,3], f32[2,3], i64[2,3], 1"]

- op: _cummin_helper
  expect: *sized
  decompose: cummin::out(self, dim, values, indices)
  samples: *filled
