# Tensors and elements that are repeated.

- op: repeat
  shape: tiled_sizes(self, repeats)
  lower: tiled(self, repeats, out)
  samples: ["f32[2,3], [2,1,2]", "f32[2,3].permute(1,0), [1,1]", "bool[], [3]", "i64[], []", "f32[2], [0,2]"]
  rejects: ["f32[2,3], [2]", "f32[2], [-1]", "f32[2], [9223372036854775807]"]

- op: tile
  decompose: repeat(self, with_leading_ones(dims, self.rank()))
  samples: ["f32[2,3], [2]", "f32[2], [2,2]", "f32[2,3].permute(1,0), []"]
  rejects: ["f32[2], [-1]"]

- op: repeat_interleave.self_int
  let:
    sizes: if dim.is_some() { self.sizes().to_vec() } else { vec![self.numel()] }
    along: if let Some(dim) = dim { existing_axis(self, dim) } else { 0 }
    length: sizes[along] * repeats
  require:
    - that: repeats >= 0
      else: The repeats must not be negative.
    - that: output_size.is_none_or(|size| size == length)
      else: The repeats do not add up to `output_size`.
  ignore: [output_size]
  shape: "[..sizes[..along], length, ..sizes[along + 1..]]"
  lower: repeat_slices(reshape(self, &sizes), along, repeats, out)
  samples: ["f32[2,3], 2, 0", "f32[2,3].permute(1,0), 2", "i64[2,2], 3, -1, output_size=6", "f32[], 2", "f32[2], 0"]
  rejects: ["f32[2], -1", "f32[2], 2, output_size=3", "f32[], 2, 0"]

- op: repeat_interleave.self_Tensor
  decompose: |
    let (input, dim) = if let Some(dim) = dim { (self, dim) } else { (flatten::using_ints(self), 0) };
    let each = expand(repeats, [sym_size::int(input, dim)]);
    index_select(input, dim, repeat_interleave::Tensor(each, output_size))
  samples:
    - f32[2,3], i64[3]=[2,0,1], 1
    - f32[2,2].permute(1,0), i32[4]=[1,2,0,1], output_size=4
    - f32[2,3], i64[]=2, 0
    - f32[2], i64[1]=3, output_size=6
  rejects: ["f32[3], i64[2]=1", "f32[2], i64[1,2]=1", "f32[2], i64[2]=1, output_size=3", "f32[], i64[1]=2, 0"]

- op: repeat_interleave.Tensor
  dtypes: [i64, i32]
  expect: {repeats: "[count]"}
  shape: "[known_or_unknown(if count == 0 { Some(0) } else { output_size })]"
  lower: run_indices(repeats, out)
  host:
    when: output_size.is_none() && count > 0
    kernel: run_lengths::run_indices
    reason: Without `output_size`, the output's size depends on the values.
  samples:
    - i64[3]=[2,0,3]
    - i32[2]=[1,2]
    - i64[6]=[0,2,0,0,3,0], output_size=5
    - i32[2]=[0,0], output_size=0
    - i64[0], output_size=4
  rejects: ["i64[2]=[-1,2]", "i64[2]=[-1,2], output_size=1", "i64[2]=[1,2], output_size=4", "i64[]=1", "f32[2]=1"]

- op: cartesian_prod
  aliases: [tensors]
  require:
    - that: tensors.iter().all(|x| x.rank() == 1)
      else: It takes vectors.
  decompose: if tensors.len() == 1 { &tensors[0] } else { flatten::using_ints(stack(meshgrid::indexing(tensors, indexing = "ij"), -1), 0, -2) }
  samples: ["[i64[2], i64[3], i64[2]]", "[f32[2]]"]
  rejects: ["[f32[2,2]]"]

- op: combinations
  expect: {self: "[n]"}
  shape: combination_sizes(n, r, with_replacement)
  lower: if out.numel() == 0 { zeros(out) } else { gather(self, &[0], &[rising_tuples(n, with_replacement, out)]) }
  samples: ["f32[4]", "i64[3], 3, True", "f32[2], 3", "f32[2], 0"]
  rejects: ["f32[2,2]", "f32[2], -1"]
