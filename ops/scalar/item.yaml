# Single values read from a tensor.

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
