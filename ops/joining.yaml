# Tensors joined to others, or to copies of themselves.

- op: cat
  out_apart: true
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

- op: stack
  promote: {args: [tensors]}
  rule: stacked(promoted, tensors, dim)
  out: cast
  lower: |
    let sizes = with_size(out, dim, 1);
    join(&tensors.iter().map(|&part| reshape(part, &sizes)).collect::<Vec<_>>(), dim, out)
  samples:
    - "[f32[2,3], f32[3,2].permute(1,0)]"
    - "[i64[2], f16[2], bool[2]], -1"
    - "[f32[], f64[]]"
    - "[f32[2,3,2,2].channels_last(), f32[2,3,2,2].channels_last()], 1"
    - "[f32[0], f32[0]]"
  rejects: ["[]", "[f32[0], f32[2]]", "[f32[2], f32[2]], 2"]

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
    kernel: search::run_indices
    reason: Without `output_size`, the output's size depends on the values.
  samples:
    - i64[3]=[2,0,3]
    - i32[2]=[1,2]
    - i64[6]=[0,2,0,0,3,0], output_size=5
    - i32[2]=[0,0], output_size=0
    - i64[0], output_size=4
  rejects: ["i64[2]=[-1,2]", "i64[2]=[-1,2], output_size=1", "i64[2]=[1,2], output_size=4", "i64[]=1", "f32[2]=1"]

- op: atleast_1d
  aliases: [self]
  view: with_at_least_axes(self, 1)
  samples: &ranks ["f32[]", "f32[2]", "f32[2,3].permute(1,0)", "i64[1,2,3]"]

- op: atleast_2d
  aliases: [self]
  view: with_at_least_axes(self, 2)
  samples: *ranks

- op: atleast_3d
  aliases: [self]
  view: with_at_least_axes(self, 3)
  samples: *ranks

- op: hstack
  out: cast
  decompose: |
    let parts = each_with_axes(tensors, 1);
    cat(parts.clone(), i64::from(parts.first().is_some_and(|first| first.rank() > 1)))
  samples: ["[f32[], i64[2]]", "[f32[2,3], f32[1,2].permute(1,0)]"]
  rejects: ["[]", "[f32[2,3], f32[3,3]]"]

- op: vstack
  also: [row_stack]
  out: cast
  decompose: cat(each_with_axes(tensors, 2), 0)
  samples: ["[f32[3], f32[2,3]]", "[f32[], i64[]]"]
  rejects: ["[f32[2], f32[3]]"]

- op: dstack
  out: cast
  decompose: cat(each_with_axes(tensors, 3), 2)
  samples: ["[f32[3], f32[1,3,2]]", "[f32[2,3], f32[3,2].permute(1,0)]"]
  rejects: ["[f32[2], f32[3]]"]

- op: column_stack
  out: cast
  decompose: |
    let mut columns = Vec::new();
    for x in tensors { columns.push(if x.rank() < 2 { reshape(x, [x.numel(), 1]) } else { x }); }
    cat(columns, 1)
  samples: ["[f32[2], f32[2,3]]", "[i64[], f32[1]]"]
  rejects: ["[f32[2], f32[3]]"]

- op: block_diag
  promote: {args: [tensors]}
  shape: block_sizes(tensors)
  lower: on_the_diagonal(tensors, out)
  samples: ["[f32[2,3].permute(1,0), i64[2], f32[]]", "[bool[1,0], bool[2,1]]"]
  rejects: ["[f32[1,1,1]]"]

- op: atleast_1d.Sequence
  aliases: [tensors]
  decompose: each_with_axes(tensors, 1)
  samples: ["[f32[], i64[2], f32[2,3]]"]

- op: atleast_2d.Sequence
  aliases: [tensors]
  decompose: each_with_axes(tensors, 2)
  samples: ["[f32[], i64[2], f32[2,3]]"]

- op: atleast_3d.Sequence
  aliases: [tensors]
  decompose: each_with_axes(tensors, 3)
  samples: ["[f32[], i64[2], f32[2,3]]"]

- op: _stack
  out: cast
  decompose: stack(tensors, dim)
  samples: ["[f32[2,3], f32[2,3]], 1"]

- op: _chunk_cat
  require:
    - that: num_chunks > 0 && tensors.iter().all(|x| x.numel() > 0 && x.dtype() == tensors[0].dtype() && (dim >= 0 || x.rank() == tensors[0].rank()))
      else: There must be chunks, of tensors that have elements and one dtype, and as many dimensions if `dim` is negative.
  out: cast
  decompose: |
    let mut parts = Vec::new();
    for x in tensors {
        let along = existing_axis(x, dim);
        let rows = reshape(x, [..x.sizes()[..=along], -1]);
        let padded = constant_pad_nd(rows, [0, 0, 0, (-x.sizes()[along]).rem_euclid(num_chunks)]);
        parts.push(reshape(padded, [..x.sizes()[..along], num_chunks, -1]));
    }
    cat(parts, -1)
  samples: ["[f32[2,3], f32[2,5,2]], 1, 2"]
  rejects: ["[f32[2,3], f32[3,3]], 1, 2", "[f32[2]], 0, 0"]

- op: pad_sequence
  let: {longest: "sequences.iter().filter_map(|x| x.sizes().first().copied()).max().unwrap_or(0)"}
  require:
    - that: matches!(padding_side, "left" | "right") && sequences.iter().all(|x| x.rank() > 0)
      else: The side must be 'left' or 'right', and each sequence must have a length.
  decompose: |
    let mut padded = Vec::new();
    for x in sequences {
        let filler = new_full(x, with_size(x, 0, longest - size(x, 0)), padding_value);
        padded.push(to::dtype(cat(if padding_side == "left" { [filler, x] } else { [x, filler] }), sequences[0].dtype()));
    }
    stack(padded, i64::from(!batch_first))
  samples: ["[f32[2,3], f32[4,3]], False, -1", "[i64[2], i64[1]], True, 7, 'left'"]
  rejects: ["[f32[2]], True, 0, 'both'"]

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
