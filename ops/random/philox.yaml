# The stateless random numbers of `torch.func._random`. They depend only on their keys.

- op: _philox_key_split
  expect: {key: "u64[..b, 2]"}
  require:
    - that: num_splits > 0
      else: "`num_splits` must be positive."
  shape: "[num_splits, ..b, 2]"
  lower: derived_keys(key, iota(&[num_splits], 0))
  samples: ["u64[2]=[5,0], 3", "u64[2,2,3] in 0..9223372036854775807.permute(0,2,1), 2", "u64[2]=[1,4294967295], 2", "u64[0,2], 1"]
  rejects: ["u64[2], 0", "i64[2], 1", "u64[3], 1"]

- op: _philox_key_fold_in
  expect: {key: "u64[..b, 2]"}
  shape: "[..b, 2]"
  lower: reshape(derived_keys(key, constants(i64, [data])), out.sizes())
  samples: ["u64[2], 7", "u64[3,2] in 0..9223372036854775807, -2"]
  rejects: ["u64[], 1"]

- op: _philox_key_fold_in.Tensor
  expect: {key: "u64[..b, 2]"}
  require:
    - that: data.dtype() == u64 && data.numel() == 1
      else: "`data` must be one u64, but is {data}."
  shape: "[..b, 2]"
  lower: reshape(derived_keys(key, raveled(data)), out.sizes())
  samples: ["u64[2], u64[]=7", "u64[3,2], u64[1,1]=9223372036854775807"]
  rejects: ["u64[2], i64[]", "u64[2], u64[2]"]

- template: keyed
  dtypes: [float]
  expect: {key: "u64[.., 2]"}
  require: ["require_keys_for(key, self)"]
  like: self

- op: _philox_uniform
  use: keyed
  lower: keyed_uniform(key, low, high, out)
  samples:
    - f32[2,3].permute(1,0), u64[2]
    - f64[2,3,3], u64[2,1,1,2], -2, 5
    - f32[2,3,5], u64[1,3,1,2], 3, 1
    - bf16[2,3], u64[2,3,2], 0.1, 3.3
    - f16[5], u64[1,2]
    - f32[], u64[2]
    - f32[2,0], u64[2,1,2]
  rejects: ["i32[2], u64[2]", "f32[2,3], u64[2,2]", "f32[2], u64[3,2]"]

- op: _philox_uniform.Tensor
  use: keyed
  require:
    - that: "[low, high].iter().all(|bound| bound.dtype().is_float() && broadcasts_to(bound, self))"
      else: The bounds must be floats that broadcast to {self}.
  lower: keyed_uniform(key, low, high, out)
  samples: ["f32[2,3], u64[2], f64[3], f32[2,1] in 3..5", "bf16[2,3], u64[2,1,2], f64[]=0.1, f64[]=3.3"]
  rejects: ["f32[2], u64[2], i64[], f32[]", "f32[2], u64[2], f32[2,2], f32[]"]

- op: _philox_normal
  use: keyed
  lower: cast(keyed_normal(key, out) * std + mean, out.dtype())
  samples: ["f32[5,3].permute(1,0), u64[2]", "f64[2,5], u64[2,1,2], 3, -0.5", "bf16[6], u64[2], 1, 2"]
  rejects: ["i64[2], u64[2]"]

- op: _philox_randint
  use: keyed
  dtypes: [int]
  let: {range: "keyed_range(low, high, self.dtype())"}
  lower: keyed_integers(key, range, out)
  samples:
    - i64[2,3].permute(1,0), u64[2], -3, 10
    - i32[2,5], u64[2,1,2]
    - i32[5], u64[2], None, 0
    - i8[5], u64[2], -128
    - i8[5], u64[2], -127
    - u8[5], u64[2], 0, 1000
    - u16[5], u64[2], 7
    - i64[3], u64[2], 1
    - u64[3], u64[2], 3, -5
  rejects: ["bool[2], u64[2]", "i32[2], u64[2], 5, 5", "i32[2], u64[2], 1", "u32[2], u64[2], 0, 4294967296"]
