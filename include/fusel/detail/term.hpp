// The untyped handles behind expr<T>, view<T> and array<T>.
#pragma once

#include <fusel/detail/dtype.hpp>
#include <fusel/shape.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <utility>

namespace fusel::detail {

struct node;
class storage;

/// A strided window on device memory. Offset and strides count elements. Empty regions may have no storage.
struct region {
    std::shared_ptr<storage> memory;
    dtype type = dtype::b8;
    dims shape = 0;
    dims strides = 1;
    std::int64_t offset = 0;
};

/// A shared, immutable node of the expression graph, or a weak scalar that has not met an array yet.
class term {
public:
    term() = default;
    term(scalar value) : value_(value) {}
    template <element T>
    term(T value) : value_(value) {}
    /// Reads `source` as it is now.
    term(const region& source);
    /// Takes over one reference.
    explicit term(const node* owned) : node_(owned) {}

    term(const term& other) noexcept;
    term(term&& other) noexcept : node_(std::exchange(other.node_, nullptr)) { take_weak_value(other); }
    term& operator=(term other) noexcept {
        std::swap(node_, other.node_);
        take_weak_value(other);
        return *this;
    }
    ~term() {
        if (node_ != nullptr)
            drop();
    }

    [[nodiscard]] dtype type() const;
    [[nodiscard]] const dims& shape() const;
    [[nodiscard]] bool is_weak() const { return node_ == nullptr; }
    [[nodiscard]] const scalar& weak_value() const { return value_; }
    [[nodiscard]] const node* get() const { return node_; }
    /// The graph of a call of a formula, which is built now if it was not. Any other term is its own. Only
    /// `assign` takes a term that may still need this.
    [[nodiscard]] const term& expanded() const;
    /// Gives up the reference without dropping it.
    const node* release() { return std::exchange(node_, nullptr); }

private:
    void drop() noexcept;
    // Copying it regardless would stall the processor, which has only just written its fields one by one.
    void take_weak_value(const term& other) noexcept {
        if (node_ == nullptr)
            value_ = other.value_;
    }

    const node* node_ = nullptr;
    scalar value_;
};

/// The number of elements. Throws shape_error if an extent is negative or the product overflows.
std::int64_t element_count(const dims& shape);

/// Names the user's line for the errors of all that this thread forces meanwhile. The outermost scope wins.
class line_scope {
public:
    explicit line_scope(const std::source_location& where);
    line_scope(const line_scope&) = delete;
    line_scope& operator=(const line_scope&) = delete;
    ~line_scope();

private:
    std::source_location outer_;
};

/// One output of a statement.
struct assignment {
    region* target;
    term value;
    /// `a = e`: the target takes the value's shape, unless that is a weak scalar. Otherwise the value
    /// broadcasts.
    bool takes_shape;
};

/// Enqueues a statement. `where` is the user's line that forces it, if that is known.
void assign(std::span<assignment> statement, const std::source_location& where = {});
void assign(region& target, term value, bool takes_shape, const std::source_location& where = {});
/// `a = std::move(b)`, for two whole arrays.
void move_into(region& target, region source);
void swap_arrays(region& a, region& b) noexcept;
/// Tells the storage of `window` that it has gained or lost a view.
void count_view(const region& window, int change) noexcept;
/// The plan and source that `assign` would run.
std::string describe(std::span<assignment> statement);

/// A new row-major array that holds `value`.
region evaluate(const term& value, const std::source_location& where = {});
/// A new row-major array with a copy of `count` host elements.
region upload(dtype type, const dims& shape, const void* data, std::size_t count);
/// Strided elements within `count` of the host's, which each statement reads anew.
region borrow(dtype type, const dims& shape, const std::optional<dims>& strides, const void* data,
              std::size_t count, const char* caller);
/// Waits for `value` and copies it, row-major, to `count` host elements.
void download(const term& value, void* data, std::size_t count, const char* caller,
              const std::source_location& where = {});
/// The same, to strided elements within those `count`.
void download(const term& value, const dims& strides, void* data, std::size_t count,
              const std::source_location& where);

} // namespace fusel::detail
