// The device itself: its index, its one stream, and events.
#pragma once

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/version.h>

#include <chrono>

#include "autograd.h"
#include "core.h"

namespace opwright {

constexpr auto kType = c10::DeviceType::PrivateUse1;

// PyTorch has one accelerator, and gives that place to a named PrivateUse1 device. Then CUDA has no
// backward pass, and libraries move their work. So the device takes it only at its first use.
class FirstUse {
 public:
  // The package's own changes for device tensors. Several threads may call it at once.
  static inline void (*prepare_python)() = nullptr;

  static bool has_happened() { return has_happened_.load(std::memory_order_acquire); }

  static void note() {
    if (!has_happened()) {
      AutogradThreads::let_engine_count();
      prepare_python();
      has_happened_.store(true, std::memory_order_release);
    }
  }

  // The tensors of a graph that was compiled for the CPU do not count as a first use, since the
  // program never sees them.
  static inline thread_local int hiding_depth = 0;

  static void note_unless_hidden() {
    if (!has_happened() && hiding_depth == 0) {
      note();
    }
  }

 private:
  static inline std::atomic<bool> has_happened_{false};
};

// A process has one device. It takes the index that is named before its first tensor is made, or
// else its local rank. Any other valid index is then another name for it.
class ThisDevice {
 public:
  static c10::Device get() {
    const auto index = settled_index_.load(std::memory_order_relaxed);
    return {kType, index < 0 ? core->device_index() : index};
  }

  static c10::Device settle() {
    FirstUse::note_unless_hidden();
    const auto device = get();
    settled_index_.store(device.index(), std::memory_order_relaxed);
    return device;
  }

  static void choose(c10::DeviceIndex index) {
    FirstUse::note_unless_hidden();
    if (index < 0 || index == get().index()) {
      return;
    }
    const int64_t count = core->device_count();
    TORCH_CHECK(index < count, "There is no device opwright:", int{index}, ". Each process has one ",
                "device, and this machine runs ", count, count == 1 ? " process." : " processes.",
                " Without torchrun, call `init_process_group` first.");
    if (settled_index_ < 0) {
      core->name_device_index(index);
    }
  }

  // Autograd keeps a stream for each index below this, and needs one for this process's.
  static c10::DeviceIndex count() {
    if (!FirstUse::has_happened()) {
      return 0;
    }
    return static_cast<c10::DeviceIndex>(std::max<int64_t>(core->device_count(), get().index() + 1));
  }

 private:
  static inline std::atomic<c10::DeviceIndex> settled_index_{-1};
};

inline void synchronize() { Reply{core->sync()}; }

inline bool keeps_time(c10::EventFlag flag) {
#if TORCH_VERSION_MINOR >= 16
  return flag & c10::EventFlag::TIMING;
#else
  return flag == c10::EventFlag::BACKEND_DEFAULT;
#endif
}

// With one stream all work is in order, so only an event that keeps time has to wait.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  using Clock = std::chrono::steady_clock;

  c10::DeviceType type() const override { return kType; }
  c10::Device getDevice() const override { return ThisDevice::get(); }
  void setDevice(c10::Device device) const override { ThisDevice::choose(device.index()); }
  void uncheckedSetDevice(c10::Device) const noexcept override {}
  c10::DeviceIndex deviceCount() const noexcept override { return ThisDevice::count(); }

  c10::Device exchangeDevice(c10::Device device) const override {
    const auto earlier = getDevice();
    setDevice(device);
    return earlier;
  }

  // Autograd asks this of each tensor that enters its graph, a fake one too.
  c10::Stream getStream(c10::Device device) const override {
    FirstUse::note();
    AutogradThreads::serve(std::max(device.index(), getDevice().index()));
    return c10::Stream(c10::Stream::DEFAULT, getDevice());
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream getNewStream(c10::Device device, int) const override { return getStream(device); }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override {
    return getStream(device);
  }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
#if TORCH_VERSION_MINOR >= 16
  void waitStream(const c10::Stream&, const c10::Stream&) const override {}
#endif
  void synchronizeStream(const c10::Stream&) const override { synchronize(); }
  void synchronizeDevice(c10::DeviceIndex) const override { synchronize(); }
  void synchronizeEvent(void*) const override { synchronize(); }
  void block(void*, const c10::Stream&) const override {}

  // Lazy work would never finish by itself, so a loop that polls must not wait for it.
  bool queryStream(const c10::Stream&) const override { return synchronize(), true; }
  bool queryEvent(void*) const override { return synchronize(), true; }

  void record(void** event, const c10::Stream&, c10::DeviceIndex,
              c10::EventFlag flag) const override {
    if (keeps_time(flag)) {
      synchronize();
    }
    destroyEvent(*event, 0);
    *event = new Clock::time_point(Clock::now());
  }

  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
    delete static_cast<Clock::time_point*>(event);
  }

  double elapsedTime(void* start, void* end, c10::DeviceIndex) const override {
    const auto time = [](void* event) { return *static_cast<Clock::time_point*>(event); };
    return std::chrono::duration<double, std::milli>(time(end) - time(start)).count();
  }
};

}  // namespace opwright
