# The gradients of whole recurrent layers, which PyTorch would otherwise expand step by step.

# The sizes are named as in rnn.yaml.
- template: rnn_backward
  dtypes: [float]
  expect:
    input: if batch_first { [n, t, features] } else { [t, n, features] }
  let:
    layers: Recurrence::new(cell, has_biases, num_layers, dropout, train, bidirectional, batch_first)
    directions: 1 + i64::from(bidirectional)
    runs: num_layers * directions
  require:
    - {that: t > 0, else: The sequence must have at least one step.}
    - layers.require_parameters(params, features, [hidden, inner])?
  widen: true
  growth: {work: Each step multiplies matrices.}

- template: with_one_state
  use: rnn_backward
  same_dtype: [input, hx, params, grad_output, grad_h_n]
  expect:
    hx: "[runs, n, hidden]"
    grad_output: &output if batch_first { [n, t, directions * hidden] } else { [t, n, directions * hidden] }
    grad_h_n: "[runs, n, hidden]"
  let: {inner: hidden}
  rule: gradients_of([input, hx].into_iter().chain(params))
  lower: layers.gradients(&[grad_output, grad_h_n], input, &[hx], params, rng)

- op: opwright::lstm_backward
  schema: >-
    lstm_backward(Tensor? grad_output, Tensor? grad_h_n, Tensor? grad_c_n, Tensor input, Tensor[] hx, Tensor[] params,
    bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
  use: rnn_backward
  with: {cell: "RecurrentCell::Lstm"}
  same_dtype: [input, hx, params, grad_output, grad_h_n, grad_c_n]
  expect: {grad_output: *output, grad_h_n: "[runs, n, hidden]", grad_c_n: "[runs, n, inner]"}
  let:
    hidden: lstm_state_width(hx, 0, runs, n)
    inner: lstm_state_width(hx, 1, runs, n)
  rule: gradients_of([input].into_iter().chain(hx).chain(params))
  lower: layers.gradients(&[grad_output, grad_h_n, grad_c_n], input, hx, params, rng)
  reference: |
    gradients(aten.lstm.input, [grad_output, grad_h_n, grad_c_n], input, hx, params, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  tolerance: 1e-5
  growth: {memory: The gates of every step are wider than a projected output.}
  samples:
    - f32[4,2,2], f32[1,2,2], f32[1,2,2], f32[4,2,3], [f32[1,2,2], f32[1,2,2]], [f32[8,3], f32[8,2], f32[8], f32[8]], True, 1, 0, True, False, False
    - f64[2,3,4], None, None, f64[2,3,1], [f64[4,2,2], f64[4,2,2]], [f64[8,1], f64[8,2], f64[8,1], f64[8,2], f64[8,4], f64[8,2], f64[8,4], f64[8,2]], False, 2, 0.5, False, True, True
    - f64[3,2,4], f64[2,2,2], None, f64[2,3,2].permute(1,0,2), [f64[2,2,2], f64[2,2,3]], [f64[12,2], f64[12,2], f64[12], f64[12], f64[2,3], f64[12,2], f64[12,2], f64[12], f64[12], f64[2,3]], True, 1, 0, True, True, False
    - None, None, f64[2,1,2], f64[1,1,2], [f64[2,1,1], f64[2,1,2]], [f64[8,2], f64[8,1], f64[1,2], f64[8,1], f64[8,1], f64[1,2]], False, 2, 0, True, False, True
  rejects:
    - f32[4,2,3], None, None, f32[4,2,3], [f32[1,2,2], f32[1,2,2]], [f32[8,3], f32[8,2]], False, 1, 0, True, False, False

- op: opwright::gru_backward
  schema: >-
    gru_backward(Tensor? grad_output, Tensor? grad_h_n, Tensor input, Tensor hx, Tensor[] params,
    bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
  use: with_one_state
  with: {cell: "RecurrentCell::Gru"}
  reference: |
    gradients(aten.gru.input, [grad_output, grad_h_n], input, hx, params, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  tolerance: 1e-5
  samples:
    - f32[4,2,2], f32[1,2,2], f32[4,2,3], f32[1,2,2], [f32[6,3], f32[6,2], f32[6], f32[6]], True, 1, 0, True, False, False
    - f64[2,3,4], None, f64[2,3,1], f64[4,2,2], [f64[6,1], f64[6,2], f64[6,1], f64[6,2], f64[6,4], f64[6,2], f64[6,4], f64[6,2]], False, 2, 0, True, True, True
    - f64[2,1,1], f64[2,1,1], f64[2,1,1], f64[2,1,1], [f64[3,1], f64[3,1], f64[3,1], f64[3,1]], False, 2, 1, True, False, False

- op: opwright::rnn_tanh_backward
  schema: >-
    rnn_tanh_backward(Tensor? grad_output, Tensor? grad_h_n, Tensor input, Tensor hx, Tensor[] params,
    bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
  use: with_one_state
  with: {cell: "RecurrentCell::Tanh"}
  reference: |
    gradients(aten.rnn_tanh.input, [grad_output, grad_h_n], input, hx, params, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  samples: &elman
    - f64[4,2,2], f64[1,2,2], f64[4,2,3], f64[1,2,2], [f64[2,3], f64[2,2], f64[2], f64[2]], True, 1, 0, True, False, False
    - f64[2,3,4], None, f64[2,3,1], f64[4,2,2], [f64[2,1], f64[2,2], f64[2,1], f64[2,2], f64[2,4], f64[2,2], f64[2,4], f64[2,2]], False, 2, 0, True, True, True

- op: opwright::rnn_relu_backward
  schema: >-
    rnn_relu_backward(Tensor? grad_output, Tensor? grad_h_n, Tensor input, Tensor hx, Tensor[] params,
    bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> Tensor[]
  use: with_one_state
  with: {cell: "RecurrentCell::Relu"}
  reference: |
    gradients(aten.rnn_relu.input, [grad_output, grad_h_n], input, hx, params, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  samples: *elman
