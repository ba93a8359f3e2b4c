// What a row of a suite is written against: its sizes, its inputs, and the measuring of its call.
#pragma once

#include <fusel/fusel.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace bench {

enum class size_class : std::uint8_t { tiny, cpu, gpu };

/// The one of that name. With no name, that for the current device.
[[nodiscard]] size_class size_named(std::string_view name);

/// 24 bits of a hash of each element's row-major index. peers/trial.py has the same.
[[nodiscard]] fusel::expr<int> hashed(const fusel::dims& shape, std::uint32_t seed);
/// Evenly in [low, high), from those bits.
[[nodiscard]] fusel::expr<float> noise(const fusel::dims& shape, std::uint32_t seed, float low = -1,
                                       float high = 1);

/// It stands for a result of any size, so that none has to be copied or kept.
struct checksum {
    explicit checksum(const fusel::expr<float>& result);
    /// One that a program has computed itself.
    explicit checksum(double value);

    /// The weights have mean 0, so elements in the wrong places change it wholly.
    double weighted_sum = 0;
    /// Of the terms of that sum. A relative error in the elements moves the sum by as much of this.
    double norm = 0;
};

/// NumPy's name.
template <class T>
std::string type_name() {
    const char* kind = std::is_unsigned_v<T> ? "uint" : std::is_integral_v<T> ? "int" : "float";
    return kind + std::to_string(8 * sizeof(T));
}

/// One run of one row. It notes how each input was made, so that the peers can make the same.
class trial {
public:
    using results = std::vector<fusel::expr<float>>;

    /// If there are `parameters`, they take the place of a program's own.
    trial(size_class size, bool timed, std::vector<int> parameters = {})
        : size_(size), timed_(timed), parameters_(std::move(parameters)) {}

    [[nodiscard]] std::int64_t pick(std::int64_t tiny, std::int64_t cpu, std::int64_t gpu) const;

    /// Picks a number that shapes a program, and notes it as an input.
    [[nodiscard]] int parameter(int tiny, int cpu, int gpu);

    template <class T = float>
    fusel::array<T> uniform(const fusel::dims& shape, float low = -1, float high = 1) {
        return noise(shape, note("uniform", type_name<T>(), shape, low, high), low, high);
    }

    /// Whole numbers in [low, high).
    template <class T = int>
    fusel::array<T> integers(const fusel::dims& shape, int low, std::int64_t high) {
        const std::uint32_t seed = note("integers", type_name<T>(), shape, low, static_cast<double>(high));
        return fusel::cast<T>(hashed(shape, seed) % (high - low) + low);
    }

    /// Where each of `count` segments starts, and the last one ends. Their lengths are in [low, high).
    fusel::array<int> offsets(std::int64_t count, int low, int high);

    /// Some peers add millions of floats into a few accumulators, and are not to fail for it.
    void allow_for_long_sums();

    /// `call` forces the statement, and gives its result or a tuple of them.
    void measure(const auto& call) {
        run([&] { return listed(call()); });
    }

    /// `program` runs from its start, and gives its checksum, which is read outside the timing.
    void measure_program(const std::function<fusel::expr<double>()>& program);

    /// Measures the gradient of `f` by all its arguments, and `f` alone.
    void measure_gradient(const auto& f, const auto&... x) {
        run_gradient([&] { return listed(fusel::grad(f, x...)); },
                     [&] { return listed(fusel::eval(f(x...))); });
    }

    std::vector<std::string> inputs; ///< each as JSON
    std::string first_shape;
    /// As a fraction of a checksum's norm.
    double tolerance = 1e-4;
    /// Of the first call, since some rows update their inputs.
    std::vector<checksum> checksums;
    std::int64_t launches = 0;
    double seconds = 0;
    /// From the making of this until a program's data is there.
    double setup_seconds = 0;
    /// Of a program's first run: its time, and how many OpenCL programs it built or loaded from the disk.
    double first_seconds = 0;
    std::int64_t builds = 0;
    /// The most device memory that it held, with its data.
    std::int64_t peak_bytes = 0;
    /// Of the function that a gradient is taken of.
    double function_seconds = 0;

private:
    template <class... Arrays>
    static results listed(const std::tuple<Arrays...>& all) {
        return std::apply([](const auto&... each) { return results{fusel::cast<float>(each)...}; }, all);
    }
    static results listed(const fusel::array_like auto& one) { return listed(std::tie(one)); }

    /// Returns the input's seed.
    std::uint32_t note(std::string_view kind, std::string_view type, const fusel::dims& shape, double low,
                       double high);
    void run(const std::function<results()>& call);
    void run_first(const std::function<void()>& program);
    void run_gradient(const std::function<results()>& gradient, const std::function<results()>& function);

    size_class size_;
    bool timed_;
    std::vector<int> parameters_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct statement {
    std::string name;
    std::function<void(trial&)> run;
};

[[nodiscard]] std::span<const statement> all_statements();
[[nodiscard]] std::span<const statement> all_functions();
[[nodiscard]] std::span<const statement> all_programs();
[[nodiscard]] std::span<const statement> all_gradients();
/// `suite` is one of those four.
[[nodiscard]] std::span<const statement> rows_of(std::string_view suite);

} // namespace bench
