// NumPy's Fourier transforms, from complex ones. Cropping, padding and scaling fuse into the kernel that
// stores the input.
//
// A real signal of an even length is taken for a complex one of half that, whose parts are its even and its
// odd samples. One pass over the spectrum parts those two, or joins them.
#include "front/syntax.hpp"
#include "ir/parts.hpp"

#include <fusel/fft.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace fusel::detail {
namespace {

constexpr std::array transform_names{"fft", "ifft", "rfft", "irfft"};

term resized(const term& a, std::size_t axis, std::int64_t length) {
    if (length <= a.shape()[axis])
        return slice_along(a, axis, 0, length);
    std::vector<pad_width> widths(a.shape().size(), {0, 0});
    widths[axis] = {0, length - a.shape()[axis]};
    return pad(a, widths, 0);
}

/// The whole spectrum of a real signal of `length`, from the half that `a` holds.
term mirrored(const term& a, std::size_t axis, std::int64_t length) {
    const term inner = slice_along(a, axis, 1, length - length / 2);
    return concatenate(std::array{a, conj(remap(inner, flipping(inner.shape(), dims(axis))))},
                       static_cast<std::int64_t>(axis));
}

term every_other(const term& a, std::size_t axis, std::int64_t first) {
    std::vector<any_subscript> subscripts(axis + 1, slice());
    subscripts.back() = slice(first, {}, 2);
    return remap(a, slicing(a.shape(), subscripts));
}

/// Whether an element of a half spectrum is its first or its last.
term is_at_end(const term& half, std::size_t axis) {
    const std::int64_t m = half.shape()[axis] - 1;
    const term k = make_iota(m + 1, axis, half.shape().size(), index_type(m));
    return (k == 0) | (k == m);
}

term with_real_ends(const term& half, std::size_t axis) {
    return make_complex(real(half), select(is_at_end(half, axis), 0, imag(half)));
}

/// From frequencies 0 to m of paired samples, those of the real signal; or with `sign` 1, the other way
/// round. Either comes out doubled.
term recombined(const term& a, std::size_t axis, double sign) {
    const std::int64_t m = a.shape()[axis] - 1;
    const dtype type = real_type(a.type());
    const term k = make_iota(m + 1, axis, a.shape().size(), index_type(2 * m));
    // Each angle is measured from the zero of its sine, where it is then exact.
    const auto sine_of = [&](const term& half_steps) {
        return apply(op::sin, cast(half_steps, type) * (std::numbers::pi / 2 / static_cast<double>(m)));
    };
    const term sine = sine_of(apply(op::minimum, k, m - k) * 2);
    const term cosine = sine_of(m - k * 2) * sign;
    const term image = remap(a, flipping(a.shape(), dims(axis)));
    const term x = real(a) - real(image);
    const term y = imag(a) + imag(image);
    // An infinite sum of the signal must not meet the zero of the sine.
    return make_complex(real(a) + real(image) - (select(is_at_end(a, axis), 0, sine * x) + cosine * y),
                        imag(a) - imag(image) - (sine * y - cosine * x));
}

class fourier_transform {
public:
    fourier_transform(transform which, const term& a, const std::string& caller)
        : which_(which), input_(strong(a)), caller_(caller) {
        if (which == transform::rfft && is_complex(a.type()))
            fail<error>("{}: the input must be real", caller);
    }

    /// A real transform halves the axis that is added last.
    void add_axis(std::int64_t given, std::optional<std::int64_t> length, bool is_last) {
        const std::size_t axis = checked_axis(given, input_.shape().size(), caller_);
        const std::int64_t extent = input_.shape()[axis];
        const bool is_half = is_last && which_ == transform::irfft;
        const std::int64_t n = length.value_or(is_half ? 2 * (extent - 1) : extent);
        if (n < 1)
            fail<shape_error>("{}: the length along axis {} must be at least 1, not {}", caller_, axis, n);
        input_ = resized(input_, axis, is_half ? n / 2 + 1 : n);
        axes_.push_back(axis);
        last_length_ = n;
        points_ *= static_cast<double>(n);
    }

    [[nodiscard]] term result(fft_norm norm) const {
        const bool scales = norm == fft_norm::ortho || (norm == fft_norm::backward) == is_inverse();
        const double scale = scales ? 1 / (norm == fft_norm::ortho ? std::sqrt(points_) : points_) : 1;
        const dtype type = transform_type(transform::fft, input_.type());
        const std::size_t last = axes_.back();
        const std::span<const std::size_t> others(axes_.data(), axes_.size() - 1);
        if (which_ == transform::rfft && has_pairs())
            return along(spectrum_of_pairs(cast(input_, real_type(type)), scale), others);
        const term scaled = scales ? cast(input_, type) * scale : cast(input_, type);
        if (which_ == transform::fft || which_ == transform::ifft)
            return along(scaled, axes_);
        if (which_ == transform::rfft)
            return along(slice_along(along(scaled, {&last, 1}), last, 0, last_length_ / 2 + 1), others);
        const term half = along(scaled, others);
        return has_pairs() ? signal_in_pairs(half)
                           : real(along(mirrored(half, last, last_length_), {&last, 1}));
    }

private:
    [[nodiscard]] bool is_inverse() const { return which_ == transform::ifft || which_ == transform::irfft; }
    [[nodiscard]] bool has_pairs() const { return last_length_ % 2 == 0 && input_.shape().size() < max_rank; }

    [[nodiscard]] term spectrum_of_pairs(const term& signal, double scale) const {
        const std::size_t last = axes_.back();
        const term paired =
            along(make_complex(every_other(signal, last, 0), every_other(signal, last, 1)), {&last, 1});
        std::vector<pad_width> widths(signal.shape().size(), {0, 0});
        widths[last] = {0, 1};
        const term halved = for_both_parts([&](part which) { return part_of(paired, which) * (scale / 2); });
        return with_real_ends(recombined(pad(halved, widths, pad_mode::wrap), last, -1), last);
    }

    [[nodiscard]] term signal_in_pairs(const term& half) const {
        const std::size_t last = axes_.back();
        const std::int64_t m = last_length_ / 2;
        const term spectrum = with_real_ends(half, last); // as NumPy takes it
        const term paired = along(slice_along(recombined(spectrum, last, 1), last, 0, m), {&last, 1});
        return reshape(stack(std::array{real(paired), imag(paired)}, static_cast<std::int64_t>(last) + 1),
                       with_extent(half.shape(), last, last_length_));
    }

    [[nodiscard]] term along(const term& a, std::span<const std::size_t> axes) const {
        prim::call how{is_inverse() ? prim::call::routine::inverse_fourier : prim::call::routine::fourier};
        for (const std::size_t axis : axes)
            if (a.shape()[axis] > 1)
                how.axes |= 1U << axis;
        if (how.axes == 0 || element_count(a.shape()) == 0)
            return a;
        return for_both_parts([&](part which) {
            how.part = static_cast<std::uint8_t>(which);
            return make_node(how, real_type(a.type()), a.shape(),
                             {part_of(a, part::real), part_of(a, part::imaginary)});
        });
    }

    transform which_;
    term input_;
    std::string caller_;
    std::vector<std::size_t> axes_;
    std::int64_t last_length_ = 1;
    double points_ = 1;
};

/// The transform in the other direction, with the scaling of this one.
term transformed_back(transform which, const term& a, optional_axis n, std::int64_t axis, fft_norm norm,
                      const char* caller) {
    fourier_transform work(which, a, caller);
    work.add_axis(axis, n, true);
    return work.result(norm == fft_norm::ortho      ? norm
                       : norm == fft_norm::backward ? fft_norm::forward
                                                    : fft_norm::backward);
}

term frequencies(std::int64_t n, double d, dtype type, bool of_half, const char* caller) {
    if (n < 1)
        fail<shape_error>("{}: the length must be at least 1, not {}", caller, n);
    if (d == 0 || !is_floating(type))
        fail<error>("{}: needs a spacing that is not zero, and a floating type", caller);
    const term i = index_along(of_half ? n / 2 + 1 : n, 0, index_type(n));
    return cast(of_half ? i : select(i < n - n / 2, i, i - n), type) * (1 / (static_cast<double>(n) * d));
}

term rolled_by_half(term a, const std::optional<dims>& axes, int direction, const char* caller) {
    const unsigned chosen =
        checked_axes(axes && axes->empty() ? std::nullopt : axes, a.shape().size(), caller);
    for (std::int64_t axis = 0; axis < std::ssize(a.shape()); ++axis)
        if ((chosen >> axis & 1) != 0)
            a = roll(a, direction * (a.shape()[axis] / 2), axis);
    return a;
}

} // namespace

term fourier(transform which, const term& a, std::optional<std::int64_t> n, std::int64_t axis,
             fft_norm norm) {
    fourier_transform work(which, a, transform_names[static_cast<std::size_t>(which)]);
    work.add_axis(axis, n, true);
    return work.result(norm);
}

term fourier_n(transform which, const term& a, const dims& lengths, const dims& axes, fft_norm norm) {
    const std::string caller = std::string(transform_names[static_cast<std::size_t>(which)]) + "n";
    fourier_transform work(which, a, caller);
    dims chosen = axes;
    if (axes.empty())
        for (std::int64_t axis = -std::ssize(lengths.empty() ? a.shape() : lengths); axis < 0; ++axis)
            chosen.push_back(axis);
    if (chosen.empty())
        fail<shape_error>("{}: shape () has no axis to transform", caller);
    if (!lengths.empty() && lengths.size() != chosen.size())
        fail<shape_error>("{}: lengths {} and axes {} differ in number", caller, lengths, axes);
    checked_axes(chosen, a.shape().size(), caller);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
        std::optional<std::int64_t> length;
        if (!lengths.empty())
            length = lengths[i] == -1 ? a.shape()[chosen[i]] : lengths[i];
        work.add_axis(chosen[i], length, i + 1 == chosen.size());
    }
    return work.result(norm);
}

term hfft(const term& a, optional_axis n, std::int64_t axis, fft_norm norm) {
    return transformed_back(transform::irfft, conj(a), n, axis, norm, "hfft");
}

term ihfft(const term& a, optional_axis n, std::int64_t axis, fft_norm norm) {
    return conj(transformed_back(transform::rfft, a, n, axis, norm, "ihfft"));
}

term fftfreq(std::int64_t n, double d, dtype type) {
    return frequencies(n, d, type, false, "fftfreq");
}

term rfftfreq(std::int64_t n, double d, dtype type) {
    return frequencies(n, d, type, true, "rfftfreq");
}

term fftshift(const term& a, const std::optional<dims>& axes) {
    return rolled_by_half(a, axes, 1, "fftshift");
}

term ifftshift(const term& a, const std::optional<dims>& axes) {
    return rolled_by_half(a, axes, -1, "ifftshift");
}

} // namespace fusel::detail
