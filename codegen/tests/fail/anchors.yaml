# With an anchor defined twice, the last entry would get the samples of `cos`.
- {op: neg, kind: pointwise, lower: -self, samples: &usual ["f32[2]"]}
- op: sin
  kind: pointwise
  lower: sin(self)
  samples: # not &this
    &usual
    - f32[3]
- {op: cos, kind: pointwise, lower: cos(self), samples: &other ["f32[4]"]}
- {op: abs, kind: pointwise, lower: abs(self), samples: *usual}
