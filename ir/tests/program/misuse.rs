//! A lowering's mistakes are errors, and the first is the one that is shown.

use opwright_ir::*;

fn vector() -> Value {
    constants(DType::F32, [1, 2])
}

fn message(lowering: impl FnOnce() -> Value) -> String {
    Graph::open(Target::Cpu).lower("test", None, || Ok(lowering())).unwrap_err().to_string()
}

#[test]
fn a_value_of_another_graph_is_refused_even_if_its_index_exists() {
    let stale = Graph::open(Target::Cpu).lower("test", None, || Ok(vector())).unwrap();
    assert!(message(|| vector() + stale).contains("outside the graph that made it"));
    assert!(
        message(|| reshape(vector(), &stale.sizes())).contains("outside the graph that made it")
    );
    assert!(Graph::open(Target::Cpu).finish(&[stale]).is_err());
}

#[test]
fn a_value_of_another_thread_is_refused() {
    let graph = Graph::open(Target::Cpu);
    let ours = graph.lower("test", None, || Ok(vector())).unwrap();
    let theirs = std::thread::spawn(move || message(|| vector() + ours)).join().unwrap();
    assert!(theirs.contains("outside the graph that made it"), "{theirs}");
}

#[test]
fn a_value_with_no_graph_open_is_refused() {
    let stale = Graph::open(Target::Cpu).lower("test", None, || Ok(vector())).unwrap();
    for rule in [&(|| stale.numel()) as &dyn Fn() -> i64, &|| cast(1, DType::F32).numel()] {
        let error = without_graph(|| Ok(rule())).unwrap_err().to_string();
        assert!(error.contains("with no graph open"), "{error}");
    }
    assert_eq!(without_graph(|| Ok(1)).unwrap(), 1);
}

#[test]
fn a_value_stays_within_its_region() {
    let escaping = message(|| {
        let mut inner = vector();
        while_loop(
            [inner],
            |_| false.into(),
            |[x]| {
                inner = x + 1;
                [x]
            },
        );
        tanh(inner)
    });
    let captured = message(|| {
        let outer = sum_over(vector(), &[0]);
        reduce([vector()], [0.into()], &[0], |[a], [b]| [a + b * outer])[0]
    });
    assert!([escaping, captured].iter().all(|text| text.contains("outside the closure")));
}

#[test]
fn nothing_after_the_first_error_can_panic_or_hide_it() {
    let message = message(|| {
        let matrix = reshape(vector(), &[5, 5]);
        reshape(matrix, &[matrix.sizes()[1], -1])
    });
    assert_eq!(message, "the registry entry is faulty: the sizes [2] do not reshape to [5, 5]");
}

#[test]
fn a_poisoned_graph_gives_its_first_error_and_no_program() {
    let graph = Graph::open(Target::Cpu);
    let good = graph.lower("good", None, || Ok(vector())).unwrap();
    let first = graph.lower("bad", None, || Ok(narrow(good, 3, 0, 1))).unwrap_err().to_string();
    assert_eq!(graph.lower("later", None, || Ok(good + 1)).unwrap_err().to_string(), first);
    assert_eq!(graph.finish(&[good]).unwrap_err().to_string(), first);
}

#[test]
#[should_panic = "the lowering's own"]
fn a_panic_is_not_taken_for_an_error() {
    message(|| panic!("the lowering's own"));
}

#[test]
fn an_unknown_function_is_named() {
    assert!(
        message(|| float_function("chlo.sinc", vector())).contains("`chlo.sinc` is no function")
    );
}
