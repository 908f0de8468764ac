// Temporary arrays that cost no allocation where the caller has set memory aside for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace lagfast {

// Memory that is handed out in order, and taken back only when a scope ends.
class Arena {
 public:
  // Pages that are never written take up no real memory.
  void reserve(size_t bytes) {
    if (bytes <= size_) return;
    memory_.reset(new char[bytes]);
    size_ = bytes;
  }

  // While one of these lives, its thread's Scratch arrays come from the arena, until that is full.
  // They must be destroyed before the scope is, and may not grow within an inner scope.
  class Scope {
   public:
    explicit Scope(Arena* arena = current_)
        : outer_(std::exchange(current_, arena)), used_(arena ? arena->used_ : 0) {}
    ~Scope() {
      if (current_) current_->used_ = used_;
      current_ = outer_;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Arena* outer_;
    size_t used_;
  };

  // Null if there is no arena, or no room.
  static void* take(size_t bytes, size_t alignment) {
    Arena* const arena = current_;
    if (!arena) return nullptr;
    void* next = arena->memory_.get() + arena->used_;
    size_t room = arena->size_ - arena->used_;
    if (bytes == 0 || !std::align(alignment, bytes, next, room)) return nullptr;
    arena->used_ = arena->size_ - room + bytes;
    return next;
  }

  static bool holds(const void* address) {
    const Arena* const arena = current_;
    if (!arena) return false;
    const auto start = reinterpret_cast<uintptr_t>(arena->memory_.get());
    return reinterpret_cast<uintptr_t>(address) - start < arena->size_;
  }

 private:
  static inline thread_local Arena* current_ = nullptr;
  std::unique_ptr<char[]> memory_;
  size_t size_ = 0, used_ = 0;
};

// A large array is new to the process each time. Huge pages spare it most of its page faults.
constexpr size_t kLeastForHugePages = 4 << 20;
void prefer_huge_pages(void* memory, size_t bytes);

template <class T>
struct ScratchAllocator {
  using value_type = T;

  ScratchAllocator() = default;
  template <class Other>
  ScratchAllocator(ScratchAllocator<Other>) {}

  T* allocate(size_t count) {
    const size_t bytes = count * sizeof(T);
    if (void* held = Arena::take(bytes, alignof(T))) return static_cast<T*>(held);
    T* const memory = std::allocator<T>().allocate(count);
    if (bytes >= kLeastForHugePages) prefer_huge_pages(memory, bytes);
    return memory;
  }

  void deallocate(T* memory, size_t count) {
    if (!Arena::holds(memory)) std::allocator<T>().deallocate(memory, count);
  }

  template <class Item>
  void construct(Item* place) {
    new (place) Item;
  }

  friend bool operator==(ScratchAllocator, ScratchAllocator) { return true; }
  friend bool operator!=(ScratchAllocator, ScratchAllocator) { return false; }
};

// Unlike those of a plain vector, its new elements are not set to zero.
template <class T>
using Scratch = std::vector<T, ScratchAllocator<T>>;

}  // namespace lagfast
