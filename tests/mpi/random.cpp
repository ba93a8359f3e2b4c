// Random statements over split arrays, against the same over whole ones, which tests/random compares with the
// host. The variable PROGRAMS and the option --rand-seed give a longer run.
#include "ranks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

namespace {

using value = fl::expr<int64_t>;

/// One formula, over split arrays and over whole ones.
struct twins {
    value split;
    value whole;

    [[nodiscard]] twins map(const auto& f) const { return {f(split), f(whole)}; }
};

class program {
public:
    program(const mpi::communicator& world, unsigned seed) : dice_(seed) {
        dims shape;
        for (int64_t rank = 1 + below(3); rank > 0; --rank)
            shape.push_back(1 + below(shape.empty() ? 14 : 6));
        for (const unsigned which : {0, 1}) {
            whole_[which] =
                fl::from_host(scrambled<int64_t>(fl::zeros<int>(shape).size(), seed + which), shape);
            split_[which] = mpi::split(whole_[which], world, below(2) == 0 ? 0 : below(std::ssize(shape)));
        }
    }

    /// Assigns a formula to a slice of one of its operands, or to a new array.
    void check() {
        twins e = formula(3);
        if (below(2) == 0) {
            CHECK(fl::to_vector(fl::eval(e.split)) == fl::to_vector(e.whole));
            return;
        }
        const slice rows = some_of(whole_[0].shape()[0]);
        e = fitted(e, whole_[0](rows).shape());
        split_[0](rows) = e.split;
        whole_[0](rows) = e.whole;
        CHECK(fl::to_vector(split_[0]) == fl::to_vector(whole_[0]));
    }

private:
    int64_t below(int64_t bound) { return static_cast<int64_t>(dice_() % bound); }

    slice some_of(int64_t extent) {
        const int64_t first = below((extent + 2) / 3);
        const int64_t step = 1 + below(4) / 3;
        return below(4) == 0 ? slice(-1 - first, {}, -step)
                             : slice(first, extent - below((extent + 2) / 3), step);
    }

    /// Cuts or repeats `e` to `shape`.
    static twins fitted(const twins& e, const dims& shape) {
        return e.map([&](value x) {
            while (x.rank() > std::ssize(shape))
                x = x(-1);
            while (x.rank() < std::ssize(shape))
                x = x(fl::newaxis);
            for (int axis = 0; axis < x.rank(); ++axis) {
                std::vector<fl::pad_width> widths(shape.size(), {0, 0});
                widths[axis].after = std::max<int64_t>(shape[axis] - x.shape()[axis], 0);
                x = along(fl::pad(x, widths, fl::pad_mode::wrap), axis, slice(shape[axis]));
            }
            return x;
        });
    }

    static value along(const value& x, int64_t axis, const slice& range) {
        dims order;
        for (int each = 0; each < x.rank(); ++each)
            order.push_back(each);
        std::swap(order[0], order[axis]);
        return fl::transpose(fl::transpose(x, order)(range), order);
    }

    twins formula(int depth) {
        if (depth == 0) {
            const int64_t which = below(2);
            return {below(6) == 0 ? whole_[which] : split_[which], whole_[which]};
        }
        twins a = formula(depth - 1);
        if (a.whole.rank() == 0)
            a = a.map([](const value& x) { return x(fl::newaxis); });
        const int64_t axis = below(a.whole.rank());
        const int64_t by = below(7) - 3;
        const slice range = some_of(a.whole.shape()[axis]);
        const int64_t choice = below(17);
        if (choice < 12)
            return a.map([&](const value& x) { return rearranged(x, choice, axis, by, range); });
        const twins b = fitted(formula(depth - 1), a.whole.shape());
        const auto both = [&](const value& x, const value& y) -> value {
            return choice == 12 ? fl::concatenate(fl::bundle(x, y), axis) : 3 * x - y;
        };
        return {both(a.split, b.split), both(a.whole, b.whole)};
    }

    static value rearranged(const value& x, int64_t choice, int64_t axis, int64_t by, const slice& range) {
        const auto last_nonzero = [](auto s, auto v) { return fl::select(v != 0, v, s); }; // does not commute
        switch (choice) {
        case 0: return fl::roll(x, by, axis);
        case 1: return fl::shift(x, by, axis, -1);
        case 2: return fl::pad(x, std::abs(by), static_cast<fl::pad_mode>((axis + by + 3) % 3));
        case 3: return along(x, axis, range);
        case 4: return fl::transpose(x);
        case 5: return fl::reshape(x, {-1, x.shape()[axis]});
        case 6: return fl::sum(x, axis);
        case 7: return x - fl::max(x, axis, fl::keepdims);
        case 8: return by < 0 ? fl::argmin(x / 20, axis) : x + fl::argmax(x / 20);
        case 9: return fl::reduce(x % 2 * x, int64_t{0}, last_nonzero, axis);
        case 10: return x.rank() > 1 ? fl::diagonal(x) : x(slice(), fl::newaxis) * x;
        default: return fl::roll(x, 1, axis) + 2 * x + fl::shift(x, -2, axis);
        }
    }

    std::mt19937 dice_;
    std::array<fl::array<int64_t>, 2> split_, whole_;
};

/// A few statements over three fields, again and again. One seed makes the same loop, split or whole.
class random_loop {
public:
    random_loop(const mpi::communicator* world, int ranks, unsigned seed) : seed_(seed), dice_(seed) {
        rows_ = ranks * (16 + below(24)) + below(ranks);
        const bool across = below(4) == 0;
        for (unsigned i = 0; i < fields_.size(); ++i) {
            const fl::array<int64_t> start = fl::from_host(scrambled<int64_t>(3 * rows_, seed + i),
                                                           across ? dims{3, rows_} : dims{rows_, 3});
            fields_[i] = world != nullptr ? mpi::split(start, *world, across ? 1 : 0) : start;
        }
        across_ = across;
        is_periodic_ = below(2) == 0;
    }

    std::vector<std::vector<int64_t>> run() {
        const int64_t statements = 1 + below(4);
        for (int64_t step = 0, steps = 5 + below(9); step < steps; ++step) {
            dice_.seed(~seed_);
            for (int64_t i = 0; i < statements; ++i)
                statement(step);
        }
        return {fl::to_vector(fields_[0]), fl::to_vector(fields_[1]), fl::to_vector(fields_[2])};
    }

private:
    int64_t below(int64_t bound) { return static_cast<int64_t>(dice_() % bound); }

    /// With the split axis first.
    fl::view<int64_t> field(int64_t which) {
        return fl::transpose(fields_[which], across_ ? dims{1, 0} : dims{0, 1});
    }

    void statement(int64_t step) {
        const int64_t which = below(3);
        const int64_t other = (which + 1) % 3;
        const int64_t choice = below(12);
        const int64_t by = below(5) - 2;
        const int64_t row = std::array{int64_t{0}, rows_ - 1, rows_ / 2 - 2, rows_ / 3 + 1}[below(4)];
        const value e = formula(2) + step;
        fl::view<int64_t> target = field(which);
        const auto turned = [&](const value& x) { return across_ ? value(fl::transpose(x)) : x; };
        switch (choice) {
        case 0: return swap(fields_[which], fields_[other]);
        case 1: target(row) += field(other)((row + by + rows_) % rows_); return;
        case 2: target(row) = step; return;
        case 3: target(slice(2, -2), slice(1, {})) += e(slice(2, -2), slice(-1)); return;
        case 4: target(slice(1, -1)) += e(slice(2, {})) - field(other)(slice(-2)); return;
        case 5: fields_[which] = fl::eval(turned(e + field(which))); return;
        case 6:
            fl::tie(fields_[which], fields_[other]) = fl::bundle(turned(e), fields_[which] + fields_[other]);
            return;
        case 7: {
            const fl::array<int64_t> flux = fl::diff(field(other), 1, 0) * 3;
            target(slice(1, -1)) += fl::diff(flux, 1, 0);
            return;
        }
        case 8:
            if (step % 4 == 3)
                target = fl::flip(e, 0) + fl::sum(e);
            return;
        default: target = 3 * field(which) + e;
        }
    }

    value formula(int depth) {
        if (depth == 0)
            return field(below(3));
        const value x = formula(depth - 1);
        const int64_t by = below(2) == 0 ? 1 : -1;
        const std::vector<fl::pad_width> widths{{1, 1}, {0, 0}};
        const slice moved(1 + by, rows_ + 1 + by);
        switch (below(8)) {
        case 0: return fl::shift(x, by, 0, 7);
        case 1: return fl::pad(x, widths, below(2) == 0 ? fl::pad_mode::edge : fl::pad_mode::reflect)(moved);
        case 2: return fl::pad(x, widths, is_periodic_ ? fl::pad_mode::wrap : fl::pad_mode::edge)(moved);
        case 3: return fl::roll(x, by, 1) + x(slice(), 0, fl::newaxis);
        case 4: return x * fl::arange(rows_)(slice(), fl::newaxis);
        case 5: return x - 5 * formula(depth - 1);
        default: return x + 2 * (is_periodic_ ? fl::roll(x, by, 0) : fl::shift(x, by, 0));
        }
    }

    unsigned seed_;
    std::mt19937 dice_;
    int64_t rows_ = 0;
    bool across_ = false;
    bool is_periodic_ = false;
    std::array<fl::array<int64_t>, 3> fields_;
};

void for_each_seed(const auto& check) {
    const char* const asked = std::getenv("PROGRAMS");
    const unsigned first = doctest::getContextOptions()->rand_seed;
    for (unsigned seed = first; seed < first + (asked != nullptr ? std::stoul(asked) : 3); ++seed) {
        CAPTURE(seed);
        check(seed);
    }
}

} // namespace

TEST_CASE("random statements") {
    const mpi::communicator world(MPI_COMM_WORLD);
    for_each_seed([&](unsigned seed) { program(world, seed).check(); });
}

TEST_CASE("random loops") {
    for_each_seed([](unsigned seed) {
        const mpi::communicator world(MPI_COMM_WORLD);
        CHECK(random_loop(&world, world.size(), seed).run() ==
              random_loop(nullptr, world.size(), seed).run());
    });
}
