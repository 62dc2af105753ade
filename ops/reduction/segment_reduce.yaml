# Reductions over consecutive runs along one axis.

- op: segment_reduce
  dtypes: [float]
  require:
    - that: indices.is_none()
      else: It takes `lengths` or `offsets`, and not `indices`.
  ignore: [indices]
  let: &segments {segments: "Segments::new(data, reduce, [lengths, offsets], axis)"}
  shape: segments.sizes
  widen: true
  lower: |
    let runs = offsets.or(lengths).unwrap_or(data);
    if offsets.is_none() && !unsafe { segments.check_lengths(data, runs) }
    segments.of_runs(data, runs, initial)
  samples:
    - f32[3,2], 'mean', lengths=i64[3]=[2,0,1]
    - f32[2,3,2], 'max', offsets=i32[2,3]=[0,1,3,1,2,2], axis=1
    - f64[3], 'prod', lengths=i64[3]=[2,0,1], initial=2
    - bf16[3]=[1,nan,2], 'min', lengths=i64[2]=[2,1], initial=1.5
    - f32[3], 'mean', lengths=i64[2]=[0,3], initial=2
  rejects: ["f32[3], 'sum', lengths=i64[2]=1", "f32[3], 'sum'", "f32[3], 'median', lengths=i64[1]=3"]

- op: _segment_reduce_backward
  dtypes: [float]
  let: *segments
  require:
    - that: "[grad, output].iter().all(|x| x.sizes() == segments.sizes && x.dtype() == data.dtype())"
      else: The tensors must be those of one call of `segment_reduce`.
  shape: data.sizes()
  widen: true
  lower: segments.data_gradient([grad, output, data], offsets.or(lengths).unwrap_or(data), initial)
  samples:
    - f32[2]=[1,-1], f32[2]=[2,3], f32[4]=[2,2,3,3], 'max', lengths=i64[2]=2
    - f64[3], f64[3]=[8,0,0], f64[6]=[2,2,0,3,0,0], 'prod', lengths=i64[3]=2, initial=2
    - f32[2,2], f32[2,2], f32[4,2], 'mean', offsets=i64[3]=[1,1,3]
