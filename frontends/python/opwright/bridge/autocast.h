// `torch.autocast`. The core applies the op's policy. The casts are made here, for autograd to record.
#pragma once

#include <ATen/autocast_mode.h>

#include <span>

#include "stack.h"
#include "tensor.h"

namespace opwright {

inline RawCasting casting_of(const c10::OperatorHandle& op, Arguments arguments) {
  c10::SmallVector<int8_t, 8> dtypes;
  for (const auto& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      dtypes.push_back(is_ours(tensor) ? static_cast<int8_t>(tensor.scalar_type()) : kNoDtype);
    });
  }
  const auto& [name, overload] = op.operator_name();
  const auto low = static_cast<int8_t>(at::autocast::get_autocast_dtype(kType));
  RawCasting casting;
  Reply{core->autocast(name.c_str(), overload.c_str(), low, dtypes.data(), dtypes.size(), &casting)};
  return casting;
}

inline void autocast_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
  const auto arguments = arguments_of(op, *stack);
  const RawCasting casting = casting_of(op, arguments);
  const auto cast = [&](const at::Tensor& tensor) {
    return at::autocast::cached_cast(static_cast<at::ScalarType>(casting.tensors), tensor, kType);
  };
  for (size_t position = 0; position < arguments.size(); ++position) {
    auto& argument = arguments[position];
    if (casting.tensors != kNoDtype) {
      argument = map_tensors(argument, cast);
    }
    if (casting.result != kNoDtype && argument.isNone() &&
        c10::ScalarTypeType::get()->isSubtypeOf(*op.schema().arguments()[position].real_type())) {
      argument = static_cast<at::ScalarType>(casting.result);
    }
  }
  op.callBoxed(stack);
  if (casting.back == kNoDtype) return;
  const auto cast_back = [&](const at::Tensor& tensor) {
    const bool is_eligible = at::autocast::is_eligible(tensor, kType);
    return is_eligible ? tensor.to(static_cast<at::ScalarType>(casting.back)) : tensor;
  };
  for (auto& result : std::span(*stack).last(op.schema().returns().size())) {
    result = map_tensors(result, cast_back);
  }
}

}  // namespace opwright
