# Einstein summation.

- op: einsum
  let: {plan: "Einsum::new(equation, tensors, path)"}
  decompose: |
    let mut operands = Vec::new();
    for (x, aligned) in tensors.iter().zip(&plan.aligned) {
        operands.push(as_strided(x, aligned.sizes(), aligned.strides()));
    }
    let mut result = operands[0];
    for step in &plan.products {
        let mut pair = [result; 2];
        for (x, factor) in pair.iter_mut().zip(&step.factors) {
            *x = operands[factor.operand];
            if !factor.summed.is_empty() { *x = sum::dim_IntList(*x, &factor.summed[..], true); }
            if !step.is_pointwise { *x = reshape(permute(*x, &step.grouping[..]), factor.matrices); }
        }
        result = if step.is_pointwise { mul::Tensor(pair[0], pair[1]) } else {
            permute(view(bmm(pair[0], pair[1]), &step.sizes[..]), step.alignment())
        };
        operands.push(result);
    }
    let is_summed = operands.len() > 1 || plan.summed.is_empty();
    if is_summed { squeeze::dims(result, &plan.summed[..]) } else { sum::dim_IntList(result, &plan.summed[..]) }
  aliases: [tensors]
  growth: {memory: A product of two operands can be larger than all of them.}
  samples:
    - "'bhqd,bhkd->bqhk', [f32[2,3,2,4], f32[2,3,2,4]]"
    - "'ij,jk->ki', [f32[2,3], f32[4,3].permute(1,0)]"
    - "'b...c, Ac', [f32[2,2,1,3], f32[4,3]]"
    - "'...ij,...jk->...ik', [f32[2,1,2,3], f32[3,3,2]]"
    - "'bhwc,hkc->bhwk', [f32[2,2,3,2], f32[2,3,2]]"
    - "'i,j->ji', [f32[2], i64[3]]"
    - "'dEd,db...a->aEd...b', [f64[2,3,2], f64[2,3,1,2,1]]"
    - "'...,e,...cbda->dc...aeb', [f64[], f64[2], f64[2,1,2,1,2,1].permute(3,5,1,4,0,2)], path=[2,0,1,0]"
    - "'ijx,jky->k', [f32[2,3,2], f32[3,2,3]]"
    - "'ij,ij->', [f32[2,3], f32[1,3]]"
    - "'ab,bc,cd->da', [f32[2,3], f32[3,2], f32[2,4]]"
    - "'ab,bc,cd->ad', [f32[2,3], f32[3,2], f32[2,4]], path=[1,2,0,1]"
    - "'nchw->nhwc', [f32[2,3,2,2]]"
    - "'iij->ji', [f32[3,3,2]]"
    - "'ii', [i32[3,3]]"
    - "'ij,jk', [f32[2,0], f32[0,3]]"
    - "',->', [f32[], f64[]]"
  rejects:
    - "'ij,jk', [f32[2,3]]"
    - "'ij,jk', [f32[2,3], f32[2,3]]"
    - "'ijk', [f32[2,3]]"
    - "'ii', [f32[2,3]]"
    - "'ij->ii', [f32[2,2]]"
    - "'ij->k', [f32[2,2]]"
    - "'i..', [f32[2]]"
    - "'i,i', [f32[2], f64[2]]"
    - "'i,i', [f32[2], f32[2]], path=[0,2]"
