//! An op that may check is a root of its graph, and looks up the user's line at each call. The
//! generator finds these by names alone, so a new rule can give that cost to every op.

use opwright_ir::Strategy;

#[test]
fn only_ops_that_read_indices_and_the_like_may_check() {
    let may_check = |name: &str| {
        let op = opwright_generated::OPS.iter().find(|op| op.name == format!("aten::{name}"));
        match &op.unwrap().strategy {
            Strategy::Lower(lower) => lower.may_check,
            _ => panic!("{name} is not lowered"),
        }
    };
    let common = "add.Tensor addmm cat convolution convolution_backward gelu lstm.input \
        native_batch_norm native_dropout native_layer_norm \
        scaled_dot_product_attention softmax.int sum.dim_IntList";
    let checking: Vec<&str> = common.split_whitespace().filter(|name| may_check(name)).collect();
    assert_eq!(checking, [""; 0]);
    assert!(may_check("embedding"));
}
