//! The disk cache, as one `opwright run` after another sees it.

use crate::faulty_plugins::{DESERIALIZE, Faulty, SERIALIZE, streams};
use crate::folder::{Folder, RUN};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

fn run(folder: &Folder) -> Command {
    let mut command = folder.command(RUN);
    command.env("OPWRIGHT_PJRT_PLUGIN", opwright::fetch_plugin(|_| ()).unwrap());
    command.env("OPWRIGHT_CACHE_DIR", folder.path("cache")).env("OPWRIGHT_BACKEND", "pjrt");
    command.env("OPWRIGHT_COMPILE", "always");
    command
}

/// How many graphs a run compiled. It must give the right output, and no warning.
#[track_caller]
fn compiles(folder: &Folder, command: &mut Command) -> usize {
    let [summary, warnings] = streams(command);
    assert_eq!(warnings, "");
    folder.assert_output(2);
    summary.split_once("compiled ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

fn entries(folder: &Folder) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.path("cache/executables")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

/// A folder whose cache one run has filled.
fn filled() -> Folder {
    let folder = Folder::new();
    assert_eq!([compiles(&folder, &mut run(&folder)), entries(&folder).len()], [1, 1]);
    folder
}

#[test]
fn a_second_run_compiles_nothing() {
    let folder = filled();
    let first = folder.read("out.safetensors");
    assert_eq!(compiles(&folder, &mut run(&folder)), 0);
    assert_eq!(folder.read("out.safetensors"), first);
}

#[test]
fn the_default_policy_uses_the_cache_and_gives_the_same_bits_with_it() {
    let folder = Folder::new();
    let compiles = || compiles(&folder, run(&folder).env_remove("OPWRIGHT_COMPILE"));
    assert!(compiles() > 0);
    let first = folder.read("out.safetensors");
    assert_eq!(compiles(), 0);
    assert_eq!(folder.read("out.safetensors"), first);
}

#[test]
fn a_damaged_or_foreign_entry_is_compiled_again_and_replaced() {
    let (folder, other) = (filled(), Folder::new());
    compiles(&other, run(&other).env("XLA_FLAGS", "--xla_cpu_enable_fast_math=false"));
    let [own, foreign] = [&folder, &other].map(|each| entries(each).remove(0));
    let [mut flipped, foreign] = [&own, &foreign].map(|entry| fs::read(entry).unwrap());
    let half = flipped[..flipped.len() / 2].to_vec();
    flipped[half.len()] ^= 1;
    for contents in [flipped, half, Vec::new(), foreign] {
        fs::write(&own, contents).unwrap();
        assert_eq!(compiles(&folder, &mut run(&folder)), 1);
    }
    assert_eq!(compiles(&folder, &mut run(&folder)), 0);
}

#[test]
fn other_flags_or_another_build_of_the_plugin_share_no_entries() {
    let plugin = Faulty::new("MINOR=81");
    let run = || compiles(&plugin.folder, &mut plugin.command(RUN));
    let graphs = run();
    assert_eq!(run(), 0);
    let mut flagged = plugin.command(RUN);
    flagged.env("XLA_FLAGS", "--xla_cpu_enable_fast_math=false");
    assert_eq!(compiles(&plugin.folder, &mut flagged), graphs);
    plugin.folder.write("faulty.so", Faulty::new("MINOR=81").folder.read("faulty.so"));
    assert_eq!(run(), graphs);
}

#[test]
fn an_entry_that_the_plugin_refuses_is_compiled_again() {
    let plugin = Faulty::new(&format!("FAILING={DESERIALIZE}"));
    let [first, second] = [(); 2].map(|()| compiles(&plugin.folder, &mut plugin.command(RUN)));
    assert!(first > 0 && second == first);
}

#[test]
fn processes_fill_one_cache_at_once() {
    let (shared, others) = (Folder::new(), [(); 3].map(|()| Folder::new()));
    std::thread::scope(|scope| {
        for folder in &others {
            let cache = shared.path("cache");
            scope.spawn(|| compiles(folder, run(folder).env("OPWRIGHT_CACHE_DIR", cache)));
        }
    });
    assert_eq!(compiles(&shared, &mut run(&shared)), 0);
}

#[test]
fn a_size_of_zero_keeps_nothing() {
    let folder = Folder::new();
    assert!(compiles(&folder, run(&folder).env("OPWRIGHT_CACHE_SIZE", "0")) > 0);
    assert!(!folder.path("cache").exists());
}

#[track_caller]
fn assert_one_warning(folder: &Folder, command: &mut Command, cause: &str) {
    let [_, warnings] = streams(command);
    assert!(warnings.starts_with("warning: ") && warnings.contains(cause), "{warnings}");
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
    folder.assert_output(2);
}

#[test]
fn a_folder_that_cannot_be_written_costs_one_warning() {
    // Permissions would not stop root.
    let folder = Folder::new();
    folder.write("cache", "a file in the way");
    assert_one_warning(&folder, &mut run(&folder), "Not a directory");
}

#[test]
fn a_folder_with_no_room_costs_one_warning_and_keeps_no_fragment() {
    // No file may grow past a few hundred bytes, which is enough for the output.
    let (folder, mut shell) = (Folder::new(), Command::new("sh"));
    let run = run(&folder);
    shell.args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$@""#, "sh"]).arg(run.get_program());
    shell.args(RUN).current_dir(folder.path("."));
    shell.envs(run.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_one_warning(&folder, &mut shell, "File too large");
    assert_eq!(entries(&folder), [] as [PathBuf; 0]);
}

#[test]
fn a_plugin_that_cannot_serialize_costs_one_warning() {
    let plugin = Faulty::new(&format!("FAILING={SERIALIZE}"));
    assert_one_warning(&plugin.folder, &mut plugin.command(RUN), "serialize");
}
