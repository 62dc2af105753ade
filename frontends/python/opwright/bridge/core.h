// The interface to the Rust core. `src/abi.rs` declares the same types.
#pragma once

#include <c10/util/Exception.h>

#include <atomic>
#include <cstdint>
#include <string>

namespace opwright {

enum class Tag : uint8_t {
  None,
  Bool,
  Int,
  Float,
  Complex,
  Text,
  // `integer` values follow.
  List,
  Tensor,
  // A contiguous CPU tensor, whose `data` is its elements.
  HostTensor,
  // Something that no registry entry can read, such as an instance of a custom class.
  Other,
};

// An argument or a result.
struct FlatValue {
  Tag tag = Tag::None;
  int8_t dtype = 0;
  bool is_conjugated = false;
  bool is_negated = false;
  // Of an argument: the op writes it. Of a result: it belongs on the CPU.
  bool flag = false;
  // An integer, a length, or the argument whose storage a result shares, or else -1.
  int64_t integer = 0;
  double real = 0;
  double imaginary = 0;
  // A storage's handle, a host tensor's elements, or text.
  void* data = nullptr;
  const int64_t* sizes = nullptr;
  const int64_t* strides = nullptr;
  int64_t rank = 0;
  int64_t offset = 0;
};

struct RandomStream {
  std::atomic<uint64_t> seed{0};
  std::atomic<uint64_t> counter{0};
};

struct CallRequest {
  const char* name;
  const char* overload;
  const FlatValue* values;
  size_t count;
  RandomStream* random;
  int8_t default_float;
};

enum class ReplyStatus : uint8_t { Done, OnCpu, Invalid, OutOfRange, Unsupported, OutOfMemory, LinAlg };

// `text` is an error, or the warning that goes with `OnCpu`.
struct RawReply {
  ReplyStatus status;
  const char* text;
  size_t text_length;
  const FlatValue* values;
  size_t count;
  void* owner;
};

constexpr int8_t kNoDtype = -1;

// What autocast changes in one call.
struct RawCasting {
  // The dtype to which its eligible tensors are cast.
  int8_t tensors = kNoDtype;
  // The value for its dtype argument, if that is unset.
  int8_t result = kNoDtype;
  // The dtype to which its eligible results are cast.
  int8_t back = kNoDtype;
};

// As in the runtime's loan.rs.
enum class Access { Read, Update, Replace };

struct RawStat {
  int64_t current, peak, allocated, freed;
};

struct RawUsage {
  RawStat storages, bytes, reserved;
  int64_t out_of_memory;
};

// What the core calls for `torch.profiler`. Each is about the calling thread.
struct ProfilerHooks {
  bool (*is_on)();
  void* (*begin)(const char* name, size_t length);
  void (*end)(void* range);
  // A range that is over, in microseconds since 1970.
  void (*add)(const char* name, size_t length, int64_t start, int64_t end);
  // The sequence number of the node that a backward pass is running, or else of the latest one.
  uint64_t (*autograd_node)(bool* is_backward);
};

// None of these unwinds.
struct Core {
  RawReply (*call)(const CallRequest*);
  RawReply (*autocast)(const char* name, const char* overload, int8_t low, const int8_t* dtypes,
                       size_t count, RawCasting*);
  bool (*reads_offset)(const char* schema);
  void (*note_schema)(const char* schema, bool is_composite);
  // `owner` is that of the reply which said `OnCpu`.
  RawReply (*confirm_fallback)(const void* owner, const FlatValue* results, size_t count);
  void (*count_fallback)(const void* owner, double seconds, uint64_t bytes);
  RawReply (*allocate)(int64_t bytes);
  RawReply (*resize)(void* storage, int64_t bytes);
  void (*release)(void* storage);
  RawReply (*upload)(const FlatValue* target, const void* elements, bool is_weight);
  RawReply (*download)(const FlatValue* tensors, size_t count, void* const* elements);
  // Its values point to the elements, which last as long as the reply. Each tensor's `integer` is
  // an `Access`, and `repay` gives a tensor what has been written.
  RawReply (*lend)(const FlatValue* tensors, size_t count);
  RawReply (*repay)(const void* owner);
  RawReply (*sync)();
  int8_t (*device_index)();
  void (*name_device_index)(int8_t index);
  int64_t (*device_count)();
  RawUsage (*usage)();
  void (*reset_peaks)();
  void (*reset_totals)();
  RawReply (*memory_info)(uint64_t* free_and_total);
  void (*set_profiler)(const ProfilerHooks*);
  void (*empty_cache)();
  void (*set_threads)(size_t count);
  void (*drop_reply)(void* owner);
};

inline const Core* core = nullptr;

// Owns a reply, and throws if it is an error.
class Reply {
 public:
  explicit Reply(RawReply raw) : raw_(raw), owner_(raw.owner, core->drop_reply) {
    if (raw.status == ReplyStatus::Done || raw.status == ReplyStatus::OnCpu) {
      return;
    }
    TORCH_CHECK_INDEX(raw.status != ReplyStatus::OutOfRange, text());
    TORCH_CHECK_NOT_IMPLEMENTED(raw.status != ReplyStatus::Unsupported, text());
    TORCH_CHECK_WITH(OutOfMemoryError, raw.status != ReplyStatus::OutOfMemory, text());
    TORCH_CHECK_LINALG(raw.status != ReplyStatus::LinAlg, text());
    TORCH_CHECK(false, text());
  }

  const RawReply* operator->() const { return &raw_; }
  std::string text() const { return {raw_.text, raw_.text_length}; }

 private:
  RawReply raw_;
  std::unique_ptr<void, void (*)(void*)> owner_;
};

}  // namespace opwright
