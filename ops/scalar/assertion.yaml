# The assertions that an export holds.

- op: _assert_async.msg
  require:
    - that: self.numel() == 1
      else: Only a tensor of one element is true or false.
  lower: check(cast(self, bool), assert_msg)
  samples: ["bool[]=[1], 'It holds.'", "f32[1]=[nan], ''"]
  rejects: ["bool[]=[0], 'It fails.'", "bool[2]=1, ''"]

- op: _assert_async
  decompose: _assert_async::msg(self, "The asserted tensor is zero.")
  samples: ["i64[1]=[-2]"]
  rejects: ["f32[]=[0]", "f32[0]"]

- op: _assert_scalar
  read: require(self.to_bool(), assert_msg)
  samples: ["True, 'It holds.'", "0.5, ''"]
  rejects: ["False, 'It fails.'", "0, ''"]

- op: _assert_tensor_metadata
  read: assert_metadata(a, size, stride, dtype)
  samples: ["f32[2,3].permute(1,0), [3,2], [1,3], f32", "i64[], dtype=i64, device=device, layout=strided", "bool[2]"]
  rejects: ["f32[2], dtype=f64", "f32[2], [3]", "f32[2,3], stride=[1,2]", "f32[2], stride=[]"]

- op: sym_constrain_range
  read: assert_within(size, min, max)
  samples: ["3, min=3, max=3", "-5", "-5, max=0"]
  rejects: ["2, min=3", "4, max=3", "2, min=3, max=1"]

- op: sym_constrain_range_for_size
  require:
    - that: max.is_none_or(|max| max > 2)
      else: The largest size must be more than 2.
  read: assert_within(size, min.or(Some(0)), max)
  samples: ["0", "5, min=1, max=5", "-1, min=-2"]
  rejects: ["-1", "6, max=5", "1, max=2"]

# The functional forms, which hand on a token to keep their place in a graph.
- op: _make_dep_token
  ignore: [memory_format]
  decompose: empty::memory_format([], dtype = dtype)
  compare: metadata
  samples: ["", "dtype=i8"]

- op: _functional_assert_async.msg
  decompose: _assert_async::msg(self, assert_msg); clone(dep_token)
  samples: ["bool[]=[1], 'It holds.', f32[]"]
  rejects: ["bool[]=[0], 'It fails.', f32[]"]

- op: _functional_assert_scalar
  decompose: _assert_scalar(self, assert_msg); clone(dep_token)
  samples: ["True, 'It holds.', f32[]"]
  rejects: ["False, 'It fails.', f32[]"]

- op: _functional_sym_constrain_range
  decompose: sym_constrain_range(size, min, max); clone(dep_token)
  samples: ["3, 3, None, f32[]"]
  rejects: ["4, None, 3, f32[]"]

- op: _functional_sym_constrain_range_for_size
  decompose: sym_constrain_range_for_size(size, min, max); clone(dep_token)
  samples: ["0, None, 5, f32[]"]
  rejects: ["-1, None, None, f32[]"]
