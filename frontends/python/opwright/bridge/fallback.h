// Runs any op, of any library, with PyTorch's CPU kernel. All that it knows is the op's schema.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty_like.h>
#include <c10/util/ScopeExit.h>

#include "stack.h"
#include "tensor.h"

namespace opwright {

inline void call_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
}

class CpuTrip {
 public:
  CpuTrip(const c10::OperatorHandle& op, torch::jit::Stack& stack)
      : op_(op), arguments_(arguments_of(op, stack)) {}

  // `order` is the core's reply, which says why.
  torch::jit::Stack run(const Reply& order) {
    require_cpu_kernel();
    fetch();
    const auto start = std::chrono::steady_clock::now();
    auto results = call_kernel();
    for (const auto& input : inputs_) {
      write_back(input);
    }
    for (size_t index = 0; index < results.size(); ++index) {
      const auto position = handed_back(op_.schema(), op_.schema().returns()[index]);
      results[index] = position ? arguments_[*position]
                                : map_tensors(results[index], [&](auto& x) { return upload(x); });
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    core->count_fallback(order->owner, time.count(), bytes_);
    return results;
  }

 private:
  struct Input {
    at::Tensor on_device;
    bool is_written;
    at::Tensor as_fetched;
    at::Tensor given;
  };

  void require_cpu_kernel() const {
    const auto name = c10::toString(op_.operator_name());
    const auto is_view = [](auto& result) { return result.alias_info() && !is_written(result); };
    TORCH_CHECK_NOT_IMPLEMENTED(
        std::ranges::none_of(op_.schema().returns(), is_view) && !op_.hasTag(at::Tag::inplace_view),
        name, " makes a view, so it cannot run on the host: a copy would not share its storage.");
    TORCH_CHECK_NOT_IMPLEMENTED(op_.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU), name,
                                " cannot run on the host, since it has no CPU kernel.");
  }

  void fetch() {
    std::vector<at::Tensor> tensors, copies;
    for (size_t position = 0; position < arguments_.size(); ++position) {
      for_each_tensor(arguments_[position], [&](const at::Tensor& tensor) {
        if (is_ours(tensor)) {
          tensors.push_back(tensor);
          copies.push_back(room_for(tensor));
          inputs_.push_back({tensor, is_written(op_.schema().arguments()[position]), copies.back()});
          bytes_ += tensor.nbytes();
        }
      });
    }
    download(tensors, copies);
  }

  torch::jit::Stack call_kernel() {
    auto input = inputs_.begin();
    const auto on_cpu = [&](const at::Tensor& tensor) {
      if (!is_ours(tensor)) {
        return tensor;
      }
      // The kernel lays its results out after its inputs.
      const auto strides = tensor.is_non_overlapping_and_dense()
                               ? tensor.strides().vec()
                               : at::infer_dense_strides(tensor.sizes(), tensor.strides());
      input->given = input->as_fetched.new_empty_strided(tensor.sizes(), strides);
      input->given.copy_(input->as_fetched);
      return (input++)->given;
    };
    torch::jit::Stack stack;
    for (const auto& argument : arguments_) {
      stack.push_back(argument.isDevice()      ? c10::Device(c10::kCPU)
                      : argument.isGenerator() ? c10::IValue()
                                               : map_tensors(argument, on_cpu));
    }
    const auto call = [&] { call_cpu_kernel(op_, stack); };
    op_.hasTag(at::Tag::nondeterministic_seeded) ? call_seeded(call) : call();
    return stack;
  }

  // Lends the CPU's generator a seed from the device's, since not every random op takes a generator.
  void call_seeded(c10::function_ref<void()> call) const {
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    auto generator = at::detail::getDefaultCPUGenerator();
    const auto restore = c10::make_scope_exit(
        [&, state = generator.get_state()] { generator.set_state(state); });
    auto& stream = random_stream(arguments_);
    generator.set_current_seed(c10::get_hash(stream.seed.load(), stream.counter++));
    call();
  }

  // Schemas can omit a write, as those inferred for C++ extensions do, so the bytes decide too.
  void write_back(const Input& input) {
    const auto& [target, is_written, as_fetched, given] = input;
    if (given.sizes() != target.sizes()) {
      set_geometry(target, given.sizes(), given.strides(), target.storage_offset());
    } else if (!is_written && (given.numel() == 0 ||
                               std::memcmp(given.contiguous().const_data_ptr(),
                                           as_fetched.const_data_ptr(), given.nbytes()) == 0)) {
      return;
    }
    transfer(target, given);
    bytes_ += given.nbytes();
  }

  at::Tensor upload(const at::Tensor& result) {
    TORCH_CHECK_NOT_IMPLEMENTED(result.layout() == c10::kStrided && !result.is_quantized() &&
                                    !result.is_nested(),
                                op_.operator_name(), " gives a kind of tensor that opwright lacks.");
    bytes_ += result.nbytes();
    const auto on_device = at::empty_like(result, result.options().device(ThisDevice::get()));
    transfer(on_device, result);
    return on_device;
  }

  const c10::OperatorHandle& op_;
  Arguments arguments_;
  std::vector<Input> inputs_;
  uint64_t bytes_ = 0;
};

}  // namespace opwright
