# Reductions.

- op: sum.dim_IntList
  also: [sum]
  kind: reduction
  promote: {to: i64}
  lower: sum_over(self, axes)
  samples: ["f32[2,3,4], [0,-1]", "bf16[300] in 0..1, None", "bool[2,3], [1], True", "f32[2,3].permute(1,0), [0], dtype=f64", "f32[0,2], [0]", "f32[], [0]"]
  rejects: ["f32[2,3], [2]", "f32[2,3], [0,0]"]
