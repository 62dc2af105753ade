//! What is just within a limit compiles, and what is just past it is refused. The command's tests
//! go far past them, under a cap on memory and time.

use opwright_codegen::{Coverage, Error, Registry, Vocabulary, generate};
use std::{fs, thread};

/// Half of what a build script has.
const STACK_BYTES: usize = 4 << 20;

fn compile(family: String) -> Result<(), String> {
    let work = move || {
        let (folder, vocabulary) = (tempfile::tempdir().unwrap(), Vocabulary::default());
        fs::write(folder.path().join("ops.yaml"), "version: 1\nfamilies: [family.yaml]").unwrap();
        fs::write(folder.path().join("family.yaml"), family).unwrap();
        let registry = Registry::load(&folder.path().join("ops.yaml"), &vocabulary)?;
        Coverage::of(&registry);
        generate(&registry, &vocabulary).map(drop)
    };
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap();
    thread.join().unwrap().map_err(|error: Error| error.to_string())
}

#[track_caller]
fn is_the_most(count: usize, limit: &str, family: impl Fn(usize) -> String) {
    assert_eq!(compile(family(count)), Ok(()));
    let message = compile(family(count + 1)).unwrap_err();
    assert!(message.contains(limit), "{message}");
}

#[test]
fn a_formula_nests_in_every_way_up_to_the_limit() {
    for (before, after, most) in [
        ("(", ")", 128),
        ("{", "}", 128),
        ("-", "", 128),
        ("self + ", "", 128),
        ("return ", "", 128),
        ("|| ", "", 64),
        ("", ".t()", 64),
        ("Some(", ")", 128),
        ("vec![", "]", 64),
        ("[..", "]", 42),
    ] {
        is_the_most(most, "at most 128 operators and brackets", |count| {
            let formula = format!("{}self{}", before.repeat(count), after.repeat(count));
            format!("- {{op: alias, view: '{formula}', samples: ['f32[2]']}}")
        });
    }
}

#[test]
fn decompositions_nest_up_to_the_limit_in_either_order() {
    let entry = |number: usize| {
        let strategy = match number.checked_sub(1) {
            Some(callee) => format!("decompose: 'my::f{callee}(x)'"),
            None => "like: x, lower: x".to_owned(),
        };
        let schema = format!("f{number}(Tensor x) -> Tensor");
        format!("- {{op: my::f{number}, schema: {schema}, {strategy}, samples: ['f32[2]']}}\n")
    };
    is_the_most(64, "at most 64 deep", |count| (0..=count).map(entry).collect());
    is_the_most(64, "at most 64 deep", |count| (0..=count).rev().map(entry).collect());
}

#[test]
fn a_sample_has_axes_and_elements_up_to_the_limits() {
    let sampled = |tensors: String| {
        format!(
            "- {{op: block_diag, shape: '[]', dtype: f32, lower: tensors, samples: ['[{tensors}]']}}"
        )
    };
    is_the_most(64, "at most 64 axes", |count| sampled(format!("f32{:?}", vec![1; count])));
    is_the_most(64, "nest at most 64 deep", |count| {
        sampled(format!("f32[]={}1{}", "[".repeat(count), "]".repeat(count)))
    });
    is_the_most(1 << 22, "at most 4194304 elements", |count| sampled(format!("f32[{count}]")));
    is_the_most(4, "elements in all", |count| sampled(vec!["f32[2048,2048]"; count].join(",")));
}
