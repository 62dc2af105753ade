# Fourier transforms. `hfft` is the forward transform to real numbers, and `ihfft` its inverse.

- op: _fft_c2c
  dtypes: [complex]
  let: {transform: "Transform::of_kernel(self, Signal::Complex, forward, dim, normalization, -1)"}
  rule: transform.output()
  out: copy
  lower: transform.of(self)
  samples: ["c64[2,3].permute(1,0), [0], 1, True", "c128[2,3,2], [2,0], 2, False"]

- op: _fft_r2c
  dtypes: [f32, f64]
  let:
    signal: if onesided { Signal::FromReal } else { Signal::Complex }
    transform: Transform::of_kernel(self, signal, true, dim, normalization, -1)
  rule: transform.output()
  out: copy
  lower: transform.of(self)
  samples: ["f32[3,2], [0], 1, True", "f32[2,5], [1], 0, True", "f64[4,3].permute(1,0), [0,1], 1, True", "f32[2,3], [0], 2, False"]

- op: _fft_c2r
  dtypes: [complex]
  let: {transform: "Transform::of_kernel(self, Signal::ToReal, false, dim, normalization, last_dim_size)"}
  rule: transform.output()
  out: copy
  lower: transform.of(self)
  samples: ["c64[3,2], [0], 0, 4", "c64[2,3], [1], 2, 4", "c128[3,3], [0,1], 1, 5", "c64[1], [0], 0, 1"]

- op: fft_fftn
  also: [fft_fft2]
  let: {transform: "Transform::new(self, Signal::Complex, true, s, dim, norm)"}
  rule: transform.output()
  out: cast
  lower: transform.of(self)
  samples: ["c64[2,3], dim=[0,1]", "f64[2,3,4], [5,3], [1,2], 'ortho'", "i32[2,3], [4], norm='forward'"]
  rejects: ["f32[2,3], [0]", "f32[2,3], norm='none'"]

- op: fft_fft
  out: copy
  decompose: fft_fftn(self, [n.unwrap_or(-1)], [dim], norm)
  require: &counted
    - that: n.is_none_or(|points| points > 0)
      else: A signal needs at least one point.
  samples: ["c64[2,5]", "f32[3,2], 4, 0, 'ortho'"]

- op: fft_ifftn
  also: [fft_ifft2]
  let: {transform: "Transform::new(self, Signal::Complex, false, s, dim, norm)"}
  rule: transform.output()
  out: cast
  lower: transform.of(self)
  samples: ["c64[2,3], dim=[0,1]", "f64[2,3,4], [5,3], [1,2], 'ortho'", "i32[2,3], [4], norm='forward'"]
  rejects: ["f32[2,3], [0]", "f32[2,3], norm='none'"]

- op: fft_ifft
  out: cast
  decompose: fft_ifftn(self, [n.unwrap_or(-1)], [dim], norm)
  require: *counted
  samples: ["c64[2,5]", "f32[3,2], 4, 0, 'ortho'"]

- op: fft_rfftn
  also: [fft_rfft2]
  let: {transform: "Transform::new(self, Signal::FromReal, true, s, dim, norm)"}
  rule: transform.output()
  out: cast
  lower: transform.of(self)
  samples: ["f32[2,3], dim=[0,1]", "f64[2,3,4], [5,3], [1,2], 'ortho'", "i32[2,3], [4], norm='forward'"]
  rejects: ["f32[2,3], [0]", "f32[2,3], norm='none'"]

- op: fft_rfft
  out: copy
  decompose: fft_rfftn(self, [n.unwrap_or(-1)], [dim], norm)
  require: *counted
  samples: ["f32[2,5]", "f32[3,2], 4, 0, 'ortho'"]

- op: fft_irfftn
  also: [fft_irfft2]
  let: {transform: "Transform::new(self, Signal::ToReal, false, s, dim, norm)"}
  rule: transform.output()
  out: cast
  lower: transform.of(self)
  samples: ["c64[2,3], dim=[0,1]", "f64[2,3,4], [5,3], [1,2], 'ortho'", "i32[2,3], [4], norm='forward'"]
  rejects: ["f32[2,3], [0]", "f32[2,3], norm='none'"]

- op: fft_irfft
  out: copy
  decompose: fft_irfftn(self, [n.unwrap_or(-1)], [dim], norm)
  require: *counted
  samples: ["c64[2,5]", "f32[3,2], 4, 0, 'ortho'"]

- op: fft_hfftn
  also: [fft_hfft2]
  let: {transform: "Transform::new(self, Signal::ToReal, true, s, dim, norm)"}
  rule: transform.output()
  out: cast
  lower: transform.of(self)
  samples: ["c64[2,3], dim=[0,1]", "f64[2,3,4], [5,3], [1,2], 'ortho'", "i32[2,3], [4], norm='forward'"]
  rejects: ["f32[2,3], [0]", "f32[2,3], norm='none'"]

- op: fft_hfft
  out: copy
  decompose: fft_hfftn(self, [n.unwrap_or(-1)], [dim], norm)
  require: *counted
  samples: ["c64[2,5]", "f32[3,2], 4, 0, 'ortho'"]

- op: fft_ihfftn
  also: [fft_ihfft2]
  let: {transform: "Transform::new(self, Signal::FromReal, false, s, dim, norm)"}
  rule: transform.output()
  out: copy
  lower: transform.of(self)
  samples: ["f32[2,3], dim=[0,1]", "f64[2,3,4], [5,3], [1,2], 'ortho'", "i32[2,3], [4], norm='forward'"]
  rejects: ["f32[2,3], [0]", "f32[2,3], norm='none'"]

- op: fft_ihfft
  decompose: fft_ihfftn(self, [n.unwrap_or(-1)], [dim], norm)
  require: *counted
  samples: ["f32[2,5]", "f32[3,2], 4, 0, 'ortho'"]

- op: fft_fftshift
  let: {dims: "dim.map_or_else(|| (0..self.rank() as i64).collect(), Vec::from)"}
  decompose: roll(self, halves(self, &dims, 0), dims)
  samples: &shifted ["f32[5]", "f32[3,4].permute(1,0), [1]"]

- op: fft_ifftshift
  let: {dims: "dim.map_or_else(|| (0..self.rank() as i64).collect(), Vec::from)"}
  decompose: roll(self, halves(self, &dims, 1), dims)
  samples: *shifted

- op: fft_fftfreq
  kind: factory
  dtypes: [float, complex]
  shape: "[n]"
  lower: |
    let index = iota(&[n], 0);
    cast(cast(select(lt(index, n - n / 2), index, index - n), f64) / (d * n), promoted)
  samples: ["5", "4, 0.1, dtype=f64"]
  rejects: ["-1"]

- op: fft_rfftfreq
  kind: factory
  dtypes: [float, complex]
  shape: "[n / 2 + 1]"
  lower: cast(cast(iota(out.sizes(), 0), f64) / (d * n), promoted)
  samples: ["5", "4, 0.1, dtype=f64"]
