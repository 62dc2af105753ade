# Sorting, and choices by rank. NaN is the largest number, and equal elements keep their order even if not asked to.

- op: sort.stable
  also: [sort]
  ignore: [stable]
  dtypes: [bool, int, float]
  let:
    _axis: axis(self, dim)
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

# Here too, PyTorch leaves open which of equal elements gives the index.
- op: kthvalue
  out_apart: true
  kind: reduction
  dtypes: [int, float]
  require:
    - that: (1..=count_along(self, axes)).contains(&k)
      else: "`k` must be from 1 to the size of the dimension."
  returns: {values: {}, indices: {dtype: i64}}
  lower: kth_least(self, k, axes)
  samples: ["f32[2,3,4].permute(2,0,1), 2, 0", "f32[4]=[1,nan,inf,-inf], 4, 0, True", "i64[2,5], 1", "bf16[5], 3", "f32[0,2], 1", "f64[], 1"]
  rejects: ["f32[3], 4", "f32[3], 0", "f32[2,0], 1", "f32[3], 1, 1", "bool[3], 1"]

- op: mode
  kind: reduction
  dtypes: [bool, int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  returns: {values: {}, indices: {dtype: i64}}
  lower: most_frequent(self, axes)
  samples: ["i64[3,5]=[2,1,1,2,3,5,5,5,1,1,4,3,2,1,0]", "f32[2,3,4].permute(2,0,1), 0, True", "u8[9,2] in 0..3, 0", "bool[2,5]", "bf16[3]=[inf,1,inf]", "f32[0,2]", "f64[]"]
  rejects: ["f32[2,0]", "f32[2], 1", "c64[2]"]

- op: median.dim
  kind: reduction
  dtypes: [int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  returns: {values: {}, indices: {dtype: i64}}
  lower: median_along(self, axes, false)
  samples: &medians_along
    - f32[2,3,4].permute(2,0,1), 0
    - f32[4,3]=[1,nan,2,nan,3,nan,nan,nan,nan,inf,-inf,0], -1, True
    - i64[2,40] in 0..3, 1
    - bf16[5], 0
    - f32[0,2], 1
    - f64[], 0
  rejects: &no_medians_along ["f32[2,0], 1", "f32[2], 1", "bool[2], 0"]

- op: nanmedian.dim
  kind: reduction
  dtypes: [int, float]
  let: {_elements: "require_elements_along(self, axes)"}
  returns: {values: {}, indices: {dtype: i64}}
  lower: median_along(self, axes, true)
  samples: *medians_along
  rejects: *no_medians_along

- op: median
  kind: reduction
  dtypes: [int, float]
  lower: overall_median(self, false)
  samples: &medians ["f32[2,3].permute(1,0)", "f32[4]=[3,nan,-nan,2]", "bf16[2]=nan", "u8[5]", "f32[0]", "i32[0]", "f64[]"]
  rejects: ["bool[2]"]

- op: nanmedian
  kind: reduction
  dtypes: [int, float]
  lower: overall_median(self, true)
  samples: *medians
  rejects: ["bool[2]"]

- op: quantile
  without: [quantile.out]
  dtypes: [f32, f64]
  let: {quantiles: "Quantiles::new(self, q, dim, keepdim, interpolation)"}
  rule: quantiles.output()
  lower: quantiles.of(self, q, false)
  samples: &quantiles
    - f32[2,3,4].permute(2,0,1), f32[3]=[0,0.3,1], 0
    - f64[3,4]=[1,nan,4,2,nan,nan,nan,nan,1,inf,0,5], f64[2]=[0.25,0.9], -1, True
    - f32[11], f32[3]=[0.1,0.3,0.7], interpolation='higher'
    - f32[2,3], f32[]=[0.7], None, True, interpolation='lower'
    - f32[3], f32[2]=[0.25,0.75], interpolation='nearest'
    - f64[], f64[1]=[0.4], 0, interpolation='midpoint'
  rejects: &no_quantiles
    - f32[3], f32[]=[1.5]
    - f32[3], f64[]=[0.5]
    - f32[3], f32[1,1]=0
    - f32[0], f32[]=0
    - bf16[3], bf16[]=0
    - f32[3], f32[]=0, interpolation='cubic'

- op: nanquantile
  without: [nanquantile.out]
  dtypes: [f32, f64]
  let: {quantiles: "Quantiles::new(self, q, dim, keepdim, interpolation)"}
  rule: quantiles.output()
  lower: quantiles.of(self, q, true)
  samples: *quantiles
  rejects: *no_quantiles

- op: quantile.scalar
  decompose: quantile(self, scalar_tensor(q, dtype = self.dtype()), dim, keepdim, interpolation = interpolation)
  samples: &quantile ["f32[2,3].permute(1,0), 0.3, 0, True", "f64[4]=[1,nan,4,2], 0.6, interpolation='midpoint'"]
  rejects: &no_quantile ["f32[3], -0.1", "i64[3], 0.5"]

- op: nanquantile.scalar
  decompose: nanquantile(self, scalar_tensor(q, dtype = self.dtype()), dim, keepdim, interpolation = interpolation)
  samples: *quantile
  rejects: *no_quantile
