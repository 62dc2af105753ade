# Pixel and channel shuffles.

- op: pixel_shuffle
  expect: {self: "[..b, c, h, w]"}
  let: {r: upscale_factor}
  require:
    - that: r > 0 && c % (r * r) == 0
      else: The factor, {r}, must be positive, and its square must divide the {c} channels.
  shape: "[..b, c / (r * r), h * r, w * r]"
  strides: suggested_strides(out, self)
  lower: regrouped(self, [c / (r * r), r, r, h, w], [0, 3, 1, 4, 2], out)
  samples: ["f32[2,8,2,3], 2", "f32[1,8,2,3].channels_last(), 2", "i64[9,1,2], 3", "f32[2,1,4,1,2], 2", "f32[0,4,1,1], 2"]
  rejects: ["f32[1,3,2,2], 2", "f32[4,2], 2", "f32[1,4,2,2], 0"]

- op: pixel_unshuffle
  expect: {self: "[..b, c, h, w]"}
  let: {r: downscale_factor}
  require:
    - that: r > 0 && h % r == 0 && w % r == 0
      else: The factor, {r}, must be positive, and divide the height and the width of {self}.
  shape: "[..b, c * (r * r), h / r, w / r]"
  strides: suggested_strides(out, self)
  lower: regrouped(self, [c, h / r, r, w / r, r], [0, 2, 4, 1, 3], out)
  samples: ["f32[2,2,4,6], 2", "f32[1,2,4,6].channels_last(), 2", "i64[1,3,6], 3", "f32[2,1,1,2,4], 2"]
  rejects: ["f32[1,1,3,2], 2", "f32[2,2], 2", "f32[1,1,2,2], 0"]

- op: channel_shuffle
  also: [native_channel_shuffle]
  expect: {self: "[n, c, h, ..rest]"}
  require:
    - that: groups > 0 && c % groups == 0
      else: "{c} channels do not make {groups} groups."
  shape: "[n, c, h, ..rest]"
  strides: suggested_strides(out, self)
  lower: shuffle_channels(self, groups)
  samples: ["f32[2,6,2], 2", "i64[1,6,2,2].channels_last(), 3", "bool[2,2,4].permute(0,2,1), 2"]
  rejects: ["f32[2,4], 2", "f32[1,4,2], 3", "f32[1,4,2], 0"]
