//! `explain`, and the names that it takes.

use crate::registries::{BASE, report};

#[test]
fn a_name_is_taken_as_people_paste_it() {
    let mine = "- {op: 'mylib::twice', schema: 'twice(Tensor x) -> Tensor', decompose: sin(x), samples: ['f32[2]']}";
    let report = report(&format!("{BASE}{mine}"));
    let cases = [
        ("add", "aten::add.Tensor"),
        ("torch.add", "aten::add.Tensor"),
        ("add.Scalar", "aten::add.Scalar"),
        ("aten::add.Scalar", "aten::add.Scalar"),
        ("aten.add.Scalar", "aten::add.Scalar"),
        (" `torch.ops.aten.add_.Tensor`,\r\n", "aten::add_.Tensor"),
        ("aten::add.out(Tensor self, Tensor other)", "aten::add.out"),
        ("torch.ops.aten.sin.default", "aten::sin"),
        ("__and__", "aten::__and__.Tensor"),
        ("torch.ops.mylib.twice.default", "mylib::twice"),
        ("twice", "mylib::twice"),
        ("F.gelu", "aten::gelu"),
        ("torch.nn.functional.gelu", "aten::gelu"),
        ("torch.linalg.qr", "aten::linalg_qr"),
        ("torch.fft.rfft", "aten::fft_rfft"),
        ("torch.special.erfcx", "aten::special_erfcx"),
        ("F.ctc_loss", "aten::ctc_loss.Tensor"),
        ("nn.CTCLoss", "aten::ctc_loss.Tensor"),
        ("torch.nn.BatchNorm2d", "aten::batch_norm"),
        ("F.logsigmoid", "aten::log_sigmoid"),
        ("F.relu_", "aten::relu_"),
        ("F.cross_entropy", "aten::cross_entropy_loss"),
        ("nn.Dropout2d", "aten::feature_dropout"),
        ("F.fractional_max_pool2d_with_indices", "aten::fractional_max_pool2d"),
        ("F.unfold", "aten::im2col"),
        ("Tensor.unfold", "aten::unfold"),
        ("Tensor.add_", "aten::add_.Tensor"),
        ("torch.Tensor.add_(x)", "aten::add_.Tensor"),
    ];
    for (pasted, name) in cases {
        assert!(
            report.explain(pasted, false).unwrap().starts_with(&format!("{name}(")),
            "{pasted}"
        );
    }
    for (pasted, first) in [
        ("add.Tensr", "aten::add.Tensor"),
        ("aten.sofmax.int", "aten::softmax"),
        ("twise", "mylib::twice"),
        ("hann", "aten::hann_window"),
        ("torch.signal.windows.hann", "aten::hann_window"),
        ("ldl", "aten::linalg_ldl_factor"),
        ("househ", "aten::linalg_householder_product"),
        ("sum_ovr", "sum_over"),
    ] {
        assert_eq!(report.explain(pasted, false).unwrap_err().similar[0], first);
    }
    for pasted in ["", "::", "(", "é", "nothing_like_any_op"] {
        assert_eq!(report.explain(pasted, false).unwrap_err().similar, [""; 0], "{pasted}");
    }
}

#[test]
fn a_derived_form_is_shown_with_the_entry_and_the_rust_that_serve_it() {
    for family in [BASE.to_owned(), format!("\u{feff}{}", BASE.replace('\n', "\r\n"))] {
        let text = report(&family).explain("cos_", false).unwrap();
        let entry = "Entry\n  # In terms of the sine.\n  - op: cos\n    decompose: sin(self)\n    samples: ['f32[2]']\n\n";
        assert!(
            text.contains(&format!("{entry}Generated Rust\n  /// ops/base.yaml:10: `aten::cos(")),
            "{text}"
        );
        assert_eq!(text.matches("pub mod").count(), 1);
        assert!(text.ends_with("\n  }\n"), "{text}");
    }
}

#[test]
fn an_entry_is_shown_with_its_sizes_and_its_template() {
    let family = "- template: product
  expect: {self: '[..b, m, k]', other: '[..b, k, n]'}
  broadcast: [b]
  shape: '[..b, rows, n]'

- op: neg
  like: self
  lower: -self
  samples: ['f32[2]']

- op: matmul
  use: product
  let: {rows: m}
  lower: matrix_product(self, other)
  samples: ['f32[2,2], f32[2,2]']";
    let text = report(family).explain("matmul", false).unwrap();
    let sizes = "Sizes
  self: [..b, m, k]
  other: [..b, k, n], where b broadcasts
  -> [..b, rows, n]
  where rows = m
";
    assert!(text.contains(sizes), "{text}");
    assert!(text.contains("Entry\n  - template: product\n"), "{text}");
    assert!(text.contains("rows, n]'\n\n  - op: matmul\n"), "{text}");
}

#[test]
fn a_function_is_shown_with_its_place_and_its_callers() {
    let report = report(BASE);
    let text = report.explain("sin", false).unwrap();
    let (op, function) = text.split_once("The function sin, at ").unwrap();
    let (source, rest) = function.split_once('\n').unwrap();
    assert!(source.starts_with("ir/src/builder/elementwise.rs:"), "{text}");
    assert!(op.contains(&format!("Functions\n  sin  {source}\n")), "{text}");
    assert!(rest.contains("The sine.\n\n  Called by aten::sin.\n"), "{text}");
    for pasted in ["matrix_product", "linalg::matrix_product", "`matrix_product(a, b)`"] {
        let text = report.explain(pasted, false).unwrap();
        assert!(text.starts_with("The function linalg::matrix_product, at ops/linalg/"), "{text}");
    }
    assert!(report.explain("sigmoid", false).unwrap().contains("The function logistic"));
}
