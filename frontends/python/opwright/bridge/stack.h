// Reading a boxed call: its arguments, as its schema describes them.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "generator.h"

namespace opwright {

using Arguments = std::span<c10::IValue>;

inline Arguments arguments_of(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  return Arguments(stack).last(op.schema().arguments().size());
}

inline bool is_written(const c10::Argument& argument) {
  return argument.alias_info() && argument.alias_info()->isWrite();
}

// The position of the argument that a result such as `Tensor(a!)` hands back.
inline std::optional<size_t> handed_back(const c10::FunctionSchema& schema,
                                         const c10::Argument& result) {
  for (size_t position = 0; is_written(result) && position < schema.arguments().size(); ++position) {
    const auto* alias = schema.arguments()[position].alias_info();
    if (alias && alias->beforeSets() == result.alias_info()->beforeSets()) {
      return position;
    }
  }
  return std::nullopt;
}

// `value` with each defined tensor converted, those in lists too.
inline c10::IValue map_tensors(const c10::IValue& value,
                               c10::function_ref<at::Tensor(const at::Tensor&)> convert) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? convert(value.toTensor()) : value;
  }
  if (!value.isList()) {
    return value;
  }
  c10::impl::GenericList list(value.toList().elementType());
  for (const auto& item : value.toListRef()) {
    list.push_back(map_tensors(item, convert));
  }
  return list;
}

inline void for_each_tensor(const c10::IValue& value,
                            c10::function_ref<void(const at::Tensor&)> visit) {
  if (value.isList()) {
    for (const auto& item : value.toListRef()) {
      for_each_tensor(item, visit);
    }
  } else if (value.isTensor() && value.toTensor().defined()) {
    visit(value.toTensor());
  }
}

inline RandomStream& random_stream(Arguments arguments) {
  for (const auto& argument : arguments) {
    if (argument.isGenerator() && argument.toGenerator().defined()) {
      return stream_of(argument.toGenerator());
    }
  }
  static auto& default_stream = stream_of(default_generator());
  return default_stream;
}

}  // namespace opwright
