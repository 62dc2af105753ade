// The ops of torch.distributed. The group's backend for the CPU works on the device's own memory.
#pragma once

#include <malloc.h>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
#include <torch/csrc/distributed/c10d/reducer_timer.hpp>
#include <torch/custom_class.h>
#include <torch/version.h>

#include "stack.h"
#include "tensor.h"

namespace opwright {

// Gloo gathers and scatters through temporaries. glibc seldom finds such an aligned block again once
// it is freed, so its heap would grow until it held as much as FSDP saves.
inline void note_temporaries(size_t bytes) {
  constexpr size_t kBetweenTrims = 32 << 20;
  static std::atomic<size_t> since_trim{0};
  if ((since_trim += bytes) > kBetweenTrims) {
    since_trim = 0;
    malloc_trim(0);
  }
}

// These schemas omit their writes, which all go to the first argument.
inline Access access_to_first(const c10::FunctionSchema& schema, Arguments arguments) {
  const auto argument = [&](const char* name) { return arguments[schema.argumentIndexWithName(name).value()]; };
  const auto& name = schema.name();
  if (name == "c10d::broadcast_") {
    const auto rank = argument("process_group").toCustomClass<c10d::ProcessGroup>()->getRank();
    const bool is_source = rank == argument("root_rank").toInt() && arguments[0].toListRef().size() == 1;
    return is_source ? Access::Read : Access::Replace;
  }
  // A program can read what it is about to receive into, as long as the other rank has not sent.
  return name == "c10d::send" ? Access::Read : name.starts_with("c10d::recv") ? Access::Replace : Access::Update;
}

// The device tensors of one call, and the CPU tensors that stand in for them.
class StandIns {
 public:
  StandIns(Arguments arguments, Access to_first) {
    for (const auto& argument : arguments) {
      for_each_tensor(argument, [&](const at::Tensor& tensor) {
        if (is_ours(tensor)) {
          pairs_.push_back({tensor, {}, &argument == arguments.data() ? to_first : Access::Read});
        }
      });
    }
    borrow();
    auto next = pairs_.begin();
    for (auto& argument : arguments) {
      argument = map_tensors(argument, [&](auto& x) { return is_ours(x) ? (next++)->on_cpu : x; });
    }
  }

  // `value`, with the device's tensors again.
  c10::IValue restore(const c10::IValue& value) const {
    return map_tensors(value, [&](const at::Tensor& tensor) { return original_of(tensor); });
  }

  // Gives the device's tensors what was received. Any thread may call it, and only the first counts.
  void finish() {
    const std::lock_guard lock(mutex_);
    if (!loans_) {
      return;
    }
    Reply{core->repay((*loans_)->owner)};
    for (auto& [on_device, on_cpu, access] : pairs_) {
      if (access != Access::Read && on_device.is_sparse()) {
        const at::NoGradGuard no_grad;
        on_device.copy_(on_cpu);
      }
    }
    loans_.reset();
    if (!std::ranges::all_of(pairs_, [&](auto& x) { return x.access == pairs_[0].access; })) {
      std::ranges::for_each(pairs_, [](auto& x) { note_temporaries(x.on_cpu.nbytes()); });
    }
  }

 private:
  struct Pair {
    at::Tensor on_device;
    at::Tensor on_cpu;
    Access access;
  };

  // Gloo may give parts of a stand-in, such as the chunks of a gathered tensor.
  at::Tensor original_of(const at::Tensor& tensor) const {
    for (const auto& [on_device, on_cpu, _] : pairs_) {
      if (on_cpu.is_same(tensor)) {
        return on_device;
      }
      if (!on_cpu.is_sparse() && !tensor.is_sparse() && on_cpu.is_alias_of(tensor) &&
          on_device.is_contiguous() && on_device.dtype() == tensor.dtype()) {
        const auto offset = on_device.storage_offset() + tensor.storage_offset();
        return on_device.detach().as_strided(tensor.sizes(), tensor.strides(), offset);
      }
    }
    return tensor.to(ThisDevice::get());
  }

  // A sparse tensor is copied, since a sum changes its number of rows.
  void borrow() {
    std::vector<FlatValue> values;
    for (const auto& pair : pairs_) {
      if (!pair.on_device.is_sparse()) {
        values.emplace_back(describe(pair.on_device)).integer = static_cast<int64_t>(pair.access);
      }
    }
    loans_ = std::make_shared<Reply>(core->lend(values.data(), values.size()));
    const FlatValue* next = (*loans_)->values;
    for (auto& [tensor, on_cpu, _] : pairs_) {
      // The backend may use the memory after an error, or after the program has dropped its `Work`.
      const auto keep = [loans = loans_](void*) {};
      on_cpu = tensor.is_sparse()
                   ? tensor.detach().cpu()
                   : at::from_blob((next++)->data, tensor.sizes(), keep, at::dtype(tensor.dtype()));
    }
  }

  std::vector<Pair> pairs_;
  std::mutex mutex_;
  std::shared_ptr<Reply> loans_;
};

// The backend's `Work`, which also finishes the stand-ins before anyone can see that it has ended.
class Work final : public c10d::Work {
 public:
  Work(c10::intrusive_ptr<c10d::Work> work, std::shared_ptr<StandIns> stand_ins)
      : c10d::Work(-1, work->retrieveOpType()), work_(std::move(work)), stand_ins_(std::move(stand_ins)) {
    // A program may never wait: DistributedDataParallel takes the future, and a barrier is enough.
    try {
      const auto future = work_->getFuture();
      const auto finish = [stand_ins = stand_ins_](c10::ivalue::Future& ended) {
        const auto value = ended.value();
        return stand_ins->finish(), stand_ins->restore(value);
      };
      future_ = future->then(finish, future->elementType());
    } catch (const c10::Error&) {
      // Work with no future, such as a receive, ends in `wait`.
    }
  }

  bool wait(std::chrono::milliseconds timeout) override {
    if (!work_->wait(timeout)) {
      return false;
    }
    stand_ins_->finish();
    synchronize();
    return true;
  }

  bool isCompleted() override {
    const bool has_ended = work_->isCompleted();
    if (has_ended && work_->isSuccess()) {
      stand_ins_->finish();
    }
    return has_ended;
  }

  std::vector<at::Tensor> result() override {
    return stand_ins_->restore(work_->result()).toTensorVector();
  }

  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override {
    return future_ ? future_ : work_->getFuture();
  }

  c10::intrusive_ptr<c10::ivalue::Future> getFutureResult() override { return work_->getFutureResult(); }
#if TORCH_VERSION_MINOR >= 16
  bool hasFutureResult() const override { return work_->hasFutureResult(); }
#else
  uint64_t getCompletionKey() const override { return work_->getCompletionKey(); }
#endif
  bool isSuccess() const override { return work_->isSuccess(); }
  std::exception_ptr exception() const override { return work_->exception(); }
  int sourceRank() const override { return work_->sourceRank(); }
  void abort() override { work_->abort(); }
  uint64_t getSequencenumber() const override { return work_->getSequencenumber(); }
  std::chrono::milliseconds getTimeout() const override { return work_->getTimeout(); }

 private:
  c10::intrusive_ptr<c10d::Work> work_;
  std::shared_ptr<StandIns> stand_ins_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
};

// It computes the tensors, but waits for no other rank.
inline void collective_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto arguments = arguments_of(op, *stack);
  const auto stand_ins = std::make_shared<StandIns>(arguments, access_to_first(op.schema(), arguments));
  op.callBoxed(stack);
  for (auto& result : std::span(*stack).last(op.schema().returns().size())) {
    if (!result.isObject()) {
      result = stand_ins->restore(result);
    } else if (auto work = result.toCustomClass<c10d::Work>()) {
      result = c10::intrusive_ptr<c10d::Work>(c10::make_intrusive<Work>(std::move(work), stand_ins));
    } else {
      // A backend may end a blocking call with no `Work`.
      stand_ins->finish();
    }
  }
}

// For the statistics of DistributedDataParallel, which warns if the device has no timer.
struct Timer final : c10d::Timer {
  std::optional<int64_t> measureDifference(Event start, Event end) override {
    const auto from = getTimestamp(start), to = getTimestamp(end);
    return from && to && *to >= *from ? std::optional(*to - *from) : std::nullopt;
  }
};

}  // namespace opwright
