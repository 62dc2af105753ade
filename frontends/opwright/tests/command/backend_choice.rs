//! `--backend`, and the variables that set a backend up.

use crate::folder::{Folder, RUN};

#[test]
#[cfg(not(feature = "xla-rs"))]
fn a_build_without_xla_rs_says_how_to_get_it() {
    let folder = Folder::new();
    for arguments in [RUN, &["lower", "model.pt2"], &["doctor"]] {
        let mut command = folder.command(&[arguments, &["--backend", "xla-rs"]].concat());
        folder.fails(&mut command, &["tools/xla_extension.py", "--features xla-rs"]);
    }
}

#[test]
#[cfg(feature = "xla-rs")]
fn xla_rs_runs_the_example_with_no_plugin_and_no_library_path() {
    let folder = Folder::new();
    for arguments in [RUN, &["doctor"]] {
        let mut command = folder.command(&[arguments, &["--backend", "xla-rs"]].concat());
        command.env("OPWRIGHT_PJRT_PLUGIN", "absent.so").env_remove("LD_LIBRARY_PATH");
        crate::faulty_plugins::streams(&mut command);
    }
    folder.assert_output(2);
}

#[test]
fn a_malformed_variable_is_named() {
    let folder = Folder::new();
    for variable in ["OPWRIGHT_BACKEND", "OPWRIGHT_CACHE_SIZE", "OPWRIGHT_PJRT_OPTIONS"] {
        for arguments in [RUN, &["doctor"]] {
            folder.fails(folder.command(arguments).env(variable, "lots"), &[variable, "`lots`"]);
        }
    }
}

#[test]
fn a_bad_policy_is_an_error_that_lists_the_good_ones() {
    let folder = Folder::new();
    for arguments in [RUN, &["doctor"]] {
        let words = ["OPWRIGHT_COMPILE", "lots", "auto, always or never"];
        folder.fails(folder.command(arguments).env("OPWRIGHT_COMPILE", "lots"), &words);
    }
}

#[test]
fn the_example_runs_under_each_policy() {
    for policy in ["auto", "always", "never"] {
        let folder = Folder::new();
        let mut run = folder.command(RUN);
        run.env("OPWRIGHT_COMPILE", policy).env("OPWRIGHT_CACHE_DIR", folder.path("cache"));
        run.env("OPWRIGHT_PJRT_PLUGIN", opwright::fetch_plugin(|_| ()).unwrap());
        crate::faulty_plugins::streams(&mut run);
        folder.assert_output(2);
        assert_eq!(folder.path("cache/executables").exists(), policy != "never", "{policy}");
    }
}

#[test]
fn the_cpu_plugin_takes_its_own_option() {
    let folder = Folder::new();
    let mut doctor = folder.command(&["doctor", "--backend", "pjrt"]);
    let [report, _] =
        crate::faulty_plugins::streams(doctor.env("OPWRIGHT_PJRT_OPTIONS", "cpu_device_count=3"));
    assert!(report.contains("3 × cpu"), "{report}");
}
