// The caller's host memory as an operand or a target. A buffer lies over it for one statement at most, so
// between statements it is the caller's to change.
#pragma once

#include "driver/pool.hpp"
#include "ir/node.hpp"

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace fusel::detail {

class engine;

struct host_bytes {
    std::byte* first = nullptr;
    std::int64_t count = 0;

    [[nodiscard]] bool overlaps(const host_bytes& other) const {
        return std::less{}(first, other.first + other.count) && std::less{}(other.first, first + count);
    }
};

/// Strided elements of the host.
struct host_elements {
    /// Throws shape_error unless they lie within the `count` elements at `memory`.
    host_elements(dtype type, const dims& shape, const dims& strides, const void* memory, std::size_t count,
                  bool written, std::string_view caller);

    [[nodiscard]] std::vector<std::byte> packed() const;
    void unpack(const std::byte* row_major) const;

    /// Whether a buffer over them would be quicker than a copy.
    [[nodiscard]] bool is_long() const { return span.count >= 256 << 10; }
    /// What a buffer over them would cover, if `on` gains by using them in place.
    [[nodiscard]] std::optional<host_bytes> shareable_with(const engine& on) const;
    /// Their place in `memory`, whose first byte stands for `first`.
    [[nodiscard]] region within(std::shared_ptr<storage> memory, const std::byte* first) const;

    region layout;
    host_bytes span; ///< from the lowest element to the highest
};

/// The right to have a buffer over some host memory. OpenCL leaves two over one range undefined.
class host_claim {
public:
    host_claim() = default;
    /// Is false if the range is taken. A buffer of the caller's, `wrapped`, gives way only to another such.
    explicit host_claim(const host_bytes& range, cl_mem wrapped = nullptr);
    host_claim(host_claim&& other) noexcept : number_(std::exchange(other.number_, 0)) {}
    host_claim& operator=(host_claim&& other) noexcept;
    ~host_claim();

    explicit operator bool() const { return number_ != 0; }

private:
    std::uint64_t number_ = 0;
};

cl::Buffer buffer_over(const host_bytes& claimed, const engine& on, cl_mem_flags access);

/// What stands behind a view from `borrow`.
struct borrowed_elements {
    host_elements elements;
    std::optional<host_bytes> shareable;
    bool is_packed; ///< a copy leaves out the gaps
};

/// A buffer that holds borrowed elements as they are now. Its end waits for the kernels that read them in
/// place.
class host_loan {
public:
    /// A copy has only what `loads` reach of `borrowed`, or all of it if they are none.
    host_loan(const storage& borrowed, std::span<const node* const> loads);
    host_loan(const host_loan&) = delete;
    host_loan& operator=(const host_loan&) = delete;
    ~host_loan();

    [[nodiscard]] pooled_buffer& buffer() { return buffer_; }

private:
    engine& on_;
    host_claim in_place_;
    pooled_buffer buffer_;
};

} // namespace fusel::detail
