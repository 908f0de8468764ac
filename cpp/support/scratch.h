// Temporary arrays that cost no allocation where the caller has set memory aside for them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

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
  // They must be destroyed before the scope is.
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

 private:
  static inline thread_local Arena* current_ = nullptr;
  std::unique_ptr<char[]> memory_;
  size_t size_ = 0, used_ = 0;
};

// A large array is new to the process each time. Huge pages spare it most of its page faults.
constexpr size_t kLeastForHugePages = 4 << 20;
void prefer_huge_pages(void* memory, size_t bytes);

// An array that cannot grow, since an arena could not give it the memory after its end.
template <class T>
class Scratch {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  using value_type = T;

  Scratch() = default;

  // The elements are not set to zero.
  explicit Scratch(size_t count) : size_(count) {
    const size_t bytes = count * sizeof(T);
    data_ = static_cast<T*>(Arena::take(bytes, alignof(T)));
    if (data_) {
      std::uninitialized_default_construct_n(data_, count);
    } else if (count > 0) {
      on_heap_.reset(data_ = new T[count]);
      if (bytes >= kLeastForHugePages) prefer_huge_pages(data_, bytes);
    }
  }

  Scratch(size_t count, const T& value) : Scratch(count) { std::fill_n(data_, count, value); }

  void shrink_to(size_t count) { size_ = std::min(size_, count); }

  size_t size() const { return size_; }
  T* data() { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T* data() const { return data_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
  std::unique_ptr<T[]> on_heap_;
};

}  // namespace lagfast
