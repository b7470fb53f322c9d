// What a program holds a handle to. The handle is the object's address, which
// is looked up before use, so that a stale or wild one is an error and no
// crash.
#pragma once

#include "runtime/objects/Cuda.h"

#include <unordered_set>

namespace gpufeat::standin {

template <class Self, class Handle,
          cudaError_t Invalid = cudaErrorInvalidResourceHandle>
class Object {
public:
  Object(const Object &) = delete;
  ~Object() { living().erase(this); }

  Handle handle() { return reinterpret_cast<Handle>(this); }

  static Self *find(const void *handle) {
    auto *object = static_cast<Object *>(const_cast<void *>(handle));
    return living().contains(object) ? static_cast<Self *>(object) : nullptr;
  }
  static Self &of(const void *handle) {
    Self *found = find(handle);
    require(found != nullptr, Invalid);
    return *found;
  }

private:
  friend Self;
  Object() { living().insert(this); }

  static std::unordered_set<Object *> &living() {
    static std::unordered_set<Object *> all;
    return all;
  }
};

} // namespace gpufeat::standin
