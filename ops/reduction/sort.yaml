# Sorting. NaN is the largest number, and equal elements keep their order even if not asked to.

- op: sort.stable
  also: [sort]
  ignore: [stable]
  dtypes: [bool, int, float]
  require: ["axis(self, dim)"]
  like: self
  returns:
    values: {}
    indices: {dtype: i64}
  lower: sort_along(self, dim, descending)
  samples:
    - f32[2,5], stable=True
    - f32[8]=[nan,1,-nan,0,-0.0,inf,1,-inf], stable=True
    - f16[8]=[nan,1,-nan,-0.0,0,inf,1,-inf], stable=True, descending=True
    - i64[4,6] in 0..3.permute(1,0), stable=None, dim=0, descending=True
    - bool[5], stable=False
    - u8[1,4].expand(3,4), stable=True, dim=0
    - f32[], stable=True
    - f32[2,0], stable=True
    - i64[40] in 0..3, stable=True, descending=True
  rejects: ["f32[2], stable=True, dim=1", "c64[2], stable=True"]

- op: argsort
  decompose: sort(self, dim, descending).1
  samples: ["f32[2,5]", "f32[4,3].permute(1,0), 0, True"]
  rejects: ["f32[2], 1"]

- op: argsort.stable
  decompose: sort::stable(self, stable, dim, descending).1
  samples: ["f32[2,5], stable=False", "i64[4,6] in 0..3.permute(1,0), stable=True, dim=0, descending=True"]
  rejects: ["f32[2], stable=True, dim=1"]

- op: msort
  decompose: sort(self, 0).0
  samples: ["f32[4,3].permute(1,0)", "i64[5]", "bf16[]"]
  rejects: ["c64[2]"]

# PyTorch leaves open which of equal elements come first, and any order unless `sorted`.
- op: topk
  ignore: [sorted]
  dtypes: [int, float]
  shape: top_sizes(self, k, dim)
  returns:
    values: {}
    indices: {dtype: i64}
  lower: top_along(self, k, dim, largest)
  samples:
    - f32[2,3,9], 3
    - f32[5]=[1,-nan,inf,-inf,2], 3
    - f32[5]=[1,nan,inf,-inf,2], 5, largest=False
    - bf16[2,6].permute(1,0), 2, 0, False
    - f64[4]=[1,nan,1.000000001,-3], 3
    - i64[4]=[-9223372036854775808,3,9223372036854775807,0], 2, largest=False
    - u8[4]=[200,3,255,0], 2
    - f32[], 1
    - f32[2,3], 0
  rejects: ["f32[3], 4", "f32[3], -1", "f32[3], 1, 1", "bool[3], 1"]
