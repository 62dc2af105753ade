//! XLA's QR factorization, which it has on every platform. Leading axes are a batch.

use super::state::or_poison;
use super::{Value, emit, emit_all, verify};
use crate::Result;
use crate::program::{Op, TensorType};

fn verify_matrices(x: Value) -> Result<()> {
    let is_field = x.dtype().is_complex() || (x.dtype().is_float() && x.dtype().bytes() > 2);
    verify!(is_field && x.rank() >= 2, "it needs matrices of single or double precision");
    Ok(())
}

/// LAPACK's `geqrf`: R with the Householder vectors below its diagonal, and their factors. It
/// squares elements without scaling them.
pub fn householder_reflectors(x: Value) -> (Value, Value) {
    or_poison((x, x), || {
        verify_matrices(x)?;
        let mut sizes = x.sizes();
        let columns = sizes.pop().unwrap_or(0);
        sizes[x.rank() - 2] = sizes[x.rank() - 2].min(columns);
        let results =
            emit_all(Op::Qr, &[x], Vec::new(), [x.ty(), TensorType::new(x.dtype(), &sizes)])?;
        Ok((results[0], results[1]))
    })
}

/// LAPACK's `orgqr`: the first columns of the product of one or more reflectors, as many as
/// `vectors` has.
pub fn reflector_product(vectors: Value, factors: Value) -> Value {
    or_poison(vectors, || {
        verify_matrices(vectors)?;
        let (sizes, rank) = (vectors.sizes(), vectors.rank());
        let fits = factors.dtype() == vectors.dtype()
            && factors.numel() > 0
            && sizes[rank - 1] <= sizes[rank - 2]
            && matches!(factors.sizes().split_last(),
                Some((&count, batch)) if count <= sizes[rank - 1] && *batch == sizes[..rank - 2]);
        verify!(fits, "{:?} are not the factors of reflectors of {sizes:?}", factors.sizes());
        emit(Op::HouseholderProduct, &[vectors, factors], vectors.dtype(), &sizes)
    })
}
