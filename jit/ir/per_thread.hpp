#pragma once

namespace fusel::detail {

/// The calling thread's own T. It is null once that has been destroyed, as in the destructor of a static.
template <class T>
T* of_this_thread() {
    constinit thread_local bool has_ended = false;
    struct holder {
        T own;
        ~holder() { has_ended = true; }
    };
    if (has_ended)
        return nullptr;
    thread_local holder held;
    return &held.own;
}

} // namespace fusel::detail
