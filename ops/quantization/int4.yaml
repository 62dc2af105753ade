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
