//! How a program can come to call each op, by which missing ops are grouped. data/reach.tsv has the facts.

use itertools::Itertools;
use serde::Serialize;
use std::collections::HashMap;
use std::sync::LazyLock;

/// From the way that programs take most to the one that they take least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Way {
    Public,
    Library,
    Private,
    #[default]
    None,
}

impl Way {
    pub const ALL: [Self; 4] = [Self::Public, Self::Library, Self::Private, Self::None];

    pub fn words(self) -> &'static str {
        match self {
            Self::Public => "and reached by a documented function",
            Self::Library => "and reached by PyTorch's own code",
            Self::Private => "and reached by an undocumented function",
            Self::None => "and reached only by torch.ops, as far as is known",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Reach {
    pub way: Way,
    /// How many of PyTorch's modules and gradients lead to it.
    pub callers: u32,
    /// The function, or else one of its callers.
    pub through: Option<&'static str>,
}

impl Reach {
    pub fn of(op: &str) -> Self {
        static FACTS: LazyLock<HashMap<&str, Reach>> =
            LazyLock::new(|| rows().filter_map(parse).collect());
        FACTS.get(op).copied().unwrap_or_default()
    }
}

fn rows() -> impl Iterator<Item = &'static str> {
    include_str!("../data/reach.tsv").lines().filter(|line| !line.starts_with('#')).skip(1)
}

fn parse(row: &'static str) -> Option<(&'static str, Reach)> {
    let [op, way, callers, through] = row.split('\t').collect_array()?;
    let way = match way {
        "public" => Way::Public,
        "library" => Way::Library,
        "private" => Way::Private,
        _ => return None,
    };
    Some((op, Reach { way, callers: callers.parse().ok()?, through: Some(through) }))
}

#[test]
fn every_row_is_of_an_op_that_exists() {
    for row in rows() {
        let (op, _) = parse(row).expect(row);
        assert!(opwright_codegen::schema::aten().get(op).is_some(), "{op}");
    }
}
