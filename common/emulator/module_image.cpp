#include "emulator/module_image.hpp"

#include <cxxabi.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <list>
#include <memory>
#include <span>
#include <string_view>

#include "conv/error.hpp"
#include "emulator/instructions.hpp"

namespace convladder::emulator {
namespace {

// The length of a no-op instruction.
#if defined(__x86_64__)
constexpr int kNopBytes = 1;
#elif defined(__riscv_compressed) || defined(__s390__)
constexpr int kNopBytes = 2;
#else
constexpr int kNopBytes = 4;
#endif

template <class Visit>
void for_each_loaded_object(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* visitor) {
        (*static_cast<Visit*>(visitor))(*object);
        return 0;
      },
      &visit);
}

template <class T>
std::vector<T> read_items(std::ifstream& file, std::size_t offset, std::size_t bytes) {
  std::vector<T> items(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(bytes));
  return file ? items : std::vector<T>{};
}

// "tile" from the symbol of `conv<half>(...)::tile`.
std::string source_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string full = demangled ? demangled.get() : symbol;
  return full.substr(full.rfind(':') + 1);
}

}  // namespace

const ModuleImage& ModuleImage::of(const void* address) {
  static std::list<ModuleImage> images;
  for (const ModuleImage& image : images) {
    if (image.contains(reinterpret_cast<uintptr_t>(address))) return image;
  }
  return images.emplace_back(ModuleImage(address));
}

ModuleImage::ModuleImage(const void* address) {
  const auto wanted = reinterpret_cast<uintptr_t>(address);
  for_each_loaded_object([&](const dl_phdr_info& object) {
    uintptr_t first = UINTPTR_MAX;
    uintptr_t end = 0;
    for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      first = std::min(first, object.dlpi_addr + segment.p_vaddr);
      end = std::max(end, object.dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    if (wanted < first || wanted >= end) return;
    path_ = object.dlpi_name;
    base_ = object.dlpi_addr;
    first_ = first;
    end_ = end;
  });
  read_file();
  if (functions_.empty()) {
    throw Error(ExitCode::kMissing,
                path_ + " has been stripped, and the emulator needs its symbols; build it again");
  }
}

void ModuleImage::read_file() {
  using Header = ElfW(Ehdr);
  using Section = ElfW(Shdr);
  using Symbol = ElfW(Sym);
  std::ifstream file(path_, std::ios::binary);
  const auto header = read_items<Header>(file, 0, sizeof(Header));
  if (header.empty()) return;
  const auto sections =
      read_items<Section>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Section));
  const auto strings_of = [&](std::size_t index) {
    return read_items<char>(file, sections.at(index).sh_offset, sections.at(index).sh_size);
  };
  const std::vector<char> section_names = strings_of(header[0].e_shstrndx);

  for (const Section& section : sections) {
    if (std::string_view(&section_names.at(section.sh_name)) == "__patchable_function_entries") {
      const auto* entries = reinterpret_cast<const uintptr_t*>(base_ + section.sh_addr);
      std::copy_n(entries, section.sh_size / sizeof(uintptr_t), std::back_inserter(paddings_));
    }
    if (section.sh_type != SHT_SYMTAB) continue;
    const std::vector<char> names = strings_of(section.sh_link);
    for (const Symbol& symbol : read_items<Symbol>(file, section.sh_offset, section.sh_size)) {
      const std::string name = &names.at(symbol.st_name);
      const int type = ELF64_ST_TYPE(symbol.st_info);
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_size == 0) continue;
      if (name == "convladder_dynamic_shared") continue;
      if (type == STT_FUNC) functions_[base_ + symbol.st_value] = name;
      if (type == STT_TLS && name.starts_with("_ZGV")) {
        guard_offsets_.push_back(symbol.st_value);
      } else if (type == STT_TLS && symbol.st_value % kSharedArraySpacing == 0) {
        shared_arrays_.push_back(
            {name, fmt::format("`{}`", source_name(name)), symbol.st_value, symbol.st_size});
      }
    }
  }
}

// A function _Z<name> calls its local statics _ZZ<name>E<variable>.
bool ModuleImage::declares(const void* kernel, const SharedArray& array) const {
  const auto function = functions_.find(reinterpret_cast<uintptr_t>(kernel));
  return function != functions_.end() && function->second.starts_with("_Z") &&
         array.symbol.starts_with(fmt::format("_ZZ{}E", function->second.substr(2)));
}

std::byte* ModuleImage::thread_storage() const {
  void* storage = nullptr;
  for_each_loaded_object([&](const dl_phdr_info& object) {
    if (object.dlpi_addr == base_) storage = object.dlpi_tls_data;
  });
  return static_cast<std::byte*>(storage);
}

// The stand-in for __launch_bounds__(n) puts n no-ops in front of the kernel.
int ModuleImage::launch_bound(const void* kernel) const {
  const auto entry = reinterpret_cast<uintptr_t>(kernel);
  for (const uintptr_t padding : paddings_) {
    const auto padded = functions_.upper_bound(padding);
    if (padded != functions_.end() && padded->first == entry) {
      return static_cast<int>(entry - padding) / kNopBytes;
    }
  }
  return 0;
}

}  // namespace convladder::emulator
