# Images as columns of patches: `F.unfold` and `F.fold`.

- template: patches
  dtypes: [float, complex, bool]
  let:
    window: conv_window(&per_axis("kernel_size", kernel_size, 2, 1), stride, padding, dilation)
    taps: window[0].size * window[1].size

- op: im2col
  use: patches
  expect: {self: "[n?, c, ..size[2]]"}
  let:
    places: conv_size(size, &window)
  require:
    - require_nonempty_planes(self, 2)
  shape: "[n?, c * taps, places[0] * places[1]]"
  lower: Patches::new(&window, &places, self, out).cut(self)?
  samples:
    - f32[2,2,4,5], [2,3], 1, 0, 1
    - f32[1,2,5,4].channels_last(), [3,2], [1,2], [2,1], [2,3]
    - bf16[2,4,4], 2, 1, 0, 2
    - bool[1,2,2], 2, 1, 1, 1
    - f32[0,1,2,2], 2, 1, 0, 1
  rejects: ["f32[1,2,2], 3, 1, 0, 1", "f32[2,2], 1, 1, 0, 1", "f32[1,2,2], 1, 1, 0, 0", "i64[1,2,2], 1, 1, 0, 1"]

- op: col2im
  use: patches
  expect: {self: "[n?, rows, places[0] * places[1]]"}
  let:
    size: per_axis("output_size", output_size, 2, 1)
    places: conv_size(&size, &window)
  require:
    - that: rows > 0 && rows % taps == 0
      else: The {rows} rows must be a positive multiple of a patch's {taps} elements.
  shape: "[n?, rows / taps, ..size]"
  lower: Patches::new(&window, &places, out, self).add_up(self)?
  samples:
    - f32[2,12,9], [4,5], [2,3], 1, 0, 1
    - f32[1,8,6].permute(0,2,1), [5,4], [3,2], [1,2], [2,1], [2,3]
    - f64[1,4]=[1,inf,nan,2], [3,3], 1, 1, 0, 2
    - bool[4,4], [3,3], 2, 1, 0, 1
    - c64[4,1], [2,2], 2, 1, 0, 1
    - f32[0,4,1], [2,2], 2, 1, 0, 1
  rejects: ["f32[1,5,1], [2,2], 2, 1, 0, 1", "f32[1,4,2], [2,2], 2, 1, 0, 1", "f32[4], [2,2], 2, 1, 0, 1"]
