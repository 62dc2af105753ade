# Windows for signals: Hann, Hamming, Bartlett, Blackman and Kaiser.

- op: hamming_window.periodic_alpha_beta
  kind: factory
  dtypes: [float]
  shape: "[window_length]"
  lower: cast(cosine_window(window_length, periodic, alpha, beta), promoted)
  samples: ["6, True, 0.6, 0.4", "5, False, 0.5, 0.5, dtype=f64", "1, True, 0.5, 0.5", "0, True, 0.5, 0.5"]
  rejects: ["-1, True, 0.5, 0.5", "4, True, 0.5, 0.5, dtype=i64"]

- op: hamming_window.periodic
  decompose: hamming_window::periodic_alpha_beta(window_length, periodic, 0.54, 0.46, dtype = dtype)
  samples: &periodic ["6, True", "5, False, dtype=f64"]

- op: hamming_window
  decompose: hamming_window::periodic(window_length, true, dtype = dtype)
  samples: ["6"]

- op: hann_window.periodic
  decompose: hamming_window::periodic_alpha_beta(window_length, periodic, 0.5, 0.5, dtype = dtype)
  samples: *periodic

- op: hann_window
  decompose: hann_window::periodic(window_length, true, dtype = dtype)
  samples: ["6"]

- op: hamming_window.periodic_alpha
  decompose: hamming_window::periodic_alpha_beta(window_length, periodic, alpha, 0.46, dtype = dtype)
  samples: ["6, True, 0.6"]

- op: bartlett_window.periodic
  kind: factory
  dtypes: [float]
  shape: "[window_length]"
  lower: cast(1 - abs(window_places(window_length, periodic)), promoted)
  samples: &lengths ["6, True", "5, False, dtype=f64", "1, True"]
  rejects: ["-1, True"]

- op: bartlett_window
  decompose: bartlett_window::periodic(window_length, true, dtype = dtype)
  samples: ["6"]

- op: blackman_window.periodic
  kind: factory
  dtypes: [float]
  shape: "[window_length]"
  lower: |
    let angles = window_places(window_length, periodic) * PI;
    cast(0.42 + 0.5 * cos(angles) + 0.08 * cos(2 * angles), promoted)
  samples: *lengths

- op: blackman_window
  decompose: blackman_window::periodic(window_length, true, dtype = dtype)
  samples: ["6"]

- op: kaiser_window.beta
  kind: factory
  dtypes: [float]
  shape: "[window_length]"
  lower: |
    let (places, beta) = (window_places(window_length, periodic), abs(cast(beta, f64)));
    let height = beta * sqrt(1 - places * places);
    cast(pointwise::scaled_bessel_i(height, 0) / pointwise::scaled_bessel_i(full(height, beta), 0) * exp(height - beta), promoted)
  samples: ["6, True, 3", "5, False, 14, dtype=f64", "1, True, 2"]

- op: kaiser_window.periodic
  decompose: kaiser_window::beta(window_length, periodic, 12.0, dtype = dtype)
  samples: *periodic

- op: kaiser_window
  decompose: kaiser_window::periodic(window_length, true, dtype = dtype)
  samples: ["6"]
