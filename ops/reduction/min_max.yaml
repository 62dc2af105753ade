# The largest and the least elements, and where they are.

- op: amax
  kind: reduction
  dtypes: [bool, int, float]
  require: ["require_elements_along(self, axes)"]
  lower: max_over(self, axes)
  samples: &extremes_over
    - f32[2,3,4].permute(2,0,1), [0,-1], True
    - f32[3,3]=[nan,1,2,1,2,nan,-inf,inf,0], [1]
    - f32[40]=[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,nan,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2]
    - bf16[5]
    - u8[2,3], [0]
    - bool[2,3], [1]
    - f32[0,3], [1]
    - i64[], [0]
  rejects: &no_extremes_over ["f32[0,3], [0]", "f32[0,3]", "f32[2], [1]", "c64[2]"]

- op: amin
  kind: reduction
  dtypes: [bool, int, float]
  require: ["require_elements_along(self, axes)"]
  lower: min_over(self, axes)
  samples: *extremes_over
  rejects: *no_extremes_over

- op: max
  out: cast
  decompose: amax(self)
  samples: &extremes ["f32[2,3].permute(1,0)", "f32[3]=[1,nan,2]", "i32[4]", "bool[2]", "f16[]"]
  rejects: ["f32[0,2]"]

- op: min
  out: cast
  decompose: amin(self)
  samples: *extremes
  rejects: ["f32[0,2]"]

- op: aminmax
  out_apart: true
  also: [_aminmax, _aminmax.dim]
  kind: reduction
  dtypes: [bool, int, float]
  require: ["require_elements_along(self, axes)"]
  returns: {min: {}, max: {}}
  lower: (min_over(self, axes), max_over(self, axes))
  samples: ["f32[2,3,4].permute(2,0,1), dim=1", "f32[2,2]=[nan,1,-inf,2], dim=-1, keepdim=True", "i64[2,3], keepdim=True", "bool[2,3], dim=0", "bf16[], dim=0", "f32[0,3], dim=1"]
  rejects: ["f32[0,3]", "f32[0,3], dim=0", "f32[2], dim=1", "c64[2]"]

- op: max.dim
  kind: reduction
  dtypes: [bool, int, float]
  require: ["require_elements_along(self, axes)"]
  returns: {values: {}, indices: {dtype: i64}}
  lower: (max_over(self, axes), position_of_extreme(self, axes, true))
  samples: &extremes_along
    - f32[2,3,4].permute(2,0,1), 1
    - f32[4,3]=[1,nan,nan,2,2,2,-inf,-inf,-inf,-0.0,0,inf], -1, True
    - i8[2,40] in 0..3, 1
    - bool[3,2], 0
    - bf16[5], 0
    - f32[0,3], 1
    - f64[], 0
  rejects: &no_extremes_along ["f32[0,3], 0", "f32[2], 1", "c64[2], 0"]

- op: min.dim
  kind: reduction
  dtypes: [bool, int, float]
  require: ["require_elements_along(self, axes)"]
  returns: {values: {}, indices: {dtype: i64}}
  lower: (min_over(self, axes), position_of_extreme(self, axes, false))
  samples: *extremes_along
  rejects: *no_extremes_along

- op: argmax
  kind: reduction
  dtypes: [int, float]
  require: ["require_elements_along(self, axes)"]
  dtype: i64
  lower: position_of_extreme(self, axes, true)
  samples: &positions
    - f32[2,3,4].permute(2,0,1)
    - f32[3,3]=[1,nan,nan,2,2,2,-inf,inf,-inf], 1
    - i64[2,3] in 0..2.permute(1,0), None, True
    - f16[2,3], -2, True
    - f32[0,3], 1
    - u8[]
  rejects: &no_positions ["f32[0,3]", "f32[0,3], 0", "bool[2]", "f32[2], 1"]

- op: argmin
  kind: reduction
  dtypes: [int, float]
  require: ["require_elements_along(self, axes)"]
  dtype: i64
  lower: position_of_extreme(self, axes, false)
  samples: *positions
  rejects: *no_positions
