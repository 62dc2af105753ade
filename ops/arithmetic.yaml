# Pointwise arithmetic.

- op: add.Tensor
  also: [add.Scalar]
  kind: pointwise
  require:
    - that: can_scale(promoted, alpha)
      else: "`alpha` must be a number that the result's dtype can hold."
  lower: self + scale(other, alpha)
  samples:
    - f32[2,3], f32[3], alpha=2
    - i64[], bf16[4]
    - bool[4]=[0,0,1,1], bool[4]=[0,1,0,1]
    - f32[2,3,4].permute(2,0,1), 1
    - u8[3], 300, alpha=-1
    - f16[2]=[-2048,-60000], 2049
    - f32[3]=[inf,-inf,1], -inf
    - c64[2], f64[0,1]
  rejects: ["f32[2,3], f32[4]", "i32[2], i32[2], alpha=0.5", "u8[2], u8[2], alpha=300", "f32[2], f32[2], alpha=True"]

- op: sub.Tensor
  also: [sub.Scalar]
  kind: pointwise
  require:
    - that: "!self.dtype().is_bool() && !other.dtype().is_bool()"
      else: Bools cannot be subtracted. Use `^` or `~`.
    - that: can_scale(promoted, alpha)
      else: "`alpha` must be a number that the result's dtype can hold."
  lower: self - scale(other, alpha)
  samples: ["f32[2,3], f32[3], alpha=0.5", "u8[3], u8[3]", "i64[2,3].permute(1,0), 0.5", "bf16[3], f16[]", "f32[2]=[inf,1], inf"]
  rejects: ["bool[2], f32[2]", "f32[2], True", "i32[2], i32[2], alpha=0.5"]

- op: rsub.Tensor
  also: [rsub.Scalar]
  decompose: sub::Tensor(other, self, alpha)
  samples: ["f32[2,3], f32[3], alpha=2", "i64[2,3].permute(1,0), 1.0", "f32[2,3].permute(1,0), f32[3,2]", "u8[3], 1"]
  rejects: ["bool[2], 1"]

- op: mul.Tensor
  also: [mul.Scalar]
  kind: pointwise
  promote: {unrounded: [other]}
  lower: self * other
  samples:
    - f32[2,3], f32[3]
    - f16[2]=[0.001,-0.25], 1e5
    - f32[]=[1e5], f16[1]=[0.001]
    - u8[3], i8[3]
    - bool[4], bool[4]
    - f32[2,3].permute(1,0), i64[]
    - f32[3]=[inf,nan,1], 0
    - c64[2], 1-2j
  rejects: ["f32[2,3], f32[2]"]

- op: div.Tensor
  also: [div.Scalar, true_divide.Tensor, true_divide.Scalar]
  kind: pointwise
  promote: {to: float, unrounded: [other]}
  lower: divide(self, other)
  samples: ["f32[2,3].permute(1,0), f32[2]", "i64[3]=[1,0,-1], 0", "bool[2], u8[2]", "f16[2]=[1000,-3], 1e5", "f64[2]=[inf,1], -inf", "c64[2], c64[2]"]
  rejects: ["f32[2,3], f32[2]"]

- op: neg
  kind: pointwise
  dtypes: [int, float, complex]
  out: refuse
  lower: -self
  samples: ["f32[2,3].permute(1,0)", "u8[3]=[0,1,255]", "i8[2]=[-128,5]", "bf16[2]=[nan,inf]", "c64[]"]
  rejects: ["bool[2]"]
