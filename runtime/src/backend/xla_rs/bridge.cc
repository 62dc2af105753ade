// What the `xla` crate cannot do, such as read StableHLO and set XLA's debug options.

#include <string>
#include <vector>

#include "tsl/platform/denormal.h"
#include "xla/debug_options_flags.h"
#include "xla/hlo/builder/xla_computation.h"

namespace xla {
// From xla/pjrt/mlir_to_hlo.h, which needs headers that TensorFlow's wheel lacks.
absl::Status ParseMlirModuleStringAndConvertToXlaComputation(absl::string_view module,
                                                             XlaComputation& computation,
                                                             bool use_tuple_args,
                                                             bool return_tuple);
}  // namespace xla

// Gives `receive` the serialized HloModuleProto and returns true, or gives it XLA's complaint.
extern "C" bool opwright_stablehlo_to_hlo(const char* module, size_t length,
                                          void (*receive)(void*, const char*, size_t),
                                          void* receiver) noexcept {
  xla::XlaComputation computation;
  absl::Status status = xla::ParseMlirModuleStringAndConvertToXlaComputation(
      {module, length}, computation, /*use_tuple_args=*/false, /*return_tuple=*/false);
  std::string result =
      status.ok() ? computation.proto().SerializeAsString() : std::string(status.message());
  receive(receiver, result.data(), result.size());
  return status.ok();
}

// Sets `--name=value` for every later compile in this process. False if XLA does not know it.
extern "C" bool opwright_set_xla_flag(const char* flag, size_t length) noexcept {
  std::vector<tsl::Flag> known;
  xla::AppendDebugOptionsFlags(&known);
  std::vector<std::string> unparsed = {{flag, length}};
  return tsl::Flags::Parse(unparsed, known) && unparsed.empty();
}

// An address within the library that makes XLA's threads flush denormals.
extern "C" const void* opwright_flushing_library() noexcept {
  return reinterpret_cast<const void*>(&tsl::port::SetDenormalState);
}
