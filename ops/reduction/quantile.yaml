# Medians, modes, quantiles and k-th values. NaN is the largest number.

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
  require: ["require_elements_along(self, axes)"]
  returns: {values: {}, indices: {dtype: i64}}
  lower: most_frequent(self, axes)
  samples: ["i64[3,5]=[2,1,1,2,3,5,5,5,1,1,4,3,2,1,0]", "f32[2,3,4].permute(2,0,1), 0, True", "u8[9,2] in 0..3, 0", "bool[2,5]", "bf16[3]=[inf,1,inf]", "f32[0,2]", "f64[]"]
  rejects: ["f32[2,0]", "f32[2], 1", "c64[2]"]

- op: median.dim
  kind: reduction
  dtypes: [int, float]
  require: ["require_elements_along(self, axes)"]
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
  require: ["require_elements_along(self, axes)"]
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
