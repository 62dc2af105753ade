# Copies and conversions.

- op: clone
  kind: like
  lower: self
  samples:
    - f32[2,3,4].permute(2,0,1)
    - f32[2,3,2,2], memory_format=channels_last
    - i64[4,6].permute(1,0).slice(0,0,6,2)
    - bool[1,3].expand(2,3)
  rejects: ["f32[2,3], memory_format=channels_last"]
