//! The pipe to record.py, which runs cases on PyTorch.

use crate::outcome::Item;
use crate::request::TorchRequest;
use anyhow::{Context, Result, ensure};
use opwright_codegen::schema::aten;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

const SCRIPT: &str = include_str!("record.py");

/// PyTorch's whole answer to a request.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TorchReply {
    Raised(String),
    Returned(CallOutcome),
}

#[derive(Debug, Deserialize)]
pub struct CallOutcome {
    pub results: Vec<Item<RawTensor>>,
    /// The bytes of each input's storage after the call.
    pub storages: Vec<Vec<u8>>,
    /// Whether the call drew from the generator.
    pub is_random: bool,
}

#[derive(Debug, Deserialize)]
pub struct RawTensor {
    pub dtype: String,
    pub sizes: Vec<i64>,
    pub strides: Vec<i64>,
    pub offset: i64,
    /// The input whose storage it shares.
    pub aliases: Option<usize>,
    /// Its elements, in row-major order.
    pub bytes: Vec<u8>,
}

/// A running Python with PyTorch loaded.
pub struct PyTorch {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl PyTorch {
    /// The one in `slot`, which is started if there is none or if it has crashed.
    pub fn running(slot: &mut Option<Self>) -> Result<&mut Self> {
        let alive = slot.take().filter(|pytorch| pytorch.process.stdin.is_some());
        Ok(slot.insert(alive.map_or_else(Self::start, Ok)?))
    }

    /// Starts the interpreter that `PYTHON` names, and checks PyTorch's version.
    fn start() -> Result<Self> {
        let python = std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into());
        let wanted = aten().pytorch_version;
        let advice = || format!("cannot use {python:?}; set PYTHON to one with PyTorch {wanted}");
        let mut command = Command::new(&python);
        command.args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().with_context(advice)?;
        let answers = BufReader::new(process.stdout.take().context("Python has no output")?);
        let mut pytorch = Self { process, answers };
        let version: String = pytorch.answer().with_context(advice)?;
        ensure!(version == wanted, "{}: it has PyTorch {version}", advice());
        Ok(pytorch)
    }

    /// Makes one call.
    pub fn call(&mut self, request: &TorchRequest) -> Result<TorchReply> {
        let requests = self.process.stdin.as_mut().context("Python has stopped")?;
        requests.write_all((serde_json::to_string(request)? + "\n").as_bytes())?;
        self.answer::<Result<TorchReply, String>>()?.map_err(anyhow::Error::msg)
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        ensure!(
            self.answers.read_line(&mut line)? > 0,
            "Python ended with {}",
            self.process.wait()?
        );
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for PyTorch {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.process.wait().ok();
    }
}
