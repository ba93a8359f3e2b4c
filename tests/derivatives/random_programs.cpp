// Seeded random programs, whose vjp and jvp must agree with central differences and with each other.
// FUSEL_TEST_SEEDS="100 150" runs the seeds from 100 up to 150.
#include "derivatives/differences.hpp"

#include <cstdlib>
#include <sstream>

using namespace support;

namespace random_programs {

using namespace differences;
using value = fl::expr<double>;

/// It writes itself as it runs, and is the same each time. Every expression has the shape of its arrays, and
/// is smooth except where two unrelated numbers are equal.
class program {
public:
    program(std::uint64_t seed, const field& x, std::string& listing)
        : dice_(seed), shape_(x(0).shape()), arrays_{x(0), x(1), noise(shape_, seed)}, listing_(listing) {
        listing_.clear();
    }

    value run(int statements) {
        while (statements-- > 0)
            statement(std::nullopt);
        return arrays_[0] * arrays_[1] + fl::sin(arrays_[2]);
    }

private:
    /// One of `names`, by its place.
    std::size_t choose(std::initializer_list<const char*> names) {
        const std::size_t choice = dice_.below(names.size());
        listing_ += std::string(" ") + std::data(names)[choice];
        return choice;
    }

    int64_t any_axis() { return static_cast<int64_t>(choose({"rows", "columns"})); }
    field& any_array() { return arrays_[choose({"a", "b", "c"})]; }
    double any_number() { return 0.0137 + 0.01 * static_cast<double>(dice_.between(-70, 70)); }
    value spread(const value& e) { return fl::broadcast_to(e, shape_); }

    /// They may repeat, and may count from the end.
    fl::array<int64_t> any_indices(const dims& shape, int64_t extent) {
        return tabulate<int64_t>(shape, [&](const dims&) { return dice_.between(-extent, extent - 1); })
            .upload();
    }

    slice any_slice(int64_t count, int64_t extent) {
        const int64_t step = 2 * count - 1 <= extent && dice_.chance(50) ? 2 : 1;
        const int64_t first = dice_.between(0, extent - 1 - step * (count - 1)),
                      last = first + step * (count - 1);
        listing_ += " " + std::to_string(first) + ".." + std::to_string(last);
        return dice_.chance(75) ? slice(first, last + 1, step) : slice(last, first - 1 - extent, -step);
    }

    template <class E>
    auto any_window(E&& e, const dims& shape) {
        const slice rows = any_slice(shape[0], e.shape()[0]);
        return e(rows, any_slice(shape[1], e.shape()[1]));
    }

    dims any_smaller_shape() { return {dice_.between(1, shape_[0]), dice_.between(1, shape_[1])}; }

    value expression(int depth) {
        if (depth == 0)
            return state_ && dice_.chance(60) ? *state_ : value(any_array());
        const value a = expression(depth - 1);
        const std::size_t kinds = state_ ? 4 : 6; // the body of a loop node takes fewer
        switch (dice_.below(kinds)) {
        case 0:
        case 1: return elementwise(a, expression(static_cast<int>(dice_.below(depth))));
        case 2: return moved(a);
        case 3: return reduced(a);
        case 4: return indexed(a, expression(0));
        default: return accumulated(a);
        }
    }

    value elementwise(const value& a, const value& b) {
        switch (choose({"subtract", "multiply", "divide", "sin", "logaddexp", "maximum", "select", "root"})) {
        case 0: return a * any_number() - b;
        case 1: return fl::tanh(a) * b;
        case 2: return a / (1 + b * b);
        case 3: return fl::sin(a + b);
        case 4: return fl::logaddexp(a, -b);
        case 5: return fl::maximum(a, b + any_number());
        case 6: return fl::select(a < any_number(), a, b);
        default: return fl::select(a > 0.2137, fl::sqrt(a), b);
        }
    }

    value moved(const value& a) {
        const int64_t axis = any_axis(), by = dice_.between(-2, 2);
        switch (choose({"roll", "shift", "flip", "transpose", "pad", "concatenate"})) {
        case 0: return fl::roll(a, by, axis);
        case 1: return fl::shift(a, by, axis, 0.5);
        case 2: return fl::flip(a, axis);
        case 3: return fl::reshape(fl::transpose(a), shape_);
        case 4:
            return any_window(
                fl::pad(a, 1, dice_.pick({fl::pad_mode::edge, fl::pad_mode::wrap, fl::pad_mode::reflect})),
                shape_);
        default: return any_window(fl::concatenate(std::vector<value>{a(inner, whole), 0.5 * a}, 0), shape_);
        }
    }

    value reduced(const value& a) {
        const dims axes = dice_.chance(25) ? dims{0, 1} : dims(any_axis());
        switch (choose({"mean", "max", "var", "prod"})) {
        case 0: return a - fl::mean(a, axes, fl::keepdims);
        case 1: return spread(fl::max(a, axes, fl::keepdims));
        case 2: return a * fl::rsqrt(1 + fl::var(a, axes, fl::keepdims));
        default: return spread(fl::prod(fl::cos(a), axes, fl::keepdims));
        }
    }

    value indexed(const value& a, const value& b) {
        const int64_t axis = any_axis();
        const auto line = any_indices(shape_[axis], shape_[axis]), each = any_indices(shape_, shape_[axis]);
        switch (choose(
            {"take", "take_flat", "take_along_axis", "put", "put_along_axis", "scatter_add", "sort"})) {
        case 0: return fl::take(a, line, axis);
        case 1: return fl::take(a, any_indices(shape_, a.size()));
        case 2: return fl::take_along_axis(a, each, axis);
        case 3: return fl::put(a, line, b, axis);
        case 4: return fl::put_along_axis(b, each, a, axis);
        case 5: return 0.5 * fl::scatter_add(b, line, a, axis);
        default: return fl::sort(a, axis);
        }
    }

    value accumulated(const value& a) {
        const int64_t axis = any_axis();
        switch (choose({"cumsum", "cumprod", "running_fold", "matmul", "iterate", "fold_range"})) {
        case 0: return 0.3 * fl::cumsum(a, axis);
        case 1: return fl::cumprod(fl::cos(a), axis);
        case 2:
            return fl::running_fold(
                a, 0.5, [](auto s, auto e) { return fl::sin(s) * e + s / 2; }, axis);
        case 3: return fl::matmul(fl::sin(fl::matmul(a, fl::transpose(expression(0)))), a) * 0.3;
        case 4: return fl::iterate(a, dice_.between(0, 3), [&](auto s) { return body(s); });
        default:
            return fl::fold_range(any_indices(shape_, 2), 2, a,
                                  [](auto s, auto j) { return fl::sin(s + j); });
        }
    }

    value body(const value& state) {
        state_ = state;
        value next = fl::sin(state + expression(2));
        state_.reset();
        return next;
    }

    /// `step` is that of the loop around it, if there is one.
    void statement(std::optional<int64_t> step) {
        listing_ += step ? "\n    " : "\n";
        field& target = any_array();
        const dims part = any_smaller_shape();
        switch (
            choose({"=", "view =", "view +=", "view *=", "row =", "mask *=", "swap", "tie", "for", "for"})) {
        case 0: target = expression(3); break;
        case 1: update(target, part, [](auto to, auto e) { to = e; }); break;
        case 2: update(target, part, [](auto to, auto e) { to += 0.5 * e; }); break;
        case 3: update(target, part, [](auto to, auto e) { to *= fl::cos(e); }); break;
        case 4: {
            const int64_t row = (step.value_or(0) + part[0]) % shape_[0];
            target(row) = fl::sin(target(row - 1) + expression(1)(row));
            break;
        }
        case 5: target[expression(0) < 0.1137] *= 0.5; break;
        case 6:
            swap(arrays_[0], arrays_[1 + dice_.below(2)]);
            target -= expression(1) / 2;
            break;
        case 7: {
            const value first = expression(1), second = expression(1);
            fl::tie(arrays_[2], arrays_[1](whole, inner)) = fl::bundle(first, second(whole, inner));
            break;
        }
        default:
            if (step)
                target = fl::tanh(expression(2));
            else
                loop();
        }
    }

    template <class Update>
    void update(field& target, const dims& part, const Update& how) {
        const value source = any_window(expression(2), part);
        how(any_window(target, part), source);
    }

    void loop() {
        const int64_t steps = dice_.between(2, 5);
        const fuzz::dice at_start = dice_;
        for (int64_t step = 0; step < steps; ++step) {
            dice_ = at_start;
            statement(step);
            swap(arrays_[0], arrays_[2]);
        }
    }

    fuzz::dice dice_;
    dims shape_;
    std::array<field, 3> arrays_;
    std::optional<value> state_; ///< of the loop node that is being written
    std::string& listing_;
};

TEST_CASE("the derivatives of random programs") {
    std::uint64_t seed = 0, end = 3;
    if (const char* range = std::getenv("FUSEL_TEST_SEEDS"))
        std::istringstream(range) >> seed >> end;
    for (; seed < end; ++seed) {
        fuzz::dice dice(~seed);
        const field x = noise({2, dice.between(3, 5), dice.between(3, 9)}, seed + 10);
        const bool nests = seed % 4 == 3;
        std::string listing;
        const auto f = [&](field& a) { return program(seed, a, listing).run(nests ? 2 : 4); };
        INFO("seed ", seed, ":", listing);
        if (nests)
            check_slopes([&](field& a) { return fl::vjp(f, a(0), a); }, x, modes::both);
        else
            check_slopes(f, x, modes::both);
    }
}

} // namespace random_programs
