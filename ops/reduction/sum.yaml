# Sums, means and products.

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

- op: nansum
  dtypes: [bool, int, float]
  out: compute
  decompose: |
    let numbers = if self.dtype().is_float() { masked_fill::Scalar(self, isnan(self), 0) } else { self };
    sum::dim_IntList(numbers, dim, keepdim, dtype = dtype)
  samples: ["f32[2,3]=[1,nan,2,nan,nan,inf].permute(1,0), [1], True", "bf16[300]=1", "f32[3]=[1.6,nan,1.6], dtype=i64", "bool[2,3], [-1]", "f64[]=[nan], [0]"]
  rejects: ["f32[2], [1]", "c64[2]"]

- op: nanmean
  dtypes: [float]
  out: compute
  decompose: div::Tensor(nansum(self, dim, keepdim, dtype = dtype), sum::dim_IntList(eq::Tensor(self, self), dim, keepdim))
  samples: ["f32[2,3]=[1,nan,2,nan,nan,inf].permute(1,0), [1], True", "bf16[300] in 1..2", "f32[3]=[1,nan,4], dtype=f64", "f32[0,2], [0]", "f64[]"]
  rejects: ["i64[2]", "f32[2], [1]"]

- op: sum_to_size
  let: {dims: "broadcast_dims(self, size)"}
  aliases: [self]
  decompose: if dims.is_empty() { self } else { view(sum::dim_IntList(self, &dims, true), size) }
  samples: ["f32[2,3,4].permute(2,0,1), [2,1]", "i8[2,3], []", "bool[2,3], [2,3]", "f32[1,0], [1]"]
  rejects: ["f32[2,3], [2]", "f32[3], [1,3]", "f32[1], [3]"]

- op: trace
  dtypes: [int, float, complex]
  expect: {self: "[_, _]"}
  decompose: sum(diagonal(self))
  samples: ["f32[2,3].permute(1,0)", "i8[3,3]=100", "bf16[3,2]", "f32[0,2]"]
  rejects: ["f32[2]", "f32[2,2,2]", "bool[2,2]"]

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

- op: logsumexp
  also: [special_logsumexp]
  kind: reduction
  promote: {to: float}
  out: cast
  lower: log_sum_exp_over(self, axes)
  samples:
    - f32[2,3,4].permute(2,0,1), [0,2]
    - f32[5,2]=[1000,1001,-inf,-inf,inf,1,nan,1,-inf,inf], [1], True
    - i64[2,3], [0]
    - bf16[6] in 0..4, [0]
    - f32[0,3], [0]
    - f64[], []
    - c64[2,3], [1]
  rejects: ["f32[2], [1]"]

- op: hash_tensor
  kind: reduction
  dtypes: [bool, int, float]
  require:
    - that: mode == 0
      else: The only mode is 0.
    - require_elements_along(self, axes)
  ignore: [mode]
  dtype: u64
  lower: hash_over(self, axes)
  samples: ["f32[2,3].permute(1,0)", "i8[2,3], [1], keepdim=True", "bool[3]", "bf16[2,2], [0]", "f32[0,2], [1]"]
  rejects: ["f32[0]", "f32[2], mode=1", "c64[2]"]
