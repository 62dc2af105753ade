# Single values read from a tensor, and the assertions that an export holds.

- op: item
  require:
    - that: self.numel() == 1
      else: Only a tensor of one element is a number.
  read: item(self)
  samples: ["f32[]", "bf16[1,1]", "i64[3].slice(0,2,3)", "bool[1]=[1]", "c64[]"]
  rejects: ["f32[2]", "f32[0]"]

- op: _local_scalar_dense
  require:
    - that: self.numel() > 0
      else: An empty tensor holds no number.
  decompose: item(as_strided(self, [], []))
  samples: ["f64[]=[nan]", "i64[1]=[-9223372036854775807]", "u8[2,3].slice(1,1,3)", "bool[]=[0]"]
  rejects: ["f32[0]"]

- op: is_nonzero
  decompose: item(self).to_bool()
  samples: ["f32[]=[nan]", "f32[1]=[-0.0]", "i64[1,1]=[-2]", "bool[]=[0]"]
  rejects: ["bool[2]", "bool[0]"]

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
