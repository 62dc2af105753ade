//! The runtime's half of a CPU fallback. The generated shim gives the kernel its typed arguments.

use crate::dispatch::{CheckedCall, Dispatcher};
use crate::graph::{BufferRole, DeviceBuffer, LazyNode};
use crate::{Error, report};
use opwright_ir::{self as ir, Arg, Fallback, Host, HostTensor, Meta, Output, Result};
use std::sync::Arc;
use std::time::Instant;

impl Dispatcher<'_> {
    pub fn fall_back(&self, call: &CheckedCall, fallback: &Fallback) -> Result<Vec<Arg>> {
        let (op, reason) = (call.op.name, fallback.reason);
        self.runtime.permit_fallback(op, reason)?;
        let shim = fallback.shim.ok_or(Error::NeedsPython { op, reason })?;
        let mut trip = Trip { dispatcher: self, call, start: Instant::now(), bytes: 0 };
        let results = shim(&mut trip, call.args)?;
        let (time, bytes) = (trip.start.elapsed(), trip.bytes);
        self.runtime.count_fallback(report::Trip { op, reason, time, bytes, site: self.site() });
        Ok(results)
    }
}

/// One trip to the host and back.
struct Trip<'a> {
    dispatcher: &'a Dispatcher<'a>,
    call: &'a CheckedCall<'a>,
    start: Instant,
    bytes: u64,
}

impl Trip<'_> {
    fn upload(
        &mut self,
        result: Option<HostTensor>,
        predicted: &Output,
    ) -> Result<(Arc<LazyNode>, Meta)> {
        let result = result
            .ok_or_else(|| ir::Error::FaultyEntry("the kernel leaves out a result".into()))?;
        let meta = predicted.confirm(result.dtype(), result.sizes())?;
        self.bytes += result.bytes().len() as u64;
        let buffer = self.dispatcher.runtime.engine.backend.upload(result).map_err(Error::from)?;
        let role = predicted.known().map_or(BufferRole::SizedByData, |_| BufferRole::Plain);
        Ok((LazyNode::computed(DeviceBuffer::new(buffer, role), &meta), meta))
    }
}

impl Host for Trip<'_> {
    fn fetch(&mut self, args: &[Arg]) -> Result<Vec<Arg<HostTensor>>> {
        let tensors: Vec<_> = args.iter().flat_map(Arg::tensors).cloned().collect();
        let fetched = self.dispatcher.runtime.download_all(&tensors)?;
        // Computing the inputs was the graph's work, and is no cost of the fallback.
        self.start = Instant::now();
        self.bytes += fetched.iter().map(|tensor| tensor.bytes().len() as u64).sum::<u64>();
        let mut fetched = fetched.into_iter();
        let lost = || ir::Error::Invalid("A tensor did not reach the host.".into());
        args.iter().map(|arg| arg.try_map(|_| fetched.next().ok_or_else(lost))).collect()
    }

    fn finish(&mut self, results: Vec<Option<HostTensor>>) -> Result<Vec<Arg>> {
        let call = self.call;
        let (given, predicted) = (results.len(), call.predicted.len());
        if given != predicted {
            let message =
                format!("the kernel gives {given} results, but the rule gives {predicted}");
            return Err(ir::Error::FaultyEntry(message));
        }
        let upload = |(result, output): (_, &Option<Output>)| {
            output.as_ref().map(|output| self.upload(result, output)).transpose()
        };
        let uploaded =
            results.into_iter().zip(&call.predicted).map(upload).collect::<Result<_>>()?;
        self.dispatcher.deliver(call, uploaded)
    }
}
