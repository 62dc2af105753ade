- op: torchvision::nms
  schema: nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor
  dtypes: [f32, f64]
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
  expect: {input: "[_, channels, _, _]", rois: "[regions, 5]"}
  require:
    - {that: input.dtype() == rois.dtype(), else: The input and the regions must have one dtype.}
  shape: "[regions, channels, pooled_height, pooled_width]"
  lower: |
    if out.numel() == 0 { zeros(out) } else {
        let pooled = [pooled_height, pooled_width];
        Regions::new(rois, spatial_scale, &input.sizes(), pooled, sampling_ratio, aligned).pool(input)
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
        Regions::new(rois, spatial_scale, out.sizes(), pooled, sampling_ratio, aligned).unpool(grad)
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
