//! The factorizations and the solver that XLA has on every platform. Leading axes are a batch.

use super::state::{Instruction, Ssa, TensorType, or_keep_error};
use super::{Value, verify, zeros};
use crate::Result;

fn matrices(x: Value) -> Result<Ssa> {
    let is_field = x.dtype().is_complex() || (x.dtype().is_float() && x.dtype().bytes() > 2);
    verify!(is_field && x.rank() >= 2, "it needs matrices of single or double precision");
    x.symbol().in_logical_order()
}

/// The `x` for which `a @ x` is `b`. Only the upper or the lower triangle of `a` is read, and not
/// its diagonal if it `has_unit_diagonal`.
pub fn solve_triangle(a: Value, b: Value, is_upper: bool, has_unit_diagonal: bool) -> Value {
    or_keep_error(b, || {
        let operands = [matrices(a)?, matrices(b)?];
        let rows = &b.sizes()[..b.rank() - 1];
        let fits = a.dtype() == b.dtype() && a.sizes() == [rows, &rows[rows.len() - 1..]].concat();
        verify!(fits, "a triangle of {:?} does not solve {:?}", a.sizes(), b.sizes());
        if b.numel() == 0 {
            return Ok(b);
        }
        Instruction::new("stablehlo.triangular_solve", operands)
            .attribute("left_side", "true")
            .attribute("lower", (!is_upper).to_string())
            .attribute("unit_diagonal", has_unit_diagonal.to_string())
            .attribute("transpose_a", "#stablehlo<transpose NO_TRANSPOSE>")
            .emit(b.dtype(), b.sizes())
            .map(Value::of)
    })
}

/// The Cholesky factor, in the lower triangle. It has NaN if `x` is not positive definite.
pub fn cholesky_triangle(x: Value) -> Value {
    or_keep_error(x, || {
        let operand = matrices(x)?;
        verify!(x.sizes()[x.rank() - 1] == x.sizes()[x.rank() - 2], "it needs square matrices");
        if x.numel() == 0 {
            return Ok(x);
        }
        let instruction = Instruction::new("stablehlo.cholesky", [operand]);
        instruction.attribute("lower", "true").emit(x.dtype(), x.sizes()).map(Value::of)
    })
}

fn custom_call(target: &str, operands: &[Ssa]) -> Instruction {
    Instruction::new("stablehlo.custom_call", operands)
        .attribute("call_target_name", format!("{target:?}"))
}

/// LAPACK's `geqrf`: R with the Householder vectors below its diagonal, and their factors.
pub fn householder_reflectors(x: Value) -> (Value, Value) {
    or_keep_error((x, x), || {
        let (operand, mut sizes) = (matrices(x)?, x.sizes());
        let columns = sizes.pop().unwrap_or(0);
        sizes[x.rank() - 2] = sizes[x.rank() - 2].min(columns);
        if x.numel() == 0 {
            return Ok((x, zeros(&crate::Meta::contiguous(x.dtype(), &sizes)?)));
        }
        let types = vec![TensorType::new(x.dtype(), x.sizes()), TensorType::new(x.dtype(), sizes)];
        let results = custom_call("Qr", &[operand]).emit_all(types)?;
        Ok((Value::of(results[0]), Value::of(results[1])))
    })
}

/// LAPACK's `orgqr`: the first columns of the product of one or more reflectors, as many as
/// `vectors` has.
pub fn reflector_product(vectors: Value, factors: Value) -> Value {
    or_keep_error(vectors, || {
        let (operand, sizes, rank) = (matrices(vectors)?, vectors.sizes(), vectors.rank());
        let fits = factors.dtype() == vectors.dtype()
            && factors.numel() > 0
            && sizes[rank - 1] <= sizes[rank - 2]
            && matches!(factors.sizes().split_last(),
                Some((&count, batch)) if count <= sizes[rank - 1] && *batch == sizes[..rank - 2]);
        verify!(fits, "{:?} are not the factors of reflectors of {sizes:?}", factors.sizes());
        let operands = [operand, factors.symbol().in_logical_order()?];
        let instruction = custom_call("ProductOfElementaryHouseholderReflectors", &operands);
        instruction.emit(vectors.dtype(), sizes).map(Value::of)
    })
}
