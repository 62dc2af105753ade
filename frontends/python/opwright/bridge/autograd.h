// Autograd's threads for the device.
//
// The engine counts devices once, at the first backward pass. If it finds any it starts threads,
// and from then on refuses every backward pass in a forked child, on the CPU too. So it never
// counts this device, and gets a thread for it when one is needed.
#pragma once

#include <pthread.h>
#include <torch/csrc/autograd/engine.h>

#include <thread>

namespace opwright {

class AutogradThreads : torch::autograd::Engine {
 public:
  // Call this while the count of devices is still 0.
  static void let_engine_count() {
    try {
      get_default_engine().initialize_device_threads_pool();
    } catch (const c10::Error&) {
      // The parent of this process ran a backward pass beside a GPU. The next one says so again.
    }
  }

  // Devices of all types share the thread of their index, so a GPU's may be there already.
  static void serve(c10::DeviceIndex index) {
    auto& engine = get_default_engine();
    auto& queues = engine.*&AutogradThreads::device_ready_queues_;
    if (index < std::ssize(queues)) {
      return;
    }
    // A child would wait for the threads as it exits. Asking for the engine there makes a new one.
    [[maybe_unused]] static const int once = pthread_atfork({}, {}, [] { get_default_engine(); });
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    for (int next = static_cast<int>(queues.size()); next <= index; ++next) {
      queues.push_back(std::make_shared<torch::autograd::ReadyQueue>());
      std::thread(&Engine::thread_init, &engine, next, queues.back(), true).detach();
    }
  }
};

}  // namespace opwright
