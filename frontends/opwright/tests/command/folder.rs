//! A temporary folder with a copy of the example, and ways to change it and to run the command.

use opwright::{HostTensor, read_tensors};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

pub const MODEL: &str = "models/model.json";
pub const WEIGHTS: &str = "data/weights/model_weights_config.json";

pub const RUN: &[&str] =
    &["run", "model.pt2", "--input", "in.safetensors", "--output", "out.safetensors"];

/// The entries of a zip file, by name.
pub type Entries = BTreeMap<String, Vec<u8>>;

pub struct Folder(tempfile::TempDir);

pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

/// A node's argument that names a tensor.
pub fn tensor(name: &str) -> Value {
    json!({"as_tensor": {"name": name}})
}

/// A node's argument that is a graph.
pub fn subgraph(inputs: &[Value], nodes: &[Value], outputs: &[Value]) -> Value {
    json!({"as_graph": {"graph": {
        "inputs": inputs, "nodes": nodes, "outputs": outputs,
        "tensor_values": {}, "sym_int_values": {},
    }}})
}

/// A node that calls `op`, such as `aten.relu.default`, on positional arguments.
pub fn node(op: &str, arguments: &[Value], outputs: &[Value]) -> Value {
    let inputs: Vec<_> = arguments.iter().map(|arg| json!({"name": "", "arg": arg})).collect();
    json!({"target": format!("torch.ops.{op}"), "inputs": inputs, "outputs": outputs, "metadata": {}})
}

impl Folder {
    pub fn new() -> Self {
        // Fetched here, so that no command's standard error has the notice.
        opwright::fetch_plugin(|notice| eprintln!("{notice}")).unwrap();
        let folder = Self(tempfile::tempdir().unwrap());
        fs::copy(example("lenet.pt2"), folder.path("model.pt2")).unwrap();
        fs::copy(example("lenet.in.safetensors"), folder.path("in.safetensors")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write_input(&self, name: &str, dtype: Dtype, sizes: &[usize], bytes: &[u8]) {
        let view = TensorView::new(dtype, sizes.to_vec(), bytes).unwrap();
        self.write("in.safetensors", safetensors::serialize([(name, view)], None).unwrap());
    }

    /// Zips the model again, with compression, after `change`.
    pub fn rezip(&self, change: impl FnOnce(&mut Entries)) {
        let mut original = ZipArchive::new(File::open(self.path("model.pt2")).unwrap()).unwrap();
        let mut entries = Entries::new();
        for index in 0..original.len() {
            let mut entry = original.by_index(index).unwrap();
            let bytes = entries.entry(entry.name().into()).or_default();
            entry.read_to_end(bytes).unwrap();
        }
        change(&mut entries);
        let mut zip = ZipWriter::new(File::create(self.path("model.pt2")).unwrap());
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        for (name, bytes) in entries {
            zip.start_file(name, options).unwrap();
            zip.write_all(&bytes).unwrap();
        }
        zip.finish().unwrap();
    }

    pub fn edit_json(&self, entry: &str, change: impl FnOnce(&mut Value)) {
        self.rezip(|entries| {
            let bytes = entries.get_mut(&format!("lenet/{entry}")).unwrap();
            let mut json = serde_json::from_slice(bytes).unwrap();
            change(&mut json);
            *bytes = json.to_string().into();
        });
    }

    pub fn edit_nodes(&self, change: impl FnOnce(&mut Vec<Value>)) {
        self.edit_json(MODEL, |program| {
            change(program["graph_module"]["graph"]["nodes"].as_array_mut().unwrap());
        });
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opwright"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// A run that begins with a line of shell, such as a `ulimit`.
    pub fn run_after(&self, shell: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{shell} && exec \"$0\" \"$@\"")]);
        command.arg(env!("CARGO_BIN_EXE_opwright")).args(RUN).current_dir(self.0.path());
        command
    }

    /// The standard output of a command that must succeed, with nothing on standard error.
    #[track_caller]
    pub fn succeeds(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(String::from_utf8(output.stderr).unwrap(), "");
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    }

    /// Asserts that `command` exits with 1 and says all of `words`, and keeps an earlier output.
    #[track_caller]
    pub fn fails(&self, command: &mut Command, words: &[&str]) {
        self.write("out.safetensors", "earlier");
        let output = command.output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{message}");
        for word in words {
            assert!(message.contains(word), "no `{word}` in: {message}");
        }
        assert_eq!(self.read("out.safetensors"), b"earlier");
    }

    /// As [`fails`](Self::fails), for a run that must be refused before it needs the plugin,
    /// within 256 MiB of memory and 10 seconds of the processor's time.
    #[track_caller]
    pub fn is_refused(&self, words: &[&str]) {
        let mut run = self.run_after("ulimit -d 262144 && ulimit -t 10");
        self.fails(run.env("OPWRIGHT_PJRT_PLUGIN", "absent.so"), words);
    }

    /// Asserts that the output is PyTorch's, for the first `batch` images of the example.
    #[track_caller]
    pub fn assert_output(&self, batch: usize) {
        let read = |path| -> HostTensor {
            let mut tensors = read_tensors(path).unwrap();
            assert_eq!(tensors.len(), 1);
            tensors.remove("output_0").unwrap()
        };
        let actual = read(self.path("out.safetensors"));
        let expected = read(example("lenet.expected.safetensors"));
        assert_eq!(actual.sizes(), [batch as i64, 10]);
        let [actual, expected] = [&actual, &expected].map(|each| each.as_slice::<f32>().unwrap());
        let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
        assert!(is_close, "{actual:?} is not {expected:?}");
    }
}
