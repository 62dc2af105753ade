//! A process that ends while XLA compiles. The test runs itself again, as that process.

use crate::faulty_plugins::{COMPILE, Faulty};
use opwright::backend::Pjrt;
use opwright::{CompilePolicy, HostTensor, Options};
use opwright_runtime::CompileRequest;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

const PLUGIN: &str = "OPWRIGHT_TEST_ENDLESS_PLUGIN";
const STATUS: i32 = 7;

/// Has a thread wait for a background compile, and exits when standard input ends.
fn exit_during_a_compile(plugin: &Path) -> ! {
    let mut options = Options::default();
    options.compile = Some(CompilePolicy::Auto);
    let runtime = opwright::start_on(Arc::new(Pjrt::load(plugin).unwrap()), options);
    std::thread::spawn(move || {
        let x = runtime.upload(HostTensor::from_slice(&[1], &[1.0_f32]).unwrap()).unwrap();
        let _alive = runtime.call("aten::neg", vec![x.into()]).unwrap();
        CompileRequest::new(1).during(|| runtime.flush())
    });
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    print!("Rust has buffered this.");
    std::process::exit(STATUS)
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn exit_does_not_wait_for_a_compile_and_keeps_its_status_and_output() {
    if let Some(plugin) = std::env::var_os(PLUGIN) {
        exit_during_a_compile(plugin.as_ref());
    }
    // The first compile is the handshake's.
    let plugin = Faulty::new(&format!("ENDLESS={COMPILE} SPARED=1"));
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    command.env(PLUGIN, &plugin.path);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut errors = BufReader::new(child.stderr.take().unwrap()).lines();
    assert_eq!(errors.next().unwrap().unwrap(), "The plugin hangs.");

    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(STATUS), "{}", output.status);
    assert!(text.contains("Rust has buffered") && text.contains("C has buffered"), "{text}");
    assert!(errors.next().is_none());
}
