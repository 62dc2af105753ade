# Reductions to truth values.

# Unlike other reductions, these two take an empty `dim` to mean no dimension.
- op: any.dims
  also: [any, any.dim]
  let: {over: "listed_or_all_axes(self, dim)"}
  rule: reduction(truth_dtype(self), self, &over, keepdim)
  lower: reshape(cast(max_over(cast(self, bool), &over), out.dtype()), out.sizes())
  samples: &truths
    - bool[3,2]=[0,0,0,1,1,1], [1]
    - f32[3,2]=[0,-0.0,nan,0,nan,0.5], [-1], True
    - u8[2,2,2]=[0,0,2,3,0,0,4,5].permute(2,0,1), [0,1]
    - i64[2,3] in 0..2.permute(1,0), []
    - c64[2]=[0,1j]
    - bool[0,2], [0]
    - f16[], [0]
  rejects: &no_truths ["bool[2], [1]", "bool[2,2], [0,0]"]

- op: all.dims
  also: [all, all.dim]
  let: {over: "listed_or_all_axes(self, dim)"}
  rule: reduction(truth_dtype(self), self, &over, keepdim)
  lower: reshape(cast(min_over(cast(self, bool), &over), out.dtype()), out.sizes())
  samples: *truths
  rejects: *no_truths

- op: _is_any_true
  dtypes: [bool]
  decompose: any(self)
  samples: &flags ["bool[2,2]=[0,1,0,0].permute(1,0)", "bool[2]=0", "bool[]=1", "bool[0]"]

- op: _is_all_true
  dtypes: [bool]
  decompose: all(self)
  samples: *flags
