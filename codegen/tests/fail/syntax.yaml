- op: sin
  kind: pointwise
  lower: sin(self)
  lower: cos(self)

- op: cos
  kind: pointwise
   lower: cos(self)
