// Sparse tensors, whose indices and values are device tensors. Most of PyTorch's sparse code only
// calls ops on those. The kernels here replace the parts that read memory, for sparse gradients.
#pragma once

#include <ATen/ATen.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/native/DispatchStub.h>
#include <ATen/native/SparseTensorUtils.h>
#include <ATen/ops/embedding_sparse_backward_native.h>

#include "kernel.h"

// PyTorch exports this table of kernels, but does not install its header.
namespace at::native {
using flatten_indices_fn = Tensor (*)(const Tensor& indices, IntArrayRef sizes);
DECLARE_DISPATCH(flatten_indices_fn, flatten_indices_stub)
}  // namespace at::native

namespace opwright {

inline void refuse_sparse(const c10::OperatorHandle& op, torch::jit::Stack*) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.operator_name(), " does not take a sparse tensor on the ",
                              "opwright device. Call `to_dense()` or `cpu()` first.");
}

// PyTorch's own code. Where it is for the CPU alone, it stops at its own check of the device, at a
// storage's guard, or at a table of kernels that has none for the device.
template <c10::DispatchKey key>
void sparse_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  try {
    op.redispatchBoxed(c10::DispatchKeySet(key), stack);
  } catch (const c10::Error& error) {
    const auto says = [&](const char* words) { return error.msg().find(words) != std::string::npos; };
    if (says("CPU") || says(kNoPointer) || says("DispatchStub")) {
      refuse_sparse(op, stack);
    }
    throw;
  }
}

// The places where a vector is true. Unlike `nonzero`, this reads only their count from the device.
inline at::Tensor true_places(const at::Tensor& mask) {
  return at::nonzero_static(mask, mask.sum().item<int64_t>()).squeeze(1);
}

// The place of each column of `indices` in row-major order.
inline at::Tensor flatten_indices(const at::Tensor& indices, at::IntArrayRef sizes) {
  auto places = at::zeros({indices.size(1)}, indices.options());
  for (int64_t axis = 0; axis < indices.size(0); ++axis) {
    places = places * sizes[axis] + indices[axis];
  }
  return places;
}

// Sorts the indices, and sums the values of those that are equal.
inline at::Tensor coalesce(const at::Tensor& self) {
  const auto indices = self._indices(), values = self._values();
  if (self._nnz() < 2) {
    return self.clone()._coalesced_(true);
  }
  const auto [sorted, order] = flatten_indices(indices, self.sizes()).sort(/*stable=*/true, 0, false);
  const auto is_new = sorted.slice(0, 1) != sorted.slice(0, 0, -1);
  const auto is_first = at::cat({at::ones({1}, is_new.options()), is_new});
  const auto firsts = order.index_select(0, true_places(is_first));
  auto sizes = values.sizes().vec();
  sizes[0] = firsts.numel();
  const auto sums =
      values.new_zeros(sizes).index_add(0, is_first.cumsum(0) - 1, values.index_select(0, order));
  return at::_sparse_coo_tensor_unsafe(indices.index_select(1, firsts), sums, self.sizes(),
                                       self.options(), /*is_coalesced=*/true);
}

inline at::Tensor scaled_values(const at::Tensor& sparse, const at::Scalar& alpha, at::ScalarType dtype) {
  const auto values = sparse._values().to(dtype);
  return alpha.equal(1) ? values : (values * alpha).to(dtype);
}

// In place, this touches only the rows that `sparse` has.
inline void add_to_dense(const at::Tensor& dense, const at::Tensor& sparse, const at::Scalar& alpha,
                         at::Tensor& out) {
  const auto dtype = at::result_type(dense, sparse);
  const auto values = scaled_values(sparse, alpha, dtype);
  auto sum = dense.to(dtype, /*non_blocking=*/false, /*copy=*/!out.is_same(dense));
  if (sparse.sparse_dim() == 0) {
    sum.add_(values.sum(0, false, dtype));
  } else if (sparse._nnz() > 0) {
    c10::List<std::optional<at::Tensor>> places;
    for (const auto& each : sparse._indices().unbind()) {
      places.push_back(each);
    }
    sum.index_put_(places, values, /*accumulate=*/true);
  }
  if (!sum.is_same(out)) {
    out.resize_(sum.sizes()).copy_(sum);
  }
}

inline at::Tensor sum_of_sparse(const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha) {
  const auto dtype = at::result_type(self, other);
  const auto like = [&](const at::Tensor& indices, const at::Tensor& values, bool is_coalesced) {
    return at::_sparse_coo_tensor_unsafe(indices, values, self.sizes(), self.options().dtype(dtype),
                                         is_coalesced);
  };
  if (other._nnz() == 0) {
    return self;
  }
  const auto added = scaled_values(other, alpha, dtype);
  if (self._nnz() == 0) {
    return like(other._indices(), added, other.is_coalesced());
  }
  TORCH_CHECK(self.sparse_dim() == other.sparse_dim(), "add: expected 'self' and 'other' to have the ",
              "same number of sparse dimensions, but they have ", self.sparse_dim(), " and ",
              other.sparse_dim(), ".");
  const auto sum = like(at::cat({self._indices(), other._indices()}, 1),
                        at::cat({self._values().to(dtype), added}), false);
  // A momentum buffer would otherwise grow with each step, for ever.
  const bool is_large = sum._nnz() > c10::multiply_integers(self.sizes().slice(0, self.sparse_dim()));
  return is_large || (self.is_coalesced() && other.is_coalesced()) ? coalesce(sum) : sum;
}

// PyTorch's other forms of `add` and `sub` call this one.
inline at::Tensor& sparse_add(const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                              at::Tensor& out) {
  TORCH_CHECK(other.is_sparse(), "add(sparse, dense) is not supported. Use add(dense, sparse) instead.");
  TORCH_CHECK(is_ours(self) && is_ours(other) && is_ours(out), "add: Expected all tensors to be on the ",
              "same device, but found ", self.device(), ", ", other.device(), " and ", out.device(), ".");
  TORCH_CHECK(self.sizes() == other.sizes(), "add: expected 'self' and 'other' to have the same size, ",
              "but ", self.sizes(), " != ", other.sizes(), ". A sparse tensor does not broadcast.");
  TORCH_CHECK(out.layout() == self.layout(), "add: expected 'out' to have the layout of 'self'.");
  const auto dtype = at::result_type(self, other);
  TORCH_CHECK(c10::canCast(dtype, out.scalar_type()), "Can't convert result type ", dtype, " to output ",
              out.scalar_type(), " in add operation");
  if (!self.is_sparse()) {
    add_to_dense(self, other, alpha, out);
  } else if (const auto sum = sum_of_sparse(self, other, alpha); !sum.is_same(out)) {
    at::sparse::get_sparse_impl(out)->raw_resize_(sum.sparse_dim(), sum.dense_dim(), sum.sizes());
    at::sparse::copy_into_sparse(out, sum._indices(), sum._values(), false);
    out._coalesced_(sum.is_coalesced());
  }
  return out;
}

// PyTorch would drop the padding's rows with a mask, which falls back.
inline at::Tensor sparse_rows(const at::Tensor& grad, const at::Tensor& indices, int64_t rows,
                              int64_t padding, bool by_frequency) {
  if (padding == -1 || at::isTensorSubclassLike(indices)) {
    return at::native::embedding_sparse_backward(grad, indices, rows, padding, by_frequency);
  }
  const auto ids = indices.reshape(-1), kept = true_places(ids != padding);
  const auto values = grad.reshape({ids.numel(), grad.size(-1)}).index_select(0, kept);
  return at::native::embedding_sparse_backward(values, ids.index_select(0, kept), rows, -1, by_frequency);
}

// An entry gives only strided tensors, so PyTorch's own code takes a call whose `sparse` is true.
inline void sparse_option_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto position = op.schema().argumentIndexWithName("sparse").value();
  arguments_of(op, *stack)[position].toBool() ? call_cpu_kernel(op, *stack) : kernel(op, stack);
}

}  // namespace opwright
