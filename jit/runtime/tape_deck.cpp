#include "runtime/tape_deck.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fusel::detail {

tape_deck::~tape_deck() {
    if (host_ != nullptr && queue_.unmap(pinned_, host_) == CL_SUCCESS)
        queue_.finish();
}

const tape_deck::slot& tape_deck::holding(std::span<const std::uint64_t> words) {
    for (const slot& each : slots_)
        if (std::ranges::equal(each.words, words))
            return each;
    constexpr std::size_t tape_bytes = 8 * tape::most_words;
    if (host_ == nullptr) {
        const std::size_t bytes = slots_.size() * tape_bytes;
        pinned_ = create<cl::Buffer>("allocating pinned memory", context_,
                                     cl_mem_flags{CL_MEM_ALLOC_HOST_PTR}, bytes, nullptr);
        for (slot& each : slots_)
            each.on_device = pooled_buffer(create<cl::Buffer>(
                "allocating a tape", context_, cl_mem_flags{CL_MEM_READ_ONLY}, tape_bytes, nullptr));
        host_ = static_cast<std::uint64_t*>(queue_.map(pinned_, CL_MAP_READ | CL_MAP_WRITE, 0, bytes));
    }
    const std::size_t oldest = uploads_++ % slots_.size();
    slot& s = slots_[oldest];
    s.words = {};
    if (s.uploaded() != nullptr)
        check(s.uploaded.wait(), "running a kernel");
    std::uint64_t* const copy = host_ + oldest * tape::most_words;
    std::ranges::copy(words, copy);
    const auto describe = [&] {
        return activity{"copy", "a tape", fmt::format("{} bytes", words.size_bytes())};
    };
    check(queue_.submit(&s.uploaded, describe, clEnqueueWriteBuffer, s.on_device.get().handle(), CL_FALSE, 0,
                        words.size_bytes(), copy),
          "copying to the device");
    s.words = {copy, words.size()};
    return s;
}

void tape_deck::play(tape& recorded, const resident_kernel& kernel, std::span<const argument_value> buffers,
                     const std::function<std::string()>& describe) {
    const std::span<const std::uint64_t> words = recorded.finish();
    const std::scoped_lock lock(mutex_);
    if (const std::size_t needed = tape::counter_words(kernel.profile); needed != counter_words_) {
        std::vector<std::uint32_t> zeros(2 * needed);
        counters_ = pooled_buffer(create<cl::Buffer>("allocating counters", context_,
                                                     cl_mem_flags{CL_MEM_COPY_HOST_PTR}, 4 * zeros.size(),
                                                     static_cast<void*>(zeros.data())));
        counter_words_ = needed;
    }
    constexpr std::size_t own_arguments = 6;
    std::array<argument_value, own_arguments + tape::most_buffers> arguments{{
        argument_value(holding(words).on_device.get()),
        {words.size() - recorded.phases() - 1, 4},
        {recorded.phases(), 4},
        {recorded.workers(), 4},
        argument_value(counters_.get()),
        {turn_, 4},
    }};
    std::ranges::copy(buffers, arguments.begin() + own_arguments);
    out_.enqueue(kernel.built->kernels[0], arguments, recorded.groups(),
                 static_cast<std::size_t>(kernel.stages.group(kernel.profile)),
                 [&] { return fmt::format("{} phases; {}", recorded.phases(), describe()); });
    turn_ = 1 - turn_;
    out_.start();
}

} // namespace fusel::detail
