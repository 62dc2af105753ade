//! Runs the service, whose table has only the ops that LeNet needs.

use std::io::Write;
use std::process::{Command, Output, Stdio};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn service(archive: &str, requests: &str) -> Output {
    opwright::fetch_plugin(|_| ()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_service"));
    command.arg(archive).current_dir(EXAMPLES);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(requests.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn each_request_gets_pytorchs_classes_and_a_bad_one_stops_no_other() {
    let expected =
        opwright::read_tensors(format!("{EXAMPLES}/lenet.expected.safetensors")).unwrap();
    let scores = expected["output_0"].as_slice::<f32>().unwrap();
    let best = |row: &[f32]| row.iter().position(|score| row.iter().all(|other| score >= other));
    let classes: Vec<_> = scores.chunks(10).filter_map(best).collect();

    let requests = "lenet.in.safetensors\nabsent\n".repeat(4);
    let output = service("lenet.pt2", &requests);
    let answers = format!("lenet.in.safetensors: {classes:?}\n").repeat(4);
    assert_eq!(String::from_utf8(output.stdout).unwrap(), answers);
    assert_eq!(String::from_utf8(output.stderr).unwrap().matches("absent: cannot read").count(), 4);
}

#[test]
fn another_model_is_refused_with_the_ops_that_it_lacks() {
    let output = service("custom-ops/tests/feed_forward.pt2", "");
    assert!(!output.status.success());
    assert!(String::from_utf8(output.stderr).unwrap().contains("mylib::feed_forward (1 call)"));
}
