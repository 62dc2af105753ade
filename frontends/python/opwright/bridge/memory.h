// Allocators. A device storage holds a handle to the core's, and refuses to show a pointer.
#pragma once

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <map>
#include <mutex>

#include "generator.h"

namespace opwright {

constexpr auto kNoPointer =
    "This tensor is on the opwright device, where it has no memory that could be read or written. "
    "Register the function as an operator with a CPU kernel, or pass it `tensor.cpu()`.";

// PyTorch takes a null pointer for a storage with no data. This one can never be mapped.
inline c10::DataPtr data_for(void* handle) {
  return {reinterpret_cast<void*>(uintptr_t{1} << 62), handle, core->release, ThisDevice::settle()};
}

inline bool has_handle(const c10::Storage& storage) {
  return storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get_deleter() == core->release;
}

inline void* handle_of(const c10::Storage& storage) {
  TORCH_CHECK(has_handle(storage), "This storage was not made by opwright.");
  return storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get_context();
}

struct Allocator final : c10::DeviceAllocator {
  c10::DataPtr allocate(size_t bytes) override {
    return data_for(Reply(core->allocate(static_cast<int64_t>(bytes)))->values->data);
  }

  void copy_data(void*, const void*, size_t) const override { TORCH_CHECK(false, kNoPointer); }
  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t) override { core->empty_cache(); }
  void recordStream(const c10::DataPtr&, c10::Stream) override {}
  void resetAccumulatedStats(c10::DeviceIndex) override { core->reset_totals(); }
  void resetPeakStats(c10::DeviceIndex) override { core->reset_peaks(); }

  // There are no pools, and a storage is never rounded up, split or held for a stream.
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex) override {
    const auto stat = [](const RawStat& raw) {
      c10::CachingAllocator::Stat stat;
      stat.current = raw.current, stat.peak = raw.peak;
      stat.allocated = raw.allocated, stat.freed = raw.freed;
      return stat;
    };
    const RawUsage usage = core->usage();
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocation[0] = stats.active[0] = stats.segment[0] = stat(usage.storages);
    stats.allocated_bytes[0] = stats.active_bytes[0] = stats.requested_bytes[0] = stat(usage.bytes);
    stats.reserved_bytes[0] = stat(usage.reserved);
    stats.num_device_alloc = usage.storages.allocated;
    stats.num_device_free = usage.storages.freed;
    stats.num_ooms = usage.out_of_memory;
    return stats;
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex) override {
    uint64_t bytes[2];
    Reply{core->memory_info(bytes)};
    return {bytes[0], bytes[1]};
  }
};

inline auto* const allocator = new Allocator();

// Replaces `isSharedStorageAlias`, by which `is_alias_of` asks two different storages for their
// pointers. DistributedDataParallel does that for each gradient.
inline bool share_memory(const c10::Storage& first, const c10::Storage& second) {
  return first.device_type() != kType && second.device_type() != kType &&
         c10::isSharedStorageAlias(first, second);
}

inline c10::intrusive_ptr<c10::StorageImpl> make_guarded_storage(
    c10::StorageImpl::use_byte_size_t use_bytes, c10::SymInt bytes, c10::DataPtr data,
    c10::Allocator* source, bool resizable) {
  if (!data) {
    data = allocator->allocate(bytes.expect_int());
  }
  auto storage = c10::make_intrusive<c10::StorageImpl>(use_bytes, std::move(bytes), std::move(data),
                                                       source, resizable);
  // Despite its name this keeps the data. No other guard covers `const_data_ptr` too.
  storage->release_data_and_set_meta_custom_data_ptr_error_msg_(kNoPointer);
  return storage;
}

inline void resize_storage(const c10::Storage& storage, size_t bytes) {
  Reply{core->resize(handle_of(storage), static_cast<int64_t>(bytes))};
  storage.set_nbytes(bytes);
}

// Ordinary memory, which only has to be recognised: an upload copies it either way.
struct PinnedAllocator final : at::HostAllocator {
  c10::DataPtr allocate(size_t bytes) override {
    bytes = std::max<size_t>(bytes, 1);
    auto* start = static_cast<char*>(c10::alloc_cpu(bytes));
    const std::lock_guard lock(mutex_);
    blocks_[start] = start + bytes;
    return {start, start, &release, c10::kCPU};
  }

  static bool holds(const void* pointer) {
    const std::lock_guard lock(mutex_);
    const auto next = blocks_.upper_bound(pointer);
    return next != blocks_.begin() && pointer < std::prev(next)->second;
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
  bool record_event(void*, void*, c10::Stream) override { return true; }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}

  // Held across `fork`, so that a child never finds it locked by a thread that it lacks.
  static inline std::mutex& mutex_ = *new std::mutex();

 private:
  static void release(void* start) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(start);
    c10::free_cpu(start);
  }

  static inline auto& blocks_ = *new std::map<const void*, const void*>();
};

inline auto* const pinned_allocator = new PinnedAllocator();

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return ThisDevice::count(); }
  c10::DeviceIndex getCurrentDevice() const override { return ThisDevice::get().index(); }
  void setCurrentDevice(c10::DeviceIndex index) const override { ThisDevice::choose(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    return Guard().exchangeDevice({kType, index}).index();
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }
  c10::Device getDeviceFromPtr(void*) const override { return ThisDevice::get(); }
  bool isPinnedPtr(const void* pointer) const override { return PinnedAllocator::holds(pointer); }
  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator; }
  const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override {
    return default_generator();
  }
  at::Generator getNewGenerator(c10::DeviceIndex) const override {
    return at::make_generator<Generator>();
  }
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t bytes) const override {
    resize_storage(storage, bytes);
  }
};

}  // namespace opwright
