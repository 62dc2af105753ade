//! A runtime over the probes, with short ways to make and read tensors.

use opwright_ir::{Arg, HostTensor, Meta, Tensor};
use opwright_runtime::backend::{Backend, Pjrt, plugin};
use opwright_runtime::{CompilePolicy, Event, OpTable, Options, Report, Result, Runtime};
use proptest::test_runner::{Config, RngSeed};
use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

pub static XLA: LazyLock<Arc<Pjrt>> = LazyLock::new(|| {
    let path = plugin::locate_or_fetch(|notice| eprintln!("{notice}")).unwrap();
    Arc::new(Pjrt::load(&path).unwrap())
});

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Those that were shown on this thread since the last call.
pub fn take_warnings() -> Vec<String> {
    WARNINGS.take()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub struct Device {
    runtime: Runtime,
    policy: CompilePolicy,
    modules: Arc<Mutex<Vec<String>>>,
    plans: Arc<AtomicUsize>,
}

impl std::ops::Deref for Device {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

/// No test passes on the side that it did not ask for.
impl Drop for Device {
    fn drop(&mut self) {
        let Report { interpreted, compiled, .. } = self.report();
        match self.policy {
            _ if std::thread::panicking() => {}
            CompilePolicy::Always => assert_eq!(interpreted.count, 0),
            CompilePolicy::Never => assert_eq!(compiled.count, 0),
            _ => {}
        }
    }
}

impl Device {
    pub fn on(policy: CompilePolicy) -> Self {
        Self::with(policy, |_| {})
    }

    pub fn on_each_side() -> [Self; 2] {
        Self::on_each_side_with(|_| {})
    }

    pub fn on_each_side_with(configure: impl Fn(&mut Options)) -> [Self; 2] {
        [CompilePolicy::Never, CompilePolicy::Always].map(|policy| Self::with(policy, &configure))
    }

    pub fn with(policy: CompilePolicy, configure: impl FnOnce(&mut Options)) -> Self {
        Self::over(XLA.clone(), policy, configure)
    }

    pub fn over(
        backend: Arc<dyn Backend>,
        policy: CompilePolicy,
        configure: impl FnOnce(&mut Options),
    ) -> Self {
        let (modules, plans) = <(Arc<Mutex<Vec<String>>>, Arc<AtomicUsize>)>::default();
        let (seen, planned) = (Arc::clone(&modules), Arc::clone(&plans));
        let mut options = Options::default();
        (options.compile, options.defers_checks) = (Some(policy), true);
        // The interpreter's graphs are announced only with this.
        options.locates_every_op = policy == CompilePolicy::Never;
        options.warn = Some(|warning| WARNINGS.with_borrow_mut(|all| all.push(warning.into())));
        options.observer = Some(Arc::new(move |event| {
            let mut seen = seen.lock().unwrap();
            match event {
                Event::Compiling { module, .. } => seen.push(module.to_owned()),
                Event::Planning { module, .. } => {
                    planned.fetch_add(1, Relaxed);
                    // XLA does not compile a module twice either.
                    if !seen.iter().any(|old| old == module) {
                        seen.push(module.to_owned());
                    }
                }
                _ => {}
            }
        }));
        configure(&mut options);
        let runtime = Runtime::new(backend, OpTable::new(opwright_runtime_tests::OPS), options);
        Self { runtime, policy, modules, plans }
    }

    /// The StableHLO of each graph that was compiled or, under `Never`, planned.
    pub fn modules(&self) -> Vec<String> {
        self.modules.lock().unwrap().clone()
    }

    /// How many compiles there were or, under `Never`, plans.
    pub fn graphs(&self) -> usize {
        self.report().compiles + self.plans.load(Relaxed)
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
