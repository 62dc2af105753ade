# New tensors. Those that PyTorch leaves undefined hold zeros.

- op: empty.memory_format
  kind: factory
  strides: strides_in_format(size, memory_format.unwrap_or(MemoryFormat::Contiguous))
  lower: zeros(out)
  compare: metadata
  samples: ["[2,3]", "[], dtype=bool", "[2,0], dtype=i64", "[2,3,2,2], memory_format=channels_last"]
  rejects: ["[-1]", "[2,3], memory_format=channels_last", "[2], memory_format=preserve_format"]

- op: empty_strided
  kind: factory
  strides: stride
  lower: zeros(out)
  compare: metadata
  samples: ["[2,3], [1,2]", "[2,3], [8,2], dtype=i64", "[2,3], [0,1]", "[], []"]
  rejects: ["[2,3], [1]", "[2], [-1]"]

- op: empty_permuted
  kind: factory
  strides: strides_in_order(size, physical_layout)
  lower: zeros(out)
  compare: metadata
  samples: ["[2,3,4], [1,2,0]", "[2,3], [0,1], dtype=i64", "[], []"]
  rejects: ["[2,3], [0,0]", "[2,3], [0]", "[2,3], [0,-1]"]

- op: zeros
  also: [_efficientzerotensor]
  kind: factory
  lower: zeros(out)
  samples: ["[2,3]", "[], dtype=bool", "[2,0], dtype=i64", "[2], dtype=c64, device=device"]
  rejects: ["[2,-1]", "[4611686018427387904,4]"]

- op: ones
  kind: factory
  lower: full(out, 1)
  samples: ["[2,3]", "[], dtype=bool", "[2,0], dtype=i64", "[2], dtype=bf16"]
  rejects: ["[2,-1]"]

- op: full
  kind: factory
  promote: {args: [fill_value]}
  require:
    - that: can_fill(promoted, size, fill_value)
      else: The value overflows the dtype.
  lower: full(out, fill_value)
  samples:
    - "[2,3], -inf"
    - "[2], 9007199254740993"
    - "[2], True"
    - "[2], 1-2j"
    - "[2], 0.1, dtype=f64"
    - "[2], -255, dtype=u8"
    - "[2], 255.5, dtype=u8"
    - "[], -1e9, dtype=f16"
  rejects: ["[2], 256, dtype=u8", "[2], -1.0, dtype=u8", "[2], -3.4028234e38, dtype=bf16", "[], 1e39", "[2], inf, dtype=i64", "[-1], 0"]

- op: scalar_tensor
  kind: factory
  shape: "[]"
  require:
    - that: can_fill(promoted, &[], s)
      else: The value overflows the dtype.
  lower: full(out, s)
  samples: ["3", "-inf, dtype=bf16", "-1e9, dtype=f16", "-2.9, dtype=i64", "2, dtype=bool"]
  rejects: ["300, dtype=u8", "1e39", "1+1j"]

- op: empty_like
  kind: like
  lower: zeros(out)
  compare: metadata
  samples: ["f32[2,3].permute(1,0)", "f32[1,3].expand(2,3), dtype=i64", "f32[2,3,2,2], memory_format=channels_last"]
  rejects: ["f32[2], memory_format=channels_last"]

- op: zeros_like
  kind: like
  lower: zeros(out)
  samples: ["f32[2,3].permute(1,0)", "f32[]=[nan], dtype=bool", "i64[2,3,2,2].channels_last(), memory_format=contiguous_format"]
  rejects: ["f32[2], memory_format=channels_last"]

- op: ones_like
  kind: like
  lower: full(out, 1)
  samples: ["f32[2,3].permute(1,0)", "f32[0], dtype=i32", "bool[4,6].permute(1,0).slice(0,0,6,2)"]
  rejects: ["f32[2], memory_format=channels_last"]

- op: full_like
  kind: like
  require:
    - that: can_fill(dtype.unwrap_or(self.dtype()), self.sizes(), fill_value)
      else: The value overflows the dtype.
  lower: full(out, fill_value)
  samples: ["f32[2,3].permute(1,0), -inf", "i64[2], 2.9", "u8[2], 300, dtype=f16", "bool[], 2"]
  rejects: ["u8[2], 300", "f32[2], 1e9, dtype=f16"]

- op: new_empty
  decompose: empty::memory_format(size, dtype = dtype.unwrap_or(self.dtype()))
  compare: metadata
  samples: ["i64[2], [2,3]", "f32[2], [], dtype=bool"]
  rejects: ["f32[2], [-1]"]

- op: new_empty_strided
  decompose: empty_strided(size, stride, dtype = dtype.unwrap_or(self.dtype()))
  compare: metadata
  samples: ["i64[2], [2,3], [1,2]", "f32[2], [2], [3], dtype=bool"]
  rejects: ["f32[2], [2], []"]

- op: new_zeros
  decompose: zeros(size, dtype = dtype.unwrap_or(self.dtype()))
  samples: ["i64[2], [2,3]", "f32[2], [], dtype=bool"]
  rejects: ["f32[2], [-1]"]

- op: new_ones
  decompose: ones(size, dtype = dtype.unwrap_or(self.dtype()))
  samples: ["bf16[2], [2,3]", "f32[2], [], dtype=bool"]
  rejects: ["f32[2], [-1]"]

- op: new_full
  decompose: full(size, fill_value, dtype = dtype.unwrap_or(self.dtype()))
  samples: ["i64[2], [2,3], 2.9", "u8[2], [2], -inf, dtype=f16"]
  rejects: ["u8[2], [2], 300"]

- op: eye.m
  kind: factory
  shape: "[n, m]"
  lower: cast(eq(iota(out.sizes(), 0), iota(out.sizes(), 1)), promoted)
  samples: ["2, 3", "3, 1, dtype=bool", "0, 2, dtype=i64"]
  rejects: ["2, -1"]

- op: eye
  decompose: eye::m(n, n, dtype = dtype)
  samples: ["3", "1, dtype=i32", "0"]
  rejects: ["-1"]

- op: from_file
  require:
    - that: shared != Some(true)
      else: A tensor on the device cannot share its memory with a file. Map the file on the CPU.
  shape: "[size.unwrap_or(0)]"
  dtype: dtype.unwrap_or(default_float())
  host:
    reason: It reads a file.
  # With no elements, no file is opened.
  samples: ["'absent', dtype=i64, device=device"]
