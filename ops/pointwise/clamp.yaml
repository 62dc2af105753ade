# Extremes of two tensors, and bounds on one.

- op: maximum
  also: [max.other]
  kind: pointwise
  dtypes: [bool, int, float]
  lower: maximum(self, other)
  samples:
    - f32[5]=[nan,1,nan,-inf,2], f32[5]=[1,nan,nan,inf,-3]
    - i64[2,3].permute(1,0), f16[2]
    - u8[2]=[200,0], i8[2]=[-1,5]
    - bool[2,1]=[0,1], bool[2]=[0,1]
    - bf16[2]=[nan,1], f64[]
  rejects: ["c64[2], c64[2]", "f32[2], f32[3]"]

- op: fmax
  kind: pointwise
  dtypes: [bool, int, float]
  lower: select(is_nan(self), other, select(is_nan(other), self, maximum(self, other)))
  samples: ["f32[5]=[nan,1,nan,-inf,2], f32[5]=[1,nan,nan,inf,-3]", "i64[2,3].permute(1,0), i32[2]", "bool[2,1]=[0,1], bool[2]=[0,1]"]
  rejects: ["c64[2], c64[2]"]

- op: minimum
  also: [min.other]
  kind: pointwise
  dtypes: [bool, int, float]
  lower: minimum(self, other)
  samples:
    - f32[5]=[nan,1,nan,-inf,2], f32[5]=[1,nan,nan,inf,-3]
    - i64[2,3].permute(1,0), f16[2]
    - u8[2]=[200,0], i8[2]=[-1,5]
    - bool[2,1]=[0,1], bool[2]=[0,1]
    - bf16[2]=[nan,1], f64[]
  rejects: ["c64[2], c64[2]", "f32[2], f32[3]"]

- op: fmin
  kind: pointwise
  dtypes: [bool, int, float]
  lower: select(is_nan(self), other, select(is_nan(other), self, minimum(self, other)))
  samples: ["f32[5]=[nan,1,nan,-inf,2], f32[5]=[1,nan,nan,inf,-3]", "i64[2,3].permute(1,0), i32[2]", "bool[2,1]=[0,1], bool[2]=[0,1]"]
  rejects: ["c64[2], c64[2]"]

- op: clamp.Tensor
  also: [clamp_min.Tensor, clamp_max.Tensor, clip.Tensor]
  kind: pointwise
  dtypes: [bool, int, float]
  require:
    - that: min.is_some() || max.is_some()
      else: At least one of `min` and `max` must be given.
    - that: "!promoted.is_bool() || min.is_none() || max.is_none()"
      else: Bools take only one bound.
  lower: |
    let raised = min.map_or(self, |min| maximum(self, min));
    max.map_or(raised, |max| minimum(raised, max))
  samples:
    - f32[5]=[nan,0,0,5,-5], f32[5]=[0,nan,-1,3,-inf], f32[5]=[1,1,nan,2,inf]
    - i64[2,3].permute(1,0), f32[2]
    - f16[3], max=f64[]
    - i32[3], i64[2,1], i8[]
    - bool[2]=[0,1], bool[2,1]=[0,1]
  rejects: ["f32[2]", "f32[2], f32[3]", "c64[2], f32[2]", "bool[2], bool[2], bool[2]"]

- op: clamp
  also: [clamp_min, clamp_max, clip]
  let: {dtype: "common_dtype(&[&self, &min, &max])"}
  require:
    - that: "!dtype.is_bool()"
      else: Bools cannot be clamped to bools.
  decompose: clamp::Tensor(self, lower_bound(min, dtype), upper_bound(max, dtype))
  samples:
    - f32[2,3].permute(1,0), -0.5, 1
    - f32[4]=[nan,-inf,inf,1], -inf, 0
    - f32[2], nan, 1
    - f32[3], 1, -1
    - i64[3], 0.5
    - f16[3], max=0.1
    - u8[3]=[0,100,255], -1, 300
    - bool[2]=[0,1], 0, 5
  rejects: ["f32[2]", "f16[2], -1e9", "u8[2], 300", "i8[2], max=-129", "bool[2], True", "f32[2], 1+1j"]

- op: nan_to_num
  kind: pointwise
  out: refuse
  lower: if promoted.is_integral() { self } else { finite_or(self, promoted, nan, posinf, neginf) }
  samples:
    - f32[2,2]=[nan,inf,-inf,1].permute(1,0)
    - f16[4]=[nan,inf,-inf,1]
    - bf16[4]=[nan,inf,-inf,1], 2, neginf=-3
    - f64[3]=[nan,inf,-inf], inf, -inf, nan
    - i64[2], 1
    - c64[3]=[nan,-inf,1j], 2
