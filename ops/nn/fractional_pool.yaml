# Fractional max pools. Their gradients are in pool_backward.yaml.

# `d` is the number of spatial axes.
- template: fractional_max_pool
  dtypes: [float]
  same_dtype: [self, random_samples]
  expect: {self: "[n?, c, ..size[d]]", random_samples: "[rows, c, d as i64]"}
  require:
    - require_nonempty_planes(self, d)
    - that: rows >= n.unwrap_or(1)
      else: "`random_samples` is {random_samples}, but needs a row for each item of the batch {self}."
  let:
    pooled: fractional_size(size, kernel_size, output_size)
  shape: "[n?, c, ..pooled]"
  returns: {values: {}, indices: {dtype: i64}}
  lower: FractionalPool::new(size, kernel_size, out.0).max_with_indices(self, random_samples)

- op: fractional_max_pool2d
  use: fractional_max_pool
  with: {d: 2}
  samples:
    - f32[2,2,7,9].channels_last(), [2,3], [4,5], f32[2,2,2] in 0..1
    - f64[2,5,4], 2, [1,3], f64[1,2,2] in 0..1
    - f32[1,2,3]=[nan,1,nan,1,1,-inf], [1,2], [2,2], f32[2,1,2]=0.5
    - bf16[1,1,9,9], 2, [6,4], bf16[1,1,2] in 0..1
    - f32[0,1,3,3], 2, 2, f32[0,1,2]
  rejects: ["f32[1,3,3], 2, 3, f32[1,1,2]=0", "f32[1,3,3], 2, 2, f32[1,2,2]=0", "f32[1,3,3], 2, 2, f64[1,1,2]=0"]

- op: fractional_max_pool3d
  use: fractional_max_pool
  with: {d: 3}
  samples: ["f32[2,2,6,5,7], [2,1,2], [3,3,4], f32[2,2,3] in 0..1", "f64[2,4,4,4], 2, 2, f64[1,2,3] in 0..1"]
  rejects: ["f32[1,3,3,3], 2, 2, f32[1,1,3]=0"]
