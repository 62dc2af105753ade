# Recurrent layers. The flags are has_biases, num_layers, dropout, train, bidirectional and batch_first.

# There are `t` steps, and `runs` of a layer in one direction. A state is `hidden` wide, and an LSTM's cell `inner`.
- template: rnn
  dtypes: [float]
  same_dtype: [input, hx, params]
  expect:
    input: if batch_first { [n, t, features] } else { [t, n, features] }
  let:
    layers: Recurrence::new(cell, has_biases, num_layers, dropout, train, bidirectional, batch_first)
    directions: 1 + i64::from(bidirectional)
    runs: num_layers * directions
  require:
    - {that: t > 0, else: The sequence must have at least one step.}
    - layers.require_parameters(params, features, [hidden, inner])?
  returns:
    output: &output
      shape: if batch_first { [n, t, directions * hidden] } else { [t, n, directions * hidden] }
      strides: layers.output_strides(out)
    h_n: {shape: "[runs, n, hidden]"}
  widen: true
  growth: {work: Each step multiplies matrices.}

- template: with_one_state
  use: rnn
  expect: {hx: "[runs, n, hidden]"}
  let: {inner: hidden}
  lower: layers.run(input, &[hx], params, rng)

- op: lstm.input
  use: rnn
  with: {cell: "RecurrentCell::Lstm"}
  backward: {op: "opwright::lstm_backward"}
  let:
    hidden: lstm_state_width(hx, 0, runs, n)
    inner: lstm_state_width(hx, 1, runs, n)
  returns:
    output: *output
    h_n: {shape: "[runs, n, hidden]"}
    c_n: {shape: "[runs, n, inner]"}
  lower: layers.run(input, hx, params, rng)
  compare: statistics
  growth: {memory: The gates of every step are wider than a projected output.}
  samples:
    - f32[4,2,3], [f32[1,2,2], f32[1,2,2]], [f32[8,3], f32[8,2], f32[8], f32[8]], True, 1, 0, False, False, False
    - f32[2,3,1], [f32[4,2,2], f32[4,2,2]], [f32[8,1], f32[8,2], f32[8,1], f32[8,2], f32[8,4], f32[8,2], f32[8,4], f32[8,2]], False, 2, 0.5, False, True, True
    - f32[2,3,2].permute(1,0,2), [f32[2,2,2], f32[2,2,3]], [f32[12,2], f32[12,2], f32[12], f32[12], f32[2,3], f32[12,2], f32[12,2], f32[12], f32[12], f32[2,3]], True, 1, 0, True, True, False
    - f64[1,1,2], [f64[2,1,1], f64[2,1,2]], [f64[8,2], f64[8,1], f64[1,2], f64[8,1], f64[8,1], f64[1,2]], False, 2, 0, False, False, True
    - f32[2,0,3], [f32[1,0,2], f32[1,0,2]], [f32[8,3], f32[8,2], f32[8], f32[8]], True, 1, 0, False, False, False
    - f32[1,2000,1], [f32[2,2000,1], f32[2,2000,1]], [f32[4,1], f32[4,1], f32[4,1], f32[4,1]], False, 2, 0.5, True, False, False
  rejects:
    - f32[0,2,3], [f32[1,2,2], f32[1,2,2]], [f32[8,3], f32[8,2]], False, 1, 0, False, False, False
    - f32[4,2,3], [f32[1,2,2]], [f32[8,3], f32[8,2]], False, 1, 0, False, False, False
    - f32[4,2,3], [f32[2,2,2], f32[2,2,2]], [f32[8,3], f32[8,2]], False, 2, 0, False, False, False
    - f64[4,2,3], [f64[1,2,2], f64[1,2,2]], [f32[8,3], f32[8,2]], False, 1, 0, False, False, False

- op: gru.input
  use: with_one_state
  with: {cell: "RecurrentCell::Gru"}
  backward: {op: "opwright::gru_backward"}
  samples:
    - f32[4,2,3], f32[1,2,2], [f32[6,3], f32[6,2], f32[6], f32[6]], True, 1, 0, False, False, False
    - f32[2,3,1], f32[4,2,2], [f32[6,1], f32[6,2], f32[6,1], f32[6,2], f32[6,4], f32[6,2], f32[6,4], f32[6,2]], False, 2, 0, True, True, True
    - bf16[2,1,1] in 0..1, bf16[1,1,1] in 1..2, [bf16[3,1] in 0..1, bf16[3,1] in 0..1], False, 1, 0, False, False, False
  rejects:
    - f32[4,2,2], f32[1,2,2], [f32[6,3], f32[6,2]], False, 1, 0, False, False, False

- op: rnn_tanh.input
  use: with_one_state
  with: {cell: "RecurrentCell::Tanh"}
  backward: {op: "opwright::rnn_tanh_backward"}
  samples: &elman
    - f32[4,2,3], f32[1,2,2], [f32[2,3], f32[2,2], f32[2], f32[2]], True, 1, 0, False, False, False
    - f64[2,3,1], f64[4,2,2], [f64[2,1], f64[2,2], f64[2,1], f64[2,2], f64[2,4], f64[2,2], f64[2,4], f64[2,2]], False, 2, 0, False, True, True
  rejects: &no_elman
    - f32[4,2,3], f32[1,3,2], [f32[2,3], f32[2,2]], False, 1, 0, False, False, False

- op: rnn_relu.input
  use: with_one_state
  with: {cell: "RecurrentCell::Relu"}
  backward: {op: "opwright::rnn_relu_backward"}
  samples: *elman
  rejects: *no_elman
