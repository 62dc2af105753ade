//! The ways to enlarge a sample. Axes of one size grow together, so that they still agree.

use itertools::{Itertools, chain};
use opwright_codegen::samples::{Number, Sample, SampleArg, SampleTensor};
use std::fmt;

/// Any more of a call's integer arguments are left as they are.
const MOST_ARGUMENTS: usize = 3;

/// Some of a sample's sizes, which are multiplied by one factor.
pub struct Scaling<'a> {
    pub sample: &'a Sample,
    sizes: Vec<i64>,
    /// The positions of the arguments in which an integer that equals one of `sizes` is that size.
    arguments: Vec<usize>,
}

fn integers(value: &SampleArg) -> impl Iterator<Item = i64> {
    value.items().iter().filter_map(|item| match item {
        SampleArg::Number(Number::Int(int)) => Some(*int),
        _ => None,
    })
}

impl<'a> Scaling<'a> {
    /// For each size alone, each pair, and all together: the alternatives, with the fewest arguments
    /// first. Only the op knows whether an integer is a size or an axis.
    pub fn all(sample: &'a Sample) -> Vec<Vec<Self>> {
        let values = || sample.args.iter().flatten();
        let axes =
            values().flat_map(SampleArg::tensors).flat_map(|x| x.sizes.clone()).collect_vec();
        if axes.contains(&0) {
            return Vec::new();
        }
        let sizes = chain(axes.clone(), values().flat_map(integers));
        let sizes = sizes.filter(|size| (2..1 << 12).contains(size)).unique().collect_vec();
        let few = (1..=2).flat_map(|count| sizes.iter().copied().combinations(count));
        let alternatives = |sizes: Vec<i64>| {
            let mentions = |value: &Option<SampleArg>| {
                value.iter().flat_map(integers).any(|int| sizes.contains(&int))
            };
            let choices = sample.args.iter().positions(mentions).powerset();
            let changes_something = |arguments: &Vec<usize>| {
                !arguments.is_empty() || sizes.iter().all(|size| axes.contains(size))
            };
            choices
                .take_while(|arguments| arguments.len() <= MOST_ARGUMENTS)
                .filter(changes_something)
                .map(|arguments| Self { sample, sizes: sizes.clone(), arguments })
                .collect()
        };
        chain(few, (sizes.len() > 2).then(|| sizes.clone())).map(alternatives).collect()
    }

    fn size(&self, size: i64, factor: i64) -> i64 {
        if self.sizes.contains(&size) { size * factor } else { size }
    }

    pub fn sizes_of(&self, tensor: &SampleTensor, factor: i64) -> Vec<i64> {
        tensor.sizes.iter().map(|&size| self.size(size, factor)).collect()
    }

    /// `value`, which is the argument at `position`, with its integers enlarged.
    pub fn argument(&self, position: usize, value: &SampleArg, factor: i64) -> SampleArg {
        match value {
            SampleArg::Number(Number::Int(int)) if self.arguments.contains(&position) => {
                SampleArg::Number(Number::Int(self.size(*int, factor)))
            }
            SampleArg::List(items) => SampleArg::List(
                items.iter().map(|item| self.argument(position, item, factor)).collect(),
            ),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Scaling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "each size of {}", self.sizes.iter().format(" and "))
    }
}
