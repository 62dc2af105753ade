// `torch.Generator` for the device: a seed, and a counter that each random op advances.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/ops/empty.h>

#include "device.h"

namespace opwright {

struct Generator final : c10::GeneratorImpl {
  RandomStream stream;

  Generator() : GeneratorImpl(ThisDevice::get(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {
    stream.seed = c10::default_rng_seed_val;
  }

  void set_current_seed(uint64_t seed) override { stream.seed = seed, stream.counter = 0; }
  uint64_t current_seed() const override { return stream.seed; }
  void set_offset(uint64_t offset) override { stream.counter = offset; }
  uint64_t get_offset() const override { return stream.counter; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return stream.seed;
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const uint64_t words[] = {stream.seed, stream.counter};
    const auto state = at::empty({sizeof words}, at::kByte);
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
