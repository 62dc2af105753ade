//! The backends, on the real XLA. Most tests run on the one that `OPWRIGHT_BACKEND` names.

mod donation;
mod execution;
mod loading;
mod memory;
mod process;

use opwright_ir::{DType, HostTensor};
use opwright_runtime::backend::{
    Backend, BackendConfig, Buffer, Download, Executable, Pjrt, plugin,
};
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::Arc;

fn plugin_path() -> PathBuf {
    plugin::locate_or_fetch(|message| eprintln!("{message}")).unwrap()
}

fn load() -> Arc<dyn Backend> {
    let mut config = BackendConfig::from_env().unwrap();
    config.disk_cache = None;
    config.start(Download::IfMissing).unwrap()
}

/// For what only a plugin does.
fn load_plugin() -> Pjrt {
    Pjrt::load(&plugin_path()).unwrap()
}

fn floats(sizes: &[i64], elements: &[f32]) -> HostTensor {
    HostTensor::from_slice(sizes, elements).unwrap()
}

/// Compiles `module` for these inputs, and gives the outputs of one run.
fn run(backend: &dyn Backend, module: &str, inputs: &[HostTensor]) -> Vec<HostTensor> {
    let parameters: Vec<_> = inputs.iter().map(|x| (x.dtype(), x.sizes().to_vec())).collect();
    let executable = backend.compile(module, &parameters).unwrap();
    let arguments: Vec<_> = inputs.iter().map(|x| backend.upload(x.clone()).unwrap()).collect();
    let outputs = backend.execute(&executable, &arguments).unwrap();
    outputs.iter().map(|output| backend.download(output).unwrap()).collect()
}

const NEGATE: &str = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
    %y = stablehlo.negate %x : tensor<2xf32>
    return %y : tensor<2xf32>
}";

/// [`NEGATE`], and an argument for it.
fn negate(backend: &dyn Backend) -> (Executable, Buffer) {
    let executable = backend.compile(NEGATE, &[(DType::F32, vec![2])]).unwrap();
    (executable, backend.upload(floats(&[2], &[1.0, -2.0])).unwrap())
}

const IMAGES: [i64; 4] = [4, 56, 56, 64];

/// A run that takes a while, and gives [`ones`] for [`ones`]: convolutions that average the
/// channels. Their kernels are among those that do not survive `exit`.
fn convolutions(backend: &dyn Backend) -> Executable {
    let (images, weights) = ("tensor<4x56x56x64xf32>", "tensor<3x3x64x64xf32>");
    let convolution = |step| {
        format!(
            "%x{} = stablehlo.convolution(%x{step}, %weights)
                dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
                window = {{pad = [[1, 1], [1, 1]]}}
                {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
                : ({images}, {weights}) -> {images}\n",
            step + 1
        )
    };
    let module = format!(
        "func.func @main(%x0: {images}) -> {images} {{
            %zero = stablehlo.constant dense<0.0> : tensor<f32>
            %centre = stablehlo.constant dense<0.015625> : tensor<1x1x64x64xf32>
            %weights = stablehlo.pad %centre, %zero,
                low = [1, 1, 0, 0], high = [1, 1, 0, 0], interior = [0, 0, 0, 0]
                : (tensor<1x1x64x64xf32>, tensor<f32>) -> {weights}
            {}
            return %x3 : {images}
        }}",
        (0..3).map(convolution).collect::<String>()
    );
    backend.compile(&module, &[(DType::F32, IMAGES.to_vec())]).unwrap()
}

fn ones() -> HostTensor {
    floats(&IMAGES, &vec![1.0; IMAGES.iter().product::<i64>() as usize])
}

/// Runs `body` in a new process, which `configure` sets up, and gives its output once it has
/// succeeded. The process is this test again, so a test may have only one `body`.
fn in_child(configure: impl FnOnce(&mut Command), body: impl FnOnce()) -> Output {
    const MARK: &str = "OPWRIGHT_TEST_CHILD";
    const DONE: &str = "The child reached its end.";
    if std::env::var_os(MARK).is_some() {
        body();
        println!("{DONE}");
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]).env(MARK, "1");
    configure(&mut command);
    let output = command.output().unwrap();
    let ended = String::from_utf8_lossy(&output.stdout).contains(DONE);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(ended && output.status.success(), "{}\n{errors}", output.status);
    output
}

/// Spares a child the fetch.
fn with_plugin(command: &mut Command) {
    command.env("OPWRIGHT_PJRT_PLUGIN", plugin_path());
}
