//! Checks PyTorch's reply against what the entry declares, and reduces it to what is recorded.

use crate::SampledEntry;
use crate::case::{Case, CaseRole, dtype_named, storage_of};
use crate::outcome::{
    Item, MutatedInput, RecordedAlias, RecordedOutcome, RecordedTensor, Returned, Values,
};
use crate::pytorch::{CallOutcome, RawTensor, TorchReply};
use anyhow::{Context, Result, bail, ensure};
use opwright_codegen::model::Compare;
use opwright_codegen::schema::Argument;
use opwright_ir::{HostTensor, Meta};

/// The most elements that are recorded for one tensor.
const MAX_ELEMENTS: usize = 4096;

/// What marks the lines after a message, which list the places of one machine's files.
const TRACE_MARKS: [&str; 2] = ["registered at ", "Exception raised from "];

/// The outcome to record, or why this case cannot be recorded.
pub fn summarize(entry: &SampledEntry, case: &Case, reply: TorchReply) -> Result<RecordedOutcome> {
    match (reply, case.role) {
        (TorchReply::Raised(message), CaseRole::Sample) => {
            bail!("PyTorch refuses this sample: {message}")
        }
        (TorchReply::Returned(_), CaseRole::Reject) => bail!("PyTorch accepts this reject"),
        (TorchReply::Raised(message), _) => {
            let is_trace = |line: &str| TRACE_MARKS.iter().any(|mark| line.contains(mark));
            let lines: Vec<_> = message.lines().take_while(|line| !is_trace(line)).collect();
            Ok(RecordedOutcome::Raised(lines.join("\n").trim_end().to_owned()))
        }
        (TorchReply::Returned(effects), _) => {
            let summary = Summary { entry, case, effects: &effects };
            let results =
                effects.results.iter().map(|item| summary.item(item)).collect::<Result<_>>()?;
            Ok(RecordedOutcome::Returned(Returned { results, written: summary.written()? }))
        }
    }
}

struct Summary<'a> {
    entry: &'a SampledEntry,
    case: &'a Case<'a>,
    effects: &'a CallOutcome,
}

impl Summary<'_> {
    fn may_write(&self, arg: &Argument) -> bool {
        arg.is_written() || self.entry.terms.mutates.contains(&arg.name)
    }

    fn item(&self, item: &Item<RawTensor>) -> Result<Item<RecordedTensor>> {
        Ok(match item {
            Item::None => Item::None,
            Item::Dtype(name) => Item::Dtype(name.clone()),
            Item::Number(number) => Item::Number(self.tensor(number)?),
            Item::Tensor(tensor) => Item::Tensor(self.tensor(tensor)?),
            Item::List(items) => {
                Item::List(items.iter().map(|item| self.item(item)).collect::<Result<_>>()?)
            }
        })
    }

    fn tensor(&self, raw: &RawTensor) -> Result<RecordedTensor> {
        if let Some(input) = raw.aliases {
            let (arg, _) = self.case.inputs().nth(input).context("there is no such input")?;
            ensure!(
                arg.alias.is_some() || self.entry.terms.aliases.contains(&arg.name),
                "PyTorch's result shares the storage of `{}`; list it under `aliases`",
                arg.name
            );
        }
        let elements = HostTensor::from_bytes(dtype_named(&raw.dtype)?, &raw.sizes, &raw.bytes)?;
        Ok(RecordedTensor {
            dtype: raw.dtype.clone(),
            sizes: raw.sizes.clone(),
            strides: raw.strides.clone(),
            alias: raw.aliases.map(|input| RecordedAlias { input, offset: raw.offset }),
            values: self.values(&elements)?,
        })
    }

    fn values(&self, tensor: &HostTensor) -> Result<Option<Values>> {
        match (self.entry.terms.compare, self.effects.is_random) {
            (Compare::Metadata, _) => Ok(None),
            (Compare::Statistics, true) => Ok(Some(Values::quantiles(tensor))),
            (Compare::Magnitudes, false) => Ok(Some(Values::magnitudes(tensor)?)),
            (_, true) => bail!("PyTorch draws random numbers here; write `compare: statistics`"),
            (_, false) => {
                let count = tensor.scalars().len();
                ensure!(
                    count <= MAX_ELEMENTS,
                    "a result has {count} elements; keep it to {MAX_ELEMENTS}"
                );
                Ok(Some(Values::elements(tensor)))
            }
        }
    }

    fn written(&self) -> Result<Vec<MutatedInput>> {
        let mut written = Vec::new();
        for (input, ((arg, tensor), after)) in
            self.case.inputs().zip(&self.effects.storages).enumerate()
        {
            let before = storage_of(tensor)?;
            if !self.may_write(arg) {
                ensure!(
                    before.bytes() == after,
                    "PyTorch changes `{}`; list it under `mutates`",
                    arg.name
                );
                continue;
            }
            // Elements that a resize added are compared only where a result shows them.
            let kept = after.get(..before.bytes().len()).context("the storage has shrunk")?;
            let after = HostTensor::from_bytes(before.dtype(), before.sizes(), kept)?;
            let values = if self.is_shown(input, kept.len()) { None } else { self.values(&after)? };
            written.push(MutatedInput { input, values });
        }
        Ok(written)
    }

    /// Whether some result covers the first `bytes` of an input's storage.
    fn is_shown(&self, input: usize, bytes: usize) -> bool {
        let is_dense = |raw: &RawTensor| {
            let meta = Meta::strided(opwright_ir::DType::U8, &raw.sizes, &raw.strides, 0);
            meta.is_ok_and(|meta| meta.is_dense())
        };
        self.effects.results.iter().flat_map(Item::tensors).any(|raw| {
            raw.aliases == Some(input)
                && raw.offset == 0
                && raw.bytes.len() >= bytes
                && is_dense(raw)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use opwright_codegen::samples::Sample;
    use opwright_codegen::schema::Schema;

    /// Summarizes a reply to `f(u8[2]=[1,2])`, after `declare` has changed a bare entry.
    fn summary(
        role: CaseRole,
        reply: TorchReply,
        declare: impl FnOnce(&mut SampledEntry),
    ) -> Result<RecordedOutcome> {
        let schema = Schema::parse("f(Tensor x) -> Tensor")?;
        let sample = Sample::parse("u8[2]=[1,2]", &schema)?;
        let (family, source, samples, rejects, terms, forms, reaches_host) = Default::default();
        let mut entry =
            SampledEntry { schema, family, source, samples, rejects, terms, forms, reaches_host };
        declare(&mut entry);
        let case = Case {
            schema: &entry.schema,
            args: sample.args,
            sample: &sample.text,
            addition: String::new(),
            role,
            computed_in: None,
        };
        summarize(&entry, &case, reply)
    }

    fn reply(aliases: Option<usize>, storage: [u8; 2], is_random: bool) -> TorchReply {
        let (dtype, sizes, strides) = ("u8".to_owned(), vec![2], vec![1]);
        let result = Item::Tensor(RawTensor {
            dtype,
            sizes,
            strides,
            offset: 0,
            aliases,
            bytes: vec![1, 2],
        });
        TorchReply::Returned(CallOutcome {
            results: vec![result],
            storages: vec![storage.into()],
            is_random,
        })
    }

    fn fault(role: CaseRole, reply: TorchReply) -> String {
        summary(role, reply, |_| ()).unwrap_err().to_string()
    }

    #[test]
    fn a_sample_must_pass_and_a_reject_must_raise() {
        assert!(
            fault(CaseRole::Sample, TorchReply::Raised("No.".to_owned()))
                .contains("refuses this sample: No.")
        );
        assert!(
            fault(CaseRole::Reject, reply(None, [1, 2], false)).contains("accepts this reject")
        );
    }

    #[test]
    fn a_message_is_kept_whole_without_its_trace() {
        let message = format!("{}\nIts second line.", "A long one. ".repeat(20));
        let reply = TorchReply::Raised(format!("{message}\n\nCPU: registered at /a.cpp:1"));
        let outcome = summary(CaseRole::Reject, reply, |_| ()).unwrap();
        assert!(matches!(outcome, RecordedOutcome::Raised(kept) if kept == message));
    }

    #[test]
    fn effects_must_be_declared() {
        assert!(fault(CaseRole::Sample, reply(None, [1, 3], false)).contains("`mutates`"));
        assert!(fault(CaseRole::Sample, reply(Some(0), [1, 2], false)).contains("`aliases`"));
        assert!(
            fault(CaseRole::Sample, reply(None, [1, 2], true)).contains("`compare: statistics`")
        );
    }

    #[test]
    fn a_declared_mutation_is_recorded() {
        let outcome = summary(CaseRole::Sample, reply(None, [1, 3], false), |entry| {
            entry.terms.mutates.push("x".to_owned())
        });
        let RecordedOutcome::Returned(returned) = outcome.unwrap() else { panic!("it raised") };
        assert_eq!(
            returned.written,
            [MutatedInput { input: 0, values: Some(Values::Elements("1 3".to_owned())) }]
        );
    }
}
