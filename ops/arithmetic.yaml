# Pointwise arithmetic.

- op: add.Tensor
  also: [add.Scalar]
  kind: pointwise
  require:
    - that: alpha.dtype().can_cast_to(promoted) || alpha.dtype().is_int()
      else: "`alpha` must be of no higher kind than the tensors."
  lower: self + scale(other, alpha)
  samples: ["f32[2,3], f32[3], alpha=2", "i64[], bf16[4]", "bool[0], bool[1]", "f32[2,3,4].permute(2,0,1), 1"]
  rejects: ["f32[2,3], f32[4]", "i32[2], i32[2], alpha=0.5"]

- op: mul.Tensor
  also: [mul.Scalar]
  kind: pointwise
  lower: self * other
  samples: ["f32[2,3], f32[3]", "f16[4], 0.1", "u8[3], i8[3]", "bool[4], bool[4]", "f32[2,3].permute(1,0), i64[]"]
  rejects: ["f32[2,3], f32[2]"]

- op: where.self
  kind: pointwise
  promote: {args: [self, other]}
  out: refuse
  require:
    - that: condition.dtype().is_bool()
      else: The condition must be bool.
  lower: select(condition, self, other)
  samples: ["bool[3]=[1,0,1], f32[3]=[nan,-inf,2], i64[3] in -9..9", "bool[], f32[2,3].permute(1,0), f64[]"]
  rejects: ["f32[2], f32[2], f32[2]"]
