// Device tensors: their way to and from the core, transfers, and the ops that change their storage.
#pragma once

#include <ATen/ExpandUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/empty.h>

#include "memory.h"

namespace opwright {

inline bool is_ours(const at::Tensor& tensor) { return tensor.is_privateuseone(); }

inline FlatValue describe(const at::Tensor& tensor, Tag tag, void* data) {
  return {.tag = tag,
          .dtype = static_cast<int8_t>(tensor.scalar_type()),
          .is_conjugated = tensor.is_conj(),
          .is_negated = tensor.is_neg(),
          .data = data,
          .sizes = tensor.sizes().data(),
          .strides = tensor.strides().data(),
          .rank = tensor.dim(),
          .offset = tensor.storage_offset()};
}

inline FlatValue describe(const at::Tensor& tensor) {
  return describe(tensor, Tag::Tensor, handle_of(tensor.storage()));
}

// Gives `tensor` this geometry, and grows its storage if that is too short for it.
inline void set_geometry(const at::Tensor& tensor, at::IntArrayRef sizes, at::IntArrayRef strides,
                         int64_t offset) {
  const size_t bytes = at::detail::computeStorageNbytes(sizes, strides, tensor.itemsize(), offset);
  if (bytes > tensor.storage().nbytes()) {
    resize_storage(tensor.storage(), bytes);
  }
  if (tensor.sizes() != sizes || tensor.strides() != strides || tensor.storage_offset() != offset) {
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
  }
}

inline void set_geometry(const at::Tensor& tensor, const FlatValue& value) {
  const auto rank = static_cast<size_t>(value.rank);
  set_geometry(tensor, {value.sizes, rank}, {value.strides, rank}, value.offset);
}

// A storage around a new handle, just long enough for `value`.
inline c10::Storage adopt_storage(const FlatValue& value) {
  const auto rank = static_cast<size_t>(value.rank);
  const auto item = c10::elementSize(static_cast<c10::ScalarType>(value.dtype));
  const auto bytes = at::detail::computeStorageNbytes(at::IntArrayRef(value.sizes, rank),
                                                      {value.strides, rank}, item, value.offset);
  return make_guarded_storage({}, static_cast<int64_t>(bytes), data_for(value.data), allocator, true);
}

// A view of `base`, or if that is null a new tensor. A view is an inference tensor only if its base
// is one, whatever the mode.
inline at::Tensor make_tensor(const at::Tensor* base, const FlatValue& value) {
  using c10::TensorImpl;
  const auto dtype = c10::scalarTypeToTypeMeta(static_cast<c10::ScalarType>(value.dtype));
  const c10::DispatchKeySet device(c10::DispatchKey::PrivateUse1);
  auto tensor = base ? at::detail::make_tensor<TensorImpl>(TensorImpl::VIEW, c10::Storage(base->storage()),
                                                           base->key_set(), dtype)
                     : at::detail::make_tensor<TensorImpl>(adopt_storage(value), device, dtype);
  set_geometry(tensor, value);
  tensor._set_conj(value.is_conjugated);
  tensor._set_neg(value.is_negated);
  return tensor;
}

// The strides that `empty_like` gives.
inline std::vector<int64_t> dense_strides(const at::Tensor& tensor) {
  return tensor.is_non_overlapping_and_dense()
             ? tensor.strides().vec()
             : at::infer_dense_strides(tensor.sizes(), tensor.strides());
}

// `empty_like` on the device. It calls no op, since `on_host` may have sent that to the fallback.
inline at::Tensor allocate_like(const at::Tensor& model) {
  auto storage = make_guarded_storage({}, static_cast<int64_t>(model.nbytes()), {}, allocator, true);
  const c10::DispatchKeySet device(c10::DispatchKey::PrivateUse1);
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), device, model.dtype());
  set_geometry(tensor, model.sizes(), dense_strides(model), 0);
  return tensor;
}

// A CPU tensor whose bytes are its elements in row-major order.
inline at::Tensor plain(const at::Tensor& tensor) {
  // Autograd's symbolic zeros have no bytes at all.
  if (tensor._is_zerotensor()) return at::zeros(tensor.sizes(), tensor.options());
  return tensor.resolve_conj().resolve_neg().contiguous();
}

// Computes `tensors` in one graph, and writes each into its plain CPU tensor.
inline void download(at::TensorList tensors, at::TensorList destinations) {
  std::vector<FlatValue> values;
  std::vector<void*> elements;
  for (size_t index = 0; index < tensors.size(); ++index) {
    values.push_back(describe(tensors[index]));
    elements.push_back(destinations[index].mutable_data_ptr());
  }
  Reply{core->download(values.data(), values.size(), elements.data())};
}

inline at::Tensor room_for(const at::Tensor& tensor) {
  return at::empty(tensor.sizes(), tensor.options().device(c10::kCPU));
}

// `copy_` between the device and the CPU.
inline void transfer(const at::Tensor& target, const at::Tensor& source) {
  const at::NoGradGuard no_grad;
  if (is_ours(target)) {
    const auto elements = plain(source.to(c10::kCPU, target.scalar_type()).expand(target.sizes()));
    const FlatValue value = describe(target);
    // A parameter is likely to be read by many runs.
    Reply{core->upload(&value, elements.const_data_ptr(), source.requires_grad())};
  } else if (target.is_cpu() && target.is_contiguous() && !target.is_conj() && !target.is_neg() &&
             !target._is_zerotensor() && target.sizes() == source.sizes() &&
             target.dtype() == source.dtype()) {
    // Its storage may have been resized beneath it.
    at::native::checkInBoundsForStorage(target.sizes(), target.strides(), target.storage_offset(),
                                        target.dtype(), target.storage());
    download(source, target);
  } else {
    const auto elements = room_for(source);
    download(source, elements);
    target.copy_(elements);
  }
}

inline const at::Tensor& resize_(const at::Tensor& self, at::IntArrayRef sizes,
                                 std::optional<at::MemoryFormat> format) {
  if (format || self.sizes() != sizes) {
    const auto model = at::empty(sizes, self.options().device(c10::kMeta), format);
    set_geometry(self, sizes, model.strides(), self.storage_offset());
  }
  return self;
}

inline at::Tensor& set_storage_(at::Tensor& self, at::Storage storage, int64_t offset,
                                at::IntArrayRef sizes, at::IntArrayRef strides) {
  TORCH_CHECK(storage.device_type() == kType && is_ours(self),
              "Attempted to set the storage of a tensor on device \"", self.device(),
              "\" to a storage on different device \"", storage.device(), "\".");
  const auto contiguous = c10::contiguous_strides(sizes);
  strides = strides.empty() ? at::IntArrayRef(contiguous) : strides;
  at::detail::check_size_nonnegative(sizes);
  at::native::checkAsStridedArgs(sizes, strides, offset);
  self.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
  set_geometry(self, sizes, strides, offset);
  return self;
}

inline at::Tensor& set_empty_(at::Tensor& self) {
  return set_storage_(self, make_guarded_storage({}, 0, {}, allocator, true), 0, {0}, {1});
}

// With this, `module.to` swaps each parameter's data in place. Otherwise it makes new parameters,
// which unties weights and leaves an earlier optimizer with the old ones.
inline bool has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from) {
  const auto is_dense = [](const at::Tensor& tensor) {
    return (tensor.is_cpu() || is_ours(tensor)) && tensor.layout() == c10::kStrided &&
           !tensor.is_nested() && !tensor.is_quantized();
  };
  return is_dense(self) && is_dense(from);
}

}  // namespace opwright
