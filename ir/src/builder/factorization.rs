//! XLA's QR factorization, which it has on every platform. Leading axes are a batch.

use super::state::{Instruction, Ssa, TensorType, or_keep_error};
use super::{Value, verify, zeros};
use crate::Result;

fn matrices(x: Value) -> Result<Ssa> {
    let is_field = x.dtype().is_complex() || (x.dtype().is_float() && x.dtype().bytes() > 2);
    verify!(is_field && x.rank() >= 2, "it needs matrices of single or double precision");
    x.symbol().in_logical_order()
}

/// LAPACK's `geqrf`: R with the Householder vectors below its diagonal, and their factors. It
/// squares elements without scaling them.
pub fn householder_reflectors(x: Value) -> (Value, Value) {
    or_keep_error((x, x), || {
        let (operand, mut sizes) = (matrices(x)?, x.sizes());
        let columns = sizes.pop().unwrap_or(0);
        sizes[x.rank() - 2] = sizes[x.rank() - 2].min(columns);
        if x.numel() == 0 {
            return Ok((x, zeros(&crate::Meta::contiguous(x.dtype(), &sizes)?)));
        }
        let types = vec![TensorType::new(x.dtype(), x.sizes()), TensorType::new(x.dtype(), sizes)];
        let results = Instruction::custom_call("Qr", &[operand]).emit_all(types)?;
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
        let instruction =
            Instruction::custom_call("ProductOfElementaryHouseholderReflectors", &operands);
        instruction.emit(vectors.dtype(), sizes).map(Value::of)
    })
}
