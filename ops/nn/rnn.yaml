# Recurrent layers. The flags are has_biases, num_layers, dropout, train, bidirectional and batch_first.

- op: lstm.input
  backward: {op: "opwright::lstm_backward", saves: [input, hx, params]}
  dtypes: [float]
  let:
    layers: Recurrence::new(RecurrentCell::Lstm, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  rule: layers.outputs(input, hx, params)?
  widen: true
  lower: layers.run(input, hx, params, rng)
  compare: statistics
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
  backward: {op: "opwright::gru_backward", saves: [input, hx, params]}
  dtypes: [float]
  let:
    layers: Recurrence::new(RecurrentCell::Gru, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  rule: layers.outputs(input, std::slice::from_ref(hx), params)?
  widen: true
  lower: layers.run(input, &[hx], params, rng)
  samples:
    - f32[4,2,3], f32[1,2,2], [f32[6,3], f32[6,2], f32[6], f32[6]], True, 1, 0, False, False, False
    - f32[2,3,1], f32[4,2,2], [f32[6,1], f32[6,2], f32[6,1], f32[6,2], f32[6,4], f32[6,2], f32[6,4], f32[6,2]], False, 2, 0, True, True, True
    - bf16[2,1,1] in 0..1, bf16[1,1,1] in 1..2, [bf16[3,1] in 0..1, bf16[3,1] in 0..1], False, 1, 0, False, False, False
  rejects:
    - f32[4,2,2], f32[1,2,2], [f32[6,3], f32[6,2]], False, 1, 0, False, False, False

- op: rnn_tanh.input
  backward: {op: "opwright::rnn_tanh_backward", saves: [input, hx, params]}
  dtypes: [float]
  let:
    layers: Recurrence::new(RecurrentCell::Tanh, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  rule: layers.outputs(input, std::slice::from_ref(hx), params)?
  widen: true
  lower: layers.run(input, &[hx], params, rng)
  samples: &elman
    - f32[4,2,3], f32[1,2,2], [f32[2,3], f32[2,2], f32[2], f32[2]], True, 1, 0, False, False, False
    - f64[2,3,1], f64[4,2,2], [f64[2,1], f64[2,2], f64[2,1], f64[2,2], f64[2,4], f64[2,2], f64[2,4], f64[2,2]], False, 2, 0, False, True, True
  rejects: &no_elman
    - f32[4,2,3], f32[1,3,2], [f32[2,3], f32[2,2]], False, 1, 0, False, False, False

- op: rnn_relu.input
  backward: {op: "opwright::rnn_relu_backward", saves: [input, hx, params]}
  dtypes: [float]
  let:
    layers: Recurrence::new(RecurrentCell::Relu, has_biases, num_layers, dropout, train, bidirectional, batch_first)
  rule: layers.outputs(input, std::slice::from_ref(hx), params)?
  widen: true
  lower: layers.run(input, &[hx], params, rng)
  samples: *elman
  rejects: *no_elman
