# Counts of values, and searches among them.

- op: count_nonzero.dim_IntList
  decompose: sum::dim_IntList(ne::Scalar(self, 0), dim)
  samples: ["f32[2,3]=[0,1,nan,0,-0,2].permute(1,0), [0]", "bool[2,2], []", "c64[], [0]"]
  rejects: ["f32[2], [1]"]

- op: count_nonzero
  decompose: count_nonzero::dim_IntList(self, Vec::from_iter(dim))
  samples: ["i64[2,3] in 0..2", "f32[2,3], -1"]

- op: bincount
  dtypes: [u8, i8, i16, i32, i64]
  expect: {self: "[count]", weights: "[count]"}
  require:
    - that: minlength >= 0
      else: "`minlength` must not be negative."
  shape: "[unknown(i64::MAX)]"
  dtype: weights.filter(|_| count > 0).map_or(i64, |weights| if weights.dtype() == f32 { f32 } else { f64 })
  host:
    kernel: counting::bincount
    reason: The output's size depends on the values.
  samples: ["i64[6] in 0..4", "u8[3]=[1,1,4], f32[3], 7", "i32[2]=1, i64[2]", "i64[0], None, 2"]
  rejects: ["i64[2]=[1,-1]", "f32[2]", "i64[2]=0, f32[3]"]

- op: _unique2
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  # PyTorch sorts either way.
  ignore: [sorted]
  returns:
    values: {shape: "[unknown(self.numel())]"}
    inverse: {shape: "if return_inverse { self.sizes() } else { &[0] }", dtype: i64}
    counts: {shape: "[unknown(self.numel())]", dtype: i64}
  host:
    kernel: counting::unique
    reason: The output's size depends on the values.
  samples: ["i64[2,3]=[3,1,3,-2,1,3].permute(1,0), True, True, True", "f32[5]=[2,nan,-1,2,nan]", "bool[4], True, True", "f64[0], True, True, True"]

- op: _unique
  decompose: |
    let (values, inverse, _) = _unique2(self, sorted, return_inverse);
    (values, inverse)
  samples: ["i32[5] in 0..3, True, True", "f32[]"]

- op: unique_consecutive
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  returns:
    values:
      shape: match dim { Some(dim) => unknown_along(self, dim), None => vec![unknown(self.numel())] }
      strides: outermost_strides(out.sizes(), dim.unwrap_or(0))
    inverse: {shape: "match dim { Some(dim) => vec![size(self, dim)], None if return_inverse => self.sizes().to_vec(), None => vec![0] }", dtype: i64}
    counts: {shape: "[unknown(self.numel())]", dtype: i64}
  host:
    kernel: counting::unique_consecutive
    reason: The output's size depends on the values.
  samples: ["i64[2,3]=[3,3,1,1,1,3], True, True", "f32[4]=[nan,nan,1,1]", "bool[0], True, True", "i64[2,3]=[1,1,0,2,2,2], dim=1"]

- op: searchsorted.Tensor
  promote: {args: [sorted_sequence, self]}
  dtypes: [int, float]
  let: {is_right: "searches_right(sorted_sequence, self, right, side, sorter)"}
  shape: self.sizes()
  dtype: if out_int32 { i32 } else { i64 }
  lower: cast(sorted_places(sorted_sequence, self, is_right, sorter), out.dtype())
  samples:
    - f32[5]=[-1,0,0,1,nan], f32[2,3]=[0,nan,inf,-3,1,0.5].permute(1,0)
    - i64[2,3]=[1,3,3,0,2,9], f32[2,2]=[3,0,2,10], side='right', out_int32=True
    - f64[3]=[2,0,1], f64[]=1.5, sorter=i64[3]=[1,2,0]
    - f32[0], f32[2]
  rejects: ["f32[2,3], f32[3,2]", "f32[2], f32[2], side='left', right=True", "f32[2], f32[1], sorter=i64[2]=2"]

- op: searchsorted.Scalar
  decompose: searchsorted::Tensor(sorted_sequence, self, out_int32 = out_int32, right = right, side = side, sorter = sorter)
  samples: ["i64[3]=[1,2,4], 2.5", "f32[3]=[1,2,4], 2, right=True"]

- op: bucketize.Tensor
  also: [bucketize.Scalar]
  expect: {boundaries: "[_]"}
  decompose: searchsorted::Tensor(boundaries, self, out_int32 = out_int32, right = right)
  samples: ["f32[2,3].permute(1,0), f32[3]=[-1,0,1]", "i32[4] in 0..4, i64[2]=[1,2], right=True, out_int32=True"]
  rejects: ["f32[2,2], f32[2,2]"]

- op: isin.Tensor_Tensor
  promote: {args: [elements, test_elements]}
  dtypes: [int, float]
  ignore: [assume_unique]
  shape: elements.sizes()
  dtype: bool
  lower: is_among(elements, test_elements) ^ invert
  samples: ["i64[2,3]=[0,1,2,3,4,1].permute(1,0), i64[2,1]=[1,4]", "f32[3]=[nan,1,2], i32[]=1, invert=True", "f32[2], f32[0]"]
  rejects: ["bool[2], bool[2]"]

- op: isin.Tensor_Scalar
  decompose: isin::Tensor_Tensor(elements, test_element, assume_unique = assume_unique, invert = invert)
  samples: ["i64[4] in 0..3, 1", "f32[2]=[0.5,1], 0.5, invert=True"]

- op: isin.Scalar_Tensor
  decompose: isin::Tensor_Tensor(element, test_elements, assume_unique = assume_unique, invert = invert)
  samples: ["1, i64[4] in 0..3", "0.25, f32[2], invert=True"]

- op: histc
  # PyTorch takes integers on accelerators alone, and libraries count on that.
  dtypes: [int, float]
  require:
    - that: bins > 0
      else: There must be at least one bin.
  shape: "[bins]"
  lower: equal_bin_counts(self, bins, min, max)
  samples: ["f32[4,5].permute(1,0), 4", "f64[5]=[nan,-1,0,1,3], 2, -1, 1", "f32[2]=1, 3", "f32[0], 2"]
  rejects: ["f32[2], 0", "f32[2], 2, 1, 0", "f32[2]=[inf,1], 2"]

- op: _histogramdd_bin_edges
  dtypes: [f32, f64]
  ignore: [weight, density]
  rule: edge_outputs
  lower: equal_edges(self, bins, range)
  samples: ["f32[4,2], [2,3]", "f64[0,1], [2]", "f32[2,1]=1, [2]", "f32[2,1], [4], range=[-1,3]"]
  rejects: ["f32[4,2], [2]", "f32[2,1]=inf, [2]", "f32[2,1], [2], range=[1,0]"]

- op: _histogramdd_from_bin_tensors
  dtypes: [f32, f64]
  shape: bin_counts(self, bins, weight)
  lower: bin_totals(self, bins, weight, density, out)
  samples: ["f32[3,3,2], [f32[3]=[-2,0,1], f32[4]=[-1,0,0.5,2]], weight=f32[3,3] in 1..2, density=True", "f64[4,1]=[0,1,2,nan], [f64[3]=[0,1,2]]"]
  rejects: ["f32[3,2], [f32[3]]", "f32[3,1], [f32[1]]"]

- op: _histogramdd_from_bin_cts
  decompose: _histogramdd_from_bin_tensors(self, _histogramdd_bin_edges(self, bins, range = range), weight = weight, density = density)
  samples: ["f32[9,2], [2,3], density=True"]

- op: histogramdd.TensorList_bins
  ignore: [range]
  aliases: [bins]
  decompose: (_histogramdd_from_bin_tensors(self, bins, weight = weight, density = density), bins)
  samples: ["f32[5,1], [f32[3]=[-2,0,2]]"]

- op: histogramdd
  decompose: histogramdd::TensorList_bins(self, _histogramdd_bin_edges(self, bins, range = range), None, weight, density)
  samples: ["f32[9,2], [2,3], [-1,1,-2,2], f32[9]"]

- op: histogramdd.int_bins
  expect: {self: "[.., dimensions]"}
  decompose: histogramdd(self, vec![bins; dimensions.min(65) as usize], range, weight, density)
  samples: ["f32[9,2], 2"]

- op: histogram.bins_tensor
  decompose: |
    let weight = match weight { Some(weight) => Some(ravel(weight)), None => None };
    (_histogramdd_from_bin_tensors(unsqueeze(ravel(self), 1), [bins], weight = weight, density = density), clone(bins))
  samples: ["f32[3,3], f32[3]=[-2,0,1], weight=f32[3,3]"]

- op: histogram.bin_ct
  decompose: |
    let edges = _histogramdd_bin_edges(unsqueeze(ravel(self), 1), [bins], range = range);
    histogram::bins_tensor(self, &edges[0], weight = weight, density = density)
  samples: ["f32[4,5].permute(1,0), 4", "f64[5], 2, range=[-1,1], density=True"]
  rejects: ["f32[2], 0"]

- op: unique_dim
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  ignore: [sorted, return_inverse, return_counts]
  returns: &slices
    values: {shape: "unknown_along(self, dim)", strides: "outermost_strides(out.sizes(), dim)"}
    inverse: {shape: "[size(self, dim)]", dtype: i64}
    counts: {shape: "[unknown(size(self, dim))]", dtype: i64}
  host:
    kernel: counting::unique_slices
    reason: The output's size depends on the values.
  samples: ["i64[4,2]=[1,2,0,5,1,2,1,0], 0, True, True, True", "f32[3,2]=[1,2,0,5,1,2].permute(1,0), -1", "f32[0,2], 0"]
  rejects: ["f32[2,0], 0", "f32[], 0"]

- op: unique_dim_consecutive
  dtypes: [bool, u8, i8, i16, i32, i64, float]
  ignore: [return_inverse, return_counts]
  returns: *slices
  host:
    kernel: counting::consecutive_slices
    reason: The output's size depends on the values.
  samples: ["i64[2,4]=[1,1,0,1,2,2,5,2], 1, True, True"]
