//! What samples mean, which slips are reported, and that drawn elements never change.

use super::*;
use crate::schema::aten;
use itertools::Itertools;

fn parse(op: &str, text: &str) -> Result<Sample, SampleError> {
    Sample::parse(text, &aten().get(&format!("aten::{op}")).unwrap().schema)
}

fn tensor(text: &str) -> SampleTensor {
    let sample = parse("relu", text).unwrap();
    sample.args[0].as_ref().unwrap().tensors().next().unwrap().clone()
}

fn reals(text: &str) -> Vec<f64> {
    tensor(text).storage().into_iter().map(|number| number.real().unwrap()).collect()
}

fn ints(ints: &[i64]) -> Option<SampleArg> {
    Some(SampleArg::List(ints.iter().map(|&int| SampleArg::Number(Number::Int(int))).collect()))
}

#[test]
fn arguments_bind_by_position_and_by_name() {
    let args = parse("max_pool2d", "f32[1,4,4], 2, dilation=[1,2], ceil_mode=True").unwrap().args;
    let ceil_mode = Some(SampleArg::Number(Number::Bool(true)));
    assert_eq!(args[1..], [ints(&[2, 2]), None, None, ints(&[1, 2]), ceil_mode]);
}

#[test]
fn every_kind_of_value_parses() {
    let last = |op, text| parse(op, text).unwrap().args.into_iter().flatten().last().unwrap();
    assert_eq!(last("gelu", "f32[], approximate='tanh'"), SampleArg::Str("tanh".to_owned()));
    assert_eq!(last("sum", "bool[2], dtype=bool"), SampleArg::DType(DType::Bool));
    assert_eq!(
        last("mul.Tensor", "f32[2], -1.5+2e1j"),
        SampleArg::Number(Number::Complex(-1.5, 20.0))
    );
    assert_eq!(last("logit", "f32[2], 1"), SampleArg::Number(Number::Float(1.0)));
    assert_eq!(last("ones", "[], layout=strided, device=device"), SampleArg::Device);
    let format = SampleArg::MemoryFormat(MemoryFormat::ChannelsLast3d);
    assert_eq!(last("clone", "f32[2], memory_format=channels_last_3d"), format);
    let indices = last("index.Tensor", "f32[2,3], [None, i64[2] in 0..3]");
    assert!(matches!(indices.items(), [SampleArg::None, SampleArg::Tensor(_)]));
}

#[test]
fn elements_can_be_given() {
    assert_eq!(format!("{:?}", reals("f32[2,2]=[[nan,-inf],[2,.5]]")), "[NaN, -inf, 2.0, 0.5]");
    assert_eq!(reals("i8[3]=7"), [7.0; 3]);
    assert_eq!(tensor("bool[2]=[1,False]").storage(), [Number::Bool(true), Number::Bool(false)]);
    assert_eq!(reals("f32[1,2,1,3]=[0,1,2,3,4,5].channels_last()"), [0., 3., 1., 4., 2., 5.]);
}

#[test]
fn views_have_pytorchs_geometry() {
    let geometry = |text| {
        let view = tensor(text);
        (view.sizes, view.strides, view.offset)
    };
    assert_eq!(geometry("f32[2,3] in 0..1.permute(-1,0)"), (vec![3, 2], vec![1, 3], 0));
    assert_eq!(geometry("f32[3,1].expand(2,-1,4)"), (vec![2, 3, 4], vec![0, 1, 0], 0));
    assert_eq!(geometry("f32[6,2].slice(0,-5,99,2)"), (vec![3, 2], vec![4, 1], 2));
    assert_eq!(geometry("f32[2,3,4,5].channels_last()"), (vec![2, 3, 4, 5], vec![60, 1, 15, 3], 0));
}

#[test]
fn drawn_elements_are_pinned() {
    assert_eq!(reals("i64[5]"), [4.0, 7.0, 0.0, -5.0, -7.0]);
    assert_eq!(reals("bf16[4] in 0.1..2"), [0.890625, 0.375, 1.96875, 1.265625]);
    assert_eq!(reals("f32[2]"), [-0.5301551818847656, 0.7595235109329224]);
}

#[test]
fn drawn_floats_are_exact_distinct_and_of_both_signs() {
    for count in 2..200 {
        let drawn = reals(&format!("bf16[{count}]"));
        let bits = drawn.iter().map(|&real| (real as f32).to_bits()).collect_vec();
        assert!(bits.iter().all_unique() && bits.iter().all(|bits| bits & 0xffff == 0));
        assert!(drawn.iter().any(|&real| real < 0.0) && drawn.iter().any(|&real| real >= 0.0));
    }
}

#[test]
fn a_range_excludes_its_end_unless_it_says_otherwise() {
    let sorted = |text| reals(text).into_iter().sorted_by(f64::total_cmp).collect_vec();
    assert_eq!(sorted("i64[3] in -1..2"), [-1.0, 0.0, 1.0]);
    assert_eq!(sorted("u8[4] in 254..=255"), [254.0, 254.0, 255.0, 255.0]);
    assert!(reals("f16[4000] in 0.1..2").iter().all(|real| (0.1..2.0).contains(real)));
}

#[test]
fn tensors_in_one_sample_differ() {
    let args = parse("add.Tensor", "f32[3], f32[3]").unwrap().args;
    let tensors = args.iter().flatten().flat_map(SampleArg::tensors).collect_vec();
    assert_ne!(tensors[0].storage(), tensors[1].storage());
    assert_ne!(tensors[0].storage(), tensors[0].sibling().storage());
}

#[test]
fn a_slip_is_located() {
    for (text, at, message) in [
        ("f32[2], f23[2]", "f23", "found `f23`"),
        ("f32[2] f64[2]", "f64", "expected `,`"),
        ("f32[2], 1, 7", "7", "write `alpha=`"),
        ("f32[2], 1, alfa=2", "alfa", "no argument `alfa`; did you mean `alpha`?"),
        ("f32[2], 1, alpha=i8[]", "alpha", "must be of type `Scalar`"),
        ("f32[2], 1, other=2", "other", "given twice"),
        ("self=f32[2], 7", "7", "follows a named one"),
        ("f32[3]=[1,2], 1", "[1,2]", "has 3 elements, but 2 are given"),
        ("u8[2]=[1,256], 1", "[1,", "u8 cannot hold element 1"),
        ("i8[2] in 0..999, 1", "in ", "cannot hold its bounds"),
        ("f16[2] in 0..1e9, 1", "in ", "cannot hold its bounds"),
        ("f32[2] in nan..1, 1", "in ", "the range is empty"),
        ("f32[2,3].permute(0,0), 1", ".", "each of the 2 axes once"),
        ("f32[2].expand(3), 1", ".", "does not expand"),
        ("f32[2].slice(0,0,2,0), 1", ".", "the step"),
        ("f32[2].t(), 1", ".", "expected `permute(dims)`"),
        ("f32[9999999999,9999999999], 1", "9", "at most"),
        ("f32[2], 99999999999999999999", "9", "expected a number"),
    ] {
        let error = parse("add.Tensor", text).unwrap_err();
        assert!(error.message.contains(message), "{text}: {error}");
        assert_eq!(error.offset, text.find(at).unwrap(), "{text}: {error}");
    }
    let error = parse("add.Tensor", "f32[2]").unwrap_err();
    assert_eq!(error.message, "the argument `Tensor other` is missing");
}

#[test]
fn no_edit_of_one_character_causes_a_panic() {
    let text =
        "f32[1,2,1,2]=[1,-2e1,inf,4].channels_last().slice(1,0,2,1), c64[1] in 0..=2.expand(2)";
    assert!(parse("add.Tensor", text).is_ok());
    for (at, insert) in (0..text.len()).cartesian_product(["", "é", "-", "0", ".", "[", "'", ","])
    {
        let edited = format!("{}{insert}{}", &text[..at], &text[at + 1..]);
        match parse("add.Tensor", &edited) {
            Ok(sample) => {
                sample.args.iter().flatten().flat_map(SampleArg::tensors).for_each(|tensor| {
                    assert_eq!(
                        tensor.storage().len() as i64,
                        tensor.storage_sizes.iter().product::<i64>()
                    );
                })
            }
            Err(error) => assert!(edited.is_char_boundary(error.offset), "{edited}"),
        }
    }
}
