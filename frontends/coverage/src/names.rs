//! Finds an op, or a function that formulas call, by its name as people paste it.

use crate::{Coverage, OpCoverage};
use itertools::Itertools;
use opwright_codegen::Definition;

/// The most names that are suggested.
const SUGGESTIONS: usize = 5;

/// PyTorch's modules, each with what comes before the name of a function's op.
const MODULES: [(&str, &str); 5] = [
    ("Tensor.", ""),
    ("linalg.", "linalg_"),
    ("fft.", "fft_"),
    ("special.", "special_"),
    ("torchvision.ops.", "torchvision::"),
];

/// The ways to write `torch.nn.functional` and `torch.nn`.
const NN: [&str; 4] = ["F.", "nn.functional.", "functional.", "nn."];

/// The functions and layers of `torch.nn` whose op has another name, without case or underscores.
const RENAMED: [(&str, &str); 13] = [
    ("affinegrid", "affine_grid_generator"),
    ("crossentropy", "cross_entropy_loss"),
    ("dropout1d", "feature_dropout"),
    ("dropout2d", "feature_dropout"),
    ("dropout3d", "feature_dropout"),
    ("fold", "col2im"),
    ("gridsample", "grid_sampler"),
    // Its op depends on the rank and the mode. This suggests those of the default mode.
    ("interpolate", "upsample_nearestNd"),
    ("maxunpool1d", "max_unpool2d"),
    ("nllloss", "nll_loss_nd"),
    ("scaledgroupedmm", "_scaled_grouped_mm_v2"),
    ("scaledmm", "_scaled_mm_v2"),
    ("unfold", "im2col"),
];

/// A name that is no op's.
#[derive(Debug, thiserror::Error)]
#[error("no op is named `{}`. {}{}", name.escape_debug(), note(name), hint(similar))]
#[non_exhaustive]
pub struct UnknownOp {
    /// The name as it was given.
    pub name: String,
    /// The full names of the ops, or else of the functions, that may have been meant.
    pub similar: Vec<String>,
}

fn note(name: &str) -> &'static str {
    let name = name.strip_prefix("torch.").unwrap_or(name);
    if NN.iter().any(|module| name.starts_with(module)) {
        "Some of `torch.nn` is Python that calls other ops, which a model's coverage report lists. "
    } else {
        ""
    }
}

fn hint(similar: &[String]) -> String {
    match similar {
        [] => "`opwright coverage` lists them all.".into(),
        _ => format!("Did you mean {}?", similar.iter().map(|op| format!("`{op}`")).format(" or ")),
    }
}

/// The op that `pasted` names. A name with no overload stands for the most usual one.
pub(crate) fn resolve<'a>(
    pasted: &str,
    coverage: &'a Coverage,
) -> Result<&'a OpCoverage, UnknownOp> {
    let name = full_name(pasted, coverage);
    let usual = || {
        let rank =
            |op: &&OpCoverage| (!op.name.ends_with(".Tensor"), op.entry.is_none(), op.status);
        overloads(&name, coverage).filter(|_| !name.contains('.')).min_by_key(rank)
    };
    let found = coverage.ops.get(&name).or_else(usual);
    found.ok_or_else(|| UnknownOp { name: pasted.into(), similar: similar(&name, coverage) })
}

/// The functions that have the name `pasted`, with or without their domain, type or file, and those
/// that do in a lowering what PyTorch names so.
pub(crate) fn functions<'a>(pasted: &str, coverage: &'a Coverage) -> Vec<&'a Definition> {
    let (name, ending) = (unquoted(pasted), format!("::{}", unquoted(pasted)));
    let is_named = |each: &&Definition| {
        format!("::{}", each.path()).ends_with(&ending)
            || each.aliases.iter().any(|alias| alias == name)
    };
    coverage.functions.iter().filter(is_named).collect()
}

/// Every overload of the op that `name` is one of.
pub(crate) fn overloads<'a>(
    name: &str,
    coverage: &'a Coverage,
) -> impl Iterator<Item = &'a OpCoverage> {
    coverage.ops.values().filter(move |op| base(&op.name) == base(name))
}

fn base(name: &str) -> &str {
    name.split_once('.').map_or(name, |(base, _)| base)
}

/// A schema or a call has its arguments after the name, and a message has quotes around it.
fn unquoted(pasted: &str) -> &str {
    let name = pasted.split('(').next().unwrap_or_default();
    name.trim_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

fn full_name(pasted: &str, coverage: &Coverage) -> String {
    let name = unquoted(pasted);
    let name = ["torch.ops.", "torch._ops.", "torch."]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    let name = name.strip_suffix(".default").unwrap_or(name);
    let name = &*op_of_function(name, coverage).unwrap_or_else(|| name.into());
    if name.contains("::") {
        return name.into();
    }
    let elsewhere = coverage.ops.keys().filter_map(|op| Some(op.split_once("::")?.0)).dedup();
    let readings = [format!("aten::{name}"), name.replacen('.', "::", 1)];
    let mut readings =
        readings.into_iter().chain(elsewhere.map(|namespace| format!("{namespace}::{name}")));
    let known = readings.find(|reading| overloads(reading, coverage).next().is_some());
    known.unwrap_or_else(|| format!("aten::{}", name.trim_start_matches("aten.")))
}

/// The op behind a Python name such as `F.gelu`, `nn.Conv2d` or `linalg.qr`.
fn op_of_function(name: &str, coverage: &Coverage) -> Option<String> {
    let Some(function) = NN.iter().find_map(|module| name.strip_prefix(module)) else {
        let in_module = |(module, prefix): &(&str, &str)| {
            Some(format!("{prefix}{}", name.strip_prefix(module)?))
        };
        return MODULES.iter().find_map(in_module);
    };
    let squashed = |name: &str| name.replace('_', "").to_lowercase();
    if let Some((_, op)) = RENAMED.iter().find(|(known, _)| *known == squashed(function)) {
        return Some((*op).into());
    }
    let ops = || coverage.ops.keys().filter_map(|op| base(op).strip_prefix("aten::"));
    let spelt_as = |wanted: &str| {
        let alike = ops().filter(|op| squashed(op) == squashed(wanted));
        alike.min_by_key(|op| (*op != wanted, op.len()))
    };
    // `BatchNorm2d` calls `batch_norm`.
    let suffixes = ["1d", "2d", "3d", "_with_indices"];
    let shorter = || suffixes.iter().find_map(|suffix| spelt_as(function.strip_suffix(suffix)?));
    Some(spelt_as(function).or_else(shorter).unwrap_or(function).into())
}

fn similar(name: &str, coverage: &Coverage) -> Vec<String> {
    let overloads = overloads(name, coverage).map(|op| op.name.clone()).collect_vec();
    if !overloads.is_empty() {
        let distance = |other: &String| strsim::osa_distance(&bare(name), &bare(other));
        return overloads.into_iter().sorted_by_key(distance).take(SUGGESTIONS).collect();
    }
    // What has an entry comes first, among equals.
    let ops = coverage.ops.values().sorted_by_key(|op| op.entry.is_none());
    let ops = ops.map(|op| base(&op.name).to_owned()).unique();
    let functions = coverage.functions.iter().map(Definition::path);
    let known = ops.chain(functions).collect_vec();
    let closest = |wanted: &str| {
        let found =
            known.iter().filter_map(|other| Some((Likeness::of(wanted, &bare(other))?, other)));
        let best = found.min_set_by_key(|(likeness, _)| *likeness);
        best.into_iter().map(|(_, other)| other.clone()).take(SUGGESTIONS).collect_vec()
    };
    // The first part may be a module, as in `signal.windows.hann`, and the last an overload.
    let name = bare(name);
    let parts = name.split('.').collect_vec();
    let parts = if parts.len() > 2 { &parts[parts.len() - 1..] } else { &parts };
    parts.iter().map(|part| closest(part)).find(|found| !found.is_empty()).unwrap_or_default()
}

fn bare(name: &str) -> String {
    name.rsplit("::").next().unwrap_or_default().to_lowercase()
}

/// How a known name resembles the wanted one. The closest kind comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// It has the wanted one between underscores, as `linalg_qr` has `qr`.
    Word,
    /// It is so many edits away.
    Slip(usize),
    Substring,
}

impl Likeness {
    fn of(wanted: &str, known: &str) -> Option<Self> {
        let most_edits = wanted.len().div_ceil(4);
        if wanted.len() < 2 {
            None
        } else if format!("_{known}_").contains(&format!("_{wanted}_")) {
            Some(Self::Word)
        } else {
            let edits = (wanted.len().abs_diff(known.len()) <= most_edits)
                .then(|| strsim::osa_distance(wanted, known));
            let slip = edits.filter(|&edits| edits <= most_edits).map(Self::Slip);
            slip.or(known.contains(wanted).then_some(Self::Substring))
        }
    }
}
