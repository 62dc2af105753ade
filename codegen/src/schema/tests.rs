//! Every schema prints back, and the model means what the text says.

use super::*;

fn argument(op: &str, name: &str) -> &'static Argument {
    let schema = &aten().get(op).unwrap().schema;
    &schema.args[schema.position(name).unwrap()]
}

#[test]
fn every_aten_schema_prints_back() {
    assert_eq!(aten().iter().len(), 3129);
    for (op, line) in aten().iter().zip(ATEN.lines().skip(2)) {
        assert_eq!(op.schema.to_string(), line.split('\t').next().unwrap());
    }
}

#[test]
fn an_outside_schema_prints_back() {
    for text in [
        "nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
        "my::step.v2(Tensor! x, Tensor(a!)? y, *, float eps=1e-5, ScalarType? dtype=long) -> ()",
    ] {
        assert_eq!(Schema::parse(text).unwrap().to_string(), text);
    }
}

#[test]
fn defaults_take_their_arguments_type() {
    let default = |op, name| argument(op, name).default.clone().unwrap().value;
    assert_eq!(default("aten::max_pool2d", "dilation"), Literal::Ints(vec![1, 1]));
    assert_eq!(default("aten::max_pool2d", "stride"), Literal::Ints(vec![]));
    assert_eq!(default("aten::add.Tensor", "alpha"), Literal::Int(1));
    assert_eq!(default("aten::leaky_relu", "negative_slope"), Literal::Float(0.01));
    assert_eq!(default("aten::layer_norm", "eps"), Literal::Float(1e-5));
    assert_eq!(default("aten::randperm", "dtype"), Literal::DType(DType::I64));
    assert_eq!(default("aten::gelu", "approximate"), Literal::Str("none".to_owned()));
    let contiguous = Literal::MemoryFormat(MemoryFormat::Contiguous);
    assert_eq!(default("aten::contiguous", "memory_format"), contiguous);
}

#[test]
fn a_question_mark_binds_to_what_it_follows() {
    let indices = argument("aten::index.Tensor", "indices").ty;
    assert_eq!(indices.list, Some(List { length: None, optional_items: true }));
    assert!(!indices.optional);
    let dim = argument("aten::sum.dim_IntList", "dim").ty;
    assert_eq!(dim.list, Some(List { length: Some(1), optional_items: false }));
    assert!(dim.optional);
}

#[test]
fn annotations_say_what_is_written() {
    assert!(argument("aten::add.out", "out").is_out());
    let target = argument("aten::add_.Tensor", "self");
    assert!(target.is_written() && !target.is_out());
    let alias = Alias { set: "a".to_owned(), writes: false, escapes: true };
    assert_eq!(argument("aten::split.Tensor", "self").alias, Some(alias));
}

#[test]
fn the_dump_holds_the_dispatchers_facts() {
    let op = |name| aten().get(name).unwrap();
    assert_eq!(aten().iter().filter(|op| op.is_core()).count(), 193);
    assert!(op("aten::linear").composite && op("aten::linear").has_cpu_kernel);
    assert!(!op("aten::silu_backward").composite);
    assert!(!op("aten::_thnn_fused_lstm_cell").has_cpu_kernel);
    assert_eq!(op("aten::mm").autocast.cpu, Some(CastPolicy::LowerPrecision));
    let softmax = Autocast { cpu: None, accelerator: Some(CastPolicy::Fp32SetOptDtype) };
    assert_eq!(op("aten::softmax.int").autocast, softmax);
}

#[test]
fn a_fault_is_located() {
    for (text, at, message) in [
        ("f(Tensr x) -> Tensor", "Tensr", "expected a type, found `Tensr`"),
        ("f(Tensor x Tensor y) -> ()", "Tensor y", "expected `,` or `)`, found `Tensor`"),
        ("f(int x, float x) -> ()", "x) ", "two arguments are named `x`"),
        ("f(int x=None) -> ()", "None", "expected a default of type `int`, found `None`"),
        ("f(int[999] x=1) -> ()", "999", "expected `]`, found `999`"),
        ("f(int é) -> ()", "é", "expected the argument's name, found `é`"),
    ] {
        let error = Schema::parse(text).unwrap_err();
        assert_eq!((error.offset, error.message.as_str()), (text.find(at).unwrap(), message));
    }
    assert_eq!(Schema::parse("f()").unwrap_err().message, "expected `->`, found the end");
}
