// Fills PyTorch's extension points for a device, and hands each call to the Rust core.
// It is compiled at first import, against the installed PyTorch, and loaded with ctypes.

#include <ATen/ops/_local_scalar_dense_native.h>
#include <pthread.h>
#include <torch/library.h>

#include "autocast.h"
#include "collectives.h"
#include "dlpack.h"
#include "imports.h"
#include "kernel.h"
#include "profiler.h"
#include "schemas.h"
#include "sparse.h"

namespace opwright {
namespace {

using c10::DispatchKey;
using torch::CppFunction;

struct Route {
  DispatchKey key;
  CppFunction function;
  // The calls that the function makes have gradients, so autograd needs no formula for it.
  bool is_composite = false;
};

template <c10::KernelFunction::BoxedKernelFunction* function>
Route boxed(DispatchKey key) {
  return {key, CppFunction::makeFromBoxedFunction<function>()};
}

// Those from `bookkeeping` on are what the registry's `bridge` key can name.
Route route_named(std::string_view name) {
  constexpr auto device = DispatchKey::PrivateUse1, sparse = DispatchKey::SparsePrivateUse1;
  if (name == "autocast") return boxed<autocast_kernel>(DispatchKey::AutocastPrivateUse1);
  if (name == "collective") return boxed<collective_kernel>(device);
  if (name == "sparse_collective") return boxed<collective_kernel>(sparse);
  if (name == "core" || name == "whole") return boxed<kernel>(device);
  if (name == "sparse") return boxed<sparse_kernel<DispatchKey::SparseCPU>>(sparse);
  if (name == "compressed") {
    return boxed<sparse_kernel<DispatchKey::SparseCsrCPU>>(DispatchKey::SparseCsrPrivateUse1);
  }
  if (name == "bookkeeping") return boxed<bookkeeping_kernel>(device);
  if (name == "copy") return boxed<copy_kernel>(device);
  if (name == "resize") return {device, CppFunction(TORCH_FN(resize_))};
  if (name == "set_storage") return {device, CppFunction(TORCH_FN(set_storage_))};
  if (name == "set_empty") return {device, CppFunction(TORCH_FN(set_empty_))};
  if (name == "record_stream") return {device, CppFunction([](at::Tensor&, c10::Stream) {})};
  if (name == "shallow_copy") return {device, CppFunction(TORCH_FN(has_compatible_shallow_copy_type))};
  if (name == "sparse_add") return {sparse, CppFunction(TORCH_FN(sparse_add))};
  if (name == "sparse_coalesce") return {sparse, CppFunction(TORCH_FN(coalesce))};
  if (name == "embedding_rows") return {device, CppFunction(TORCH_FN(sparse_rows)), /*is_composite=*/true};
  if (name == "dense_only") return boxed<sparse_option_kernel>(device);
  TORCH_CHECK(false, "There is no route named ", name, ".");
}

// A library's registrations last as long as it does.
torch::Library& new_library(const std::string& space, DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, space, key, __FILE__, __LINE__);
}

// Gives the message of what `action` throws, or null, since ctypes cannot catch.
const char* attempt(c10::function_ref<void()> action) {
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    static thread_local std::string message;
    return (message = error.what()).c_str();
  }
}

}  // namespace

// Until the device's first use, another core can take this one's place.
extern "C" const char* opwright_connect(const Core* rust) {
  return attempt([&] {
    core = rust;
    SchemaListener::start();
    core->set_profiler(&kProfilerHooks);
  });
}

extern "C" const char* opwright_install(void (*prepare_python)()) {
  return attempt([&] {
    torch::profiler::impl::registerPrivateUse1Methods(new ProfilerStubs());
    at::native::flatten_indices_stub.set_privateuse1_dispatch_ptr(flatten_indices);
    FirstUse::prepare_python = prepare_python;
    c10::impl::registerDeviceGuard(kType, new Guard());
    c10::SetAllocator(kType, allocator);
    c10::SetStorageImplCreate(kType, make_guarded_storage);
    at::setHostAllocator(kType, pinned_allocator);
    at::RegisterPrivateUse1HooksInterface(new Hooks());
    c10d::TimerRegistry()->Register(kType, [](c10::Device) { return std::make_unique<Timer>(); });
    const auto unlock = [] { PinnedAllocator::mutex_.unlock(); };
    pthread_atfork([] { PinnedAllocator::mutex_.lock(); }, unlock, unlock);
    new_library("_", DispatchKey::PrivateUse1).fallback(route_named("core").function);
    for (const auto key : {DispatchKey::SparsePrivateUse1, DispatchKey::SparseCsrPrivateUse1}) {
      new_library("_", key).fallback(boxed<refuse_sparse>(key).function);
    }
    new_library("_", DispatchKey::AutocastPrivateUse1).fallback(CppFunction::makeFallthrough());
  });
}

// docs/process.md lists these.
extern "C" const char* opwright_redirect() {
  return attempt([] {
    constexpr auto alias_test = "_ZN3c1020isSharedStorageAliasERKNS_7StorageES2_";
    const Imports aten("libtorch_cpu.so"), python("libtorch_python.so");
    aten.redirect("_ZN3c1033is_privateuse1_backend_registeredEv", FirstUse::has_happened);
    aten.redirect("_ZN2at6detail22getDefaultCPUGeneratorEv", CpuGeneratorStandIn::default_generator);
    aten.redirect(alias_test, share_memory);
    python.redirect(alias_test, share_memory);
    redirect_dlpack(python);
#if TORCH_VERSION_MINOR < 16
    aten.redirect(OPWRIGHT_RECORD_TENSOR, record_without_pointer);
#endif
  });
}

extern "C" const char* opwright_note_use() { return attempt(FirstUse::note); }

extern "C" void opwright_hide_use(int step) { FirstUse::hiding_depth += step; }

extern "C" const char* opwright_resize(c10::StorageImpl* storage, int64_t bytes) {
  return attempt([&] {
    TORCH_CHECK(bytes >= 0, "A storage cannot have ", bytes, " bytes.");
    resize_storage(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(storage), bytes);
  });
}

// `op` is a full name, such as `aten::add.Tensor`.
extern "C" const char* opwright_route(const char* op, const char* route) {
  return attempt([&] {
    auto [key, function, is_composite] = route_named(route);
    const std::string name = op;
    // PyTorch warns when one of its kernels is replaced, as those of the collectives are.
    struct : c10::WarningHandler {
      void process(const c10::Warning&) override {}
    } silent;
    const c10::WarningUtils::WarningHandlerGuard no_warnings(&silent);
    const auto space = name.substr(0, name.find("::"));
    new_library(space, key).impl(op, std::move(function));
    if (is_composite) {
      new_library(space, DispatchKey::AutogradPrivateUse1).impl(op, route_named(route).function);
    }
  });
}

}  // namespace opwright
