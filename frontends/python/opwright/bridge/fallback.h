// Runs any op, of any library, with PyTorch's CPU kernel. It goes by the op's schema. The core
// checks the results against the op's rule, and counts the call.
#pragma once

#include <ATen/core/PhiloxRNGEngine.h>
#include <ATen/native/SparseTensorUtils.h>

#include <ranges>

#include "stack.h"
#include "tensor.h"

namespace opwright {

inline void call_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
}

class CpuFallback {
 public:
  CpuFallback(const c10::OperatorHandle& op, torch::jit::Stack& stack)
      : op_(op), arguments_(arguments_of(op, stack)) {}

  // `reply` is the one in which the core asked for the fallback.
  torch::jit::Stack run(const Reply& reply) {
    require_cpu_kernel();
    fetch();
    const auto start = std::chrono::steady_clock::now();
    auto results = call_kernel();
    confirm(reply, results);
    for (const auto& input : inputs_) {
      write_back(input);
    }
    for (const auto& [_, whole] : shared_) {
      // The kernel may have grown the storage, for an `out` that it resized.
      whole.given.set_(whole.given.storage());
      write_back(whole);
    }
    for (const auto& [tensor, view] : views_) {
      set_geometry(tensor, view.sizes(), view.strides(), view.storage_offset());
    }
    for (size_t index = 0; index < results.size(); ++index) {
      const auto position = handed_back(op_.schema(), op_.schema().returns()[index]);
      results[index] = position ? arguments_[*position]
                                : map_tensors(results[index], [&](auto& x) { return upload(x); });
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    core->count_fallback(reply->owner, time.count(), bytes_);
    return results;
  }

 private:
  struct Input {
    at::Tensor on_device;
    bool is_written;
    at::Tensor as_fetched;
    at::Tensor given;
  };

  static const void* storage_of(const at::Tensor& tensor) {
    return tensor.storage().unsafeGetStorageImpl();
  }

  void for_each_input(c10::function_ref<void(const at::Tensor&, bool)> visit) const {
    for (size_t position = 0; position < arguments_.size(); ++position) {
      for_each_tensor(arguments_[position], [&](const at::Tensor& tensor) {
        if (is_ours(tensor)) {
          visit(tensor, is_written(op_.schema().arguments()[position]));
        }
      });
    }
  }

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
    std::map<const void*, std::pair<int, bool>> uses;
    for_each_input([&](const at::Tensor& tensor, bool is_written) {
      auto& [count, is_any_written] = uses[storage_of(tensor)];
      ++count, is_any_written |= is_written;
    });
    const bool reads_offset = core->reads_offset(c10::toString(op_.schema()).c_str());
    for_each_input([&](const at::Tensor& tensor, bool is_written) {
      const auto [count, is_any_written] = uses[storage_of(tensor)];
      if (!reads_offset && (count == 1 || !is_any_written)) {
        inputs_.push_back({tensor, is_written, room_for(tensor)});
      } else if (auto& whole = shared_[storage_of(tensor)]; !whole.on_device.defined()) {
        const auto bytes = at::empty({0}, tensor.options().dtype(at::kByte)).set_(tensor.storage());
        whole = {bytes, is_any_written, room_for(bytes)};
        whole.given = whole.as_fetched;
      }
    });
    std::vector<at::Tensor> tensors, copies;
    const auto add = [&](const Input& input) {
      tensors.push_back(input.on_device), copies.push_back(input.as_fetched);
      bytes_ += input.as_fetched.nbytes();
    };
    std::ranges::for_each(inputs_, add);
    std::ranges::for_each(shared_ | std::views::values, add);
    download(tensors, copies);
  }

  static at::Tensor view_like(const at::Tensor& tensor, const at::Tensor& whole) {
    auto view = at::empty({0}, tensor.options().device(c10::kCPU));
    view.set_(whole.storage(), tensor.storage_offset(), tensor.sizes(), tensor.strides());
    view._set_conj(tensor.is_conj()), view._set_neg(tensor.is_neg());
    return view;
  }

  // An op with no autograd kernel has the gradient of what its CPU kernel calls.
  static bool is_recorded(const at::Tensor& tensor) {
    return tensor.requires_grad() && at::GradMode::is_enabled() &&
           !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality);
  }

  torch::jit::Stack call_kernel() {
    auto input = inputs_.begin();
    const auto on_cpu = [&](const at::Tensor& tensor) {
      if (!is_ours(tensor)) {
        return tensor;
      }
      if (const auto whole = shared_.find(storage_of(tensor)); whole != shared_.end()) {
        return views_.emplace_back(tensor, view_like(tensor, whole->second.given)).second;
      }
      // The kernel lays its results out after its inputs.
      input->given = input->as_fetched.new_empty_strided(tensor.sizes(), dense_strides(tensor));
      input->given.copy_(is_recorded(tensor) ? tensor : input->as_fetched);
      return (input++)->given;
    };
    torch::jit::Stack stack;
    for (size_t position = 0; position < arguments_.size(); ++position) {
      const auto& argument = arguments_[position];
      if (c10::GeneratorType::get()->isSubtypeOf(*op_.schema().arguments()[position].type())) {
        stack.push_back(at::detail::createCPUGenerator(next_seed()));
      } else {
        stack.push_back(argument.isDevice() ? c10::Device(c10::kCPU) : map_tensors(argument, on_cpu));
      }
    }
    const auto seed = [this] { return next_seed(); };
    const CpuGeneratorStandIn stand_in(seed);
    call_cpu_kernel(op_, stack);
    return stack;
  }

  // Throws if the device cannot hold a result, or if the op's rule predicts another.
  void confirm(const Reply& reply, const torch::jit::Stack& results) const {
    std::vector<FlatValue> values;
    const auto add = [&](const c10::IValue& result) {
      if (result.isNone() || (result.isTensor() && !result.toTensor().defined())) {
        values.emplace_back();
      } else if (result.isTensor()) {
        const auto& tensor = result.toTensor();
        const bool is_strided = tensor.layout() == c10::kStrided;
        TORCH_CHECK_NOT_IMPLEMENTED(
            (is_strided || tensor.is_sparse()) && !tensor.is_quantized() && !tensor.is_nested(),
            op_.operator_name(), " gives a kind of tensor that opwright lacks.");
        const auto& elements = is_strided ? tensor : at::sparse::get_sparse_impl(tensor)->values();
        values.push_back(describe(elements, Tag::HostTensor, nullptr));
      }
    };
    for (const auto& result : results) {
      std::ranges::for_each(result.isList() ? result.toListRef() : c10::ArrayRef(&result, 1), add);
    }
    Reply{core->confirm_fallback(reply->owner, values.data(), values.size())};
  }

  uint64_t next_seed() const {
    auto& stream = random_stream(arguments_);
    return at::Philox4_32(stream.seed, stream.counter++)();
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
    bytes_ += result.is_sparse() ? result._indices().nbytes() + result._values().nbytes() : result.nbytes();
    if (is_recorded(result) || result.is_sparse()) {
      return result.to(ThisDevice::get());
    }
    const auto on_device = allocate_like(result);
    transfer(on_device, result);
    return on_device;
  }

  const c10::OperatorHandle& op_;
  Arguments arguments_;
  std::vector<Input> inputs_;
  // A storage that one argument writes and another shares comes whole, so that they still alias.
  // So does each storage of an op that reads an offset into one.
  std::map<const void*, Input> shared_;
  // Each argument on such a storage, and what the kernel was given for it.
  std::vector<std::pair<at::Tensor, at::Tensor>> views_;
  uint64_t bytes_ = 0;
};

}  // namespace opwright
