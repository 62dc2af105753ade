# Pixel and channel shuffles.

- op: pixel_shuffle
  expect: {self: "[.., c, h, w]"}
  rule: pixels_shuffled(self, [c, h, w], upscale_factor)
  lower: |
    let r = upscale_factor;
    regrouped(self, [c / (r * r), r, r, h, w], [0, 3, 1, 4, 2], out)
  samples: ["f32[2,8,2,3], 2", "f32[1,8,2,3].channels_last(), 2", "i64[9,1,2], 3", "f32[2,1,4,1,2], 2", "f32[0,4,1,1], 2"]
  rejects: ["f32[1,3,2,2], 2", "f32[4,2], 2", "f32[1,4,2,2], 0"]

- op: pixel_unshuffle
  expect: {self: "[.., c, h, w]"}
  rule: pixels_unshuffled(self, [c, h, w], downscale_factor)
  lower: |
    let r = downscale_factor;
    regrouped(self, [c, h / r, r, w / r, r], [0, 2, 4, 1, 3], out)
  samples: ["f32[2,2,4,6], 2", "f32[1,2,4,6].channels_last(), 2", "i64[1,3,6], 3", "f32[2,1,1,2,4], 2"]
  rejects: ["f32[1,1,3,2], 2", "f32[2,2], 2", "f32[1,1,2,2], 0"]

- op: channel_shuffle
  also: [native_channel_shuffle]
  rule: channels_shuffled(self, groups)
  lower: shuffle_channels(self, groups)
  samples: ["f32[2,6,2], 2", "i64[1,6,2,2].channels_last(), 3", "bool[2,2,4].permute(0,2,1), 2"]
  rejects: ["f32[2,4], 2", "f32[1,4,2], 3", "f32[1,4,2], 0"]
