//! One model's calls, gathered by op and by the place that makes them.

use crate::{Coverage, Status};
use itertools::Itertools;
use serde::Serialize;
use std::collections::BTreeMap;

/// One call of an op by a model. Start from [`Call::new`], and set what is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Call {
    /// The op's full name, such as `aten::add.Tensor`.
    pub op: String,
    /// The module that makes it, such as `layer1.conv (Conv2d)`.
    pub module: Option<String>,
    /// The line of the model that makes it, such as `resnet.py:88`.
    pub line: Option<String>,
    /// Whether it goes to the host, if that is known. It counts for more than the op's status.
    pub falls_back: Option<bool>,
}

impl Call {
    /// A call of the op with this full name.
    pub fn new(op: impl Into<String>) -> Self {
        Self { op: op.into(), module: None, line: None, falls_back: None }
    }
}

/// What will become of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    OnXla,
    MayFallBack,
    FallsBack,
    Missing,
}

/// The calls of one op from one place.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Site {
    pub module: Option<String>,
    pub line: Option<String>,
    pub calls: usize,
    pub outcome: Outcome,
}

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub name: String,
    /// For each op, in the order in which the model comes to them.
    pub sites: BTreeMap<String, Vec<Site>>,
}

impl Model {
    pub fn new(name: &str, calls: impl IntoIterator<Item = Call>, coverage: &Coverage) -> Self {
        let calls = calls.into_iter().collect_vec();
        let counts = calls.iter().counts();
        let mut sites = BTreeMap::<_, Vec<_>>::new();
        for call in calls.iter().unique() {
            let status = coverage.ops.get(&call.op).map_or(Status::Missing, |op| op.status);
            let outcome = match (status, call.falls_back) {
                (_, Some(false)) => Outcome::OnXla,
                _ if status.is_absent() => Outcome::Missing,
                (Status::Partial, None) => Outcome::MayFallBack,
                (_, Some(true)) | (Status::Host, None) => Outcome::FallsBack,
                _ => Outcome::OnXla,
            };
            let Call { op, module, line, .. } = call.clone();
            sites.entry(op).or_default().push(Site { module, line, calls: counts[call], outcome });
        }
        Self { name: name.into(), sites }
    }

    pub fn calls(&self, op: &str) -> usize {
        self.sites.get(op).into_iter().flatten().map(|site| site.calls).sum()
    }

    /// One sentence on what will become of all the calls.
    pub fn verdict(&self) -> String {
        let calls = |outcome| {
            let sites = self.sites.values().flatten().filter(|site| site.outcome == outcome);
            sites.map(|site| site.calls).sum::<usize>()
        };
        let total: usize = self.sites.keys().map(|op| self.calls(op)).sum();
        if calls(Outcome::OnXla) == total {
            return "Every call stays on XLA.".into();
        }
        let parts = [
            (Outcome::OnXla, "will stay on XLA"),
            (Outcome::FallsBack, "will fall back to the host"),
            (Outcome::MayFallBack, "may fall back"),
            (Outcome::Missing, "will find no entry"),
        ];
        let parts = parts.iter().filter(|(outcome, _)| calls(*outcome) > 0);
        let parts = parts.map(|(outcome, words)| format!("{} {words}", calls(*outcome)));
        format!("Of {}, {}.", crate::document::counted(total, "call"), parts.format(", "))
    }
}
