# Matrix products.

- template: product
  dtypes: [int, float, complex]

- template: added_product
  use: product
  broadcast: [self]
  static: [beta, alpha]
  require:
    - that: self.dtype().is_complex() || (beta.imaginary() == 0.0 && alpha.imaginary() == 0.0)
      else: "`beta` and `alpha` must be real, since the tensors are."
  widen: true

- op: matmul
  use: product
  same_dtype: [self, other]
  expect: {self: "[..b, m, k] | [k]", other: "[..b, k, n] | [k]"}
  broadcast: [b]
  shape: "[..b, m?, n?]"
  lower: matrix_product(self, other)
  growth: {work: Each result is a sum of products.}
  samples:
    - f32[2,3,4], f32[4,2]
    - f32[3,2,4].permute(1,0,2), f32[2,4].permute(1,0)
    - f32[2,1,2,3], f32[3,3,2]
    - f32[2,3], f32[2,3,4]
    - f32[3], f32[3]
    - f32[3], f32[3,2]
    - f32[3], f32[2,3,2]
    - i64[2,2,3], i64[3]
    - bf16[2,2,3], bf16[1,3,2]
    - f32[2,2,0], f32[0,3]
    - f32[0,2,3], f32[1,3,2]
  rejects: ["f32[], f32[1]", "f32[2,3], f32[2,3]", "f32[2,2,3], f32[3,3,2]", "f32[2], f64[2]"]

- op: mm
  use: product
  same_dtype: [self, mat2]
  expect: {self: "[m, k]", mat2: "[k, n]"}
  shape: "[m, n]"
  lower: dot(self, mat2)
  growth: {work: Each result is a sum of products.}
  samples:
    - f32[2,3], f32[3,4]
    - f64[3,2].permute(1,0), f64[4,3].permute(1,0)
    - bf16[1,1000]=1, bf16[1000,2]=1
    - f32[2,2]=[nan,1,inf,1], f32[2,2]=[0,1,1,1]
    - i8[2,3] in 50..100, i8[3,2]
    - u8[2,3], u8[3,2]
    - c64[2,3].conj(), c64[3,2]
    - f32[2,0], f32[0,3]
  rejects: ["f32[2,3], f32[2,3]", "f32[3], f32[3,2]", "f32[2,2], f16[2,2]", "bool[2,2], bool[2,2]"]

- op: bmm
  use: product
  same_dtype: [self, mat2]
  expect: {self: "[b, m, k]", mat2: "[b, k, n]"}
  shape: "[b, m, n]"
  lower: dot(self, mat2)
  growth: {work: Each result is a sum of products.}
  samples: ["f32[2,3,4], f32[2,4,2]", "f32[3,2,4].permute(1,0,2), f32[1,4,2].expand(2,4,2)", "f16[1,2,3], f16[1,3,1]", "i32[2,2,2], i32[2,2,2]", "f32[0,2,3], f32[0,3,2]"]
  rejects: ["f32[2,3,4], f32[1,4,2]", "f32[2,3], f32[3,2]", "f32[1,2,3], f32[1,2,3]"]

- op: mv
  use: product
  same_dtype: [self, vec]
  expect: {self: "[m, k]", vec: "[k]"}
  shape: "[m]"
  lower: matrix_product(self, vec)
  samples: ["f32[2,3], f32[3]", "f64[3,2].permute(1,0), f64[6].slice(0,0,6,2)", "i64[1,2], i64[2]", "f32[2,0], f32[0]"]
  rejects: ["f32[2,3], f32[2]", "f32[3], f32[3]"]

- op: dot
  use: product
  same_dtype: [self, tensor]
  expect: {self: "[k]", tensor: "[k]"}
  shape: "[]"
  lower: matrix_product(self, tensor)
  samples: ["f32[3], f32[3]", "bf16[300] in 0..1, bf16[300] in 0..1", "i16[2], i16[2]", "c64[2], c64[2]", "f32[0], f32[0]"]
  rejects: ["f32[2], f32[3]", "f32[1,2], f32[2]", "f32[2], f64[2]"]

- op: outer
  expect: {self: "[rows]", vec2: "[_]"}
  out: cast
  decompose: mul::Tensor(reshape(self, [rows, 1]), vec2)
  samples: ["f32[2], f32[3]", "i64[4].slice(0,0,4,2), f16[3]", "bool[2], bool[2]", "f32[0], f32[2]"]
  rejects: ["f32[2,1], f32[2]", "f32[2], f32[]"]

- op: addmm
  use: added_product
  same_dtype: [mat1, mat2, self]
  expect: {mat1: "[m, k]", mat2: "[k, n]", self: "[m, n]"}
  shape: "[m, n]"
  lower: blas_term(alpha, dot(mat1, mat2)) + blas_term(beta, self)
  growth: {work: Each result is a sum of products.}
  samples:
    - f32[4], f32[2,3], f32[4,3].permute(1,0)
    - f32[2,2].permute(1,0), f32[2,3], f32[3,2], beta=0.5, alpha=-2
    - f32[2]=[nan,inf], f32[2,3], f32[3,2], beta=0
    - f32[], f32[2,1]=nan, f32[1,2], alpha=0
    - bf16[2,1], bf16[2,3], bf16[3,2]
    - i64[2], i64[2,3], i64[3,2], beta=2.5, alpha=3
    - f32[3], f32[2,0], f32[0,3], beta=2
  rejects: ["f32[3], f32[2,3], f32[3,2]", "f32[1,2,2], f32[2,3], f32[3,2]", "f64[2], f32[2,3], f32[3,2]", "f32[2], f32[2,3], f32[3,2], alpha=1j"]

- op: baddbmm
  use: added_product
  same_dtype: [batch1, batch2, self]
  expect: {batch1: "[b, m, k]", batch2: "[b, k, n]", self: "[b, m, n]"}
  shape: "[b, m, n]"
  lower: blas_term(alpha, dot(batch1, batch2)) + blas_term(beta, self)
  growth: {work: Each result is a sum of products.}
  samples:
    - f32[2,2,2], f32[2,2,3], f32[2,2,3].permute(0,2,1), beta=0.5, alpha=2
    - f32[1]=nan, f32[2,2,3], f32[2,3,2], beta=0
    - f64[2,1,2], f64[2,2,3], f64[2,3,2]
    - i32[2], i32[1,2,0], i32[1,0,2], beta=3
  rejects: ["f32[3], f32[2,2,3], f32[2,3,2]", "f32[2], f32[2,2,3], f32[1,3,2]"]

- op: addmv
  use: added_product
  same_dtype: [mat, vec, self]
  expect: {mat: "[m, k]", vec: "[k]", self: "[m]"}
  shape: "[m]"
  lower: blas_term(alpha, matrix_product(mat, vec)) + blas_term(beta, self)
  samples: ["f32[2], f32[3,2].permute(1,0), f32[3], beta=2, alpha=0.5", "f32[]=nan, f32[2,3], f32[3], beta=0", "i64[1], i64[2,3], i64[3]"]
  rejects: ["f32[3], f32[2,3], f32[3]", "f32[2], f32[2,3], f32[2]"]

- op: linear
  use: product
  same_dtype: [input, weight, bias]
  expect:
    weight: "[out_features?, in_features]"
    input: "[..b, in_features]"
    bias: "[..b, out_features?]"
  broadcast: [bias]
  shape: "[..b, out_features?]"
  widen: true
  lower: apply_linear(input, weight, bias)
  growth: {work: Each result is a sum of products.}
  samples:
    - f32[2,3], f32[4,3], f32[4]
    - f32[3,2,4].permute(1,0,2), f32[2,4]
    - f32[2,2,3], f32[3,2].permute(1,0), f32[2,1,2]
    - f32[3], f32[2,3], f32[2]
    - f32[2,3], f32[3]
    - bf16[2,2,3], bf16[2,3], bf16[2]
    - i64[2,3], i64[2,3], i64[]
    - f32[2,0], f32[3,0], f32[3]
    - f32[0,3], f32[2,3], f32[2]
  rejects: ["f32[2,3], f32[3,2]", "f32[2,3], f32[1,2,3]", "f32[], f32[]", "f32[2,3], f32[4,3], f32[3]", "f32[2,3], f64[4,3]", "f32[2,3], f32[4,3], f64[4]"]
