// The one kernel of every op: it flattens the arguments, calls the core, and boxes the results.
#pragma once

#include <ATen/Parallel.h>

#include <utility>

#include "fallback.h"

namespace opwright {

// Passes on `torch.set_num_threads`. OpenMP keeps a count for each thread, and autograd's may be
// stale, so a thread reports only a count that is new to it.
inline void follow_thread_count() {
  thread_local int reported = 0;
  const int count = at::get_num_threads();
  if (std::exchange(reported, count) != count) {
    core->set_threads(count);
  }
}

class FlatCall {
 public:
  FlatCall(const c10::OperatorHandle& op, Arguments arguments) : op_(op), arguments_(arguments) {
    for (size_t position = 0; position < arguments.size(); ++position) {
      flatten(arguments[position], is_written(op.schema().arguments()[position]));
    }
  }

  Reply send() const {
    follow_thread_count();
    const CallRequest request{op_.operator_name().name.c_str(),
                          op_.operator_name().overload_name.c_str(),
                          values_.data(),
                          values_.size(),
                          &random_stream(arguments_),
                          static_cast<int8_t>(c10::get_default_dtype_as_scalartype())};
    return Reply(core->call(&request));
  }

  c10::SmallVector<c10::IValue, 3> results(const Reply& reply) const {
    c10::SmallVector<c10::IValue, 3> results;
    const FlatValue* next = reply->values;
    for (const auto& result : op_.schema().returns()) {
      const auto position = handed_back(op_.schema(), result);
      results.push_back(position ? hand_back(arguments_[*position], next) : box(next, result.type()));
    }
    return results;
  }

 private:
  void add(const FlatValue& value, const at::Tensor* tensor = nullptr) {
    values_.push_back(value);
    tensors_.push_back(tensor);
  }

  void flatten(const c10::IValue& value, bool written) {
    if (value.isTensor()) {
      flatten(value.toTensor(), written);
    } else if (value.isInt()) {
      add({.tag = Tag::Int, .integer = value.toInt()});
    } else if (value.isDouble()) {
      add({.tag = Tag::Float, .real = value.toDouble()});
    } else if (value.isBool()) {
      add({.tag = Tag::Bool, .integer = value.toBool()});
    } else if (value.isComplexDouble()) {
      const auto number = value.toComplexDouble();
      add({.tag = Tag::Complex, .real = number.real(), .imaginary = number.imag()});
    } else if (value.isString()) {
      const auto& text = value.toStringRef();
      add({.tag = Tag::Text, .integer = std::ssize(text), .data = const_cast<char*>(text.data())});
    } else if (value.isList()) {
      add({.tag = Tag::List, .integer = std::ssize(value.toListRef())});
      for (const auto& item : value.toListRef()) {
        flatten(item, written);
      }
    } else {
      add({.tag = value.isNone() ? Tag::None : Tag::Other});
    }
  }

  void flatten(const at::Tensor& tensor, bool written) {
    if (!tensor.defined()) {
      add({});
    } else if (is_ours(tensor)) {
      add(describe(tensor), &tensor);
    } else if (tensor.unsafeGetTensorImpl()->is_wrapped_number()) {
      flatten(c10::IValue(at::native::_local_scalar_dense_cpu(tensor)), false);
    } else {
      TORCH_CHECK(tensor.is_cpu() && tensor.layout() == c10::kStrided, op_.operator_name(),
                  ": Expected all tensors to be on the same device, but found ", ThisDevice::get(),
                  " and ", tensor.device(), ".");
      const auto& elements = on_host_.emplace_back(plain(tensor));
      auto value = describe(elements, Tag::HostTensor, const_cast<void*>(elements.const_data_ptr()));
      value.flag = written;
      add(value);
    }
  }

  // The argument itself, with the geometry that the op has left it.
  static c10::IValue hand_back(const c10::IValue& argument, const FlatValue*& next) {
    next += next->tag == Tag::List;
    for_each_tensor(argument, [&](const at::Tensor& tensor) { set_geometry(tensor, *next++); });
    return argument;
  }

  c10::IValue box(const FlatValue*& next, const c10::TypePtr& type) const {
    const FlatValue& value = *next++;
    switch (value.tag) {
      case Tag::Bool:
        return value.integer != 0;
      case Tag::Int:
        return value.integer;
      case Tag::Float:
        return value.real;
      case Tag::Complex:
        return c10::complex<double>(value.real, value.imaginary);
      case Tag::Tensor: {
        const auto tensor = make_tensor(value.integer < 0 ? nullptr : tensors_[value.integer], value);
        return value.flag ? tensor.cpu() : tensor;
      }
      case Tag::List: {
        c10::impl::GenericList list(type->containedType(0));
        for (int64_t index = 0; index < value.integer; ++index) {
          list.push_back(box(next, type->containedType(0)));
        }
        return list;
      }
      default:
        return type->kind() == c10::TypeKind::TensorType ? at::Tensor() : c10::IValue();
    }
  }

  const c10::OperatorHandle& op_;
  Arguments arguments_;
  c10::SmallVector<FlatValue, 12> values_;
  // Beside each value, the device tensor that it describes.
  c10::SmallVector<const at::Tensor*, 12> tensors_;
  std::vector<at::Tensor> on_host_;
};

// For an op that touches only sizes and storages, PyTorch's own code serves every device.
inline void bookkeeping_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  call_cpu_kernel(op, *stack);
}

// Whether the call names one device for its result, while its first tensor is on another.
inline bool changes_device(Arguments arguments) {
  for (const auto& argument : arguments) {
    if (argument.isDevice()) {
      if (argument.toDevice().type() != kType) {
        return true;
      }
      ThisDevice::choose(argument.toDevice().index());
      return arguments[0].isTensor() && !is_ours(arguments[0].toTensor());
    }
  }
  return false;
}

// Tracing makes a fake tensor from one on the meta device, to which it gives our dispatch keys.
inline bool is_becoming_fake(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().is_meta() &&
         value.toTensor().key_set().has(c10::DispatchKey::PrivateUse1);
}

// A subclass that wraps a tensor has only geometry, which PyTorch updates with the op itself.
inline bool reshapes_a_wrapper(const c10::OperatorHandle& op, const c10::IValue& value) {
  return value.isTensor() && value.toTensor().key_set().has(c10::DispatchKey::Python) &&
         op.hasTag(at::Tag::inplace_view) && !has_handle(value.toTensor().storage());
}

inline void kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto arguments = arguments_of(op, *stack);
  if (!arguments.empty() && (is_becoming_fake(arguments[0]) || reshapes_a_wrapper(op, arguments[0]))) {
    return op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::Meta), stack);
  }
  if (changes_device(arguments)) {
    // PyTorch makes an empty tensor there, and copies to it or fills it.
    return bookkeeping_kernel(op, stack);
  }
  const auto finish = [&](auto results) {
    torch::jit::drop(*stack, arguments.size());
    std::ranges::move(results, std::back_inserter(*stack));
  };
  const FlatCall call(op, arguments);
  const Reply reply = call.send();
  if (reply->status == ReplyStatus::Done) {
    return finish(call.results(reply));
  }
  finish(CpuFallback(op, *stack).run(reply));
  if (reply->text_length > 0) {
    TORCH_WARN(reply.text());
  }
}

inline void copy_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto arguments = arguments_of(op, *stack);
  const auto &target = arguments[0].toTensor(), &source = arguments[1].toTensor();
  if (is_ours(target) && is_ours(source)) {
    return kernel(op, stack);
  }
  transfer(target, source);
  torch::jit::drop(*stack, arguments.size() - 1);
}

}  // namespace opwright
