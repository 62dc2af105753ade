//! Each call of the built-in registry checks and draws exactly when it should.

use crate::call::SampleCall;
use crate::outcome::{RecordedOutcome, Returned, Values};
use crate::plan::AnsweredCase;
use crate::recording::Recordings;
use crate::replay::recorded_cases;
use crate::{SampledEntry, TestSubject};
use opwright_codegen::samples::Listing;
use opwright_generated::{OPS, SAMPLES};
use opwright_ir::{DType, HostTensor, Strategy, Target};
use opwright_runtime::backend::{Backend, BackendError, Buffer, Executable};
use opwright_runtime::{Error, Options, Runtime, Scalars};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// PyTorch draws nothing where the outcome is certain, which a call cannot know before its values are computed.
const DRAWS_BY_VALUE: [&str; 2] =
    ["poisson: f32[2000]=0", "binomial: f32[5]=[0,-1,7,7,7], f32[5]=[0.5,0.5,0,1,nan]"];

/// Counts the modules that it is asked to compile, and refuses them, which keeps the test quick.
struct Uncompiled {
    backend: Arc<dyn Backend>,
    modules: AtomicUsize,
}

impl Backend for Uncompiled {
    fn platform(&self) -> &str {
        self.backend.platform()
    }

    fn target(&self) -> Target {
        self.backend.target()
    }

    fn compile(&self, _: &str, _: &[(DType, Vec<i64>)]) -> Result<Executable, BackendError> {
        self.modules.fetch_add(1, Relaxed);
        Err(BackendError::Compile("nothing is compiled here".into()))
    }

    fn upload(&self, tensor: HostTensor) -> Result<Buffer, BackendError> {
        self.backend.upload(tensor)
    }

    fn execute(&self, module: &Executable, inputs: &[Buffer]) -> Result<Vec<Buffer>, BackendError> {
        self.backend.execute(module, inputs)
    }

    fn wait(&self, buffer: &Buffer) -> Result<(), BackendError> {
        self.backend.wait(buffer)
    }

    fn download(&self, buffer: &Buffer) -> Result<HostTensor, BackendError> {
        self.backend.download(buffer)
    }
}

/// Whether PyTorch's generator advanced. A recording shows that only where it holds values.
fn pytorch_drew(returned: &Returned) -> Option<bool> {
    let results = returned.results.iter().flat_map(|result| result.tensors());
    let written = returned.written.iter().map(|input| &input.values);
    let mut values = results.map(|tensor| &tensor.values).chain(written).flatten();
    values.next().map(|values| matches!(values, Values::Quantiles(_)))
}

/// The runtime refuses to lower a call whose checks or draws differ from those that it was recorded
/// with. So a case fails here if it is a root of the graph and makes no check, and in its replay if
/// it makes a check and is no root.
#[test]
fn every_sample_draws_when_pytorch_does_and_is_a_root_only_if_it_checks() {
    let subject = TestSubject::on_xla(&[OPS]).unwrap();
    let backend = Arc::new(Uncompiled { backend: subject.backend, modules: 0.into() });
    let recordings = Recordings("../tests/recorded".into());
    let listings: Vec<Listing> = serde_json::from_str(SAMPLES).unwrap();
    let (mut faults, mut draws, mut roots) = (Vec::new(), 0, 0);
    for family in listings.chunk_by(|a, b| a.family == b.family) {
        let lines = recordings.read(&family[0].family).unwrap();
        for entry in family.iter().map(|listing| SampledEntry::parse(listing).unwrap()) {
            for AnsweredCase { case, outcome } in recorded_cases(&entry, &lines).unwrap() {
                let RecordedOutcome::Returned(returned) = outcome else { continue };
                let mut options = Options::default();
                (options.scalars, options.defers_checks) = (Scalars::Parameters, true);
                options.keeps_graphs_whole = true;
                options.compile = Some(opwright_runtime::CompilePolicy::Always);
                let runtime = Runtime::new(backend.clone(), subject.ops.clone(), options);
                // A call that reads a value or falls back cannot finish on this backend.
                if SampleCall::new(&runtime, &case).unwrap().results.is_err() {
                    continue;
                }
                let drew = runtime.random_state().counter > 0;
                let expected = pytorch_drew(&returned)
                    .filter(|_| !DRAWS_BY_VALUE.contains(&case.label().as_str()));
                if expected.is_some_and(|expected| drew != expected) {
                    faults.push(format!("{}: draws is {drew}, unlike in PyTorch", case.label()));
                }
                // The call's tensors are dropped by now, so only roots are left to lower.
                let earlier = backend.modules.load(Relaxed);
                if let Err(Error::Op(error)) = runtime.sync() {
                    faults.push(format!("{}: {error}", case.label()));
                }
                draws += usize::from(drew);
                roots += backend.modules.load(Relaxed) - earlier;
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(draws > 100 && roots > 100, "only {draws} cases draw, and {roots} are roots");
}

/// The generator rules out most ops by the names that they mention, so a new function can make the
/// runtime trace many more.
#[test]
fn common_ops_are_never_traced_for_their_effects() {
    let is_traced = |name: &&str| {
        let op = OPS.iter().find(|op| op.name == format!("aten::{name}")).unwrap();
        let Strategy::Lower(lower) = &op.strategy else { panic!("{name} is not lowered") };
        lower.may_check || lower.may_draw
    };
    let common = "add.Tensor addmm cat convolution convolution_backward gelu mm mul.Tensor \
        native_batch_norm native_layer_norm relu softmax.int sum.dim_IntList";
    assert_eq!(common.split_whitespace().filter(is_traced).collect::<Vec<_>>(), [""; 0]);
    assert!(is_traced(&"embedding"));
}
