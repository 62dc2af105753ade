//! Exit, fork and standard error, each in a process of its own.
#![allow(unsafe_code)]

use crate::{NEGATE, convolutions, floats, in_child, load, negate, ones, plugin_path, with_plugin};
use opwright_runtime::backend::{Backend, BackendError, Pjrt};
use std::sync::mpsc;

/// Starts runs, and drops their outputs.
fn start_runs(backend: &dyn Backend, count: usize) {
    let (executable, arguments) = (convolutions(backend), [backend.upload(ones()).unwrap()]);
    for _ in 0..count {
        backend.execute(&executable, &arguments).unwrap();
    }
}

/// Without its guard, a child crashes in most tries, but not in all.
fn survives(body: fn()) {
    for _ in 0..2 {
        in_child(with_plugin, body);
    }
}

#[test]
fn exit_waits_for_the_first_run() {
    survives(|| {
        start_runs(&**Box::leak(Box::new(load())), 1);
        // Long enough for a kernel to make its statics, and too short for the run to end.
        std::thread::sleep(std::time::Duration::from_millis(20));
    });
}

#[test]
fn exit_waits_for_runs_whose_outputs_were_dropped() {
    survives(|| start_runs(&**Box::leak(Box::new(load())), 4));
}

#[test]
fn exit_stops_a_thread_that_keeps_starting_runs() {
    survives(|| {
        let (sender, started) = mpsc::channel();
        std::thread::spawn(move || {
            let backend = load();
            let (executable, arguments) =
                (convolutions(&*backend), [backend.upload(ones()).unwrap()]);
            for count in 0.. {
                if backend.execute(&executable, &arguments).is_err() {
                    break;
                }
                let _ = sender.send(count);
            }
        });
        started.iter().find(|&count| count == 2).unwrap();
    });
}

#[test]
fn a_client_can_be_dropped_with_runs_in_flight() {
    survives(|| start_runs(&*load(), 3));
}

#[test]
fn a_fork_gets_errors_and_exits_cleanly() {
    in_child(with_plugin, || {
        let (backend, path) = (load(), plugin_path());
        let (executable, buffer) = negate(&*backend);
        let forked = Some(BackendError::Forked { parent: std::process::id() });
        // The fork inherits runs that will never end in it.
        start_runs(&*backend, 4);
        // SAFETY: the fork only allocates, which the C library makes safe, and exits.
        let fork = unsafe { libc::fork() };
        if fork == 0 {
            // SAFETY: this only sets a timer, which turns a hang into a failure.
            unsafe { libc::alarm(60) };
            let errors = [
                Pjrt::load(&path).err(),
                backend.compile(NEGATE, &[]).err(),
                backend.upload(floats(&[], &[1.0])).err(),
                backend.execute(&executable, std::slice::from_ref(&buffer)).err(),
                backend.wait(&buffer).err(),
                backend.download(&buffer).err(),
            ];
            drop((backend, executable, buffer));
            std::process::exit(errors.iter().filter(|&error| *error != forked).count() as i32);
        }
        let mut status = -1;
        // SAFETY: `status` is a place to write to.
        assert_eq!((unsafe { libc::waitpid(fork, &mut status, 0) }, status), (fork, 0));
        let outputs = backend.execute(&executable, &[buffer]).unwrap();
        assert_eq!(backend.download(&outputs[0]).unwrap(), floats(&[2], &[-1.0, 2.0]));
    });
}

#[test]
fn nothing_is_printed() {
    let output = in_child(with_plugin, || {
        let backend = load();
        start_runs(&*backend, 1);
        let (executable, buffer) = negate(&*backend);
        backend.download(&backend.execute(&executable, &[buffer]).unwrap()[0]).unwrap();
        backend.compile("not StableHLO", &[]).unwrap_err();
    });
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}
