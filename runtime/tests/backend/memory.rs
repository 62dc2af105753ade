//! How long the memory of uploads and runs lives, and what happens when there is none.
#![allow(unsafe_code)]

use crate::{NEGATE, convolutions, floats, in_child, load, load_plugin, ones, run, with_plugin};
use opwright_ir::DType;
use opwright_runtime::backend::{Backend, BackendError, Buffer, Executable};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};

/// The address of one allocation, until it is freed.
static WATCHED: AtomicUsize = AtomicUsize::new(0);

/// The first four bytes of the watched allocation when it was freed.
static LAST_VALUE: AtomicU32 = AtomicU32::new(0);

/// The system's allocator, except that it spoils the watched allocation when it is freed.
struct Watcher;

#[global_allocator]
static ALLOCATOR: Watcher = Watcher;

// SAFETY: `System` does the work.
unsafe impl GlobalAlloc for Watcher {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above, and the memory is still ours to write.
        unsafe {
            if WATCHED.load(SeqCst) == pointer.addr() {
                LAST_VALUE.store(pointer.cast::<u32>().read(), SeqCst);
                pointer.write_bytes(0xff, layout.size());
                WATCHED.store(0, SeqCst);
            }
            System.dealloc(pointer, layout);
        }
    }
}

#[test]
fn an_upload_is_used_in_place_and_freed_after_its_last_run() {
    let backend = load_plugin();
    let (executable, tensor) = (convolutions(&backend), ones());
    WATCHED.store(tensor.bytes().as_ptr().addr(), SeqCst);
    let arguments = [backend.upload(tensor).unwrap()];
    backend.wait(&backend.execute(&executable, &arguments).unwrap()[0]).unwrap();
    assert_ne!(WATCHED.load(SeqCst), 0, "XLA let go of the tensor, so it made a copy");

    let outputs = [(); 3].map(|()| backend.execute(&executable, &arguments).unwrap().remove(0));
    drop(arguments);
    for output in &outputs {
        assert_eq!(backend.download(output).unwrap(), ones());
    }
    assert!(is_soon_freed());
}

/// One of XLA's threads frees an upload, a moment after the last run's outputs are ready.
fn is_soon_freed() -> bool {
    (0..60_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        WATCHED.load(SeqCst) == 0
    })
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn page_faults() -> i64 {
    // SAFETY: all zeros is a valid `rusage`, and a place to write to.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_minflt
    }
}

/// More bytes than any address space has.
const HUGE: &str = "tensor<1073741824x134217728xf32>";

/// Checks that a run of `module` is out of memory, at the call or later, and harms nothing else.
fn runs_out_of_memory(module: &str) {
    let backend = load();
    let executable = backend.compile(module, &[]).unwrap();
    let errors = match backend.execute(&executable, &[]) {
        Ok(outputs) => [backend.wait(&outputs[0]).err(), backend.download(&outputs[0]).err()],
        Err(error) => [Some(error.clone()), Some(error)],
    };
    for error in errors {
        assert!(matches!(error, Some(BackendError::OutOfMemory(_))), "{error:?}");
    }
    assert_eq!(run(&*backend, NEGATE, &[floats(&[2], &[1.0, 2.0])]), [floats(&[2], &[-1.0, -2.0])]);
}

#[test]
fn no_memory_for_an_output_is_an_error() {
    runs_out_of_memory(&format!(
        "func.func @main() -> {HUGE} {{
            %x = stablehlo.iota dim = 0 : {HUGE}
            return %x : {HUGE}
        }}"
    ));
}

#[test]
fn no_memory_for_a_temporary_is_the_same_error() {
    runs_out_of_memory(&format!(
        r#"func.func @main() -> tensor<1x1xf32> {{
            %x = stablehlo.iota dim = 0 : {HUGE}
            %sorted = "stablehlo.sort"(%x) ({{
                ^bb0(%a: tensor<f32>, %b: tensor<f32>):
                %above = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
                stablehlo.return %above : tensor<i1>
            }}) {{dimension = 0 : i64}} : ({HUGE}) -> {HUGE}
            %corner = stablehlo.slice %sorted [5:6, 7:8] : ({HUGE}) -> tensor<1x1xf32>
            return %corner : tensor<1x1xf32>
        }}"#
    ));
}

/// A program with a temporary of `size`² floats, and its arguments.
fn square_temporary(backend: &dyn Backend, size: i64) -> (Executable, [Buffer; 1]) {
    let (thin, square) = (format!("tensor<{size}x16xf32>"), format!("tensor<{size}x{size}xf32>"));
    let module = format!(
        "func.func @main(%x: {thin}) -> {thin} {{
            %gram = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1]
                : ({thin}, {thin}) -> {square}
            %y = stablehlo.dot %gram, %x : ({square}, {thin}) -> {thin}
            return %y : {thin}
        }}"
    );
    let executable = backend.compile(&module, &[(DType::F32, vec![size, 16])]).unwrap();
    (executable, [backend.upload(floats(&[size, 16], &vec![1.0; size as usize * 16])).unwrap()])
}

#[test]
#[cfg(target_os = "linux")]
fn no_memory_for_a_later_run_is_the_same_error() {
    in_child(with_plugin, || {
        let backend = load_plugin();
        let (executable, arguments) = square_temporary(&backend, 12_000);
        // Room for all else that the process writes to, but not for 576 MB more, which is too
        // much to be kept from the first run.
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = status.split_whitespace().skip_while(|&word| word != "VmData:");
        let limit = (words.nth(1).unwrap().parse::<u64>().unwrap() + 64_000) * 1024;
        backend.execute(&executable, &arguments).unwrap();
        // SAFETY: this only lowers a limit of this process.
        unsafe {
            libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: limit, rlim_max: limit })
        };
        let error = backend.execute(&executable, &arguments).err();
        assert!(matches!(error, Some(BackendError::OutOfMemory(_))), "{error:?}");
        assert!(executable.run_bytes() >= Some(576_000_000), "{:?}", executable.run_bytes());
    });
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn finished_runs_leave_nothing_behind() {
    in_child(with_plugin, || {
        let backend = load();
        let (executable, buffer) = crate::negate(&*backend);
        let arguments = [buffer];
        let bytes_in_use_after = |runs| {
            (0..runs).for_each(|_| drop(backend.execute(&executable, &arguments).unwrap()));
            // SAFETY: this only reads the allocator's statistics.
            let statistics = unsafe { libc::mallinfo() };
            statistics.uordblks + statistics.hblkhd
        };
        let before = bytes_in_use_after(100);
        assert!(bytes_in_use_after(50_000) - before < 200_000);
    });
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_large_temporary_is_kept_until_it_is_released() {
    /// The pages of the temporary below, which is too large for glibc to keep by default.
    const PAGES: i64 = 10_000;
    in_child(with_plugin, || {
        // SAFETY: this only keeps huge pages, which would hide the faults, from this process.
        unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) };
        // XLA frees a temporary on its own thread, some time after the outputs are ready. Only
        // dropping the client waits for that, so each run has a client of its own.
        let ready = [(); 6].map(|()| {
            let backend = load_plugin();
            (square_temporary(&backend, 3200), backend)
        });
        let mut runs = ready.into_iter().map(|((executable, arguments), backend)| {
            let before = page_faults();
            backend.wait(&backend.execute(&executable, &arguments).unwrap()[0]).unwrap();
            page_faults() - before
        });
        for _ in 0..2 {
            let faults: Vec<i64> = runs.by_ref().take(3).collect();
            assert!(faults[0] >= PAGES, "the first run must map its temporary: {faults:?}");
            assert!(faults[1].max(faults[2]) < PAGES / 4, "the others must reuse it: {faults:?}");
            opwright_interpreter::blocks::release();
        }
    });
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_donated_output_is_overwritten_and_a_donated_upload_is_not() {
    use crate::donation::{accumulate, filled};
    in_child(with_plugin, || {
        // SAFETY: this only changes where the allocator takes large blocks from.
        unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 17) };
        let (backend, tensor) = (load(), filled(1.0));
        let (executable, bytes) = (accumulate(&*backend), tensor.bytes().len());
        let one = backend.upload(filled(1.0)).unwrap();
        let add_one = |x| backend.execute(&executable, &[x, one.clone()]).unwrap().remove(0);
        WATCHED.store(tensor.bytes().as_ptr().addr(), SeqCst);
        let mut sum = add_one(backend.upload(tensor).unwrap());
        assert!(is_soon_freed());
        assert_eq!(f32::from_bits(LAST_VALUE.load(SeqCst)), 1.0);

        // Each new vector is mapped afresh, so only a run in place has no page faults.
        sum = add_one(sum);
        backend.wait(&sum).unwrap();
        let before = page_faults();
        for _ in 0..100 {
            sum = add_one(sum);
            backend.wait(&sum).unwrap();
        }
        assert!(page_faults() - before < 10 * bytes as i64 / 4096);
        assert_eq!(backend.download(&sum).unwrap(), filled(103.0));
    });
}
