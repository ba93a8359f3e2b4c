#include "driver/queue.hpp"

#include "driver/choose_device.hpp"
#include "driver/fork.hpp"

#include <algorithm>
#include <vector>

namespace fusel::detail {

ordered_queue::ordered_queue(cl::CommandQueue queue)
    : queue_(std::move(queue)),
      in_order_((queue_.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0) {
    if (trace_ != nullptr)
        track_ = trace_->add_track(name_of(queue_.getInfo<CL_QUEUE_DEVICE>()));
}

void ordered_queue::lend(const activity& what, const std::function<void(cl_command_queue)>& library) {
    const std::scoped_lock lock(mutex_);
    const auto submitted = timeline::clock::now();
    if (lent_() == nullptr)
        lent_ = in_order_ ? queue_
                          : create<cl::CommandQueue>("creating a queue", queue_.getInfo<CL_QUEUE_CONTEXT>(),
                                                     queue_.getInfo<CL_QUEUE_DEVICE>(),
                                                     cl_command_queue_properties{0});
    if (last_() != nullptr) {
        const std::vector<cl::Event> earlier{last_};
        check(queue_.flush(), "flushing the queue");
        check(lent_.enqueueBarrierWithWaitList(&earlier), "waiting for events");
    }
    // A library that fails may have enqueued some of its commands.
    std::exception_ptr failure;
    try {
        library(lent_());
    } catch (...) {
        failure = std::current_exception();
    }
    if (!in_order_ || trace_ != nullptr) {
        cl::Event done;
        check(lent_.enqueueMarkerWithWaitList(nullptr, &done), "waiting for events");
        check(lent_.flush(), "flushing the queue");
        if (!in_order_)
            last_ = done;
        if (trace_ != nullptr)
            remember({done, what, submitted});
    }
    if (failure != nullptr)
        std::rethrow_exception(failure);
}

void* ordered_queue::map(const cl::Buffer& buffer, cl_map_flags flags, std::size_t offset,
                         std::size_t bytes) {
    void* mapped = nullptr;
    const auto enqueue = [&](cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
        cl_int status = CL_SUCCESS;
        mapped =
            clEnqueueMapBuffer(queue, buffer(), CL_FALSE, flags, offset, bytes, count, waits, done, &status);
        return status;
    };
    const auto describe = [] { return activity{"memory", "map"}; };
    cl::Event done;
    check(submit(&done, describe, enqueue), "mapping memory");
    check(done.wait(), "mapping memory");
    return mapped;
}

cl_int ordered_queue::unmap(const cl::Buffer& buffer, void* mapped) {
    return submit(
        nullptr,
        [] {
            return activity{"memory", "unmap"};
        },
        clEnqueueUnmapMemObject, buffer(), mapped);
}

cl::Event ordered_queue::join(std::span<const cl_event> events) {
    refuse_forked_child();
    const std::scoped_lock lock(mutex_);
    std::vector<cl_event> waits(events.begin(), events.end());
    if (last_() != nullptr)
        waits.push_back(last_());
    cl::Event joined;
    check(clEnqueueMarkerWithWaitList(queue_(), static_cast<cl_uint>(waits.size()),
                                      waits.empty() ? nullptr : waits.data(), &joined()),
          "waiting for events");
    check(queue_.flush(), "flushing the queue"); // or a command of another queue might wait for ever
    if (!in_order_)
        last_ = joined;
    return joined;
}

cl_int ordered_queue::flush() {
    const std::scoped_lock lock(mutex_);
    return queue_.flush();
}

cl_int ordered_queue::finish() {
    std::unique_lock lock(mutex_);
    // The caller's own commands on an out-of-order queue are none of Fusel's business.
    cl::Event last = last_;
    cl_int status = in_order_ ? queue_.enqueueMarkerWithWaitList(nullptr, &last) : CL_SUCCESS;
    if (status == CL_SUCCESS)
        status = queue_.flush();
    lock.unlock();
    if (status == CL_SUCCESS && last() != nullptr)
        status = last.wait();
    lock.lock();
    trace_completed();
    return status;
}

void ordered_queue::remember(command enqueued) {
    untraced_.push_back(std::move(enqueued));
    trace_completed();
}

// The device has a clock of its own, so a command's times are taken from the moment that it was queued. A
// lent queue may keep no times; its commands then show as instants. NVIDIA leaves out some times of some
// commands, which would put them, and all that follow, decades into the future.
void ordered_queue::trace_completed() {
    for (; !untraced_.empty(); untraced_.pop_front()) {
        const command& oldest = untraced_.front();
        if (oldest.event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE)
            return;
        const auto time_of = [&](cl_profiling_info moment) {
            cl_ulong time = 0;
            oldest.event.getProfilingInfo(moment, &time);
            return std::chrono::nanoseconds(time);
        };
        const auto between = [&](cl_profiling_info first, cl_profiling_info second) {
            const auto span = time_of(second) - time_of(first);
            return span.count() > 0 && time_of(first).count() != 0 ? span : std::chrono::nanoseconds(0);
        };
        const auto start = std::max(traced_until_, oldest.submitted + between(CL_PROFILING_COMMAND_QUEUED,
                                                                              CL_PROFILING_COMMAND_START));
        traced_until_ = start + between(CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END);
        trace_->add(track_, oldest.what, start, traced_until_);
    }
}

} // namespace fusel::detail
