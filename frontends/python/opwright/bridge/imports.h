// Replaces a function for PyTorch's own libraries, where PyTorch has no extension point.
#pragma once

#include <c10/util/Exception.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <span>
#include <string_view>

namespace opwright {

// A loaded library's table of the functions that it calls by name.
class Imports {
 public:
  explicit Imports(std::string_view file) : file_(file) {
    dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* self) {
          return int{static_cast<Imports*>(self)->read_if_named(*library)};
        },
        this);
  }

  // `symbol` is a mangled name. The bridge's own calls of it still reach the original.
  template <typename Function>
  void redirect(std::string_view symbol, Function* replacement) const {
    const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    bool is_found = false;
    for (const auto [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      for (const auto& entry : std::span(table<ElfW(Rela)>(start), value(size) / sizeof(ElfW(Rela)))) {
        const auto index = ELF64_R_SYM(entry.r_info);
        if (index != 0 && symbol == names + symbols[index].st_name) {
          write(base_ + entry.r_offset, reinterpret_cast<uintptr_t>(replacement));
          is_found = true;
        }
      }
    }
    TORCH_CHECK(is_found, "opwright cannot use this build of PyTorch: its ", file_,
                " does not import ", symbol, ".");
  }

 private:
  bool read_if_named(const dl_phdr_info& library) {
    if (!std::string_view(library.dlpi_name).ends_with(file_)) {
      return false;
    }
    base_ = library.dlpi_addr;
    for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
      const auto start = base_ + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) {
        dynamic_ = {reinterpret_cast<ElfW(Dyn)*>(start), segment.p_memsz / sizeof(ElfW(Dyn))};
      } else if (segment.p_type == PT_GNU_RELRO) {
        read_only_ = {page_of(start), page_of(start + segment.p_memsz)};
      }
    }
    return true;
  }

  uintptr_t value(int tag) const {
    const auto entry = std::ranges::find(dynamic_, tag, &ElfW(Dyn)::d_tag);
    return entry == dynamic_.end() ? 0 : entry->d_un.d_val;
  }

  // glibc has turned these offsets into addresses, and other loaders have not.
  template <typename Entry>
  const Entry* table(int tag) const {
    return reinterpret_cast<const Entry*>(value(tag) < base_ ? base_ + value(tag) : value(tag));
  }

  static uintptr_t page_of(uintptr_t address) { return address - address % getpagesize(); }

  void write(uintptr_t address, uintptr_t word) const {
    const auto protect = [&](int access) {
      const bool is_read_only = read_only_.first <= address && address < read_only_.second;
      TORCH_CHECK(!is_read_only || mprotect(reinterpret_cast<void*>(page_of(address)), 1, access) == 0,
                  "opwright cannot change the imports of ", file_, ".");
    };
    protect(PROT_READ | PROT_WRITE);
    std::atomic_ref(*reinterpret_cast<uintptr_t*>(address)).store(word);
    protect(PROT_READ);
  }

  std::string_view file_;
  uintptr_t base_ = 0;
  std::span<const ElfW(Dyn)> dynamic_;
  std::pair<uintptr_t, uintptr_t> read_only_;
};

}  // namespace opwright
