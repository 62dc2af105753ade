//! The two things that coverage says of every op: where it runs, and what storage it assumes.

use serde::{Deserialize, Serialize};

/// Where an op runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// On XLA, by its own lowering.
    Lowered,
    /// On XLA, through other entries.
    Decomposed,
    /// It only changes geometry.
    View,
    /// It gives a number, from metadata or one computed value.
    Read,
    /// On the host for some arguments.
    Partial,
    /// On the host.
    Host,
    /// It has no entry, and needs none under Python, where it makes no fallback.
    Python,
    /// Left out on purpose.
    Excluded,
    /// It has no entry.
    #[default]
    Missing,
}

impl Status {
    /// Every status, from the best to the worst.
    pub const ALL: &[Self] = &[
        Self::Lowered,
        Self::Decomposed,
        Self::View,
        Self::Read,
        Self::Partial,
        Self::Host,
        Self::Python,
        Self::Excluded,
        Self::Missing,
    ];

    /// Whether it has an entry, and no call leaves XLA.
    pub fn stays_on_device(self) -> bool {
        self < Self::Partial
    }

    /// Whether some calls or all run on the host, through a shim.
    pub fn reaches_host(self) -> bool {
        matches!(self, Self::Partial | Self::Host)
    }

    /// Whether the registry has no way to run it.
    pub fn is_absent(self) -> bool {
        self >= Self::Python
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What an op assumes of its tensors' storage, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Storage {
    /// Nothing: its values can be pending.
    None,
    /// Sizes, strides and an offset, but no memory.
    Geometry,
    /// Memory that the host can read, so its inputs are computed and moved first.
    HostMemory,
}

impl std::fmt::Display for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Geometry => "geometry",
            Self::HostMemory => "host memory",
        })
    }
}
