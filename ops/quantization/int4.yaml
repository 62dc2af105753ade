# Products with weights of four bits. The CPU's layout depends on its vector instructions, but for
# 16 rows. So the samples have that many, and a test of the device compares larger weights.

- op: _convert_weight_to_int4pack_for_cpu
  dtypes: [i32]
  ignore: [innerKTiles]
  expect: {self: "[n, k]"}
  require:
    - that: n % 16 == 0 && k % 2 == 0
      else: The weight, {self}, must have a multiple of 16 rows, and an even number of columns.
  shape: "[n, k / 2]"
  dtype: u8
  lower: pack_for_cpu(self)
  samples: ["i32[16,6] in 0..16, 2", "i32[4,16] in 0..16.permute(1,0), 1"]
  rejects: ["i32[8,4], 2", "i32[16,3], 2", "u8[16,4], 2"]

- template: int4_product
  dtypes: [f32, f16, bf16]
  same_dtype: [self, qScaleAndZeros]
  require:
    - that: "[32, 64, 128, 256].contains(&qGroupSize) && groups * qGroupSize == k"
      else: Groups must have 32, 64, 128 or 256 elements, and {groups} of {qGroupSize} must make a row of {k}.
  shape: "[m, n]"
  widen: true
  growth: {work: Each result is a sum of products.}

- op: _weight_int4pack_mm_for_cpu
  use: int4_product
  expect: {self: "[m, k]", mat2: "u8[n, k / 2]", qScaleAndZeros: "[groups, n, 2]"}
  require:
    - that: n % 16 == 0
      else: The weight, {mat2}, must have a multiple of 16 rows.
  lower: int4_product(self, unpack_for_cpu(mat2), qScaleAndZeros, qGroupSize)
  samples:
    - f32[3,64], u8[16,32] in 0..=255, 32, f32[2,16,2] in -0.1..0.1
    - bf16[1,64] in 0..1, u8[16,32] in 0..=255, 64, bf16[1,16,2] in 0.5..1
  rejects: ["f32[1,64], u8[16,32], 16, f32[4,16,2]", "f32[1,32], i8[16,16], 32, f32[1,16,2]"]

# The layout of PyTorch's CUDA kernel, `matrix_to_m16n8k16_Bint4_layout`. ROCm's has the same sizes and another order.
- op: _convert_weight_to_int4pack
  dtypes: [u8]
  expect: {self: "[n, bytes]"}
  require:
    - that: "[2, 4, 8].contains(&innerKTiles) && n % 8 == 0 && bytes % (8 * innerKTiles) == 0"
      else: "`innerKTiles` must be 2, 4 or 8, and the weight, {self}, must be whole tiles of 8 rows and 8 times that many bytes."
  shape: "[n / 8, bytes / (8 * innerKTiles), 32, innerKTiles / 2]"
  dtype: i32
  lower: pack_tiles(self, [n / 8, bytes / (8 * innerKTiles), innerKTiles / 2])
  reference: |
    sum(((self.long().view(len(self) // 8, 8, -1, innerKTiles // 2, 4, 4)[..., at % 4, :] >> (4 if at < 4 else 0)) & 15) << 4 * at
        for at in range(8)).permute(0, 2, 1, 4, 3).flatten(2, 3).int().contiguous()
  samples: ["u8[16,64] in 0..=255, 4", "u8[8,16] in 0..=255, 2"]

- op: _weight_int4pack_mm
  use: int4_product
  expect: {self: "[m, k]", mat2: "i32[rows, columns, 32, words]", qScaleAndZeros: "[groups, n, 2]"}
  require:
    - that: n == rows * 8 && k == columns * words * 32
      else: The packed weight, {mat2}, does not have {n} rows of {k} elements.
  lower: int4_product(self, unpack_tiles(mat2), qScaleAndZeros, qGroupSize)
  reference: |
    aten._weight_int4pack_mm_for_cpu(self, aten._convert_weight_to_int4pack_for_cpu(
        torch.stack([(mat2 >> 4 * at) & 15 for at in range(8)], -1).unflatten(4, (2, 4)).unflatten(2, (8, 4))
        .permute(0, 2, 1, 4, 6, 3, 5).reshape(len(mat2) * 8, -1), 1), qGroupSize, qScaleAndZeros)
  samples: ["f32[2,128], i32[2,2,32,2] in -2147483648..2147483647, 64, f32[2,16,2] in -0.1..0.1"]

# These two have the layout of PyTorch's portable kernel: the bytes, the scales and any bias, all as f32.
- template: dynamic_int4
  require:
    - that: in_features > 0 && out_features > 0 && in_features % 2 == 0
      else: The weight must not be empty, and must have an even number of columns.
    - that: block_size == in_features || (block_size > 0 && block_size % 32 == 0 && in_features % block_size == 0)
      else: A block must be a whole row, or a multiple of 32 elements that divides one.
  let:
    bytes: out_features * in_features / 2
    blocks: out_features * (in_features / block_size)

- op: _dyn_quant_pack_4bit_weight
  use: dynamic_int4
  dtypes: [u8]
  require:
    - that: weights.numel() == bytes && scales_zeros.numel() == blocks && bias.is_none_or(|bias| bias.numel() == out_features)
      else: It needs {bytes} bytes, {blocks} scales, and a bias of {out_features} if any.
  shape: "[bytes + blocks + bias.map_or(0, |bias| bias.numel())]"
  dtype: f32
  lower: |
    let parts = [Some(weights), Some(scales_zeros), bias].into_iter().flatten();
    concatenate(&Vec::from_iter(parts.map(|part| cast(raveled(part), f32))), 0)
  samples: ["u8[2,32] in 0..=255, bf16[2,2], f32[2], 32, 64, 2", "u8[3,2] in 0..=255, f32[3], None, 4, 4, 3"]
  rejects: ["u8[1,16], f32[2], None, 16, 32, 1", "i8[1,2], f32[1], None, 4, 4, 1"]

- op: _dyn_quant_matmul_4bit
  use: dynamic_int4
  dtypes: [f32, bf16]
  ignore: [in_features]
  expect: {inp: "[m, in_features]", packed_weights: "f32[length]"}
  require:
    - that: length == bytes + blocks || length == bytes + blocks + out_features
      else: The packed weight, {packed_weights}, does not have {out_features} rows of {in_features} elements.
    - that: inp.dtype() == f32 || block_size == in_features
      else: For bf16, a block must be a whole row.
  shape: "[m, out_features]"
  widen: true
  lower: dynamic_int4_product(inp, packed_weights, out_features, block_size)
  growth: {work: Each result is a sum of products.}
  tolerance: 1e-4
  samples:
    - f32[3,4], f32[8]=[7,200,129,64,0.5,-0.25,3,1], 4, 4, 2
    - f32[3,2]=[0,0,1,2,-3,-0.5], f32[4]=[31,226,0.5,2], 2, 2, 2
    - f32[1,2]=[1e-39,-2e-39], f32[6]=[31,226,0.5,2,1,-1], 2, 2, 2
    - f32[2,64], f32[70] in 0..256, 32, 64, 2
    - bf16[2,4] in 0..2, f32[3]=[249,172,0.5], 4, 4, 1
  rejects: ["f64[1,2], f32[2]=1, 2, 2, 1", "bf16[1,64], f32[34]=1, 32, 64, 1"]
