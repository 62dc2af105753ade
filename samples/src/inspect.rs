//! Compares a call with PyTorch's: its metadata at once, and its values once they have been read.

use crate::call::CallInput;
use crate::compare::{self, Tolerance};
use crate::outcome::{Item, RecordedAlias, RecordedTensor, Returned, Values};
use anyhow::{Context, Result, bail, ensure};
use opwright_ir::{Arg, HostTensor, Scalar, Tensor};

/// A tensor whose values are still to be compared.
pub struct PendingComparison<'a> {
    pub tensor: Tensor,
    what: String,
    expected: ExpectedValues<'a>,
}

enum ExpectedValues<'a> {
    /// PyTorch's values, unless they are undefined or are compared through another tensor.
    Recorded(Option<&'a Values>, Tolerance),
    Unchanged(HostTensor),
}

impl PendingComparison<'_> {
    /// Compares what was read of the tensor.
    pub fn check(&self, ours: &HostTensor) -> Result<()> {
        let compared = match &self.expected {
            ExpectedValues::Recorded(None, _) => Ok(()),
            ExpectedValues::Recorded(Some(values), tolerance) => {
                compare::values(ours, values, *tolerance)
            }
            ExpectedValues::Unchanged(original) => {
                compare::elements(ours, original, Tolerance::uniform(0.0))
            }
        };
        compared.with_context(|| self.what.clone())
    }
}

/// Compares the metadata, and returns the tensors whose values remain to be compared. `least` is a
/// lower bound on the tolerance.
pub fn inspect<'a>(
    results: Vec<Arg>,
    inputs: &[CallInput],
    recorded: &'a Returned,
    least: Tolerance,
) -> Result<Vec<PendingComparison<'a>>> {
    let mut inspection = Inspection { inputs, least, readings: Vec::new() };
    inspection.each("result", results, &recorded.results)?;
    for (index, input) in inputs.iter().enumerate() {
        let expected = match recorded.written.iter().find(|written| written.input == index) {
            Some(written) => inspection.expected(&input.storage, written.values.as_ref()),
            None => ExpectedValues::Unchanged(input.original.clone()),
        };
        let what = format!("the storage of `{}` after the call", input.name);
        inspection.readings.push(PendingComparison {
            tensor: input.storage.clone(),
            what,
            expected,
        });
    }
    Ok(inspection.readings)
}

struct Inspection<'a, 'i> {
    inputs: &'i [CallInput],
    least: Tolerance,
    readings: Vec<PendingComparison<'a>>,
}

impl<'a> Inspection<'a, '_> {
    fn expected(&self, tensor: &Tensor, values: Option<&'a Values>) -> ExpectedValues<'a> {
        ExpectedValues::Recorded(values, Tolerance::of(tensor.dtype()).or(self.least))
    }

    fn each(
        &mut self,
        what: &str,
        ours: Vec<Arg>,
        theirs: &'a [Item<RecordedTensor>],
    ) -> Result<()> {
        ensure!(
            ours.len() == theirs.len(),
            "{what}: there are {}, and PyTorch has {}",
            ours.len(),
            theirs.len()
        );
        let mut pairs = ours.into_iter().zip(theirs).enumerate();
        pairs.try_for_each(|(index, (ours, theirs))| {
            self.one(format!("{what} {index}"), ours, theirs)
        })
    }

    fn one(&mut self, what: String, ours: Arg, theirs: &'a Item<RecordedTensor>) -> Result<()> {
        match (ours, theirs) {
            (Arg::None, Item::None) => Ok(()),
            (Arg::DType(ours), Item::Dtype(theirs)) if ours.name() == theirs => Ok(()),
            (Arg::Scalar(ours), Item::Number(theirs)) => self.number(ours, theirs).context(what),
            (Arg::Tensor(tensor), Item::Tensor(theirs)) => {
                compare::metadata(&tensor, theirs)
                    .and(self.aliasing(&tensor, theirs))
                    .context(what.clone())?;
                let expected = self.expected(&tensor, theirs.values.as_ref());
                self.readings.push(PendingComparison { tensor, what, expected });
                Ok(())
            }
            (ours, Item::List(theirs)) => {
                let ours = items(ours).with_context(|| format!("{what} is no list"))?;
                self.each(&format!("{what}, item"), ours, theirs)
            }
            (ours, Item::Tensor(RecordedTensor { dtype, sizes, .. })) => {
                bail!("{what} is {ours:?}, and PyTorch's is {dtype}{sizes:?}")
            }
            (ours, theirs) => bail!("{what} is {ours:?}, and PyTorch's is {theirs:?}"),
        }
    }

    fn number(&self, ours: Scalar, theirs: &RecordedTensor) -> Result<()> {
        let dtype = ours.dtype();
        ensure!(
            dtype.name() == theirs.dtype,
            "it is the {dtype} {ours}, and PyTorch's is {}",
            theirs.dtype
        );
        let ours = HostTensor::from_scalars(dtype, &[], &[ours])?;
        let tolerance = Tolerance::of(dtype).or(self.least);
        theirs.values.iter().try_for_each(|values| compare::values(&ours, values, tolerance))
    }

    fn aliasing(&self, tensor: &Tensor, theirs: &RecordedTensor) -> Result<()> {
        let shared = self.inputs.iter().position(|input| input.storage.shares_storage_with(tensor));
        let ours = shared.map(|input| RecordedAlias { input, offset: tensor.offset() });
        // The offset of an empty view is meaningless.
        let place =
            |alias: RecordedAlias| (alias.input, (tensor.numel() > 0).then_some(alias.offset));
        let describe = |alias: Option<RecordedAlias>| match alias
            .and_then(|alias| Some((self.inputs.get(alias.input)?, alias.offset)))
        {
            Some((input, offset)) => format!("a view of `{}` at offset {offset}", input.name),
            None => "a new tensor".to_owned(),
        };
        ensure!(
            ours.map(place) == theirs.alias.map(place),
            "it is {}, and PyTorch's is {}",
            describe(ours),
            describe(theirs.alias)
        );
        Ok(())
    }
}

fn items(list: Arg) -> Option<Vec<Arg>> {
    fn each(items: Vec<impl Into<Arg>>) -> Option<Vec<Arg>> {
        Some(items.into_iter().map(Into::into).collect())
    }
    match list {
        Arg::Bools(flags) => each(flags),
        Arg::Ints(ints) => each(ints),
        Arg::Floats(floats) => each(floats),
        Arg::Scalars(scalars) => each(scalars),
        Arg::Tensors(tensors) => each(tensors),
        Arg::OptionalTensors(slots) => each(slots),
        _ => None,
    }
}
