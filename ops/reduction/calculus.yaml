# Differences, derivatives and integrals of sampled functions.

- op: diff
  require:
    - that: n >= 0
      else: The order must not be negative.
    - that: "[prepend, append].iter().flatten().all(|end| with_size(*end, dim, 0).ok() == with_size(self, dim, 0).ok())"
      else: What is joined on must have the input's sizes, except along `dim`.
    - existing_axis(self, dim)
  out: cast
  decompose: |
    let parts: Vec<_> = [prepend, Some(self), append].into_iter().flatten().collect();
    let mut x = if n == 0 { clone(self) } else if parts.len() > 1 { cat(parts, dim) } else { self };
    for _ in 0..n.min(size(x, dim).max(1)) {
        let (later, earlier) = (slice::Tensor(x, dim, 1), slice::Tensor(x, dim, 0, -1));
        x = if x.dtype().is_bool() { logical_xor(later, earlier) } else { sub::Tensor(later, earlier) };
    }
    x
  growth: {work: "It takes differences `n` times."}
  samples:
    - f32[3,4].permute(1,0), 2, 0
    - i64[2,3], prepend=i64[2,1], append=f32[2,2]
    - bool[6], 3
    - u8[3], 5
    - f32[3], 0, prepend=f32[1]
    - f32[0,2]
  rejects: ["f32[]", "f32[3], -1", "f32[3], 1, 1", "f32[2,3], prepend=f32[3]", "f32[2,3], append=f32[1,3]"]

- op: gradient.scalarrayarray
  let: {differences: "FiniteDifferences::even(self, spacing.len(), dim, edge_order)"}
  rule: differences.outputs()
  lower: differences.by_spacings(self, spacing)
  samples:
    - f32[3,4].permute(1,0), spacing=[2,0.3], dim=[0,-1]
    - i64[4,2], spacing=[0.5], dim=[0], edge_order=2
    - bf16[5], spacing=[3], dim=[0], edge_order=2
    - f64[2], spacing=[1], dim=[0]
  rejects:
    - f32[2], spacing=[1], dim=[0], edge_order=2
    - f32[4], spacing=[1], dim=[0], edge_order=3
    - f32[3,3], spacing=[1], dim=[0,1]
    - f32[3,3], spacing=[1,1], dim=[0,0]
    - u8[3], spacing=[1], dim=[0]

- op: gradient.scalarrayint
  decompose: gradient::scalarrayarray(self, spacing, one_or_all_dims(self, dim), edge_order)
  samples: ["f32[3,4].permute(1,0), spacing=[2,0.3]", "f32[2,3], spacing=[2], dim=1, edge_order=2"]
  rejects: ["f32[3,3], spacing=[1]"]

- op: gradient.scalararray
  decompose: gradient::scalarrayarray(self, vec![spacing; dim.len()], dim, edge_order)
  samples: ["f32[3,4].permute(1,0), spacing=0.5, dim=[1,0], edge_order=2"]
  rejects: ["f32[1], spacing=1, dim=[0]"]

- op: gradient.array
  decompose: gradient::scalararray(self, 1, dim, edge_order)
  samples: ["f32[3,4].permute(1,0), dim=[1,0], edge_order=2"]
  rejects: ["f32[3], dim=[1]"]

- op: gradient.scalarint
  decompose: gradient::scalararray(self, spacing.unwrap_or(Scalar::Int(1)), one_or_all_dims(self, dim), edge_order)
  samples: ["f32[3,4].permute(1,0)", "i64[2,3], spacing=2, dim=-1, edge_order=2"]
  rejects: ["f32[1]"]

- op: gradient.tensorarray
  let: {differences: "FiniteDifferences::uneven(self, spacing, dim, edge_order)"}
  rule: differences.outputs()
  lower: differences.by_coordinates(self, spacing)
  samples:
    - f32[3,4].permute(1,0), spacing=[f32[4]=[0,1,1.5,4], f64[3]=[2,0,-1]], dim=[0,-1]
    - i64[4,2], spacing=[i64[4]=[0,1,3,7]], dim=[0], edge_order=2
    - bf16[4], spacing=[bf16[4]=[0,1,1.5,4]], dim=[0], edge_order=2
    - f32[2], spacing=[f32[2]], dim=[0]
  rejects: ["f32[4], spacing=[f32[7]], dim=[0]", "f32[3], spacing=[f32[1,3]], dim=[0]"]

- op: gradient.tensorarrayint
  decompose: gradient::tensorarray(self, spacing, one_or_all_dims(self, dim), edge_order)
  samples: ["f32[2,3], spacing=[f32[2], f32[3]=[0,1,3]]", "f32[2,3], spacing=[f32[3]=[0,1,3]], dim=1, edge_order=2"]
  rejects: ["f32[3,3], spacing=[f32[3]]"]

- op: trapezoid.x
  also: [trapz.x]
  decompose: |
    if size(y, dim) == 0 {
        sum::dim_IntList(y, [dim], dtype = y.dtype())
    } else {
        let (along, points) = (axis(y, dim) as i64, reshape(x, abscissa_sizes(y, x, dim)));
        let heights = add::Tensor(slice::Tensor(y, along, 0, -1), slice::Tensor(y, along, 1));
        div::Scalar(sum::dim_IntList(mul::Tensor(heights, diff(points, 1, along)), [along]), 2.0)
    }
  samples: &areas ["f32[3,4].permute(1,0), f32[4], dim=0", "i64[2,3], i64[2,3]", "f64[2,2,3], f32[2,3]", "bf16[4], bf16[4]", "i64[2,0], f32[0]"]
  rejects: &no_areas ["f32[3], f32[4]", "bool[3], f32[3]", "f32[], f32[]"]

- op: trapezoid.dx
  also: [trapz.dx]
  require:
    - that: y.rank() > 0 && (size(y, dim) == 0 || !y.dtype().is_bool() && (dx.dtype().is_int() || dx.dtype().is_float()))
      else: It takes a tensor of numbers that has a dimension, and a real step.
  decompose: |
    if size(y, dim) == 0 {
        sum::dim_IntList(y, [dim], dtype = y.dtype())
    } else {
        let ends = mul::Scalar(add::Tensor(select::int(y, dim, 0), select::int(y, dim, -1)), 0.5);
        mul::Scalar(sub::Tensor(sum::dim_IntList(y, [dim]), ends), dx.to_f64())
    }
  samples: &even_areas ["f32[3,4].permute(1,0), dx=0.5, dim=0", "i64[2,3]", "bf16[4], dx=3", "f64[1]", "i64[2,0]"]
  rejects: &no_even_areas ["bool[3]", "f32[3], dx=1j", "f32[]"]

- op: cumulative_trapezoid.x
  let: {sizes: "abscissa_sizes(y, x, dim)"}
  decompose: |
    let along = axis(y, dim) as i64;
    let heights = add::Tensor(slice::Tensor(y, along, 0, -1), slice::Tensor(y, along, 1));
    div::Scalar(cumsum(mul::Tensor(heights, diff(reshape(x, &sizes), 1, along)), along), 2.0)
  samples: *areas
  rejects: *no_areas

- op: cumulative_trapezoid.dx
  dtypes: [int, float, complex]
  require:
    - that: dx.dtype().is_int() || dx.dtype().is_float()
      else: The step must be a real number.
  decompose: cumsum(mul::Scalar(add::Tensor(slice::Tensor(y, dim, 0, -1), slice::Tensor(y, dim, 1)), dx.to_f64() / 2.0), dim)
  samples: *even_areas
  rejects: *no_even_areas
