# Matrix products.

- op: matmul
  rule: product_output(self, other)
  lower: matrix_product(self, other)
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
  expect: {self: "[_, _]", mat2: "[_, _]"}
  rule: product_output(self, mat2)
  lower: dot(self, mat2)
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
  expect: {self: "[batch, _, _]", mat2: "[batch, _, _]"}
  rule: product_output(self, mat2)
  lower: dot(self, mat2)
  samples: ["f32[2,3,4], f32[2,4,2]", "f32[3,2,4].permute(1,0,2), f32[1,4,2].expand(2,4,2)", "f16[1,2,3], f16[1,3,1]", "i32[2,2,2], i32[2,2,2]", "f32[0,2,3], f32[0,3,2]"]
  rejects: ["f32[2,3,4], f32[1,4,2]", "f32[2,3], f32[3,2]", "f32[1,2,3], f32[1,2,3]"]

- op: mv
  expect: {self: "[_, _]", vec: "[_]"}
  rule: product_output(self, vec)
  lower: matrix_product(self, vec)
  samples: ["f32[2,3], f32[3]", "f64[3,2].permute(1,0), f64[6].slice(0,0,6,2)", "i64[1,2], i64[2]", "f32[2,0], f32[0]"]
  rejects: ["f32[2,3], f32[2]", "f32[3], f32[3]"]

- op: dot
  expect: {self: "[_]", tensor: "[_]"}
  rule: product_output(self, tensor)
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
  expect: {mat1: "[_, _]", mat2: "[_, _]"}
  rule: added_product_output(self, mat1, mat2, [beta, alpha])
  widen: true
  lower: blas_term(alpha, dot(mat1, mat2)) + blas_term(beta, self)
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
  expect: {batch1: "[batch, _, _]", batch2: "[batch, _, _]"}
  rule: added_product_output(self, batch1, batch2, [beta, alpha])
  widen: true
  lower: blas_term(alpha, dot(batch1, batch2)) + blas_term(beta, self)
  samples:
    - f32[2,2,2], f32[2,2,3], f32[2,2,3].permute(0,2,1), beta=0.5, alpha=2
    - f32[1]=nan, f32[2,2,3], f32[2,3,2], beta=0
    - f64[2,1,2], f64[2,2,3], f64[2,3,2]
    - i32[2], i32[1,2,0], i32[1,0,2], beta=3
  rejects: ["f32[3], f32[2,2,3], f32[2,3,2]", "f32[2], f32[2,2,3], f32[1,3,2]"]

- op: addmv
  expect: {mat: "[_, _]", vec: "[_]"}
  rule: added_product_output(self, mat, vec, [beta, alpha])
  widen: true
  lower: blas_term(alpha, matrix_product(mat, vec)) + blas_term(beta, self)
  samples: ["f32[2], f32[3,2].permute(1,0), f32[3], beta=2, alpha=0.5", "f32[]=nan, f32[2,3], f32[3], beta=0", "i64[1], i64[2,3], i64[3]"]
  rejects: ["f32[3], f32[2,3], f32[3]", "f32[2], f32[2,3], f32[2]"]

- op: linear
  rule: linear_output
  widen: true
  lower: apply_linear(input, weight, bias)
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
