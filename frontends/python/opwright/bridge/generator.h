// `torch.Generator` for the device: a seed, and a counter that each random op advances.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/Generator.h>

#include "device.h"

namespace opwright {

// While this lives, the CPU kernels of this thread that name no generator draw from one of its own.
class CpuGeneratorStandIn {
 public:
  explicit CpuGeneratorStandIn(c10::function_ref<uint64_t()> seed)
      : seed_(seed), outer_(std::exchange(current_, this)) {}
  CpuGeneratorStandIn(const CpuGeneratorStandIn&) = delete;
  ~CpuGeneratorStandIn() { current_ = outer_; }

  // Replaces `getDefaultCPUGenerator`. A kernel that draws nothing takes no seed.
  static const at::Generator& default_generator() {
    if (!current_) {
      return at::detail::getDefaultCPUGenerator();
    }
    if (!current_->generator_.defined()) {
      current_->generator_ = at::detail::createCPUGenerator(current_->seed_());
    }
    return current_->generator_;
  }

  // A kernel that calls `torch.manual_seed` wants the numbers that follow from it on the CPU.
  static void step_aside() { current_ = nullptr; }

 private:
  static inline thread_local CpuGeneratorStandIn* current_ = nullptr;
  c10::function_ref<uint64_t()> seed_;
  CpuGeneratorStandIn* outer_;
  at::Generator generator_;
};

struct Generator final : c10::GeneratorImpl {
  RandomStream stream;

  Generator() : GeneratorImpl(ThisDevice::get(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {
    stream.seed = c10::default_rng_seed_val;
  }

  void set_current_seed(uint64_t seed) override {
    stream.seed = seed, stream.counter = 0;
    CpuGeneratorStandIn::step_aside();
  }

  uint64_t current_seed() const override { return stream.seed; }
  void set_offset(uint64_t offset) override { stream.counter = offset; }
  uint64_t get_offset() const override { return stream.counter; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return stream.seed;
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const uint64_t words[] = {stream.seed, stream.counter};
    // Not through the dispatcher, which gives a tensor with no memory while it traces.
    const auto state = at::detail::empty_cpu({sizeof words}, at::kByte);
    std::memcpy(state.data_ptr(), words, sizeof words);
    return state.getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    uint64_t words[2];
    TORCH_CHECK(state.numel() == sizeof words, "This is not the state of an opwright generator.");
    std::memcpy(words, state.data(), sizeof words);
    stream.seed = words[0], stream.counter = words[1];
  }

  Generator* clone_impl() const override {
    auto* clone = new Generator();
    clone->stream.seed = current_seed(), clone->stream.counter = get_offset();
    return clone;
  }
};

inline const at::Generator& default_generator() {
  // Never destroyed, like all that the bridge registers: PyTorch may use it while the process exits.
  static const auto* generator = new at::Generator(at::make_generator<Generator>());
  return *generator;
}

inline RandomStream& stream_of(const at::Generator& generator) {
  TORCH_CHECK(generator.device().type() == kType, "Expected a 'opwright' device type for ",
              "generator but found '", generator.device().type(), "'");
  return generator.get<Generator>()->stream;
}

}  // namespace opwright
