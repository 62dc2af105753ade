// DLPack. A device tensor has no memory to share, so its capsule holds a copy on the CPU.
#pragma once

#include <ATen/DLConvertor.h>

#include "imports.h"
#include "tensor.h"

namespace opwright {

// Replaces `maybeCopyTensor`, which carries out the `dl_device` and `copy` of an export.
inline at::Tensor place_for_export(const at::Tensor& tensor, std::optional<DLDevice> device,
                                   std::optional<bool> copy) {
  TORCH_CHECK_BUFFER(!device || device->device_type != kDLExtDev,
                     "DLPack cannot point into the opwright device. Ask for the CPU.");
  TORCH_CHECK_BUFFER(!is_ours(tensor) || copy.value_or(true),
                     "DLPack gives a copy of a tensor on the opwright device, which copy=False forbids.");
  // PyTorch would ask for the tensor's pointer, to find the device.
  return is_ours(tensor) && device ? at::maybeCopyTensor(tensor.cpu(), device, std::nullopt)
                                   : at::maybeCopyTensor(tensor, device, copy);
}

// The contents of a device tensor's capsule. PyTorch takes the tensor itself back out of it, so
// that a round trip stays on the device and shares the storage.
template <typename Managed>
class Export {
 public:
  template <Managed* (*usual)(const at::Tensor&)>
  static Managed* wrap(const at::Tensor& tensor) {
    if (!is_ours(tensor)) {
      return usual(tensor);
    }
    const auto alias = tensor.detach();
    return &(new Export(alias, usual(alias.cpu())))->managed_;
  }

  template <at::Tensor (*usual)(Managed*, std::function<void(void*)>)>
  static at::Tensor unwrap(Managed* managed, std::function<void(void*)> deleter) {
    if (managed->deleter != release) {
      return usual(managed, std::move(deleter));
    }
    const auto tensor = static_cast<Export*>(managed->manager_ctx)->tensor_;
    deleter ? deleter(managed) : release(managed);
    return tensor;
  }

 private:
  Export(at::Tensor tensor, Managed* copy)
      : tensor_(std::move(tensor)), copy_(copy, copy->deleter), managed_(*copy) {
    managed_.manager_ctx = this;
    managed_.deleter = release;
    if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
      managed_.flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    }
  }

  static void release(Managed* managed) { delete static_cast<Export*>(managed->manager_ctx); }

  at::Tensor tensor_;
  std::unique_ptr<Managed, void (*)(Managed*)> copy_;
  Managed managed_;
};

inline void redirect_dlpack(const Imports& python) {
  using Legacy = Export<DLManagedTensor>;
  using Versioned = Export<DLManagedTensorVersioned>;
  python.redirect("_ZN2at15maybeCopyTensorERKNS_6TensorESt8optionalI8DLDeviceES3_IbE", place_for_export);
  python.redirect("_ZN2at8toDLPackERKNS_6TensorE", Legacy::wrap<at::toDLPack>);
  python.redirect("_ZN2at17toDLPackVersionedERKNS_6TensorE", Versioned::wrap<at::toDLPackVersioned>);
  python.redirect("_ZN2at25toDLPackVersionedReadOnlyERKNS_6TensorE",
                  Versioned::wrap<at::toDLPackVersionedReadOnly>);
  python.redirect("_ZN2at10fromDLPackEP15DLManagedTensorSt8functionIFvPvEE",
                  Legacy::unwrap<at::fromDLPack>);
  python.redirect("_ZN2at19fromDLPackVersionedEP24DLManagedTensorVersionedSt8functionIFvPvEE",
                  Versioned::unwrap<at::fromDLPackVersioned>);
}

}  // namespace opwright
