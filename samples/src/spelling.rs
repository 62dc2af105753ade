//! Writes values back in the language of samples, so that a failing call can be pasted as one.

use crate::case::{scalar_of, storage_of};
use crate::outcome;
use itertools::Itertools;
use opwright_codegen::samples::{Number, SampleArg, SampleTensor};
use opwright_ir::{DType, dense_strides};
use std::cmp::Reverse;

/// A tensor with more elements than this is shown without them.
const MAX_ELEMENTS: i64 = 96;

/// A value without its tensors' elements and strides.
pub fn in_outline(value: &SampleArg) -> String {
    spell(value, &|tensor| outline(tensor, &tensor.sizes))
}

/// A value with its tensors' elements, and the order of their axes.
pub fn in_full(value: &SampleArg) -> String {
    spell(value, &|tensor| with_elements(tensor).unwrap_or_else(|| outline(tensor, &tensor.sizes)))
}

fn spell(value: &SampleArg, tensor: &dyn Fn(&SampleTensor) -> String) -> String {
    match value {
        SampleArg::None => "None".to_owned(),
        SampleArg::Number(Number::Bool(flag)) => flag.to_string(),
        SampleArg::Number(number) => outcome::spell(scalar_of(*number), DType::F64),
        SampleArg::Str(text) => format!("'{text}'"),
        SampleArg::DType(dtype) => dtype.to_string(),
        SampleArg::MemoryFormat(format) => format.to_string(),
        SampleArg::Device => "device".to_owned(),
        SampleArg::Layout => "strided".to_owned(),
        SampleArg::Tensor(given) => tensor(given),
        SampleArg::List(items) => {
            format!("[{}]", items.iter().map(|item| spell(item, tensor)).format(", "))
        }
    }
}

fn outline(tensor: &SampleTensor, sizes: &[i64]) -> String {
    format!("{}[{}]", tensor.dtype, sizes.iter().format(","))
}

/// A slice or an expansion is written as a tensor of its own, with the same elements.
fn with_elements(tensor: &SampleTensor) -> Option<String> {
    let count: i64 = tensor.sizes.iter().product();
    let storage = storage_of(tensor).ok().filter(|_| (1..=MAX_ELEMENTS).contains(&count))?;
    let stored = storage.scalars().collect_vec();
    let axes = 0..tensor.sizes.len();
    let mut order = axes.clone().sorted_by_key(|&axis| Reverse(tensor.strides[axis])).collect_vec();
    if dense_strides(&tensor.sizes, &order) != tensor.strides {
        order.sort_unstable();
    }
    let places = order.iter().fold(vec![tensor.offset], |starts, &axis| {
        let steps = starts.into_iter().cartesian_product(0..tensor.sizes[axis]);
        steps.map(|(start, step)| start + step * tensor.strides[axis]).collect()
    });
    let element = |place: i64| Some(outcome::spell(*stored.get(place as usize)?, storage.dtype()));
    let elements = places.into_iter().map(element).collect::<Option<Vec<_>>>()?.join(",");
    let sizes = order.iter().map(|&axis| tensor.sizes[axis]).collect_vec();
    let mut text = format!("{}=[{elements}]", outline(tensor, &sizes));
    if !order.is_sorted() {
        text += &format!(".permute({})", axes.sorted_by_key(|&at| order[at]).format(","));
    }
    let suffixes = [(tensor.conjugated, ".conj()"), (tensor.on_cpu, ".cpu()")];
    text.extend(suffixes.into_iter().filter_map(|(applies, suffix)| applies.then_some(suffix)));
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use opwright_codegen::samples::Sample;
    use opwright_codegen::schema::Schema;

    fn respelled(text: &str) -> String {
        let schema = Schema::parse("f(Tensor x) -> ()").unwrap();
        in_full(Sample::parse(text, &schema).unwrap().args[0].as_ref().unwrap())
    }

    #[test]
    fn a_tensor_is_spelled_as_a_sample_that_gives_it_again() {
        let permuted = "i64[2,3,2]=[0,1,2,3,4,5,6,7,8,9,10,11].permute(2,0,1)";
        assert_eq!(respelled(permuted), permuted);
        assert_eq!(respelled("i8[4]=[1,2,3,4].slice(0,1,4,2)"), "i8[2]=[2,4]");
        for text in ["f32[2]=[nan,-inf]", "c64[2].conj()", "bf16[]", "bool[2,0]", "1e300", "True"] {
            assert_eq!(respelled(&respelled(text)), respelled(text));
        }
    }
}
