//! A run that does not finish leaves the earlier output as it was.

use crate::folder::{Folder, node, subgraph};
use safetensors::Dtype;
use serde_json::json;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

/// Lets a file grow to 1 KiB at most. The cache is off, so that only the output meets that.
const SMALL_DISK: &str = "ulimit -c 0 && ulimit -f 1 && export OPWRIGHT_CACHE_SIZE=0";

fn with_a_long_output() -> Folder {
    let folder = Folder::new();
    folder.write_input("images", Dtype::F32, &[64, 1, 28, 28], &vec![0; 64 * 28 * 28 * 4]);
    folder
}

fn partial_files(folder: &Folder) -> usize {
    let files = folder.path(".").read_dir().unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "partial")).count()
}

#[test]
fn a_full_disk() {
    let folder = with_a_long_output();
    let mut run = folder.run_after(&format!("{SMALL_DISK} && trap '' XFSZ"));
    folder.fails(&mut run, &["out.safetensors", "cannot write", "too large"]);
    assert_eq!(partial_files(&folder), 0);
}

#[test]
fn a_signal_in_the_middle_of_the_write() {
    let folder = with_a_long_output();
    folder.write("out.safetensors", "earlier");
    assert!(folder.run_after(SMALL_DISK).status().unwrap().signal().is_some());
    assert_eq!(partial_files(&folder), 1);
    assert_eq!(folder.read("out.safetensors"), b"earlier");
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_ends_an_endless_model() {
    let folder = Folder::new();
    let graphs = [subgraph(&[], &[], &[json!({"as_bool": true})]), subgraph(&[], &[], &[])];
    folder.edit_nodes(|nodes| nodes.push(node("higher_order.while_loop", &graphs, &[])));
    folder.write("out.safetensors", "earlier");
    // A shell makes its background jobs ignore the signal, and these tests may be one.
    let start = r#"ulimit -t 60 && exec env --default-signal=INT "$0" "$@""#;
    let mut run = folder.run_after(start).spawn().unwrap();

    let id = run.id().to_string();
    let has_started_xla = || fs::read_dir(format!("/proc/{id}/task")).unwrap().count() > 1;
    while !has_started_xla() {
        assert_eq!(run.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(10));
    }
    assert!(Command::new("sh").args(["-c", "kill -INT $0", &id]).status().unwrap().success());
    assert_eq!(run.wait().unwrap().signal(), Some(2));
    assert_eq!(folder.read("out.safetensors"), b"earlier");
    assert_eq!(partial_files(&folder), 0);
}
