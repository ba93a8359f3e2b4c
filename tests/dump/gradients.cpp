// --grad
#include "support.hpp"

#include <fusel/fusel.hpp>

namespace {

tool::outcome gradient_of(const std::string& text, const std::string& inputs, std::vector<std::string> by,
                          tool::output_format format = tool::output_format::text) {
    return tool::execute({.expression = text,
                          .inputs = {inputs},
                          .profile = "gpu",
                          .format = format,
                          .gradient_by = std::move(by)});
}

constexpr const char* diffusion = "for t in range(50):\n"
                                  "  v[1:-1] = u[1:-1] + k * (u[:-2] - 2 * u[1:-1] + u[2:])\n"
                                  "  swap(u, v)\n"
                                  "sum(u * u)";

} // namespace

TEST_CASE("the gradient of an expression has only the kernels that it needs") {
    const char* inputs = "x=f32[1000] y=f32[1000]";
    const tool::outcome both = gradient_of("e = sin(x); sum(e * y)", inputs, {"x", "y"});
    check_says(both, tool::success,
               {" in 1 launch", "1 | adjoint of sum(e * y)", "d(x) (3.91 KiB)", "d(y) (3.91 KiB)"});
    CHECK(occurrences(gradient_of("sum(sin(x) * y)", inputs, {"y"}).text, "d(x)") == 0);

    const auto cosines = [&](const char* text) {
        const tool::outcome got = gradient_of(text, inputs, {"x"}, tool::output_format::source);
        check_says(got, tool::success, {"kernel void"});
        return occurrences(got.text, "cos(");
    };
    CHECK(cosines("sum(sin(x) * x)") > 0);
    CHECK(cosines("sum(stop_gradient(sin(x)) * x)") == 0);
    check_says(gradient_of("sum(abs(z))", "z=c64[1000]", {"z"}), tool::success, {"d(z) (7.81 KiB)"});
}

TEST_CASE("the gradient of a loop is a loop forward and a loop back, under the lines of the text") {
    const tool::outcome got = gradient_of(diffusion, "u=f32[1000] v=f32[1000] k=f32[998]", {"k"});
    check_says(got, tool::success,
               {"2 | v[1:-1] = ", "2 | adjoint of v[1:-1] = ", "4 | adjoint of sum(u * u)", "d(k) (",
                "2 | copy before v[1:-1] = "});
    CHECK(occurrences(got.text, "\nLoop: ") >= 2);
    CHECK(occurrences(got.text, "(d(k) is stored only 1 of ") > 0);
    CHECK(occurrences(
              gradient_of(diffusion, "u=f32[1000] v=f32[1000] k=f32[998]", {"k"}, tool::output_format::source)
                  .text,
              "atomic") == 0);
}

TEST_CASE("a gradient whose residuals would not fit the profile runs steps again") {
    const auto statements = [](const char* input) {
        const tool::outcome got = gradient_of("for t in range(100): u = sin(u)\nsum(u)", input, {"u"});
        REQUIRE_MESSAGE(got.code == tool::success, got.text);
        return std::stoi(got.text.substr(got.text.find(' ')));
    };
    // 200 MB lie between a 32nd of the profile's memory and the most that is ever kept.
    CHECK(statements("u=f32[500000]") > statements("u=f32[1000]") + 20);
}

TEST_CASE("a gradient that cannot be taken names its cause") {
    const std::tuple<const char*, std::vector<std::string>, const char*> cases[]{
        {"sum(speed)", {"sped"}, "did you mean 'speed'"},
        {"sum(speed)", {"speed", "speed"}, "twice"},
        {"sum(speed * i)", {"i"}, "floating or complex"},
        {"sum(speed * k)", {"k"}, "k=f32[]"},
        {"sum(a) + sum(b)", {"a"}, "share their elements"},
        {"speed * 2", {"speed"}, "this is f32[8]"},
        {"argmax(speed)", {"speed"}, "this is i64[]"},
        {"sum(speed), max(speed)", {"speed"}, "one array"},
        {"for t in range(3): speed *= 2", {"speed"}, "has none"},
        {"sum(speed[speed > 0])", {"speed"}, "shapes alone"},
        {"sum(snippet('f', 'x', 'return x;', speed))", {"speed"}, "stop_gradient"},
    };
    for (const auto& [text, by, cause] : cases)
        check_says(gradient_of(text, "speed=f32[8] i=i32[8] k=2.5 a=f32[8] b=a[1:]", by), tool::misuse,
                   {cause});
}

TEST_CASE("a gradient runs, and takes the launches that it was planned with") {
    tool::request asked{.expression = "for t in range(3): x *= y\nsum(x)",
                        .inputs = {"x=f32([1,2]) y=f32([3,5])"},
                        .run = true,
                        .gradient_by = {"x", "y"}};
    const tool::outcome got = tool::execute(asked);
    check_says(got, tool::success, {"  d(x)  f32[2]  27 125\n  d(y)  f32[2]  27 150\n"});

    const fusel::array<float> x0 = {1, 2}, y0 = {3, 5};
    fusel::flush();
    const auto gradients = fusel::grad(
        [](auto& x, const auto& y) {
            for (int t = 0; t < 3; ++t)
                x *= y;
            return fusel::sum(x);
        },
        x0, y0);
    const std::string recorded = fusel::dump();
    check_says(got, tool::success, {std::string_view(recorded).substr(3, recorded.find('\n') - 3)});
}
