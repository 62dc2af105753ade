# The short-time Fourier transform, and its inverse.

- op: stft
  dtypes: [f32, f64, c64, c128]
  ignore: [align_to_window]
  let:
    hop: hop_length.unwrap_or(n_fft / 4)
    is_complex: self.dtype().is_complex() || window.is_some_and(|window| window.dtype().is_complex())
  require:
    - that: self.rank() == 1 || self.rank() == 2
      else: The input must be a signal, or rows of them.
    - that: (return_complex.is_some() || is_complex) && !(is_complex && onesided == Some(true))
      else: A real signal needs `return_complex`, and a complex one has no one-sided spectrum.
    - that: align_to_window != Some(true)
      else: "`align_to_window` is not supported."
  decompose: |
    let frames = mul::Tensor(unfold(self, -1, n_fft, hop), centred_window(window, win_length, n_fft, self));
    let norm = if normalized { "ortho" } else { "backward" };
    let spectra = mT(if onesided.unwrap_or(!is_complex) { fft_rfft(frames, norm = norm) } else { fft_fft(frames, norm = norm) });
    if return_complex.unwrap_or(true) { spectra } else { view_as_real(spectra) }
  samples:
    - f32[2,16], 4, return_complex=True
    - f64[13], 6, 2, 3, f64[3], True, False, False
    - c64[9], 4, 3, 2
  rejects: ["f32[8], 4", "f32[3], 4, return_complex=True", "f32[8], 4, 1, 4, f32[3], return_complex=True"]

- op: stft.center
  decompose: |
    let padded = if center { squeeze::dim(pad(unsqueeze(self, 0), [n_fft / 2, n_fft / 2], pad_mode), 0) } else { self };
    stft(padded, n_fft, hop_length, win_length, window, normalized, onesided, return_complex, align_to_window)
  samples: ["f32[2,9], 4, 2, return_complex=True"]

- op: istft
  dtypes: [c64, c128]
  expect: {self: "[.., bins, count]"}
  # The number of bins says as much.
  ignore: [onesided]
  let:
    hop: hop_length.unwrap_or(n_fft / 4)
    is_half: onesided.unwrap_or(bins != n_fft)
    total: n_fft + hop * (count - 1)
    start: if center { n_fft / 2 } else { 0 }
    kept: length.unwrap_or(total - 2 * start)
  require:
    - that: self.rank() <= 3 && self.numel() > 0 && bins == if is_half { n_fft / 2 + 1 } else { n_fft }
      else: The input must be one or more spectrograms, with the bins of `n_fft`.
    - that: hop > 0 && hop <= win_length.unwrap_or(n_fft) && !(return_complex && is_half)
      else: The frames must overlap or touch, and a complex signal needs a two-sided spectrum.
  decompose: |
    let (spectra, norm) = (mT(self), if normalized { "ortho" } else { "backward" });
    let frames = if return_complex { fft_ifft(spectra, norm = norm) } else { fft_irfft(spectra, n_fft, norm = norm) };
    let taper = centred_window(window, win_length, n_fft, frames);
    let signal = unfold_backward(mul::Tensor(frames, taper), [..leading(self, 2), total], self.rank() as i64 - 2, n_fft, hop);
    let envelope = unfold_backward(expand(mul::Tensor(taper, taper), [count, n_fft]), [total], 0, n_fft, hop);
    let envelope = slice::Tensor(envelope, 0, start, start + kept);
    _assert_async::msg(all(ge::Scalar(abs(envelope), 1e-11)), "The windows do not cover the signal.");
    constant_pad_nd(div::Tensor(slice::Tensor(signal, -1, start, start + kept), envelope), [0, kept - envelope.numel()])
  samples: ["c64[2,3,5], 4", "c128[6,4], 6, 2, 5, f64[5] in 1..2, True, True, False, 7, True", "c64[4,2], 4, 3, center=False, length=9"]
  rejects: ["f32[3,5], 4", "c64[2,5], 4", "c64[3,5], 4, 1, 4, f32[4]=0"]
