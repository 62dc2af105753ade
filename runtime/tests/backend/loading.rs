//! Finding the plugin, and files that are no plugin.

use crate::{NEGATE, floats, in_child, load, load_plugin, plugin_path, run};
use opwright_runtime::backend::{Backend, BackendConfig, BackendError, Download, Pjrt, plugin};
use std::io::Read;
use std::path::Path;
use std::process::Command;

#[test]
fn the_plugin_describes_itself() {
    let backend = load_plugin();
    let description = backend.describe();
    assert_eq!(description.path, plugin_path());
    assert!(description.api_version.starts_with("0."));
    assert!(description.stablehlo_versions.unwrap().1.starts_with("1."));
    assert_eq!((backend.platform(), description.platform.as_str()), ("cpu", "cpu"));
    assert_eq!(description.devices[0], "cpu");
}

#[test]
fn many_threads_load_at_once() {
    let work = || {
        let outputs = run(&*load(), NEGATE, &[floats(&[2], &[1.0, 2.0])]);
        assert_eq!(outputs, [floats(&[2], &[-1.0, -2.0])]);
    };
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(work))));
}

fn refusal(path: &Path) -> BackendError {
    let error = Pjrt::load(path).unwrap_err();
    let message = error.to_string();
    assert!(message.contains(path.to_str().unwrap()), "{message}");
    assert!(message.contains("OPWRIGHT_PJRT_PLUGIN"), "{message}");
    error
}

#[test]
fn an_absent_file_is_refused() {
    // The loader would find the second in the system's folders.
    for path in ["absent/plugin.so", "libm.so.6"] {
        assert!(matches!(refusal(path.as_ref()), BackendError::PluginNotFound { .. }));
    }
}

#[test]
fn a_file_that_is_no_whole_library_is_refused() {
    let mut cut_short = Vec::new();
    std::fs::File::open(plugin_path()).unwrap().take(1 << 20).read_to_end(&mut cut_short).unwrap();
    for contents in [b"".as_slice(), b"some text", &cut_short] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        assert!(matches!(refusal(file.path()), BackendError::NotALibrary { .. }));
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn another_library_is_refused() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let libc = maps.split_whitespace().find(|word| word.contains("/libc.so")).unwrap();
    assert!(matches!(refusal(libc.as_ref()), BackendError::NotAPlugin { .. }));
}

/// Gives a child an empty cache, and no Python to fill it with.
fn isolate(command: &mut Command, cache: &Path) {
    command.env("OPWRIGHT_CACHE_DIR", cache).env("PATH", cache).env_remove("OPWRIGHT_PJRT_PLUGIN");
}

#[test]
fn a_wrong_variable_is_no_reason_to_fetch() {
    let cache = tempfile::tempdir().unwrap();
    let configure = |command: &mut Command| {
        isolate(command, cache.path());
        command.env("OPWRIGHT_PJRT_PLUGIN", "absent.so");
    };
    in_child(configure, || {
        let error = plugin::locate_or_fetch(|_| panic!("it began to fetch")).unwrap_err();
        assert!(matches!(error, BackendError::PluginNotFound { .. }), "{error}");
    });
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_plugin_is_fetched_only_on_request_and_when_the_cache_is_empty() {
    let cache = tempfile::tempdir().unwrap();
    let body = || {
        let absent = BackendConfig::from_env().unwrap().plugin_path(Download::Never);
        let Err(BackendError::PluginNotFetched { path, .. }) = absent else { panic!() };
        assert!(path.starts_with(std::env::var_os("OPWRIGHT_CACHE_DIR").unwrap()));
        assert_eq!(plugin::cache_dir().unwrap().read_dir().unwrap().count(), 0);

        let mut announcement = String::new();
        let error = plugin::locate_or_fetch(|line| announcement.push_str(line)).unwrap_err();
        assert!(announcement.contains("xla-cpu-pjrt==0.0.1"), "{announcement}");
        assert!(matches!(error, BackendError::NoPip { .. }), "{error}");

        std::fs::write(&path, "").unwrap();
        assert_eq!(plugin::locate_or_fetch(|_| panic!("it began to fetch")), Ok(path));
    };
    in_child(|command| isolate(command, cache.path()), body);
}
