# Searches for values among others.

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

# Graph libraries call these two on dense tensors, to go between sorted row indices and row pointers.
- op: _convert_indices_from_coo_to_csr
  dtypes: [int]
  expect: {self: "[count]"}
  require:
    - that: (0..i64::MAX).contains(&size)
      else: "`size` must not be negative."
  shape: "[size + 1]"
  dtype: if out_int32 { i32 } else { i64 }
  lower: cast(sorted_places(cast(self, i64), iota(&[size + 1], 0), false, None), out.dtype())
  samples: ["i64[6]=[1,1,2,4,4,4], 6", "i32[2]=[0,2], 3, out_int32=True", "i64[0], 2"]
  rejects: ["i64[2,2]=0, 2"]

- op: _convert_indices_from_csr_to_coo
  dtypes: [int]
  expect: {crow_indices: "[..batch, pointers]", col_indices: "[..batch, count]"}
  require:
    - that: pointers > 0
      else: There must be a pointer to the end of the last row.
  let: {total: "col_indices.numel()"}
  shape: "[batch.len() as i64 + 2, total]"
  dtype: if out_int32 { i32 } else { i64 }
  lower: |
    let sizes = col_indices.sizes();
    let place = |axis| iota(&sizes, axis);
    let rows = sorted_places(cast(crow_indices, i64), place(batch.len()), true, None) - 1;
    let mut last = [rows, cast(col_indices, i64)];
    last.rotate_left(transpose.into());
    let all: Vec<_> = (0..batch.len()).map(place).chain(last).map(|x| reshape(x, &[1, total])).collect();
    cast(concatenate(&all, 0), out.dtype())
  samples:
    - i64[5]=[0,0,2,2,3], i64[3]=[4,1,0]
    - i32[3]=[0,1,3], i32[3]=[2,0,1], out_int32=True, transpose=True
    - i64[2,3]=[0,2,2,0,1,2], i64[2,2]=[0,1,1,0]
    - i64[2]=0, i64[0]
