// Waveform inversion: finds the speed of sound inside a square from what a ring of receivers hears.
//
// The solver only goes forward in time. `value_and_grad` tells how its misfit changes with the speed at every
// point, and gradient descent does the rest.
#include "ppm.hpp"

#include <CLI/CLI.hpp>

#include <numbers>
#include <string>
#include <tuple>

namespace {

using field = fl::array<float>;

constexpr int shots = 6, receivers = 16;

/// The coordinates of the n x n points of the unit square.
auto grid(int n) {
    return std::tuple((fl::indices<float>({n, n}, 1) + 0.5) / n, (fl::indices<float>({n, n}, 0) + 0.5) / n);
}

/// Those of `count` points on a circle about its centre.
auto ring(int count, double radius) {
    const auto angle = fl::arange<float>(count) * (2 * std::numbers::pi / count);
    return std::tuple(0.5 + radius * fl::cos(angle), 0.5 + radius * fl::sin(angle));
}

auto bump(const auto& distance, double width) {
    return fl::exp(-fl::square(distance / width));
}

/// Two fast spots and a slow arc, in a medium of speed 1.
field hidden_speed(int n) {
    const auto [x, y] = grid(n);
    const auto eyes = bump(fl::hypot(fl::abs(x - 0.5) - 0.13, y - 0.36), 0.07);
    const auto mouth = bump(fl::hypot(x - 0.5, y - 0.45) - 0.24, 0.05) * bump(y - 0.72, 0.15);
    return 1 + 0.1 * (eyes - mouth);
}

/// Solves the wave equation for all shots at once. Each starts as a bump, and echoes from the walls.
class survey {
public:
    explicit survey(int n) : steps_(3 * n) {
        const auto [x, y] = grid(n);
        const auto [shot_x, shot_y] = ring(shots, 0.42);
        const auto each = [](const auto& shot) { return fl::reshape(shot, {shots, 1, 1}); };
        start_ = bump(fl::hypot(x - each(shot_x), y - each(shot_y)), 0.04);

        const auto [receiver_x, receiver_y] = ring(receivers, 0.46);
        listening_at_ = fl::cast<int>(receiver_y * n) * n + fl::cast<int>(receiver_x * n);
    }

    /// What each receiver hears, by step, shot and receiver.
    [[nodiscard]] field traces(const field& speed) const {
        const field courant2 = fl::square(0.5 * speed);
        field u = start_, before = start_, heard = fl::zeros<float>({steps_, shots, receivers});
        for (int step = 0; step < steps_; ++step) {
            const auto laplacian =
                fl::shift(u, 1, 1) + fl::shift(u, -1, 1) + fl::shift(u, 1, 2) + fl::shift(u, -1, 2) - 4 * u;
            before = 2 * u - before + courant2 * laplacian;
            swap(u, before);
            heard(step) = fl::take(fl::reshape(u, {shots, -1}), listening_at_, 1);
        }
        return heard;
    }

private:
    int steps_;
    field start_;
    fl::array<int> listening_at_;
};

/// Descends from `speed`, with momentum.
field descend(const auto& misfit, field speed, int iterations, const auto& report) {
    field rate, velocity = fl::zeros_like(speed);
    for (int iteration = 0; iteration < iterations; ++iteration) {
        const auto [value, gradient] = fl::value_and_grad(misfit, speed);
        report(iteration, fl::item(value), speed);
        if (iteration == 0) // the first step changes no speed by more than 1%
            rate = 0.01 / fl::max(fl::abs(gradient));
        velocity = 0.85 * velocity - rate * gradient;
        speed += velocity;
    }
    return speed;
}

void invert(int n, int iterations, const std::string& picture) {
    const survey experiment(n);
    const field hidden = hidden_speed(n), guess = fl::ones_like(hidden);
    const field observed = experiment.traces(hidden);

    const auto misfit = [&](const field& speed) {
        return fl::sum(fl::square(experiment.traces(speed) - observed));
    };
    const auto error = [&](const field& speed) {
        return fl::item(fl::norm(speed - hidden) / fl::norm(guess - hidden));
    };
    const float first_misfit = fl::item(misfit(guess));

    const stopwatch clock;
    const auto report = [&](int iteration, float value, const field& speed) {
        if (iteration % 10 == 0 || iteration == iterations)
            fmt::print("{:9} {:9.1e} {:12.3f} {:8.1f}\n", iteration, value / first_misfit, error(speed),
                       clock.seconds());
    };
    fmt::print("{0} x {0} speeds from {1} shots and {2} receivers, on {3}\n", n, shots, receivers,
               fl::device_info().name);
    fmt::print("iteration    misfit  field error  seconds\n");
    const field found = descend(misfit, guess, iterations, report);
    const float last_misfit = fl::item(misfit(found));
    report(iterations, last_misfit, found);

    const int zoom = 512 / n;
    const auto both = fl::concatenate(fl::bundle(hidden, found), 1);
    write_ppm(blue_to_red(10 * (fl::repeat(fl::repeat(both, zoom, 0), zoom, 1) - 1)), picture);
    fmt::print("wrote {}: the hidden field on the left, and the found one on the right\n", picture);

    require(last_misfit < first_misfit / 100, "the misfit has not fallen a hundredfold");
    require(error(found) < 0.25, "the error of the field has not fallen fourfold");
}

} // namespace

int main(int argc, char** argv) {
    return exit_status([&] {
        int points = 96;
        int iterations = 100;
        std::string picture = "inversion.ppm";
        CLI::App app("Recovers a hidden field of wave speeds from the traces at a few receivers.");
        app.option_defaults()->always_capture_default();
        app.add_option("--points", points, "Points along each edge")->check(CLI::Range(40, 512));
        app.add_option("--iterations", iterations, "Steps of the descent")->check(CLI::Range(30, 10'000));
        app.add_option("--picture", picture, "The PPM file to write");
        CLI11_PARSE(app, argc, argv);

        invert(points, iterations, picture);
        return EXIT_SUCCESS;
    });
}
