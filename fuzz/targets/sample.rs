//! `op: sample` is refused at a place within it, or gives tensors that lie within their storages.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use opwright_codegen::samples::{Sample, SampleArg, SampleTensor};
use opwright_codegen::schema::aten;

/// Drawing more elements than this would only slow the search.
const MOST_DRAWN: i64 = 1000;

fn check(tensor: &SampleTensor) {
    let stored: i64 = tensor.storage_sizes.iter().product();
    let axes = tensor.sizes.iter().zip(&tensor.strides);
    let last = tensor.offset + axes.map(|(size, stride)| (size - 1) * stride).sum::<i64>();
    assert!(tensor.sizes.contains(&0) || (0..stored).contains(&last), "{tensor:?}");
    if stored <= MOST_DRAWN {
        assert_eq!(tensor.storage().len() as i64, stored);
    }
}

fuzz_target!(|input: &str| -> Corpus {
    let Some((op, text)) = input.split_once(": ") else { return Corpus::Reject };
    let Some(op) = aten().get(&format!("aten::{op}")) else { return Corpus::Reject };
    match Sample::parse(text, &op.schema) {
        Ok(sample) => sample.args.iter().flatten().flat_map(SampleArg::tensors).for_each(check),
        Err(error) => assert!(text.is_char_boundary(error.offset)),
    }
    Corpus::Keep
});
