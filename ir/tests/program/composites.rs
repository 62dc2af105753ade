use crate::{Inputs, instructions, program, program_without};
use opwright_ir::*;

fn rms_norm(x: Value, eps: Value, weight: Option<Value>) -> Value {
    composite(Composite::RmsNorm { axes: vec![0] }, [x, eps], [weight], |[x, eps], [weight]| {
        let scaled = x / sqrt(sum_over(x * x, &[0]) / x.numel() + eps);
        [weight.map_or(scaled, |weight| scaled * weight)]
    })[0]
}

#[test]
fn a_composite_stays_whole_until_it_is_expanded() {
    let build = |inputs: &mut Inputs| [tanh(rms_norm(inputs.f32(&[3]), 1e-5.into(), None))];
    let decomposition = "multiply reduce add divide add sqrt broadcast_in_dim divide";
    let whole = program_without(&["expand", "guard-rounding"], Target::Cpu, build);
    assert_eq!(instructions(&whole), format!("composite {decomposition} tanh"));
    assert!(whole.to_string().contains("RmsNorm { axes: [0] }"));
    assert_eq!(instructions(&program(build)), format!("{decomposition} tanh"));
}

#[test]
fn a_decomposition_gets_the_optional_operands_that_are_given() {
    let program = program(|inputs| {
        let (x, weight) = (inputs.f32(&[3]), inputs.f32(&[3]));
        composite(
            Composite::BatchNormInference,
            [x],
            [None, Some(weight)],
            |[x], [absent, given]| {
                assert!(absent.is_none());
                [x - given.unwrap()]
            },
        )
    });
    assert!(program.to_string().contains("\"stablehlo.subtract\"(%0, %1)"), "{program}");
}
