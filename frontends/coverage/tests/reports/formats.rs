//! What each format says, and that text from a registry or a model stays text.

use crate::registries::{BASE, report};
use opwright_coverage::{Call, CoverageReport, Format};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

fn call(op: &str, module: &str, line: &str, falls_back: Option<bool>) -> Call {
    let mut call = Call::new(op);
    (call.module, call.line) = (Some(module.into()), Some(line.into()));
    call.falls_back = falls_back;
    call
}

fn model() -> CoverageReport {
    let calls = [
        Call::new("aten::sin"),
        Call::new("aten::cudnn_convolution"),
        call("aten::erf", "head (Head)", "net.py:3", None),
        call("aten::erf", "head (Head)", "net.py:3", None),
        call("aten::erfc", "a (Block)", "net.py:5", Some(true)),
        call("aten::erfc", "b (Block)", "net.py:5", Some(false)),
        call("aten::erfc", "c (Block)", "net.py:5", None),
        call("mylib::thing", "head (Head)", "net.py:9", None),
    ];
    report(BASE).for_model("net.pt2", calls)
}

fn as_json(report: &CoverageReport) -> Value {
    serde_json::from_str(&report.render(Format::Json)).unwrap()
}

#[test]
fn a_model_in_text_and_markdown() {
    insta::assert_snapshot!(model().render(Format::Text));
    insta::assert_snapshot!(model().render(Format::Markdown));
}

#[test]
fn a_model_in_json_lists_only_its_ops_with_their_sites() {
    let json = as_json(&model());
    assert_eq!((&json["format_version"], &json["model"]), (&json!(1), &json!("net.pt2")));
    assert_eq!(json["ops"].as_array().unwrap().len(), 5);
    let site =
        json!({"module": "head (Head)", "line": "net.py:3", "calls": 2, "outcome": "falls_back"});
    assert_eq!(
        (&json["ops"][1]["name"], &json["ops"][1]["sites"]),
        (&json!("aten::erf"), &json!([site]))
    );
}

#[test]
fn a_model_with_no_calls_has_a_report() {
    let report = report(BASE).for_model("identity", []);
    for format in [Format::Text, Format::Markdown, Format::Html] {
        assert!(report.render(format).contains("Every call stays on XLA."));
    }
}

#[test]
fn totals_count_every_op_once_and_missing_ops_are_ranked_by_use() {
    let json = as_json(&report(BASE));
    let totals = json["totals"].as_array().unwrap().iter();
    let totals: Vec<_> = totals
        .map(|group| (group["name"].as_str().unwrap(), group["total"].as_u64().unwrap()))
        .collect();
    assert_eq!(
        totals,
        [("Core ATen", 193), ("Not composite", 2389), ("Composite", 740), ("All of ATen", 3129)]
    );
    let core = json!({"lowered": 1, "decomposed": 2, "view": 1, "read": 0, "partial": 0, "host": 1, "python": 0, "excluded": 0, "missing": 188});
    assert_eq!((&json["totals"][0]["statuses"], &json["totals"][0]["on_xla"]), (&core, &json!(4)));
    let served = json["ops"].as_array().unwrap().iter().filter(|op| op["source"].is_string());
    assert_eq!(json["families"][0]["total"], served.count());

    let ranked = json["missing_by_use"].as_array().unwrap();
    assert_eq!(ranked[..3], ["aten::add.Tensor", "aten::view", "aten::mul.Tensor"]);
    assert!(!ranked.contains(&json!("aten::sin")));
    assert_eq!(json["totals"][3]["statuses"]["missing"], ranked.len());
}

#[test]
fn missing_ops_are_grouped_by_how_a_program_reaches_them() {
    let text = report(BASE).filtered(|op| op.name.contains("gamma")).render(Format::Text);
    let group = |op: &str| {
        let section = text.split("\nMissing, ").find(|section| {
            section.contains(&format!("::{op} ")) || section.contains(&format!("::{op}\n"))
        });
        section.unwrap().lines().next().unwrap()
    };
    assert!(group("lgamma").contains("a documented function"));
    assert!(group("_standard_gamma_grad").contains("PyTorch's own code"));
    assert!(group("_standard_gamma_grad.out").contains("only by torch.ops"));
    assert!(text.contains("the gradient of aten::_standard_gamma\n"), "{text}");
}

#[test]
fn a_brief_report_has_the_totals_and_the_first_missing_ops() {
    let (whole, brief) =
        (report(BASE).render(Format::Text), report(BASE).brief().render(Format::Text));
    let (start, _) = brief.split_once("\nMore\n").unwrap();
    assert!(whole.starts_with(start) && start.lines().count() < 100, "{brief}");
}

#[test]
fn a_call_that_may_fall_back_is_off_xla() {
    let ops = |falls_back| {
        let calls = [Call::new("aten::sin"), call("aten::erfc", "a", "b", falls_back)];
        report(BASE).for_model("net", calls).off_xla().count()
    };
    assert_eq!([ops(Some(false)), ops(None), ops(Some(true))], [0, 1, 1]);
}

#[test]
fn text_and_markdown_name_every_op() {
    let report = report(BASE);
    for format in [Format::Text, Format::Markdown] {
        let text = report.render(format);
        let words: std::collections::HashSet<_> = text.split([' ', '`', '\n']).collect();
        assert_eq!(report.ops().find(|op| !words.contains(&*op.name)).map(|op| &op.name), None);
    }
}

#[test]
fn colour_changes_nothing_else() {
    let coloured = model().render(Format::ColouredText);
    assert!(coloured.contains("\x1b[31mmissing\x1b[0m"));
    let parts = coloured.split('\x1b').skip(1).map(|part| part.split_once('m').unwrap().1);
    assert_eq!(parts.collect::<String>(), model().render(Format::Text));
}

const MARKUP: [&str; 5] = [
    "</script><b>x</b> <!-- &amp; <https://a.example>",
    "a | b \\| `c` ``d *e* _f_ ~~g~~ $h$ [i](j) ![k](l) \\",
    "# one",
    "- one",
    "12. one",
];

#[test]
fn markup_stays_text_in_markdown() {
    for markup in MARKUP {
        let family = format!(
            "- {{op: erf, kind: pointwise, host: {{reason: '{markup}'}}, samples: ['f32[2]']}}"
        );
        let calls = [call("aten::erf", markup, markup, None), Call::new(markup)];
        let page = report(&family).for_model(markup, calls).render(Format::Markdown);
        let mut text = String::new();
        for event in Parser::new_ext(&page, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
            match event {
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::Start(
                    Tag::Heading { .. } | Tag::Paragraph | Tag::List(None) | Tag::Item,
                ) => {}
                Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell) => {}
                Event::End(_) => text += "\n",
                other => panic!("{other:?} in {page}"),
            }
        }
        // The title, the reason, the module, the line, and the unknown op in a list and the table.
        assert_eq!(text.matches(markup).count(), 6, "{page}");
    }
}

#[test]
fn control_characters_reach_no_terminal_and_break_no_line() {
    let calls = [call("aten::erf", "a\x1b[2J\u{202e}", "b\n\n# c\r", None)];
    let report = report(BASE).for_model("net", calls);
    assert!(report.render(Format::Text).contains(r"1 call from b  # c in a\u{1b}[2J\u{202e}"));
}
