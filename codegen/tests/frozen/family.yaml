# Part of a frozen registry. Its formulas only have to pass the check, and are never run.

- op: add.Tensor
  also: [add.Scalar]
  kind: pointwise
  promote: {args: [self, other], unrounded: [other]}
  widen: true
  out: cast
  out_apart: false
  static: [alpha]
  from_cpu: [other]
  require: [{that: self.rank() < 9, else: Too many axes.}]
  lower: self + other * alpha
  tolerance: 1e-4
  samples: ["f32[2,2].permute(1,0), bf16[2] in 0.5..=1, alpha=2", "c64[1].conj(), 1+2j"]
  rejects: ["f32[2], f32[3]"]

- op: sum.dim_IntList
  kind: reduction
  promote: {to: i64}
  without: [sum.IntList_out]
  lower: sum_over(self, axes)
  samples: ["bool[3]=[1,0,1], [0]", "f64[4].slice(0,0,4,2), None, dtype=f16"]

- op: native_batch_norm
  dtypes: [float]
  expect: {input: "[_, channels, ..]"}
  let: {saved: "if training { channels } else { 0 }"}
  returns:
    output: {like: input, strides: contiguous}
    mean: {shape: "[saved]", dtype: f32, when: training}
    inverse_deviation: {rule: input.clone(), on_cpu: true}
  mutates: {running_mean: training, running_var: training}
  without: [native_batch_norm.out]
  host: {reason: Only PyTorch has it.}
  samples: ["f32[2,2,1,2].channels_last(), None, None, f32[2], f32[2]=1, True, 0.1, 1e-5"]

- op: repeat_interleave.Tensor
  shape: "[known_or_unknown(output_size)]"
  without: [repeat_interleave.Tensor_out]
  lower: run_indices(repeats, out)
  host: {when: output_size.is_none(), kernel: search::run_indices, reason: Its size is unknown.}
  samples: ["i64[2]=[2,1]"]

- op: type_as
  aliases: [self]
  ignore: [other]
  decompose: add::Tensor(self, self, alpha = 0)
  samples: ["i8[1].expand(2), i8[].cpu()"]

- op: unbind.int
  without: [unbind_copy.int]
  view: unbound(self, dim)
  samples: ["u8[2,1]"]

- op: sym_size.int
  read: self.sizes()[dim as usize]
  samples: &first ["f32[2,3], 0"]

- op: sym_stride.int
  read: self.strides()[dim as usize]
  compare: magnitudes
  samples: *first

- op: rand
  kind: factory
  without: [rand.out]
  host: {reason: Only PyTorch has it.}
  compare: statistics
  samples: ["[1000], layout=strided, device=device"]

- op: empty_like
  kind: like
  without: [empty_like.out]
  lower: zeros(out)
  compare: metadata
  samples: ["f32[1], memory_format=contiguous_format"]

- op: frozen::twice
  schema: twice(Tensor x, str mode="plain") -> Tensor
  replaces: false
  backward: {op: add.Tensor, saves: [x, result]}
  ignore: [mode]
  decompose: add::Tensor(x, x)
  reference: x * 2
  samples: ["f32[3]=[nan,-inf,2], 'other'"]
