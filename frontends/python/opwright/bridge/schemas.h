// Shows the core each op's schema, so that no entry is called for an op that is defined otherwise.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "core.h"

namespace opwright {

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
    core->note_schema(c10::toString(op.schema()).c_str(), is_composite);
  }

  void onOperatorDeregistered(const c10::OperatorHandle&) override {}
};

}  // namespace opwright
