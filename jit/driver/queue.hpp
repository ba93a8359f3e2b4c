// A command queue on which Fusel's commands run one after another, even if the queue itself is out-of-order.
//
// OpenCL lets threads share a queue, but NVIDIA's driver cannot be trusted with that. So one thread at a time
// calls the queue, and none of those calls blocks: a thread waits on an event, outside the lock.
#pragma once

#include "driver/opencl.hpp"
#include "driver/timeline.hpp"

#include <deque>
#include <functional>
#include <mutex>
#include <span>

namespace fusel::detail {

class ordered_queue {
public:
    explicit ordered_queue(cl::CommandQueue queue);

    /// Calls a clEnqueue function with the queue, `arguments`, a wait list and `done`, which may be null.
    /// With `done` it also flushes. `describe` gives the command's activity, and is called only for a trace.
    template <class Describe, class Enqueue, class... Arguments>
    [[nodiscard]] cl_int submit(cl::Event* done, Describe describe, Enqueue enqueue, Arguments... arguments) {
        const std::scoped_lock lock(mutex_);
        if (in_order_ && trace_ == nullptr && done == nullptr)
            return enqueue(queue_(), arguments..., 0, nullptr, nullptr);
        const auto submitted = timeline::clock::now();
        const bool waits = last_() != nullptr;
        cl::Event event;
        const cl_int status =
            enqueue(queue_(), arguments..., waits ? 1 : 0, waits ? &last_() : nullptr, &event());
        if (status != CL_SUCCESS)
            return status;
        if (trace_ != nullptr)
            remember({event, describe(), submitted});
        if (!in_order_)
            last_ = event;
        if (done == nullptr)
            return status;
        *done = event;
        return queue_.flush();
    }

    /// Has a library enqueue its commands on an in-order queue, between those so far and all later ones.
    void lend(const activity& what, const std::function<void(cl_command_queue)>& library);

    /// Maps part of a buffer, and waits for that.
    void* map(const cl::Buffer& buffer, cl_map_flags flags, std::size_t offset, std::size_t bytes);
    [[nodiscard]] cl_int unmap(const cl::Buffer& buffer, void* mapped);

    /// An event that follows `events` and every command so far, and precedes every later one.
    cl::Event join(std::span<const cl_event> events);
    /// Tells the driver to start on every command so far.
    cl_int flush();
    cl_int finish();

    [[nodiscard]] const cl::CommandQueue& handle() const { return queue_; }

private:
    struct command {
        cl::Event event;
        activity what;
        timeline::clock::time_point submitted;
    };

    void remember(command enqueued);
    void trace_completed();

    cl::CommandQueue queue_;
    bool in_order_;
    timeline* trace_ = timeline::of_process();

    std::mutex mutex_;
    cl::Event last_;        ///< of an out-of-order queue
    cl::CommandQueue lent_; ///< what libraries get instead of such a queue
    int track_ = 0;
    std::deque<command> untraced_;
    timeline::clock::time_point traced_until_;
};

} // namespace fusel::detail
