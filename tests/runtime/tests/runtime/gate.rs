//! XLA behind a gate, at which a compile can be held, and a compile or a run made to fail.

use crate::device::XLA;
use opwright_interpreter::Memory;
use opwright_ir::{DType, HostTensor, Target};
use opwright_runtime::backend::{Backend, BackendError, Buffer, Executable};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub const FAULT: &str = "a fault of the test's";

#[derive(Default)]
pub struct Gate {
    /// For the next compile: whom it tells that it has begun, and what it then waits for.
    hold: Mutex<Option<(Sender<()>, Receiver<()>)>>,
    /// Text for which a module fails to compile.
    refused: Option<&'static str>,
    /// The compiles and runs that fail, counting both from 0.
    failing_calls: Range<usize>,
    calls: AtomicUsize,
    compiles: AtomicUsize,
    copies: AtomicUsize,
}

/// Holds one compile until this is dropped.
pub struct Hold {
    begun: Receiver<()>,
    _release: Sender<()>,
}

impl Hold {
    pub fn wait_for_the_compile(&self) {
        self.begun.recv_timeout(PATIENCE).unwrap();
    }
}

impl Gate {
    pub fn open() -> Arc<Self> {
        Arc::default()
    }

    pub fn failing() -> Arc<Self> {
        Self::refusing("")
    }

    pub fn refusing(text: &'static str) -> Arc<Self> {
        Arc::new(Self { refused: Some(text), ..Self::default() })
    }

    pub fn failing_at(failing_calls: Range<usize>) -> Arc<Self> {
        Arc::new(Self { failing_calls, ..Self::default() })
    }

    pub fn calls(&self) -> usize {
        self.calls.load(Relaxed)
    }

    fn fails_now(&self) -> bool {
        self.failing_calls.contains(&self.calls.fetch_add(1, Relaxed))
    }

    pub fn hold_next_compile(&self) -> Hold {
        let ((begin, begun), (release, released)) = (mpsc::channel(), mpsc::channel());
        *self.hold.lock().unwrap() = Some((begin, released));
        Hold { begun, _release: release }
    }

    /// How many compiles have begun.
    pub fn compiles(&self) -> usize {
        self.compiles.load(Relaxed)
    }

    /// How many tensors were uploaded or downloaded, rather than shared.
    pub fn copies(&self) -> usize {
        self.copies.load(Relaxed)
    }
}

impl Backend for Gate {
    fn platform(&self) -> &str {
        XLA.platform()
    }

    fn target(&self) -> Target {
        XLA.target()
    }

    fn compile(
        &self,
        module: &str,
        parameters: &[(DType, Vec<i64>)],
    ) -> Result<Executable, BackendError> {
        self.compiles.fetch_add(1, Relaxed);
        let hold = self.hold.lock().unwrap().take();
        if let Some((begin, released)) = hold {
            _ = begin.send(());
            assert_eq!(released.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
        }
        if self.fails_now() || self.refused.is_some_and(|text| module.contains(text)) {
            Err(BackendError::Compile(FAULT.into()))
        } else {
            XLA.compile(module, parameters)
        }
    }

    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError> {
        self.copies.fetch_add(1, Relaxed);
        XLA.upload(tensor)
    }

    fn buffer_of(
        &self,
        memory: Arc<Memory>,
        dtype: DType,
        sizes: &[i64],
    ) -> Result<Buffer, BackendError> {
        XLA.buffer_of(memory, dtype, sizes)
    }

    fn memory_of(&self, buffer: &Buffer) -> Result<Memory, BackendError> {
        XLA.memory_of(buffer)
    }

    fn execute(
        &self,
        executable: &Executable,
        arguments: &[Buffer],
    ) -> Result<Vec<Buffer>, BackendError> {
        if self.fails_now() {
            return Err(BackendError::OutOfMemory(FAULT.into()));
        }
        XLA.execute(executable, arguments)
    }

    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError> {
        XLA.wait(buffer)
    }

    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError> {
        self.copies.fetch_add(1, Relaxed);
        XLA.download(buffer)
    }
}
