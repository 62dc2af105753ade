# Histograms and counts of values.

- op: bincount
  dtypes: [u8, i8, i16, i32, i64]
  expect: {self: "[count]", weights: "[count]"}
  require:
    - that: minlength >= 0
      else: "`minlength` must not be negative."
  shape: "[unknown(i64::MAX)]"
  dtype: weights.filter(|_| count > 0).map_or(i64, |weights| if weights.dtype() == f32 { f32 } else { f64 })
  host:
    kernel: histogram::bincount
    reason: The output's size depends on the values.
  samples: ["i64[6] in 0..4", "u8[3]=[1,1,4], f32[3], 7", "i32[2]=1, i64[2]", "i64[0], None, 2"]
  rejects: ["i64[2]=[1,-1]", "f32[2]", "i64[2]=0, f32[3]"]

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
