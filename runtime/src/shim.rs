//! Moves a shim's tensors to the host and back. The generated shim gives its kernel typed arguments.

use crate::dispatch::{CheckedCall, Dispatcher};
use crate::graph::{BufferRole, LazyNode};
use crate::{Error, FallbackCall, fallback};
use opwright_ir::{self as ir, Arg, Fallback, Host, HostTensor, Meta, Output, Result};
use std::sync::Arc;
use std::time::Instant;

impl Dispatcher<'_> {
    pub fn fall_back(&self, call: &CheckedCall, entry: &Fallback) -> Result<Vec<Arg>> {
        let (op, reason) = (call.op.name, entry.reason);
        let mut fallback = FallbackCall::begin(self.runtime, op, reason)?;
        fallback.site.clone_from(&self.origin.site);
        let shim = entry.shim.ok_or(Error::NeedsPython { op, reason })?;
        let _span = fallback.span(self.runtime);
        let mut host = ShimHost { dispatcher: self, call, start: Instant::now(), bytes: 0 };
        let results = shim(&mut host, call.args)?;
        fallback.count(self.runtime, host.start.elapsed(), host.bytes);
        Ok(results)
    }
}

/// The transfers of one call of a shim, and their cost.
struct ShimHost<'a> {
    dispatcher: &'a Dispatcher<'a>,
    call: &'a CheckedCall<'a>,
    start: Instant,
    bytes: u64,
}

impl ShimHost<'_> {
    fn upload(&mut self, result: HostTensor, rule: &Output, meta: &Meta) -> Result<Arc<LazyNode>> {
        self.bytes += result.bytes().len() as u64;
        let role = rule.known().map_or(BufferRole::SizedByData, |_| BufferRole::Plain);
        Ok(LazyNode::computed(self.dispatcher.runtime.engine.upload(result, role)?, meta))
    }
}

impl Host for ShimHost<'_> {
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
        let types = results.iter().map(|result| result.as_ref().map(|x| (x.dtype(), x.sizes())));
        let metas = fallback::confirm(&call.predicted, &types.collect::<Vec<_>>())?;
        let each = results.into_iter().zip(&call.predicted).zip(metas);
        let uploaded = each.map(|parts| match parts {
            ((Some(result), Some(rule)), Some(meta)) => {
                Ok(Some((self.upload(result, rule, &meta)?, meta)))
            }
            _ => Ok(None),
        });
        let uploaded = uploaded.collect::<Result<_>>()?;
        self.dispatcher.deliver(call, uploaded)
    }
}
