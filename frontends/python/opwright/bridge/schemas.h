// Shows the core each op's schema, so that no entry is called for an op that is defined otherwise.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "core.h"

namespace opwright {

// PyTorch fills the defaults in before a kernel is called, and prints some in forms of its own.
inline c10::FunctionSchema without_defaults(const c10::FunctionSchema& schema) {
  std::vector<c10::Argument> arguments;
  for (const auto& each : schema.arguments()) {
    const auto alias = each.alias_info() ? std::optional(*each.alias_info()) : std::nullopt;
    arguments.emplace_back(each.name(), each.type(), each.real_type(), each.N(), std::nullopt,
                           each.kwarg_only(), alias);
  }
  return schema.cloneWithArguments(std::move(arguments));
}

struct SchemaListener final : c10::OpRegistrationListener {
  // A new listener hears of the ops that are already defined too, so each core gets one.
  static void start() {
    static auto& handle = *new std::optional<c10::RegistrationHandleRAII>();
    handle.reset();
    handle = c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<SchemaListener>());
  }

  void onOperatorRegistered(const c10::OperatorHandle& op) override {
    const bool is_composite = op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
                              !op.hasKernelForDispatchKey(c10::DispatchKey::CPU);
    core->note_schema(c10::toString(without_defaults(op.schema())).c_str(), is_composite);
  }

  void onOperatorDeregistered(const c10::OperatorHandle&) override {}
};

}  // namespace opwright
