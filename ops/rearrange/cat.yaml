# Tensors concatenated or stacked.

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
