# Tensors joined to others, or to copies of themselves.

- op: cat
  also: [concat, concatenate]
  promote: {args: [tensors]}
  rule: joined(promoted, tensors, dim)
  out: cast
  lower: join(tensors, dim, out)
  samples:
    - "[f32[2,3], f32[1,3]]"
    - "[i64[2,1], f16[3,2].permute(1,0), bool[2,2]], -1"
    - "[f32[2,3,2,2].channels_last(), f32[2,2,2,2].channels_last()], 1"
    - "[f32[2,3,2,2].channels_last(), f32[2,2,2,2]], 1"
    - "[f64[0], f32[2,3,2,2].channels_last(), f32[2,0,2,2]], 1"
    - "[f32[0], i64[0]], 3"
    - "[u8[2], i8[1].expand(3)]"
    - "[f32[2,3].permute(1,0)]"
  rejects: ["[]", "[f32[2,3], f32[2,2]]", "[f32[2], f32[]]", "[f32[2], f32[2]], 1", "[f32[2,3], f32[0,2]]"]
