// Turns inputs, an expression and a check into a workload.
#pragma once

#include "timing.hpp"
#include "workload.hpp"

#include <fusel/fusel.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

namespace bench {

template <fusel::array_like E>
std::int64_t bytes_of(const E& e) {
    return e.size() * std::int64_t{sizeof(fusel::value_t<E>)};
}

template <class... E>
std::int64_t bytes_of(const std::tuple<E...>& parts) {
    return std::apply([](const auto&... part) { return (bytes_of(part) + ...); }, parts);
}

/// Makes the arrays of one workload, of element type T, and counts their bytes.
template <class T>
class builder {
public:
    explicit builder(bool offset) : offset_(offset) {}

    /// An input that is uniform in [low, high).
    fusel::view<T> uniform(const fusel::dims& shape, double low = 0, double high = 1) {
        return input(low + (high - low) * fusel::random::uniform<T>(shape, ++seed_));
    }

    /// An input of random indices below `extent`.
    fusel::view<std::int32_t> indices(std::int64_t count, std::int64_t extent) {
        // The product can round up to `extent`.
        const auto drawn = fusel::cast<std::int32_t>(fusel::random::uniform<float>(count, ++seed_) * extent);
        return input(fusel::minimum(drawn, extent - 1));
    }

    /// An array that the workload writes into.
    fusel::view<T> output(const fusel::dims& shape, T fill) { return store(fusel::full<T>(shape, fill)); }

    /// Each call evaluates `expression()` into new arrays, which `check` is given.
    template <class Expression, class Check>
    workload evaluate(Expression expression, Check check) {
        made_.call = [=] { return bytes_of(started(fusel::eval(expression()))); };
        made_.check = [=] { check(fusel::eval(expression())); };
        made_.dump = [=] { return fusel::dump(expression()); };
        return made_;
    }

    /// Each call assigns `expression()` to the view `target()`.
    template <class Target, class Expression, class Check>
    workload assign(Target target, Expression expression, Check check) {
        made_.allocates_result = false;
        made_.call = [=] { return bytes_of(started(target() = expression())); };
        made_.check = [=] {
            target() = expression();
            check();
        };
        made_.dump = [=] { return fusel::dump(target(), expression()); };
        return made_;
    }

    /// Rates the workload by operations instead of bytes.
    void count_operations(std::string_view name, std::int64_t operations) {
        made_.operation_name = name;
        made_.operations = static_cast<double>(operations);
    }

private:
    template <class U>
    fusel::view<U> input(const fusel::expr<U>& values) {
        made_.read_bytes += bytes_of(values);
        return store(values);
    }

    template <class U>
    fusel::view<U> store(const fusel::expr<U>& values) {
        // Gaps between very short rows would add to the bytes that must move, so those skip a whole row.
        fusel::dims shape = values.shape();
        const std::size_t last = shape.size() - 1;
        const bool skip_row = shape[last] < 15;
        const int skipped = offset_ ? 1 : 0;
        shape[skip_row ? 0 : last] += skipped;

        fusel::array<U> whole = fusel::zeros<U>(shape);
        made_.held_bytes += bytes_of(whole);
        const fusel::slice rest(skipped, {});
        fusel::view<U> window = skip_row ? whole(rest) : whole(fusel::ellipsis, rest);
        window = values;
        return window;
    }

    bool offset_;
    std::uint64_t seed_ = 0;
    workload made_;
};

} // namespace bench
