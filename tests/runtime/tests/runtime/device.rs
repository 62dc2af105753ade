//! A runtime over the probes, with short ways to make and read tensors.

use opwright_ir::{Arg, HostTensor, Meta, Tensor};
use opwright_runtime::backend::{Pjrt, plugin};
use opwright_runtime::{Event, OpTable, Options, Result, Runtime};
use proptest::test_runner::{Config, RngSeed};
use std::sync::{Arc, LazyLock, Mutex};

pub static XLA: LazyLock<Arc<Pjrt>> = LazyLock::new(|| {
    let path = plugin::locate_or_fetch(|notice| eprintln!("{notice}")).unwrap();
    Arc::new(Pjrt::load(&path).unwrap())
});

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub struct Device {
    runtime: Runtime,
    modules: Arc<Mutex<Vec<String>>>,
}

impl std::ops::Deref for Device {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl Device {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(configure: impl FnOnce(&mut Options)) -> Self {
        let modules = Arc::<Mutex<Vec<String>>>::default();
        let seen = Arc::clone(&modules);
        let mut options = Options::default();
        options.observer = Some(Arc::new(move |event| {
            if let Event::Compiling { module, .. } = event {
                seen.lock().unwrap().push(module.to_owned());
            }
        }));
        configure(&mut options);
        Self {
            runtime: Runtime::new(XLA.clone(), OpTable::new(opwright_runtime_tests::OPS), options),
            modules,
        }
    }

    /// The StableHLO of each graph that was compiled.
    pub fn modules(&self) -> Vec<String> {
        self.modules.lock().unwrap().clone()
    }

    pub fn ints(&self, sizes: &[i64], values: &[i64]) -> Tensor {
        self.upload(HostTensor::from_slice(sizes, values).unwrap()).unwrap()
    }

    pub fn vector(&self, values: &[i64]) -> Tensor {
        self.ints(&[values.len() as i64], values)
    }

    pub fn strided(&self, base: &Tensor, sizes: &[i64], strides: &[i64], offset: i64) -> Tensor {
        self.view(base, Meta::strided(base.dtype(), sizes, strides, offset).unwrap()).unwrap()
    }

    /// The first result of a probe.
    pub fn probe<const N: usize>(&self, name: &str, args: [Arg; N]) -> Result<Tensor> {
        let mut results = self.call(&format!("probe::{name}"), args.into())?;
        Ok(results.swap_remove(0).into_tensor().unwrap())
    }

    pub fn add(&self, a: &Tensor, b: impl Into<Arg>) -> Tensor {
        self.probe("add", [a.into(), b.into()]).unwrap()
    }

    pub fn read(&self, tensor: &Tensor) -> Result<Vec<i64>> {
        Ok(self.download(tensor)?.scalars().map(|number| number.to_i64()).collect())
    }
}
