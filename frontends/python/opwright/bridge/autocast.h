// `torch.autocast`: one boxed kernel for each of PyTorch's policies.
#pragma once

#include <ATen/autocast_mode.h>

#include "stack.h"

namespace opwright {

inline void call_uncast(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
  op.callBoxed(stack);
}

inline void call_in(at::ScalarType dtype, const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
  for (auto& argument : arguments_of(op, *stack)) {
    argument = map_tensors(argument, [&](const at::Tensor& tensor) {
      return at::autocast::cached_cast(dtype, tensor, kType);
    });
  }
  op.callBoxed(stack);
}

inline void autocast_lower_precision(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  call_in(at::autocast::get_autocast_dtype(kType), op, stack);
}

inline void autocast_fp32(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  call_in(at::kFloat, op, stack);
}

inline void autocast_promote(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  auto widest = at::autocast::get_autocast_dtype(kType);
  for (const auto& argument : arguments_of(op, *stack)) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      widest = at::autocast::prioritize(widest, tensor, kType);
    });
  }
  call_in(widest, op, stack);
}

inline void autocast_fp32_result(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto arguments = arguments_of(op, *stack);
  const auto position = op.schema().argumentIndexWithName("dtype");
  if (position && arguments[*position].isNone() &&
      at::autocast::is_eligible(arguments[0].toTensor(), kType)) {
    arguments[*position] = at::kFloat;
  }
  call_uncast(op, stack);
}

inline void autocast_banned(const c10::OperatorHandle& op, torch::jit::Stack*) {
  TORCH_CHECK(false, op.operator_name(), " is unsafe to autocast. Use its form that takes logits.");
}

}  // namespace opwright
