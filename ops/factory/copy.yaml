# Copies, conversions and fills.

- op: clone
  kind: like
  lower: self
  samples:
    - f32[2,3,4].permute(2,0,1)
    - f32[2,3,2,2], memory_format=channels_last
    - f32[2,3,2,2].channels_last(), memory_format=contiguous_format
    - i64[4,6].permute(1,0).slice(0,0,6,2)
    - bool[1,3].expand(2,3)
    - c64[]
    - f16[0,2]
  rejects: ["f32[2,3], memory_format=channels_last"]

- op: contiguous
  require:
    - that: memory_format != MemoryFormat::Preserve || self.is_contiguous()
      else: The memory format must name an order.
  decompose: if has_format(self, memory_format) { self } else { clone(self, memory_format) }
  samples:
    - f32[2,3]
    - f32[2,3].permute(1,0)
    - f32[1,3].permute(1,0)
    - i64[2,3,2,2], memory_format=channels_last
    - f32[2,3,2,2].channels_last(), memory_format=channels_last
    - f32[2,3], memory_format=preserve_format
  rejects: ["f32[2,3], memory_format=channels_last", "f32[2,3].permute(1,0), memory_format=preserve_format"]

- op: lift_fresh_copy
  like: self
  strides: contiguous
  lower: self
  samples: ["f32[2,3].permute(1,0)", "i64[]", "bool[0]"]

- op: lift
  aliases: [self]
  decompose: self
  samples: ["f32[2,3].permute(1,0)"]

# PyTorch's kernels for these two work only in inference mode.
- op: _fw_primal_copy
  ignore: [level]
  decompose: lift_fresh_copy(self)
  reference: aten.lift_fresh_copy(self)
  samples: ["f32[2,3].permute(1,0), 0"]

- op: _make_dual_copy
  ignore: [tangent, level]
  decompose: lift_fresh_copy(primal)
  reference: aten.lift_fresh_copy(primal)
  samples: ["f32[2,3].permute(1,0), f32[3,2], 0"]

# Every copy on the device is lazy.
- op: _lazy_clone
  like: self
  strides: strides_for_copy(self)
  lower: self
  samples: ["f32[2,3].permute(1,0)", "i64[2,4].slice(1,0,4,2)"]

# Only the CPU's memory can be pinned, so this is a plain copy.
- op: _pin_memory
  also: [pin_memory]
  like: self
  lower: self
  reference: self.clone()
  samples: ["f32[2,3].permute(1,0)"]

- op: _to_copy
  kind: like
  lower: cast(self, out.dtype())
  samples:
    - f32[2,3].permute(1,0), dtype=bf16
    - f32[5]=[300,-1,255.9,-0.9,70000], dtype=u8
    - f64[4]=[40000,-40000,2.5,-2.5], dtype=i16
    - f32[4]=[-300,-1.5,-0.5,1e19], dtype=u64
    - f32[5]=[0,-0.0,nan,0.1,-inf], dtype=bool
    - f32[4]=[1e9,-1e9,nan,65519], dtype=f16
    - i64[3]=[300,-129,16777217], dtype=i8
    - i64[2]=[16777217,-9007199254740993], dtype=f32
    - bool[1,3].expand(2,3), dtype=f64
    - c64[3], dtype=f32
    - i32[2,3,2,2], device=device, memory_format=channels_last
  rejects: ["f32[2,3], memory_format=channels_last"]

- op: to.dtype_layout
  also: [to.dtype, to.device]
  decompose: |
    if copy || needs_conversion(self, dtype, memory_format) {
        _to_copy(self, dtype = dtype, memory_format = memory_format)
    } else {
        self
    }
  samples:
    - f32[2,3].permute(1,0), dtype=f32, device=device
    - f32[2,3].permute(1,0), dtype=i64, device=device
    - f32[2,3], dtype=f32, copy=True
    - f32[2,3].permute(1,0), memory_format=contiguous_format
    - f32[2,3,2,2].channels_last(), memory_format=contiguous_format
    - f32[2,3,2,2], memory_format=channels_last
    - bool[]
  rejects: ["f32[2,3], memory_format=channels_last"]

- op: to.other
  decompose: to::dtype(self, other.dtype(), copy = copy, memory_format = memory_format)
  samples: ["f32[2,3].permute(1,0), f16[1]", "i64[2], i64[]", "i64[2], i64[], copy=True"]

- op: type_as
  aliases: [self]
  decompose: to::dtype(self, other.dtype())
  samples: ["f32[2,3].permute(1,0), f16[1]", "i64[2], i64[]", "bool[], f64[0]"]

# `torch.compile` leaves this in some graphs.
- op: prims::convert_element_type
  schema: convert_element_type(Tensor a, ScalarType dtype) -> Tensor
  decompose: _to_copy(a, dtype = dtype)
  samples: ["f32[2,3].permute(1,0), bf16", "i64[2,6].slice(1,1,6,2), f32", "bool[], bool"]

- op: copy
  like: self
  strides: strides_for_copy(self)
  require:
    - that: broadcasts_to(src, self)
      else: The source must broadcast to the target's sizes.
  lower: full(out, src)
  samples:
    - f32[2,3].permute(1,0), f32[2]
    - u8[3], f32[3]=[300,-1,2.5]
    - f32[2,6].slice(1,0,6,2), i64[]
    - f32[1,3].expand(2,3), f32[2,3]
    - bool[0,2], f32[1,2]
  rejects: ["f32[3], f32[1,3]", "f32[3], f32[2]"]

# Not derived from `copy`, whose result would first be spread over the gaps of a slice.
- op: copy_
  bridge: copy
  let: {target: self}
  require:
    - that: broadcasts_to(src, self)
      else: The source must broadcast to the target's sizes.
  lower: full(target, src)
  samples: ["f32[2,3].permute(1,0), f32[2]", "u8[3], f32[3]=[300,-1,2.5]", "f32[2,6].slice(1,1,6,2), i64[]", "bool[0,2], f32[1,2]"]
  rejects: ["f32[3], f32[1,3]", "f32[1].expand(3), f32[3]"]

- op: fill.Scalar
  kind: like
  require:
    - that: can_fill(self.dtype(), self.sizes(), value)
      else: The value overflows the dtype.
  lower: full(out, value)
  samples: ["f32[2,3].permute(1,0), -inf", "i64[1,2].expand(3,2), 1", "i64[2,6].slice(1,1,6,2), 2.9", "u8[2], -1", "bool[2], 5", "f16[1], 1e9", "f32[0], 1"]
  rejects: ["u8[2], 300", "f16[2], 1e9", "i32[2], nan", "f32[2], 1+1j"]

- op: fill.Tensor
  kind: like
  expect: {value: "[]"}
  lower: full(out, value)
  samples: ["f32[2,3].permute(1,0), f64[]", "u8[2], i64[]=[300]", "f16[2], f32[]=[1e9]"]
  rejects: ["f32[2], f32[1]"]

- op: zero
  kind: like
  lower: zeros(out)
  samples: ["f32[2,3]=nan.permute(1,0)", "i64[2,6].slice(1,1,6,2)", "bool[]"]

- op: masked_fill.Scalar
  kind: pointwise
  promote: {args: [self]}
  widen: false
  strides: contiguous
  out: refuse
  require:
    - that: mask.dtype().is_bool()
      else: The mask must be bool.
    - that: fits_in(value, promoted)
      else: The value overflows the dtype.
  lower: select(mask, cast(value, promoted), self)
  samples:
    - f32[2,3], bool[3]=[1,0,1], -inf
    - bf16[2,3].permute(1,0), bool[3,2], -1e9
    - i64[3], bool[2,1]=[1,0], 2.9
    - bool[2]=[0,0], bool[2]=[1,0], 3
    - f32[0], bool[], 1
  rejects: ["f16[2], bool[2], -1e9", "f32[2], u8[2], 0", "f32[2], bool[3], 0"]

- op: masked_fill.Tensor
  kind: pointwise
  promote: {args: [self]}
  widen: false
  strides: contiguous
  out: refuse
  expect: {value: "[]"}
  require:
    - that: mask.dtype().is_bool()
      else: The mask must be bool.
  lower: select(mask, checked_cast(value, promoted), self)
  samples: ["f32[2,3].permute(1,0), bool[2]=[1,0], f32[]", "f16[2], bool[2]=[1,0], f64[]=[-inf]", "u8[2], bool[2]=[1,0], i64[]=[-1]", "i32[2], bool[2]=[1,0], f32[]=[2.9]"]
  rejects: ["f32[2], bool[2], f32[1]", "f16[2], bool[2], f32[]=[-1e9]", "u8[2], bool[2], i64[]=[300]", "i64[2], bool[2], f32[]=[nan]"]

- op: to_dense
  aliases: [self]
  ignore: [masked_grad]
  decompose: to::dtype(self, dtype.unwrap_or(self.dtype()))
  samples: ["f32[2,3]", "f32[2], f64"]

# Not derived from `view`, since it takes any strides.
- op: view_copy
  decompose: view(clone(self, memory_format = MemoryFormat::Contiguous), size)
  samples: ["f32[2,3], [3,-1]", "i64[2,3].permute(1,0), [6]"]
  rejects: ["f32[2,3], [4]"]

- op: _reshape_copy
  decompose: view_copy(self, size)
  samples: ["f32[2,3].permute(1,0), [-1]"]

- op: fill_diagonal_
  require:
    - that: self.rank() == 2 || (self.rank() > 2 && self.sizes().iter().all(|&side| side == self.sizes()[0]))
      else: It takes a matrix, or a tensor whose sizes are all equal.
  decompose: |
    let (columns, step) = (size(self, 1), self.strides().iter().sum::<i64>());
    let blocks = if wrap && self.rank() == 2 { size(self, 0) / (columns + 1) + 1 } else { 1 };
    for start in (0..blocks).map(|block| block.saturating_mul(columns.saturating_add(1))) {
        let rest = slice::Tensor(self, 0, start);
        fill_::Scalar(as_strided(rest, [size(rest, 0).min(columns)], [step]), fill_value);
    }
    self
  samples: ["f32[2,3].permute(1,0), 5", "i64[7,2], 0, True", "f32[2,2,2], -inf"]
  rejects: ["f32[2], 0", "f32[2,3,2], 0"]
