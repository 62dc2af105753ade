//! The arguments of an executable: the type of each, and which of them are donated.

use super::BackendError;
use opwright_ir::{DType, HostTensor};
use parking_lot::Mutex;
use std::fmt;
use std::sync::Arc;

/// The attributes that mark an argument of a module as donated.
const DONOR_MARKS: [&str; 2] = ["tf.aliasing_output", "jax.buffer_donor = true"];

/// A dtype and sizes. An executable shares these with the outputs of all its runs.
#[derive(Clone, PartialEq)]
pub struct BufferType {
    pub dtype: DType,
    pub sizes: Arc<[i64]>,
}

impl BufferType {
    pub fn new(dtype: DType, sizes: &[i64]) -> Self {
        Self { dtype, sizes: sizes.into() }
    }

    pub fn bytes(&self) -> usize {
        self.sizes.iter().product::<i64>() as usize * self.dtype.bytes()
    }

    pub fn allocate(&self) -> Result<HostTensor, BackendError> {
        HostTensor::zeros(self.dtype, &self.sizes)
            .map_err(|error| BackendError::OutOfMemory(error.to_string()))
    }
}

impl fmt::Display for BufferType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.sizes)
    }
}

/// A backend's buffer, until it is donated. Each user holds an `Arc` of it, so a donation can tell
/// whether it is still in use.
pub struct Donatable<T> {
    pub shape: BufferType,
    buffer: Mutex<Option<Arc<T>>>,
}

impl<T> Donatable<T> {
    pub fn new(shape: BufferType, buffer: T) -> Self {
        Self { shape, buffer: Mutex::new(Some(Arc::new(buffer))) }
    }

    pub fn share(&self) -> Result<Arc<T>, BackendError> {
        self.buffer.lock().clone().ok_or(BackendError::Donated)
    }
}

/// The arguments of a module's `main`.
#[derive(Default)]
pub struct MainSignature {
    parameters: Vec<BufferType>,
    /// The indices of the donated arguments.
    pub donors: Vec<usize>,
}

impl MainSignature {
    pub fn new(module: &str, parameters: &[(DType, Vec<i64>)]) -> Self {
        let is_donor = |argument: &str| DONOR_MARKS.iter().any(|mark| argument.contains(mark));
        let arguments = argument_list(module).split('%').skip(1).take(parameters.len());
        Self {
            parameters: parameters
                .iter()
                .map(|(dtype, sizes)| BufferType::new(*dtype, sizes))
                .collect(),
            donors: (arguments.enumerate())
                .filter_map(|(place, argument)| is_donor(argument).then_some(place))
                .collect(),
        }
    }

    /// The buffers for one run. On success, the donated ones are taken out of `arguments`.
    ///
    /// A donated buffer that is not [`is_shared`] now can never become so, and may be overwritten.
    pub fn bind<T>(&self, arguments: &[&Donatable<T>]) -> Result<Vec<Arc<T>>, BackendError> {
        self.check(arguments)?;
        let buffers =
            arguments.iter().map(|argument| argument.share()).collect::<Result<_, _>>()?;
        self.donors.iter().for_each(|&place| *arguments[place].buffer.lock() = None);
        Ok(buffers)
    }

    /// Puts back the donated `buffers` of a run that failed. Any that it has consumed give errors.
    pub fn unbind<T>(&self, arguments: &[&Donatable<T>], buffers: &[Arc<T>]) {
        for &place in &self.donors {
            *arguments[place].buffer.lock() = Some(Arc::clone(&buffers[place]));
        }
    }

    /// XLA compares only the number of bytes, and would read an `i32` as an `f32`.
    fn check<T>(&self, arguments: &[&Donatable<T>]) -> Result<(), BackendError> {
        let (expected, given) = (self.parameters.len(), arguments.len());
        if given != expected {
            return Err(BackendError::ArgumentCount { expected, given });
        }
        for (index, (parameter, argument)) in self.parameters.iter().zip(arguments).enumerate() {
            if argument.shape != *parameter {
                let (expected, given) = (parameter.to_string(), argument.shape.to_string());
                return Err(BackendError::ArgumentShape { index, expected, given });
            }
        }
        Ok(())
    }
}

/// Whether a download, another run or another argument of the same run also holds this buffer.
pub fn is_shared<T>(buffer: &Arc<T>) -> bool {
    Arc::strong_count(buffer) > 1
}

/// The text between the parentheses of `@main(..)`.
fn argument_list(module: &str) -> &str {
    let (_, rest) = module.split_once("@main(").unwrap_or_default();
    let mut depth = 1;
    let end = rest.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    });
    &rest[..end.unwrap_or(0)]
}
