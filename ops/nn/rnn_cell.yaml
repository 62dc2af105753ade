# One step of a recurrent layer. PyTorch has the fused cells only for devices other than the CPU,
# and has no forward mode for them.

- op: _thnn_fused_lstm_cell
  dtypes: [float]
  same_dtype: [input_gates, hidden_gates, cx, input_bias, hidden_bias]
  expect:
    cx: "[batch, width]"
    input_gates: "[batch, 4 * width]"
    hidden_gates: "[batch, 4 * width]"
    input_bias: "[4 * width]"
    hidden_bias: "[4 * width]"
  returns:
    hy: {shape: "[batch, width]"}
    cy: {shape: "[batch, width]"}
    workspace: {shape: "[batch, 4 * width]"}
  widen: true
  lower: RecurrentCell::Lstm.step(with_bias(input_gates, input_bias), with_bias(hidden_gates, hidden_bias), [cx; 2])
  expansion: |
    (lambda i, f, g, o: (lambda cy: (o.sigmoid() * cy.tanh(), cy, torch.cat([i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()], 1)))
        (f.sigmoid() * cx + i.sigmoid() * g.tanh()))
    (*sum((bias for bias in [input_bias, hidden_bias] if bias is not None), input_gates + hidden_gates).chunk(4, 1))
  samples: ["f32[2,12], f32[2,12], f32[2,3], f32[12], f32[12]", "f64[1,8], f64[1,8], f64[1,2]"]
  rejects: ["f32[2,8], f32[2,8], f32[2,3]"]

- op: _thnn_fused_lstm_cell_backward_impl
  dtypes: [float]
  same_dtype: [cx, cy, workspace, grad_hy, grad_cy]
  expect:
    cx: "[batch, width]"
    cy: "[batch, width]"
    grad_hy: "[batch, width]"
    grad_cy: "[batch, width]"
    workspace: "[batch, 4 * width]"
  let: {has_gradient: grad_hy.or(grad_cy).is_some()}
  returns:
    grad_gates: {shape: "[batch, 4 * width]", when: has_gradient}
    grad_cx: {shape: "[batch, width]", when: has_gradient}
    grad_bias: {shape: "[4 * width]", when: has_gradient && has_bias}
  widen: true
  lower: |
    let gradient = [grad_hy.unwrap_or(zeros(cx)), grad_cy.unwrap_or(zeros(cx))];
    let ([d_gates, _], [_, d_cell]) = RecurrentCell::Lstm.step_back(gradient, workspace, [cx, cy]);
    (d_gates, d_cell, sum_over(d_gates, &[0]))
  # PyTorch's other gradient of this cell takes the gates before their activations.
  expansion: |
    (lambda i, f, g, o: aten._thnn_differentiable_lstm_cell_backward(
        grad_hy, grad_cy, torch.cat([i.logit(), f.logit(), g.atanh(), o.logit()], 1), torch.zeros_like(workspace),
        *[workspace.new_zeros(workspace.size(1)) if has_bias else None] * 2, cx, cy)[1:4])(*workspace.chunk(4, 1))
  samples:
    - f32[2,3], f32[2,3], f32[2,3], f32[2,3], f32[2,12] in 0.1..0.9, True
    - f64[2,1], None, f64[2,1], f64[2,1], f64[2,4] in 0.1..0.9, False
    - None, f32[1,2], f32[1,2], f32[1,2], f32[1,8] in 0.1..0.9, True
  rejects: ["f32[2,3], None, f32[2,3], f32[2,3], f32[2,8], True"]

- op: _thnn_fused_gru_cell
  dtypes: [float]
  same_dtype: [input_gates, hidden_gates, hx, input_bias, hidden_bias]
  expect:
    hx: "[batch, width]"
    input_gates: "[batch, 3 * width]"
    hidden_gates: "[batch, 3 * width]"
    input_bias: "[3 * width]"
    hidden_bias: "[3 * width]"
  returns: {hy: {shape: "[batch, width]"}, workspace: {shape: "[batch, 5 * width]"}}
  widen: true
  lower: |
    let ([hidden, _], workspace) =
        RecurrentCell::Gru.step(with_bias(input_gates, input_bias), with_bias(hidden_gates, hidden_bias), [hx; 2]);
    (hidden, workspace)
  expansion: |
    (lambda a, b: (lambda r, z: (lambda n: (n + z * (hx - n), torch.cat([r, z, n, hx, b[2]], 1)))((a[2] + r * b[2]).tanh()))
        ((a[0] + b[0]).sigmoid(), (a[1] + b[1]).sigmoid()))
    (*[(gates if bias is None else gates + bias).chunk(3, 1) for gates, bias in [(input_gates, input_bias), (hidden_gates, hidden_bias)]])
  samples: ["f32[2,9], f32[2,9], f32[2,3], f32[9], f32[9]", "f64[1,6], f64[1,6], f64[1,2]"]
  rejects: ["f32[2,6], f32[2,6], f32[2,3]"]

- op: _thnn_fused_gru_cell_backward
  dtypes: [float]
  same_dtype: [grad_hy, workspace]
  expect: {grad_hy: "[batch, width]", workspace: "[batch, 5 * width]"}
  returns:
    grad_input_gates: {shape: "[batch, 3 * width]"}
    grad_hidden_gates: {shape: "[batch, 3 * width]"}
    grad_hx: {shape: grad_hy.sizes()}
    grad_input_bias: {shape: "[3 * width]", when: has_bias}
    grad_hidden_bias: {shape: "[3 * width]", when: has_bias}
  widen: true
  lower: |
    let (shares, [d_hidden, _]) = RecurrentCell::Gru.step_back([grad_hy; 2], workspace, [grad_hy; 2]);
    (shares, d_hidden, shares.map(|share| sum_over(share, &[0])))
  expansion: |
    (lambda r, z, n, hx, hn: aten._thnn_differentiable_gru_cell_backward(
        grad_hy, torch.cat([r.logit(), z.logit(), n.atanh() - r * hn], 1), torch.cat([0 * r, 0 * z, hn], 1), hx,
        *[hx.new_zeros(3 * hx.size(1)) if has_bias else None] * 2))(*workspace.chunk(5, 1))
  samples: ["f32[2,3], f32[2,15] in 0.1..0.9, True", "f64[2,1], f64[2,5] in 0.1..0.9, False"]
  rejects: ["f32[2,3], f32[2,10], True"]

- op: lstm_cell
  require:
    - that: hx.len() == 2
      else: "`hx` must have the hidden and the cell state."
  decompose: |
    let (hy, cy, _) = _thnn_fused_lstm_cell(linear(input, w_ih, b_ih), linear(&hx[0], w_hh, b_hh), &hx[1]);
    (hy, cy)
  samples: ["f32[2,3], [f32[2,2], f32[2,2]], f32[8,3], f32[8,2], f32[8], f32[8]", "f64[1,1], [f64[1,2], f64[1,2]], f64[8,1], f64[8,2]"]
  rejects: ["f32[2,3], [f32[2,2]], f32[8,3], f32[8,2]", "f32[2,3], [f32[1,2], f32[1,2]], f32[8,3], f32[8,2]"]

- op: gru_cell
  decompose: _thnn_fused_gru_cell(linear(input, w_ih, b_ih), linear(hx, w_hh, b_hh), hx).0
  samples: ["f32[2,3], f32[2,2], f32[6,3], f32[6,2], f32[6], f32[6]", "f64[1,1], f64[1,2], f64[6,1], f64[6,2]"]
  rejects: ["f32[2,3], f32[1,2], f32[6,3], f32[6,2]"]

- op: rnn_tanh_cell
  expect: &one_batch {input: "[batch, _]", hx: "[batch, _]"}
  decompose: tanh(add::Tensor(linear(hx, w_hh, b_hh), linear(input, w_ih, b_ih)))
  samples: &elman ["f32[2,3], f32[2,2], f32[2,3], f32[2,2], f32[2], f32[2]", "f64[1,1], f64[1,2], f64[2,1], f64[2,2]"]
  rejects: &no_elman ["f32[2,3], f32[1,2], f32[2,3], f32[2,2]"]

- op: rnn_relu_cell
  expect: *one_batch
  decompose: relu(add::Tensor(linear(hx, w_hh, b_hh), linear(input, w_ih, b_ih)))
  samples: *elman
  rejects: *no_elman
