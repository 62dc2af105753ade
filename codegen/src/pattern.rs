//! The checked form of `expect`.

use crate::formula::Formula;
use crate::schema::DType;
use indexmap::IndexMap;
use std::collections::BTreeSet;

/// The sizes that one argument must have.
#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    pub position: usize,
    pub text: String,
    pub expected: Expected,
    /// The sizes that it names, and the runs that it broadcasts.
    pub names: IndexMap<String, SizeKind>,
    /// How many of the entry's `let`s are computed before it.
    pub lets_before: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Expected {
    /// The first branch whose condition holds applies. The last has no condition.
    Matches(Vec<Branch>),
    BroadcastsTo(Box<Formula>),
}

#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub condition: Option<Formula>,
    pub alternatives: Vec<Pattern>,
}

/// Such as `i64[n?, c, ..size[2]]`.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub dtype: Option<DType>,
    pub items: Vec<PatternItem>,
    pub text: String,
}

#[derive(Clone, Debug)]
pub(crate) enum PatternItem {
    /// Any sizes, which can get a name. A run can have a `count` of axes.
    Free {
        kind: SizeKind,
        name: Option<String>,
        count: Option<Formula>,
    },
    Equal {
        kind: SizeKind,
        formula: Formula,
    },
    /// Sizes that broadcast with this run, which then stands for the result.
    Broadcast(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SizeKind {
    /// `n`, an `i64`.
    One,
    /// `n?`, an `Option<i64>`.
    Optional,
    /// `..n`, a `&[i64]`.
    Run,
}

impl Expectation {
    fn branches(&self) -> &[Branch] {
        if let Expected::Matches(branches) = &self.expected { branches } else { &[] }
    }

    fn items(&self) -> impl Iterator<Item = &PatternItem> {
        let patterns = self.branches().iter().flat_map(|branch| &branch.alternatives);
        patterns.flat_map(|pattern| &pattern.items)
    }

    /// Those of its `if`s.
    pub fn conditions(&self) -> impl Iterator<Item = &Formula> {
        self.branches().iter().filter_map(|branch| branch.condition.as_ref())
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let target =
            if let Expected::BroadcastsTo(sizes) = &self.expected { Some(&**sizes) } else { None };
        self.conditions().chain(self.items().filter_map(PatternItem::formula)).chain(target)
    }

    pub fn names_any(&self, names: &BTreeSet<String>) -> bool {
        self.names.keys().any(|name| names.contains(name))
    }

    pub fn broadcast_runs(&self) -> impl Iterator<Item = &String> {
        self.items().filter_map(|item| match item {
            PatternItem::Broadcast(run) => Some(run),
            _ => None,
        })
    }
}

impl Pattern {
    /// How it names the size `name`, if it does.
    pub fn kind_of(&self, name: &str) -> Option<SizeKind> {
        let mut names = self.items.iter().filter_map(PatternItem::name);
        names.find(|&(own, _)| own == name).map(|(_, kind)| kind)
    }
}

impl PatternItem {
    /// The name to which it gives a value.
    pub fn name(&self) -> Option<(&str, SizeKind)> {
        match self {
            Self::Free { kind, name, .. } => Some((name.as_deref()?, *kind)),
            Self::Broadcast(run) => Some((run, SizeKind::Run)),
            Self::Equal { .. } => None,
        }
    }

    pub fn formula(&self) -> Option<&Formula> {
        match self {
            Self::Free { count, .. } => count.as_ref(),
            Self::Equal { formula, .. } => Some(formula),
            Self::Broadcast(_) => None,
        }
    }

    /// Whether only the argument's rank tells how many axes it takes.
    pub fn is_open(&self) -> bool {
        match self {
            Self::Free { kind, count, .. } => *kind != SizeKind::One && count.is_none(),
            Self::Equal { .. } => false,
            Self::Broadcast(_) => true,
        }
    }
}

impl SizeKind {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::One => "one size",
            Self::Optional => "an axis that may be absent",
            Self::Run => "a run of sizes",
        }
    }

    /// How `name` is written in a list of sizes.
    pub fn written(self, name: &str) -> String {
        match self {
            Self::One => name.to_owned(),
            Self::Optional => format!("{name}?"),
            Self::Run => format!("..{name}"),
        }
    }
}
