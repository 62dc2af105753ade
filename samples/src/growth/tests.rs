//! The check must be able to fail: each test takes a true entry, and spoils it.

use super::GrowthVerdict;
use crate::{SampledEntry, TestSubject};
use opwright_codegen::samples::Listing;
use opwright_generated::{OPS, SAMPLES};
use opwright_ir::{
    Arg, Decomposing, Lower, Lowering, OpDef, Result, Strategy, Value, cast, eq, lt, max_over,
    reshape, while_loop,
};

const ISIN: &str = "aten::isin.Tensor_Tensor";

fn entry(op: &str) -> SampledEntry {
    let listings: Vec<Listing> = serde_json::from_str(SAMPLES).unwrap();
    SampledEntry::parse(listings.iter().find(|listing| listing.op == op).unwrap()).unwrap()
}

fn verdict(entry: &SampledEntry) -> anyhow::Result<GrowthVerdict> {
    TestSubject::on_xla(&[OPS]).unwrap().check_growth(entry)
}

/// The check's verdict on `entry`, if `isin` had this strategy.
fn with_isin(entry: &SampledEntry, strategy: Strategy) -> anyhow::Result<GrowthVerdict> {
    let original = OPS.iter().find(|op| op.name == ISIN).unwrap();
    let op = Box::leak(Box::new(OpDef { replaces: true, strategy, fallback: None, ..**original }));
    TestSubject::on_xla(&[OPS, vec![&*op].leak()]).unwrap().check_growth(entry)
}

fn lowering(function: fn(&Lowering) -> Result<Vec<Option<Value>>>) -> Strategy {
    let (may_check, may_draw, may_read_offset) = Default::default();
    Strategy::Lower(Lower { function, operands: &[0, 1], may_check, may_draw, may_read_offset })
}

fn all_pairs(call: &Lowering) -> Result<Vec<Option<Value>>> {
    let (x, y): (Value, Value) = (call.value(0)?, call.value(1)?);
    let pairs = eq(reshape(x, &[x.numel(), 1]), reshape(cast(y, x.dtype()), &[y.numel()]));
    Ok(vec![Some(max_over(pairs, &[1]))])
}

fn one_pass_for_each_candidate(call: &Lowering) -> Result<Vec<Option<Value>>> {
    let (x, y): (Value, Value) = (call.value(0)?, call.value(1)?);
    let start = [cast(0, opwright_ir::DType::I64), x];
    let [_, x] = while_loop(start, |[at, _]| lt(at, y.numel()), |[at, x]| [at + 1, x * x]);
    Ok(vec![Some(x)])
}

fn outer_product(call: &Decomposing) -> Result<Vec<Arg>> {
    let flat = |at: usize| call.tensor("aten::ravel", [call.tensors[at].clone()]);
    call.op("aten::outer", [flat(0)?.into(), flat(1)?.into()])?;
    Ok(vec![call.tensors[0].clone()])
}

#[test]
fn a_table_of_all_pairs_fails_unless_memory_is_stated() {
    let mut isin = entry(ISIN);
    assert_eq!(verdict(&isin).unwrap(), GrowthVerdict::Bounded);
    isin.terms.growth.work = Some("It compares all pairs.".into());
    for strategy in [lowering(all_pairs), Strategy::Decompose(outer_product)] {
        let error = with_isin(&isin, strategy).unwrap_err().to_string();
        assert!(error.starts_with(&isin.source), "{error}");
        assert!(error.contains("largest temporary grows 16 times"), "{error}");
    }
    isin.terms.growth.memory = Some("It holds all pairs.".into());
    assert_eq!(with_isin(&isin, lowering(all_pairs)).unwrap(), GrowthVerdict::Bounded);
}

#[test]
fn the_rounds_of_a_loop_count_as_work() {
    let error = with_isin(&entry(ISIN), lowering(one_pass_for_each_candidate)).unwrap_err();
    assert!(error.to_string().contains("work grows 16 times"), "{error}");
}

#[test]
fn a_product_passes_only_by_its_statement() {
    let mut product = entry("aten::mm");
    assert_eq!(verdict(&product).unwrap(), GrowthVerdict::Bounded);
    product.terms.growth.work = None;
    assert!(verdict(&product).unwrap_err().to_string().contains("work grows 64 times"));
}

#[test]
fn a_host_kernel_is_not_taken_for_checked() {
    assert_eq!(verdict(&entry("aten::nonzero")).unwrap(), GrowthVerdict::Unscaled);
}
