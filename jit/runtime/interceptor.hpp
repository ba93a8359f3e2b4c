// Takes a thread's statements in place of the devices, as the tracer of a gradient does.
#pragma once

#include "ir/profile.hpp"
#include "ir/signature.hpp"

#include <string_view>

namespace fusel::detail {

/// They nest. What one sends on during a `pause` goes to the next one out, and from the last to a device.
class interceptor {
public:
    explicit interceptor(const device_profile* rehearses_for = rehearsed_for())
        : outer_(std::exchange(innermost, this)), rehearses_for_(rehearses_for) {}
    interceptor(const interceptor&) = delete;
    interceptor& operator=(const interceptor&) = delete;
    virtual ~interceptor() { innermost = outer_; }

    /// Of this thread, if it has any.
    static interceptor* current() { return innermost; }
    /// If this thread's statements end on paper, the device that they are planned for. Their arrays then get
    /// no owner, so none is opened.
    static const device_profile* rehearsed_for() {
        return innermost != nullptr ? innermost->rehearses_for_ : nullptr;
    }

    /// No output is borrowed or exposed memory.
    virtual void take(const signature& key, const bindings& bound) = 0;
    /// `value` as the next one out can compute it, since `reader` is about to give it to the host.
    virtual term released(const term& value, std::string_view reader) = 0;
    /// The host has read the value that was released last.
    virtual void note_read(dtype type, const void* elements) = 0;

    class pause {
    public:
        pause() : paused_(std::exchange(innermost, innermost->outer_)) {}
        pause(const pause&) = delete;
        pause& operator=(const pause&) = delete;
        ~pause() { innermost = paused_; }

    private:
        interceptor* paused_;
    };

private:
    static inline constinit thread_local interceptor* innermost = nullptr;

    interceptor* outer_;
    const device_profile* rehearses_for_;
};

} // namespace fusel::detail
