#pragma once

#include <fusel/expr.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace fusel {

template <class T>
    requires element<std::remove_const_t<T>>
class view;

namespace detail {

template <class T>
struct value_for_const {
    template <operand E>
    value_for_const(const E&) FUSEL_REFUSED("this is a view of a const array, or of one in a const object");
};

} // namespace detail

/// What `a[mask]` gives. Read, it is `compress(a, mask)`; assigned to, it writes the chosen elements.
template <element T>
class masked : public detail::array_like_tag {
public:
    using value_type = T;

    /// `values` is a scalar, or one value for each true element of the mask.
    // NOLINTNEXTLINE(misc-unconventional-assign-operator)
    void operator=(const detail::value_assignable_to<T>& values) && { write(values); }

    [[nodiscard]] dims shape() const { return handle().shape(); }
    [[nodiscard]] std::int64_t size() const { return detail::element_count(shape()); }
    [[nodiscard]] int rank() const { return static_cast<int>(shape().size()); }

    masked(const masked&) = default;
    masked& operator=(const masked&) & = delete;
    ~masked() = default;

private:
    friend detail::access;
    masked(detail::access, detail::region target, detail::mask_of_bool mask)
        : target_(std::move(target)), source_(target_), mask_(std::move(mask)) {}
    [[nodiscard]] detail::term handle() const { return mask_.chosen_from(source_); }

    /// `a[mask] += operand` and its kin. A scalar needs no count of the mask.
    void handle(detail::op operation, const detail::located& operand) {
        if (operand.value.is_weak())
            detail::assign(target_,
                           detail::update_mask(source_, mask_.value, operation, operand.value.weak_value()),
                           false, operand.where);
        else
            write({detail::apply(operation, handle(), operand.value), operand.where});
    }

    void write(const detail::located& values) {
        const detail::line_scope line(values.where);
        detail::assign(target_, detail::put_mask(source_, mask_.value, values.value.expanded()), false);
    }

    detail::region target_;
    detail::term source_; ///< the target as it was, so that a later write makes this stale
    detail::mask_of_bool mask_;
};

/// A window on an array's elements, which keeps them alive. A const array gives a `view<const T>`.
template <class T>
    requires element<std::remove_const_t<T>>
class view : public detail::array_like_tag {
    static constexpr bool writable = !std::is_const_v<T>;

public:
    using value_type = std::remove_const_t<T>;

    // There is no move, which would leave a window on nothing.
    view(const view& other) noexcept : view(detail::access{}, other.region_) {}
    ~view() { detail::count_view(region_, -1); }

    template <std::same_as<value_type> U>
        requires(!writable)
    view(const view<U>& other) : view(detail::access{}, detail::handle(other)) {}

    /// Broadcasts an operand or a braced list into the window.
    view& operator=(detail::value_assignable_to<value_type> e)
        requires writable
    {
        detail::assign(region_, std::move(e.value), false, e.where);
        return *this;
    }
    view& operator=(detail::value_for_const<value_type>)
        requires(!writable);

    /// `v = w` on a named view could mean "rebind" or "copy".
    template <std::same_as<view> Other>
    view& operator=(const Other&) & FUSEL_REFUSED("write v() = w to copy the elements");
    view& operator=(const volatile view&) & = delete;

    [[nodiscard]] dims shape() const { return region_.shape; }
    [[nodiscard]] std::int64_t size() const { return detail::element_count(region_.shape); }
    [[nodiscard]] int rank() const { return static_cast<int>(region_.shape.size()); }

    template <subscript... S>
    view operator()(const S&... subscripts) const {
        return {detail::access{}, detail::subscripted(region_, subscripts...)};
    }
    template <class... S>
        requires detail::has_array<S...>
    view operator()(const S&...) const FUSEL_REFUSED("write fl::take(a, indices), fl::put or a[mask]");

    auto operator[](const detail::mask_of_bool& mask) const {
        if constexpr (writable)
            return detail::access::make<masked<T>>(region_, mask);
        else
            return expr<value_type>(*this)[mask];
    }

private:
    friend detail::access;
    template <class Region>
    view(detail::access, Region&& window) : region_(std::forward<Region>(window)) {
        detail::count_view(region_, 1);
    }
    [[nodiscard]] const detail::region& handle() const { return region_; }
    detail::region& handle() { return region_; }

    detail::region region_;
};

namespace detail {

/// An expression where NumPy gives a view of a writable array. Rebinding it would pass for a write to that
/// array, so it cannot be rebound, and nor can its parts.
template <element T>
class [[nodiscard]] pseudo_view : public expr<T> {
public:
    pseudo_view(access, term&& untyped) : expr<T>(typed<T>(std::move(untyped))) {}
    pseudo_view(const pseudo_view&) = default;
    ~pseudo_view() = default;

    template <subscript... S>
    pseudo_view operator()(const S&... subscripts) const {
        return {access{}, remap(detail::handle(*this), subscripting(this->shape(), subscripts...))};
    }
    pseudo_view operator[](const mask_of_bool& mask) const {
        return {access{}, mask.chosen_from(detail::handle(*this))};
    }

    template <class E>
    pseudo_view& operator=(const E&) FUSEL_REFUSED("write through fl::reshape_view, or rebind an fl::expr");
    pseudo_view& operator=(std::initializer_list<literal>) FUSEL_REFUSED("write through fl::reshape_view");
    pseudo_view& operator=(const volatile pseudo_view&) = delete;
};

template <class E>
inline constexpr bool is_pseudo_view = false;
template <class T>
inline constexpr bool is_pseudo_view<pseudo_view<T>> = true;

} // namespace detail

} // namespace fusel
