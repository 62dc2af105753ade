//! Plugins of the wrong version, and plugins that fail. Each is built from `faulty_plugin.c`.

use crate::folder::{Folder, RUN};
use opwright::backend::{BackendError, Pjrt};
use opwright::{CompilePolicy, HostTensor, Options, Runtime};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

// Slots of the PJRT C API's table.
const PLUGIN_INITIALIZE: u8 = 3;
const CLIENT_CREATE: u8 = 10;
pub const COMPILE: u8 = 20;
const UPLOAD: u8 = 22;
pub const SERIALIZE: u8 = 49;
const EXECUTE: u8 = 55;
pub const DESERIALIZE: u8 = 56;
const DOWNLOAD: u8 = 70;
/// Those that destroy an event, a client, both kinds of executable, and a buffer.
const DESTRUCTORS: &str = "5,11,40,50,58";

const FAULT: &str = "a fault of the test's";

/// A folder with the example, and a plugin that has some faults.
pub struct Faulty {
    pub folder: Folder,
    pub path: PathBuf,
}

impl Faulty {
    /// `faults` defines the plugin's macros.
    pub fn new(faults: &str) -> Self {
        let folder = Folder::new();
        let (real, path) = (opwright::fetch_plugin(|_| ()).unwrap(), folder.path("faulty.so"));
        folder.write("faulty.c", include_str!("faulty_plugin.c"));
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-w", "-o"]).args([&path, &folder.path("faulty.c")]);
        cc.arg(format!("-DREAL={real:?}")).args(faults.split(' ').map(|each| format!("-D{each}")));
        assert!(cc.arg("-ldl").status().unwrap().success());
        Self { folder, path }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.folder.command(arguments);
        command.env("OPWRIGHT_PJRT_PLUGIN", &self.path).env("OPWRIGHT_BACKEND", "pjrt");
        command.env("OPWRIGHT_CACHE_DIR", self.folder.path("cache"));
        command.env("OPWRIGHT_COMPILE", "always");
        command
    }

    /// The standard output and error of a command that must succeed.
    #[track_caller]
    pub fn succeeds(&self, arguments: &[&str]) -> [String; 2] {
        streams(&mut self.command(arguments))
    }

    /// Asserts that a run fails with these words, and that the doctor foresees it.
    #[track_caller]
    fn fails(&self, words: &[&str]) {
        for arguments in [RUN, &["doctor"]] {
            self.folder.fails(&mut self.command(arguments), words);
        }
    }

    #[track_caller]
    fn refusal(&self, words: &[&str]) -> BackendError {
        self.fails(&[words, &[self.path.to_str().unwrap(), "Set OPWRIGHT_PJRT_PLUGIN"]].concat());
        Pjrt::load(&self.path).unwrap_err()
    }

    fn runtime(&self) -> Arc<Runtime> {
        let mut options = Options::default();
        options.compile = Some(CompilePolicy::Always);
        opwright::start_on(Arc::new(Pjrt::load(&self.path).unwrap()), options)
    }
}

/// The standard output and error of a command that must succeed.
#[track_caller]
pub fn streams(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap();
    let streams = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{}: {}", output.status, streams[1]);
    streams
}

fn negate(runtime: &Runtime) -> opwright_runtime::Result<Vec<f32>> {
    let x = runtime.upload(HostTensor::from_slice(&[2], &[1.0_f32, -2.0])?)?;
    let y = runtime.call("aten::neg", vec![x.into()])?.remove(0).into_tensor().unwrap();
    Ok(runtime.download(&y)?.as_slice()?.to_vec())
}

#[test]
fn an_old_or_a_newer_major_api_is_refused() {
    for (faults, version) in [("MINOR=56", "version 0.56"), ("MAJOR=1 MINOR=60", "version 1.60")] {
        let error = Faulty::new(faults).refusal(&[version, "needs 0.57"]);
        assert!(matches!(error, BackendError::ApiVersion { .. }), "{error}");
    }
}

#[test]
fn a_newer_minor_api_is_accepted() {
    let [report, _] = Faulty::new("MINOR=999").succeeds(&["doctor"]);
    assert!(report.contains("PJRT C API     0.999"), "{report}");
}

#[test]
fn a_short_table_or_one_with_a_gap_is_refused() {
    let cases =
        [("SLOTS=91", "PJRT_Executable_OutputDimensions"), ("GAP=20", "PJRT_Client_Compile")];
    for (faults, function) in cases {
        let error = Faulty::new(faults).refusal(&[function, "version 0.81", "0.57"]);
        assert!(matches!(error, BackendError::MissingFunction { .. }), "{error}");
    }
}

#[test]
fn a_range_of_stablehlo_without_ours_is_refused() {
    let older = ("OLDEST=0,9,0 NEWEST=1,3,9", "0.9.0 to 1.3.9");
    for (faults, range) in [older, ("OLDEST=2,0,0 NEWEST=2,5,0", "2.0.0 to 2.5.0")] {
        let error = Faulty::new(faults).refusal(&[range, "writes 1.4.0"]);
        assert!(matches!(error, BackendError::StableHloVersion { .. }), "{error}");
    }
}

#[test]
fn a_plugin_runs_without_an_option_for_speed() {
    for option in ["xla_cpu_use_fusion_emitters", "xla_cpu_prefer_vector_width"] {
        let plugin = Faulty::new(&format!("MINOR=115 REFUSED={option:?}"));
        let [report, _] = plugin.succeeds(&["doctor"]);
        assert!(report.contains(&format!("runs without   {option}\n")), "{report}");
        assert!(report.contains("own kernels    on"), "{report}");
        assert_eq!(plugin.succeeds(RUN)[1], "");
        plugin.folder.assert_output(2);
    }
}

#[test]
fn a_plugin_without_an_option_for_right_answers_is_refused() {
    for option in
        ["xla_allow_excess_precision", "xla_disable_hlo_passes", "xla_cpu_enable_fast_min_max"]
    {
        let error = Faulty::new(&format!("REFUSED={option:?}")).refusal(&[option, FAULT]);
        assert!(matches!(error, BackendError::MissingOption { .. }), "{error}");
    }
}

#[test]
fn a_plugin_or_a_client_that_cannot_start_gives_its_reason() {
    for slot in [PLUGIN_INITIALIZE, CLIENT_CREATE] {
        let error = Faulty::new(&format!("FAILING={slot}")).refusal(&["could not start", FAULT]);
        assert!(matches!(error, BackendError::Start { .. }), "{error}");
    }
}

#[test]
fn a_failed_call_is_a_typed_error_and_the_runtime_works_afterwards() {
    let failed = |action| BackendError::Failed { action, reason: FAULT.into() };
    let cases = [
        (UPLOAD, failed("upload a tensor")),
        (COMPILE, BackendError::Compile(FAULT.into())),
        (EXECUTE, failed("run the graph")),
        (DOWNLOAD, failed("download a tensor")),
    ];
    for (slot, expected) in cases {
        Faulty::new(&format!("FAILING={slot}")).fails(&[&expected.to_string()]);

        // The first compile is the handshake's.
        let spared = u8::from(slot == COMPILE);
        let runtime = Faulty::new(&format!("FAILING_ONCE={slot} SPARED={spared}")).runtime();
        let error = negate(&runtime).unwrap_err();
        assert!(matches!(&error, opwright::RuntimeError::Backend(e) if *e == expected), "{error}");
        assert_eq!(negate(&runtime).unwrap(), [-1.0, 2.0]);
    }
}

#[test]
fn failing_destructors_harm_nothing() {
    let plugin = Faulty::new(&format!("FAILING={DESTRUCTORS}"));
    assert_eq!(negate(&plugin.runtime()).unwrap(), [-1.0, 2.0]);
    assert_eq!(plugin.succeeds(&["doctor"])[1], "");
    assert_eq!(plugin.succeeds(RUN)[1], "");
    plugin.folder.assert_output(2);
}

#[test]
fn a_layout_that_is_given_as_strides_is_not_taken_for_an_order() {
    assert_eq!(negate(&Faulty::new("STRIDED_LAYOUTS").runtime()).unwrap(), [-1.0, 2.0]);
}

#[test]
fn the_doctor_finds_a_wrong_answer() {
    let plugin = Faulty::new("IDLE_DOWNLOADS");
    let mut doctor = plugin.command(&["doctor"]);
    for policy in ["auto", "always", "never"] {
        doctor.env("OPWRIGHT_COMPILE", policy);
        plugin.folder.fails(&mut doctor, &["gave [0.0, 0.0, 0.0] as the maximum"]);
    }
}

#[test]
fn a_run_whose_compile_fails_goes_on_with_one_warning() {
    // The first compile is the handshake's.
    let plugin = Faulty::new(&format!("FAILING_ONCE={COMPILE} SPARED=1"));
    let [_, warnings] = streams(plugin.command(RUN).env("OPWRIGHT_COMPILE", "auto"));
    assert_eq!(warnings.matches("warning: ").count(), 1, "{warnings}");
    assert!(warnings.contains(FAULT) && warnings.contains("The interpreter goes on"), "{warnings}");
    plugin.folder.assert_output(2);
}

#[test]
fn client_options_arrive_with_their_types() {
    let plugin = Faulty::new("ECHO_OPTIONS");
    let mut run = plugin.command(RUN);
    run.env("OPWRIGHT_PJRT_OPTIONS", "a=true,b=-7,c=0.5,d=[3,1],e=bfc");
    let echo = "<a bool 1><b int -7><c float 0.5><d item 3 item 1><e string bfc>";
    plugin.folder.fails(&mut run, &[echo, "OPWRIGHT_PJRT_OPTIONS"]);
}

#[test]
fn another_platform_gets_the_accelerators_lowerings() {
    let plugin = Faulty::new("PLATFORM=\"cuda\"");
    let lower = |target| plugin.folder.succeeds(&["lower", "model.pt2", "--target", target]);
    let [lowered, _] = plugin.succeeds(&["lower", "model.pt2"]);
    assert_eq!(lowered, lower("accelerator"));
    assert_ne!(lowered, lower("cpu"));
    let products = |line: &&str| line.contains(".convolution") || line.contains(".dot_general");
    assert_eq!(lowered.matches("stablehlo.convolution").count(), 2);
    assert!(lowered.lines().filter(products).all(|line| line.contains("HIGHEST")));
    plugin.succeeds(RUN);
    plugin.folder.assert_output(2);
}
