// The caller's host memory as an operand or a target. A buffer lies over it for one statement at most, so
// between statements it is the caller's to change.
#pragma once

#include "driver/pool.hpp"
#include "ir/node.hpp"

#include <cstddef>
#include <forward_list>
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
    /// What a buffer over them would cover, if `on` can use them in place.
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
/// Waits until `written` holds what kernels wrote through `buffer`, which lies over the host from `first` on.
void bring_up_to_date(const host_bytes& written, const cl::Buffer& buffer, const std::byte* first,
                      engine& on);

/// What stands behind a view from `borrow` or `borrow_mutable`.
struct borrowed_elements {
    /// What the first byte of the storage stands for, unless it is packed.
    [[nodiscard]] std::byte* first() const { return shareable.value_or(elements.span).first; }

    host_elements elements;
    std::optional<host_bytes> shareable;
    bool is_packed; ///< a copy leaves out the gaps; never so if they can be written
};

/// A buffer that holds borrowed elements as they are now. Its end waits for the kernels that use them in
/// place.
class host_loan {
public:
    /// A copy has only what `loads` reach of `borrowed`.
    host_loan(const storage& borrowed, std::span<const node* const> loads, cl_mem_flags access);
    host_loan(const host_loan&) = delete;
    host_loan& operator=(const host_loan&) = delete;
    ~host_loan();

    [[nodiscard]] pooled_buffer& buffer() { return buffer_; }
    [[nodiscard]] const storage* lender() const { return &borrowed_; }
    [[nodiscard]] bool is_in_place() const { return static_cast<bool>(in_place_); }
    /// Waits until the host has the elements of `written`, and changes no others.
    void write_back(const region& written);

private:
    const storage& borrowed_;
    engine& on_;
    host_claim in_place_;
    pooled_buffer buffer_;
};

/// The loans of one statement. Its targets have the first pick of the host's memory, so an operand that is
/// borrowed from the same memory by another view is copied, and has the old values.
class host_loans {
public:
    /// `targets` are those that lie in borrowed memory.
    host_loans(std::span<const node* const> loads, std::span<const region* const> targets);

    [[nodiscard]] pooled_buffer& buffer_of(const storage& borrowed);
    /// Follows the statement's launches.
    void write_back();

private:
    std::span<const node* const> loads_;
    std::span<const region* const> targets_;
    std::forward_list<host_loan> written_;
    std::forward_list<host_loan> only_read_;
};

} // namespace fusel::detail
