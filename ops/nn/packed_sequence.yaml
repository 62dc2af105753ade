# Batches of sequences that differ in length.

- op: _pack_padded_sequence
  from_cpu: [lengths]
  expect: {input: "[_, _, ..]", lengths: "[batch]"}
  require:
    - that: lengths.dtype() == i64 && batch == size(input, i64::from(!batch_first)) && input.numel() > 0
      else: The input must have elements, and one i64 length for each sequence.
  returns:
    data: {shape: "[unknown(input.numel()), ..input.sizes()[2..]]"}
    batch_sizes: {shape: "[unknown(input.numel())]", dtype: i64, on_cpu: true}
  without: [_pack_padded_sequence.out]
  host:
    kernel: packed_sequence::pack
    reason: The output's size depends on the lengths.
  samples: ["f32[4,3,2], i64[3]=[3,3,1].cpu(), False", "i32[3,2].permute(1,0), i64[2]=[3,2].cpu(), True"]
  rejects: ["f32[4,2], i64[2]=[1,2].cpu(), False", "f32[4,2], i64[2]=[1,0].cpu(), False"]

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
