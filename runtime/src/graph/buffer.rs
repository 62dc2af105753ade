//! A computed tensor. The interpreter and XLA each get it in their own form, and on the CPU plugin the
//! two forms share their memory.

use super::weights::Relaid;
use crate::Result;
use crate::backend::{Backend, BackendError, Buffer};
use opwright_interpreter::Memory;
use opwright_ir::{DType, HostTensor, Parameter};
use parking_lot::{Mutex, MutexGuard};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A tensor's elements, with what the runtime has learnt about their use.
pub(crate) struct DeviceBuffer {
    forms: Mutex<Forms>,
    pub role: BufferRole,
    has_run: AtomicBool,
    /// If it is a weight, the transposed copies of it that graphs have needed.
    pub(super) relaid: Mutex<Vec<Relaid>>,
}

/// It has at least one, unless it was donated or has given them up for a transposed copy.
#[derive(Default)]
pub(super) struct Forms {
    host: Option<Arc<Memory>>,
    xla: Option<Buffer>,
}

enum BufferForm {
    Host(Arc<Memory>),
    Xla(Buffer),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BufferRole {
    Plain,
    /// It was uploaded to be an input of many runs.
    Weight,
    /// It is the result of a fallback, and its size depends on the data.
    SizedByData,
}

impl DeviceBuffer {
    pub fn on_host(memory: Arc<Memory>, role: BufferRole) -> Arc<Self> {
        Self::new(Forms { host: Some(memory), xla: None }, role)
    }

    pub(super) fn on_xla(buffer: Buffer, role: BufferRole) -> Arc<Self> {
        Self::new(Forms { host: None, xla: Some(buffer) }, role)
    }

    fn new(forms: Forms, role: BufferRole) -> Arc<Self> {
        let (has_run, relaid) = Default::default();
        Arc::new(Self { forms: Mutex::new(forms), role, has_run, relaid })
    }

    /// The interpreter's argument for `parameter`. If that is donated, this keeps no reference to it.
    pub(super) fn for_interpreter(
        &self,
        backend: &dyn Backend,
        parameter: &Parameter,
    ) -> Result<Arc<Memory>> {
        let mut forms = self.restored_forms(backend)?;
        let memory = match (&forms.host, &forms.xla) {
            (Some(memory), _) => Arc::clone(memory),
            (None, Some(buffer)) => Arc::new(backend.memory_of(buffer)?),
            (None, None) => return Err(BackendError::Donated.into()),
        };
        match parameter.donated_to {
            Some(_) => *forms = Forms::default(),
            None => forms.host = Some(Arc::clone(&memory)),
        }
        Ok(memory)
    }

    /// XLA's argument for `parameter`. The buffer itself notes whether a run has consumed it.
    pub(super) fn for_xla(&self, backend: &dyn Backend, parameter: &Parameter) -> Result<Buffer> {
        let mut forms = self.restored_forms(backend)?;
        let buffer = match (&forms.xla, &forms.host) {
            (Some(buffer), _) => Arc::clone(buffer),
            (None, Some(memory)) => {
                backend.buffer_of(Arc::clone(memory), parameter.dtype, &parameter.sizes)?
            }
            (None, None) => return Err(BackendError::Donated.into()),
        };
        forms.xla = Some(Arc::clone(&buffer));
        forms.host.take_if(|_| parameter.donated_to.is_some());
        Ok(buffer)
    }

    /// Waits until it is computed. If its run has failed, a read reports that.
    pub(super) fn wait(&self, backend: &dyn Backend) {
        let buffer = self.forms.lock().xla.clone();
        _ = buffer.map(|buffer| backend.wait(&buffer));
    }

    /// Waits until it is computed, and copies it.
    pub fn download(
        &self,
        backend: &dyn Backend,
        dtype: DType,
        sizes: &[i64],
    ) -> Result<HostTensor> {
        match self.either_form(backend)? {
            BufferForm::Host(memory) => Ok(HostTensor::from_bytes(dtype, sizes, memory.bytes())?),
            BufferForm::Xla(buffer) => Ok(backend.download(&buffer)?),
        }
    }

    /// Waits until it is computed, and shares its elements if they are in host memory.
    pub fn share(&self, backend: &dyn Backend) -> Result<Arc<Memory>> {
        match self.either_form(backend)? {
            BufferForm::Host(memory) => Ok(memory),
            BufferForm::Xla(buffer) => Ok(Arc::new(backend.memory_of(&buffer)?)),
        }
    }

    /// Its elements in host memory, if no other buffer or run shares them and it keeps no copy of
    /// them, so that a write there changes this buffer and nothing else. No earlier run can still be
    /// reading them, since a run on the CPU has ended when it returns.
    pub fn unshared_memory(&self, backend: &dyn Backend) -> Result<Option<Arc<Memory>>> {
        let Forms { host, xla } = &mut *self.forms.lock();
        if xla.as_ref().is_some_and(|buffer| Arc::strong_count(buffer) > 1)
            || !self.relaid.lock().is_empty()
        {
            return Ok(None);
        }
        if let (None, Some(buffer)) = (&*host, &*xla) {
            *host = Some(Arc::new(backend.memory_of(buffer)?));
        }
        let Some(memory) = host.as_ref().filter(|memory| Arc::strong_count(memory) == 1) else {
            return Ok(None);
        };
        // Memory of the host's own is a copy of XLA's buffer. Any other is that buffer's, if it has one.
        if memory.is_writable() {
            *xla = None;
        } else if xla.is_none() {
            return Ok(None);
        }
        Ok(Some(Arc::clone(memory)))
    }

    /// One that has to be restored is not kept, so that saving a model leaves its weights as they were.
    fn either_form(&self, backend: &dyn Backend) -> Result<BufferForm> {
        let Forms { host, xla } = &*self.forms.lock();
        let form = host.clone().map(BufferForm::Host).or_else(|| xla.clone().map(BufferForm::Xla));
        form.map_or_else(|| self.restore(backend).map(BufferForm::Host), Ok)
    }

    pub(super) fn restored_forms(&self, backend: &dyn Backend) -> Result<MutexGuard<'_, Forms>> {
        let mut forms = self.forms.lock();
        if forms.host.is_none() && forms.xla.is_none() {
            forms.host = Some(self.restore(backend)?);
        }
        Ok(forms)
    }

    fn restore(&self, backend: &dyn Backend) -> Result<Arc<Memory>> {
        let relaid = self.relaid.lock().first().cloned();
        relaid.ok_or(BackendError::Donated)?.restore(backend)
    }

    /// Frees its elements, of which it must have a transposed copy.
    pub(super) fn give_up_forms(&self) {
        *self.forms.lock() = Forms::default();
    }

    pub(super) fn is_on_xla(&self) -> bool {
        self.forms.lock().xla.is_some()
    }

    pub(super) fn is_on_host(&self) -> bool {
        let forms = self.forms.lock();
        forms.host.is_some() || forms.xla.is_none()
    }

    /// Whether it was uploaded as a weight, or has already been an input of a run. Either way, more
    /// runs are expected to read it.
    pub fn is_weight(&self) -> bool {
        self.role == BufferRole::Weight || self.has_run()
    }

    pub fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    pub fn note_run(&self) {
        self.has_run.store(true, Relaxed);
    }
}
