// Hands the runtime's ranges to `torch.profiler`.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/profiler_kineto.h>
#include <torch/csrc/profiler/stubs/base.h>
#include <torch/version.h>

#include "core.h"

namespace opwright {

// The first test is the dispatcher's own, and the only one that is made with no profiler.
inline bool is_profiling() noexcept {
  using namespace torch::profiler::impl;
  return at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION) &&
         (profilerEnabled() || ProfilerStateBase::getGlobal());
}

inline std::string range_name(const char* text, size_t length) {
  return "opwright::" + std::string(text, length);
}

inline void* begin_range(const char* text, size_t length) noexcept {
  auto* range = new at::RecordFunction(at::RecordScope::FUNCTION);
  if (range->isActive()) {
    range->before(range_name(text, length));
  }
  return range;
}

// Only Kineto takes a range that is over, and not while it profiles all threads.
inline void add_range(const char* text, size_t length, int64_t start, int64_t end) noexcept {
  using namespace torch::profiler::impl;
  if (profilerType() == ActiveProfilerType::KINETO && !ProfilerStateBase::getGlobal()) {
    torch::autograd::profiler::reportBackendEventToActiveKinetoProfiler(
        start, end, -1, at::RecordScope::FUNCTION, range_name(text, length), "opwright");
  }
}

inline uint64_t autograd_node(bool* is_backward) noexcept {
  const auto node = torch::autograd::get_current_node();
  *is_backward = static_cast<bool>(node);
  return node ? node->sequence_nr() : at::sequence_number::peek() - 1;
}

// `torch.autograd.profiler.profile(use_device=)` needs these. An op takes no time on the device
// between its start and its end, since it is only recorded.
struct ProfilerStubs final : torch::profiler::impl::ProfilerStubs {
  using Event = torch::profiler::impl::ProfilerVoidEventStub;
  void record(c10::DeviceIndex*, Event*, int64_t*) const override {}
  float elapsed(const Event*, const Event*) const override { return 0; }
  void mark(const char*) const override {}
  void rangePush(const char*) const override {}
  void rangePop() const override {}
  void onEachDevice(std::function<void(int)>) const override {}
  void synchronize() const override {}
};

inline constexpr ProfilerHooks kProfilerHooks{
    .is_on = is_profiling,
    .begin = begin_range,
    .end = [](void* range) { delete static_cast<at::RecordFunction*>(range); },
    .add = add_range,
    .autograd_node = autograd_node,
};

#if TORCH_VERSION_MINOR < 16
// This constructor asks each recorded tensor for its pointer. Its header would need Kineto's.
#define OPWRIGHT_RECORD_TENSOR "_ZN5torch8profiler4impl21RawTensorMetadataBaseC2ERKN2at6TensorE"
void record_tensor(void* record, const at::Tensor&) asm(OPWRIGHT_RECORD_TENSOR);

inline void record_without_pointer(void* record, const at::Tensor& tensor) {
  if (!tensor.is_privateuseone() || !tensor.has_storage()) {
    return record_tensor(record, tensor);
  }
  record_tensor(record, at::Tensor(at::detail::empty_meta(tensor.sizes(), tensor.scalar_type())));
}
#endif

}  // namespace opwright
