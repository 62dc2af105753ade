- op: torchvision::nms
  schema: nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor
  dtypes: [f32, f64]
  autocast: {cpu: fp32, accelerator: fp32}
  expect: {dets: "[n, 4]", scores: "[n]"}
  require:
    - {that: dets.dtype() == scores.dtype(), else: The boxes and the scores must have one dtype.}
  shape: "[unknown(n)]"
  dtype: i64
  host: {kernel: boxes::nms, reason: The output's size depends on the values.}
  samples:
    - "f32[4,4]=[[0,0,4,4],[1,1,5,5],[0,0,4,3],[8,8,9,9]], f32[4]=[0.5,0.9,0.7,0.1], 0.5"
    - "f32[4,200].permute(1,0), f32[200], 0.1"
    - "f64[60,4] in 0..9, f64[60]=1, 0.2"
    # An overlap of exactly the threshold is kept, unless rounding to `f32` lifts it over.
    - "f32[2,4]=[[0,0,2,1],[0,0,1,1]], f32[2]=[2,1], 0.5"
    - "f32[2,4]=[[0,0,10,1],[0,0,1,1]], f32[2]=[2,1], 0.1"
    - "f32[5,4]=[[0,0,2,2],[0,0,2,2],[0,nan,2,2],[1,1,1,1],[1,1,1,1]], f32[5]=[inf,nan,1,-0.0,0], 0.5"
    - "f32[0,4], f32[0], 0.5"
  rejects: ["f32[2,3], f32[2], 0.5", "f32[2,4], f32[3], 0.5", "f32[2,4], f64[2], 0.5", "bf16[2,4], bf16[2], 0.5"]

- op: torchvision::roi_align
  schema: >-
    roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height,
    SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor
  dtypes: [f16, f32, f64]
  autocast: {cpu: fp32_and_back, accelerator: fp32_and_back}
  expect: {input: "[_, channels, _, _]", rois: "[regions, 5]"}
  require:
    - {that: input.dtype() == rois.dtype(), else: The input and the regions must have one dtype.}
  shape: "[regions, channels, pooled_height, pooled_width]"
  lower: |
    if out.numel() == 0 { zeros(out) } else {
        let pooled = [pooled_height, pooled_width];
        Regions::new(rois, spatial_scale, Images::new(&input.sizes(), [1, 1]), pooled, sampling_ratio, aligned).pool(input)
    }
  samples:
    - "f32[2,3,6,7], f32[3,5]=[[0,1,1,9,8],[1,0.5,2.5,13,11],[1,3,3,3,3]], 0.5, 2, 3, 2, False"
    - "f32[2,3,6,7].channels_last(), f32[3,5]=[[1,-5,-4,3,2],[0,4,3,12,11],[0,5,4,1,2]], 1.0, 3, 2, 3, True"
    - "f64[2,2,9,8], f64[4,5]=[[1,0,0,8,9],[0,2,2,2.5,7],[1,-6,-3,20,30],[0,5,5,1,1]], 1.0, 2, 3, -1, False"
    - "f32[1,2,9,8].permute(0,1,3,2), f32[4,5]=[[0,0,0,8,9],[0,2,2,2,7],[0,5,1,5,6],[0,6,6,1,1]], 1.0, 2, 2, 0, True"
    # Bins of whole sizes, where one rounding more or less changes the count of samples.
    - "f32[1,1,44,44], f32[3,5]=[[0,0,0,210,420],[0,10,30,220,170],[0,70,130,350,340]], 0.1, 7, 7, -1, False"
    # Samples exactly on the edges of the image, and an infinity that only some bins reach.
    - "f32[1,1,2,3]=[1,2,3,4,5,inf], f32[1,5]=[0,-1.5,-1.5,3.5,3.5], 1.0, 5, 5, 1, False"
    - "f16[1,2,4,4], f16[1,5]=[0,0.5,1,3,3.5], 1.0, 2, 2, 2, True"
    - "f32[1,2,1,1], f32[1,5]=[0,0,0,1,1], 1.0, 1, 1, -1, False"
    - "f32[1,2,4,4], f32[0,5], 1.0, 2, 2, -1, False"
  rejects:
    - "f32[1,2,4,4], f32[1,4]=0, 1.0, 2, 2, 2, False"
    - "f32[1,2,4,4], f64[1,5]=0, 1.0, 2, 2, 2, False"
    - "i64[1,2,4,4], i64[1,5]=0, 1.0, 2, 2, 2, False"

- op: torchvision::_roi_align_backward
  schema: >-
    _roi_align_backward(Tensor grad, Tensor rois, float spatial_scale, SymInt pooled_height,
    SymInt pooled_width, SymInt batch_size, SymInt channels, SymInt height, SymInt width,
    int sampling_ratio, bool aligned) -> Tensor
  dtypes: [f16, f32, f64]
  expect: {rois: "[regions, 5]", grad: "[regions, channels, pooled_height, pooled_width]"}
  require:
    - {that: grad.dtype() == rois.dtype(), else: The gradient and the regions must have one dtype.}
  shape: "[batch_size, channels, height, width]"
  lower: |
    if grad.numel() == 0 { zeros(out) } else {
        let pooled = [pooled_height, pooled_width];
        Regions::new(rois, spatial_scale, Images::new(out.sizes(), [1, 1]), pooled, sampling_ratio, aligned).unpool(grad)
    }
  samples:
    - "f32[3,3,2,3], f32[3,5]=[[0,1,1,9,8],[1,0.5,2.5,13,11],[1,3,3,3,3]], 0.5, 2, 3, 2, 3, 6, 7, 2, False"
    - "f32[3,3,3,2].channels_last(), f32[3,5]=[[1,-5,-4,3,2],[0,4,3,12,11],[0,5,4,1,2]], 1.0, 3, 2, 2, 3, 6, 7, 3, True"
    - "f64[4,2,2,3], f64[4,5]=[[1,0,0,8,9],[0,2,2,2.5,7],[1,-6,-3,20,30],[0,5,5,1,1]], 1.0, 2, 3, 2, 2, 9, 8, -1, False"
    - "f32[1,1,1,1].expand(4,2,2,2), f32[4,5]=[[0,0,0,8,9],[0,2,2,2,7],[0,5,1,1,6],[0,6,6,1,1]], 1.0, 2, 2, 1, 2, 8, 9, 0, True"
    - "f32[1,1,1,2]=[inf,1], f32[1,5]=[0,-9,0,3,2], 1.0, 1, 2, 1, 1, 3, 3, 1, False"
    - "f16[1,2,1,1], f16[1,5]=[0,0.5,1,3,3.5], 1.0, 1, 1, 1, 2, 4, 4, 1, True"
    - "f32[0,2,2,2], f32[0,5], 1.0, 2, 2, 1, 2, 4, 4, -1, False"
  rejects: ["f32[1,2,2,2], f64[1,5]=0, 1.0, 2, 2, 1, 2, 4, 4, 2, False"]

- template: pool
  autocast: {accelerator: fp32_and_back}
  dtypes: [f16, f32, f64]
  same_dtype: [input, rois]
  expect: {input: "[_, channels, _, _]", rois: "[regions, 5]"}

- template: unpool
  dtypes: [f16, f32, f64]
  same_dtype: [grad, rois]
  shape: "[batch_size, channels, height, width]"

- op: torchvision::roi_pool
  schema: roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)
  use: pool
  shape: "[regions, channels, pooled_height, pooled_width]"
  returns: {output: {}, argmax: {dtype: i32}}
  lower: |
    if out.0.numel() == 0 { (zeros(out.0), zeros(out.1)) } else {
        Cells::new(rois, spatial_scale, Images::new(&input.sizes(), [1, 1]), [pooled_height, pooled_width], [1, 0]).maxima(input)
    }
  samples:
    - "f32[2,3,6,7], f32[3,5]=[[0,1,1,9,8],[1,0.5,2.5,13,11],[1,3,3,3,3]], 0.5, 2, 3"
    - "f64[2,2,9,8].channels_last(), f64[4,5]=[[1,-2.5,-4,3,2],[0,4,3,22,21],[0,5,4,1,2],[1,30,30,40,40]], 1.0, 3, 2"
    - "f32[1,1,44,44], f32[2,5]=[[0,0,0,200,410],[0,10,30,250,170]], 0.1, 7, 7"
    - "f32[1,1,2,4]=[1,1,nan,-inf,1,nan,nan,-inf], f32[1,5]=[0,0,0,3,1], 1.0, 1, 2"
    - "f16[1,2,4,4], f16[1,5]=[0,0.5,1,3,3.5], 1.0, 2, 2"
    - "f32[1,2,4,4], f32[0,5], 1.0, 2, 2"
  rejects: ["f32[1,2,4,4], f64[1,5]=0, 1.0, 2, 2"]

- op: torchvision::_roi_pool_backward
  schema: >-
    _roi_pool_backward(Tensor grad, Tensor rois, Tensor argmax, float spatial_scale, SymInt pooled_height,
    SymInt pooled_width, SymInt batch_size, SymInt channels, SymInt height, SymInt width) -> Tensor
  use: unpool
  ignore: [spatial_scale, pooled_height, pooled_width]
  expect:
    rois: "[regions, 5]"
    grad: "[regions, channels, pooled_height, pooled_width]"
    argmax: "i32[regions, channels, pooled_height, pooled_width]"
  lower: if grad.numel() == 0 { zeros(out) } else { to_maxima(grad, rois, argmax, out.sizes()) }
  samples:
    - "f32[3,2,2,3], f32[3,5]=[[0,1,1,9,8],[1,0,2,3,1],[1,3,3,3,3]], i32[3,2,2,3] in -1..12, 0.5, 2, 3, 2, 2, 3, 4"
    - "f64[0,2,2,2], f64[0,5], i32[0,2,2,2], 1.0, 2, 2, 1, 2, 4, 4"

# In the position-sensitive ops, each bin has channels of its own.
- template: sensitive_pool
  use: pool
  require:
    - that: pooled_height > 0 && pooled_width > 0 && channels % (pooled_height * pooled_width) == 0
      else: The {channels} channels cannot be shared among {pooled_height} by {pooled_width} bins.
  shape: "[regions, channels / (pooled_height * pooled_width), pooled_height, pooled_width]"
  returns: {output: {}, channel_mapping: {dtype: i32}}

- template: sensitive_unpool
  use: unpool
  # The sizes say all that it would.
  ignore: [channel_mapping]
  expect: {rois: "[regions, 5]", grad: "[regions, each, pooled_height, pooled_width]"}
  require:
    - that: channels == each * pooled_height * pooled_width
      else: The gradient, {grad}, must have an element for each of the {channels} channels.

- op: torchvision::ps_roi_pool
  schema: ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)
  use: sensitive_pool
  # torchvision leaves out the last row and column here, though not in the gradient.
  lower: |
    let pooled = [pooled_height, pooled_width];
    let means = || Cells::new(rois, spatial_scale, Images::new(&input.sizes(), pooled), pooled, [0, 1]).means(input);
    (if out.0.numel() == 0 { zeros(out.0) } else { means() }, channel_mapping(out.1.sizes()))
  samples:
    - "f32[2,12,6,7], f32[3,5]=[[0,1,1,9,8],[1,0.5,2.5,13,11],[1,3,3,3,3]], 0.5, 2, 3"
    - "f64[2,6,9,8].channels_last(), f64[4,5]=[[1,-2.5,-4,3,2],[0,4,3,12,11],[0,5,4,1,2],[1,30,30,40,40]], 1.0, 3, 2"
    - "f32[1,4,4,4], f32[0,5], 1.0, 2, 2"
  rejects: ["f32[1,3,4,4], f32[1,5]=0, 1.0, 2, 2"]

- op: torchvision::_ps_roi_pool_backward
  schema: >-
    _ps_roi_pool_backward(Tensor grad, Tensor rois, Tensor channel_mapping, float spatial_scale, SymInt pooled_height,
    SymInt pooled_width, SymInt batch_size, SymInt channels, SymInt height, SymInt width) -> Tensor
  use: sensitive_unpool
  lower: |
    let pooled = [pooled_height, pooled_width];
    if grad.numel() == 0 { zeros(out) } else { Cells::new(rois, spatial_scale, Images::new(out.sizes(), pooled), pooled, [0, 0]).spread(grad) }
  samples:
    - "f32[3,2,2,1], f32[3,5]=[[0,1,1,9,8],[1,0.5,2.5,15,14],[1,3,3,3,3]], i32[3,2,2,1]=[0,1,2,3,0,1,2,3,0,1,2,3], 0.5, 2, 1, 2, 4, 6, 7"
    - "f64[2,1,2,2], f64[2,5]=[[0,-2.5,-4,3,2],[0,30,30,40,40]], i32[2,1,2,2]=[0,1,2,3,0,1,2,3], 1.0, 2, 2, 1, 4, 4, 5"

- op: torchvision::ps_roi_align
  schema: >-
    ps_roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width,
    int sampling_ratio) -> (Tensor, Tensor)
  use: sensitive_pool
  lower: |
    let pooled = [pooled_height, pooled_width];
    let means = || Regions::new(rois, spatial_scale, Images::new(&input.sizes(), pooled), pooled, sampling_ratio, true).pool_sensitive(input);
    (if out.0.numel() == 0 { zeros(out.0) } else { means() }, channel_mapping(out.1.sizes()))
  samples:
    - "f32[2,12,6,7], f32[3,5]=[[0,1,1,9,8],[1,0.5,2.5,13,11],[1,3,3,3,3]], 0.5, 2, 3, 2"
    - "f64[2,6,9,8].channels_last(), f64[4,5]=[[1,-2.5,-4,3,2],[0,4,3,12,11],[0,7,7,1,1],[1,3,3,3,5]], 1.0, 3, 2, -1"
    - "f32[1,4,4,4], f32[0,5], 1.0, 2, 2, 2"
    - "f32[1,2,2,2]=[nan,1,2,3,inf,5,6,7], f32[1,5]=[[0,1.5,1.5,9,9]], 1.0, 1, 2, 2"
  rejects: ["f32[1,3,4,4], f32[1,5]=0, 1.0, 2, 2, 2"]

- op: torchvision::_ps_roi_align_backward
  schema: >-
    _ps_roi_align_backward(Tensor grad, Tensor rois, Tensor channel_mapping, float spatial_scale, SymInt pooled_height,
    SymInt pooled_width, int sampling_ratio, SymInt batch_size, SymInt channels, SymInt height, SymInt width) -> Tensor
  use: sensitive_unpool
  lower: |
    let pooled = [pooled_height, pooled_width];
    if grad.numel() == 0 { zeros(out) } else {
        Regions::new(rois, spatial_scale, Images::new(out.sizes(), pooled), pooled, sampling_ratio, true).unpool(grad)
    }
  samples:
    - "f32[3,2,2,1], f32[3,5]=[[0,1,1,9,8],[1,0.5,2.5,15,14],[1,3,3,3,3]], i32[3,2,2,1]=[0,1,2,3,0,1,2,3,0,1,2,3], 0.5, 2, 1, 2, 2, 4, 6, 7"
    - "f64[2,1,2,2], f64[2,5]=[[0,-2.5,-4,3,2],[0,1,1,1,4]], i32[2,1,2,2]=[0,1,2,3,0,1,2,3], 1.0, 2, 2, -1, 1, 4, 4, 5"

- op: torchvision::box_iou_rotated
  schema: box_iou_rotated(Tensor boxes1, Tensor boxes2) -> Tensor
  dtypes: [f32, f64]
  same_dtype: [boxes1, boxes2]
  expect: {boxes1: "[n, 5]", boxes2: "[m, 5]"}
  shape: "[n, m]"
  dtype: f32
  lower: cast(rotated_overlaps(boxes1, boxes2), f32)
  samples:
    - "f64[9,5] in 1..90, f64[8,5] in 1..90"
    - "f32[5,3] in 10..60.permute(1,0), f32[4,5] in 10..60"
    # The same box, one within it, one that touches it, and an empty one.
    - "f32[1,5]=[0,0,4,2,0], f32[6,5]=[[0,0,4,2,0],[0,0,2,4,90],[0,0,1,1,-30],[4,0,4,2,0],[1,0,4,2,180],[0,0,0,2,0]]"
    - "f32[0,5], f32[2,5]"
