# The gradients of `rsample` for the gamma, beta and Dirichlet distributions.

- op: _standard_gamma_grad
  dtypes: [f32, f64]
  same_dtype: [self, output]
  expect: {self: "[..size]", output: "[..size]"}
  broadcast: [output]
  shape: size
  lower: gamma_slope(self, broadcast_to(output, out.sizes()))
  samples:
    - f64[10,20] in 0.05..9.permute(1,0), f64[20,10] in 0.01..4
    - f64[200] in 8..40, f64[200] in 5..45
    - f32[200] in 0.05..20, f32[200] in 0.01..20
    - f32[5]=[0.001,0.5,3,1000,1e6], f32[5]=[1e-37,0,0.8,1001,1e6]
  rejects: ["f32[2], f64[2]", "f32[2], f32[3]", "i64[2], i64[2]"]

- op: _dirichlet_grad
  dtypes: [f32, f64]
  same_dtype: [x, alpha, total]
  expect: {x: "[..size]", alpha: "[..size]", total: "[..size]"}
  broadcast: [alpha, total]
  shape: size
  lower: beta_slope(x, broadcast_to(alpha, out.sizes()), broadcast_to(total, out.sizes()))
  samples:
    - f64[10,20] in 0.001..0.999.permute(1,0), f64[20,10] in 0.1..3, f64[20,10] in 3.1..9
    - f64[200] in 0.01..0.99, f64[200] in 1..14, f64[200] in 15..30
    - f64[50] in 0.47..0.53, f64[50] in 9.8..10.2, f64[1]=20.expand(50)
    - f32[100] in 0.01..0.99, f32[100] in 0.5..2, f32[100] in 2.5..5
    - f32[4]=[0,1,0.5,0.25], f32[4]=[2,2,50,3], f32[4]=[3,3,100,20]
  rejects: ["f32[2], f64[2], f32[2]", "f32[2], f32[3], f32[2]"]
