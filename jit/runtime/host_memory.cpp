#include "runtime/host_memory.hpp"

#include "driver/choose_device.hpp"
#include "driver/fork.hpp"
#include "ir/footprint.hpp"
#include "ir/shapes.hpp"
#include "runtime/engine.hpp"
#include "runtime/layout.hpp"

#include <algorithm>
#include <cstring>

namespace fusel::detail {
namespace {

/// Calls `copy(run, position, bytes)` for each run of neighbours, with its position in a row-major copy.
template <class Copy>
void for_each_run(const host_elements& elements, Copy copy) {
    const region& layout = elements.layout;
    const std::int64_t size = size_of(layout.type);
    const bool in_rows = !layout.shape.empty() && layout.strides[layout.shape.size() - 1] == 1;
    const std::size_t axes = layout.shape.size() - (in_rows ? 1 : 0);
    const std::int64_t run = (in_rows ? layout.shape[axes] : 1) * size;
    std::array<std::int64_t, max_rank> index{};
    std::int64_t at = layout.offset;
    for (std::int64_t position = 0, end = element_count(layout.shape) * size; position != end;
         position += run) {
        copy(elements.span.first + at * size, position, static_cast<std::size_t>(run));
        for (std::size_t axis = axes; axis-- > 0; index[axis] = 0) {
            at += layout.strides[axis];
            if (++index[axis] < layout.shape[axis])
                break;
            at -= layout.strides[axis] * layout.shape[axis];
        }
    }
}

struct claimed_ranges {
    struct entry {
        std::uint64_t number;
        host_bytes range;
        cl_mem wrapped;
    };
    std::mutex mutex;
    std::uint64_t count = 0;
    std::vector<entry> entries;
};

claimed_ranges& claims() {
    static auto* const all = new claimed_ranges; // never destroyed: global views may outlive any static
    return *all;
}

/// From the lowest byte of `memory` that `loads` read to beyond the highest.
std::pair<std::int64_t, std::int64_t> bytes_read(const storage& memory, std::span<const node* const> loads) {
    std::pair<std::int64_t, std::int64_t> read{memory.bytes, 0};
    for (const node* load : loads)
        if (const prim::load& at = *load->as<prim::load>();
            load->memory.get() == &memory && element_count(load->shape) != 0) {
            const footprint elements = footprint_of(load->shape, at.strides, at.offset);
            read.first = std::min(read.first, elements.lowest() * size_of(load->type));
            read.second = std::max(read.second, (elements.highest() + 1) * size_of(load->type));
        }
    return read;
}

host_loan* loan_of(const storage& borrowed, std::forward_list<host_loan>& loans) {
    const auto found = std::ranges::find(loans, &borrowed, &host_loan::lender);
    return found != loans.end() ? &*found : nullptr;
}

} // namespace

host_elements::host_elements(dtype type, const dims& shape, const dims& strides, const void* memory,
                             std::size_t count, bool written, std::string_view caller)
    : layout{nullptr, type, shape, strides} {
    const reach covered = checked_reach(shape, strides, written, caller);
    if (covered.length() > static_cast<std::int64_t>(count))
        fail<shape_error>("{}: shape {} with strides {} spans {} elements, but the range has {}", caller,
                          shape, strides, covered.length(), count);
    layout.offset = -covered.lowest;
    span = {static_cast<std::byte*>(const_cast<void*>(memory)), covered.length() * size_of(type)};
}

std::vector<std::byte> host_elements::packed() const {
    std::vector<std::byte> copy(element_count(layout.shape) * size_of(layout.type));
    for_each_run(*this, [&](const std::byte* run, std::int64_t position, std::size_t bytes) {
        std::memcpy(copy.data() + position, run, bytes);
    });
    return copy;
}

void host_elements::unpack(const std::byte* row_major) const {
    for_each_run(*this, [&](std::byte* run, std::int64_t position, std::size_t bytes) {
        std::memcpy(run, row_major + position, bytes);
    });
}

// A driver uses host memory in place only from an aligned address, which a std::vector does not have. So the
// buffer starts a little early, within the same page; no kernel touches those bytes. A std::complex need be
// aligned only as its parts are, which no offset in elements can express.
std::optional<host_bytes> host_elements::shareable_with(const engine& on) const {
    const auto address = reinterpret_cast<std::uintptr_t>(span.first);
    if (is_gpu(on.handle()) || address % size_of(layout.type) != 0)
        return std::nullopt;
    const auto early =
        static_cast<std::int64_t>(address % (on.handle().getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8));
    return host_bytes{span.first - early, span.count + early};
}

region host_elements::within(std::shared_ptr<storage> memory, const std::byte* first) const {
    return {std::move(memory), layout.type, layout.shape, layout.strides,
            layout.offset + (span.first - first) / size_of(layout.type)};
}

host_claim::host_claim(const host_bytes& range, cl_mem wrapped) {
    const std::scoped_lock lock(claims().mutex);
    for (const claimed_ranges::entry& other : claims().entries)
        if (other.range.overlaps(range) &&
            (wrapped == nullptr || (other.wrapped != nullptr && other.wrapped != wrapped)))
            return;
    number_ = ++claims().count;
    claims().entries.push_back({number_, range, wrapped});
}

host_claim& host_claim::operator=(host_claim&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
}

host_claim::~host_claim() {
    if (number_ == 0 || in_forked_child)
        return;
    const std::scoped_lock lock(claims().mutex);
    std::erase_if(claims().entries,
                  [&](const claimed_ranges::entry& each) { return each.number == number_; });
}

cl::Buffer buffer_over(const host_bytes& claimed, const engine& on, cl_mem_flags access) {
    return create<cl::Buffer>("sharing host memory", on.context(), access | CL_MEM_USE_HOST_PTR,
                              static_cast<std::size_t>(claimed.count), static_cast<void*>(claimed.first));
}

// Only a mapping obliges the driver to do so.
void bring_up_to_date(const host_bytes& written, const cl::Buffer& buffer, const std::byte* first,
                      engine& on) {
    check(on.queue().unmap(buffer, on.queue().map(buffer, CL_MAP_READ, written.first - first, written.count)),
          "unmapping memory");
    check(on.queue().finish(), "running a kernel");
}

host_loan::host_loan(const storage& borrowed, std::span<const node* const> loads, cl_mem_flags access)
    : borrowed_(borrowed), on_(*borrowed.owner) {
    const auto& [elements, shareable, is_packed] = *borrowed.borrowed;
    if (shareable)
        in_place_ = host_claim(*shareable);
    if (in_place_) {
        buffer_ = pooled_buffer(buffer_over(*shareable, on_, access));
        return;
    }
    buffer_ = pooled_buffer(on_.pool(), borrowed.bytes);
    if (is_packed) {
        on_.transfers().upload(buffer_.get().handle, elements.packed().data(), borrowed.bytes);
        return;
    }
    const std::int64_t early = borrowed.bytes - elements.span.count;
    const auto [lowest, end] = bytes_read(borrowed, loads);
    if (const std::int64_t first = std::max(lowest, early); first < end)
        on_.transfers().upload(buffer_.get().handle, elements.span.first + (first - early), end - first,
                               first);
}

host_loan::~host_loan() {
    if (in_place_)
        on_.queue().finish();
}

void host_loan::write_back(const region& written) {
    const std::byte* const first = borrowed_.borrowed->first();
    const std::int64_t size = size_of(written.type);
    const std::int64_t start = footprint_of(written.shape, written.strides, written.offset).lowest() * size;
    host_elements out(written.type, written.shape, written.strides, first + start,
                      (borrowed_.bytes - start) / size, false, "assignment");
    const cl::Buffer& source = buffer_.get().handle;
    if (in_place_)
        return bring_up_to_date(out.span, source, first, on_);
    if (out.span.count == element_count(written.shape) * size)
        return on_.transfers().download(source, start, out.span.first, out.span.count);
    // The gaps were never uploaded, or belong to another view.
    const auto copy = std::make_unique_for_overwrite<std::byte[]>(out.span.count);
    on_.transfers().download(source, start, copy.get(), out.span.count);
    out.layout = remap(out.layout, transposing(written.shape, slowest_first(written.strides)));
    for_each_run(out, [&](std::byte* run, std::int64_t /*position*/, std::size_t bytes) {
        std::memcpy(run, copy.get() + (run - out.span.first), bytes);
    });
}

host_loans::host_loans(std::span<const node* const> loads, std::span<const region* const> targets)
    : loads_(loads), targets_(targets) {
    for (const region* target : targets)
        if (loan_of(*target->memory, written_) == nullptr)
            written_.emplace_front(*target->memory, loads, CL_MEM_READ_WRITE);
}

pooled_buffer& host_loans::buffer_of(const storage& borrowed) {
    host_loan* const target = loan_of(borrowed, written_);
    return (target != nullptr ? *target : only_read_.emplace_front(borrowed, loads_, CL_MEM_READ_ONLY))
        .buffer();
}

// The copies come last, since a driver may renew the gaps too when it maps a buffer.
void host_loans::write_back() {
    only_read_.clear();
    for (const bool in_place : {true, false})
        for (const region* target : targets_)
            if (host_loan& loan = *loan_of(*target->memory, written_); loan.is_in_place() == in_place)
                loan.write_back(*target);
}

} // namespace fusel::detail
