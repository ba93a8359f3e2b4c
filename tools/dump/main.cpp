// fusel-dump: shows what Fusel makes of an expression or a program.
#include "checkup.hpp"
#include "command.hpp"
#include "functions.hpp"
#include "lexer.hpp"
#include "machine.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

namespace {

using namespace fusel::detail::tool;

constexpr const char* examples = R"(Examples:
  fusel-dump 'sum(select(a > 0, a*b, 0), 1)' a=f32[1024,512] b=f32[512]
  fusel-dump 'e = exp(x - max(x, 1, keepdims)); e / sum(e, 1, keepdims)' x=f32[4096,1024] --profile gpu
  fusel-dump 'a[1:] += a[:-1]' a=f64[1e6] --dot | dot -Tsvg > plan.svg
  fusel-dump 'np.var(a, axis=0, ddof=1)' a=data.npy --run
  fusel-dump 'for t in range(100): v[1:-1] = (u[:-2] + u[2:]) / 2; swap(u, v)' u=f32[1e6] v=f32[1e6]
  fusel-dump 'sum(square(tanh(x @ w) - y))' x=f32[4096,32] w=f32[32] y=f32[4096] --grad w

The types are f16, f32, f64, c64, c128, i8 to i64, u8 to u64 and bool.
Exits with 0 on success, 1 if a device or a file fails, and 2 for a mistake in the command or the expression.)";

palette palette_for(int descriptor) {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string_view(value != nullptr ? value : "");
    };
    return {isatty(descriptor) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
}

/// Last first, as CLI11 wants them. It would take `-a` for an option and split `[3,4]` at the comma; with a
/// space in front they are plain words.
std::vector<std::string> words_of(int argc, char** argv) {
    std::vector<std::string> words;
    for (int i = argc - 1; i > 0; --i) {
        const std::string word = argv[i];
        const bool negates = word.size() > 1 && word[0] == '-' && word[1] != '-' && word != "-h";
        words.push_back(negates || word.starts_with('[') ? " " + word : word);
    }
    return words;
}

/// Reads one byte past the limit, which is enough for the text to be refused.
std::string standard_input() {
    std::string text(most_text_bytes + 1, '\0');
    text.resize(std::cin.read(text.data(), std::ssize(text)).gcount());
    return text;
}

outcome run(int argc, char** argv) {
    request asked;
    CLI::App app("Shows the tree, the plan and the OpenCL source of a Fusel expression or program.",
                 "fusel-dump");
    app.footer(examples);
    app.set_version_flag("--version", "fusel-dump " FUSEL_VERSION);
    auto* expression =
        app.add_option("expression", asked.expression, "As in NumPy or C++; - reads the standard input");
    expression->option_text("TEXT");
    app.add_option("inputs", asked.inputs, "a=f32[1024,512], a=data.npy or k=2.5");

    const auto flag = [&](const char* name, const char* group, const char* description) {
        return app.add_flag(name)
            ->description(description)
            ->group(group)
            ->option_text(" "); // hides "Excludes: ..."
    };
    auto* profile =
        app.add_option("--profile", asked.profile, "Plan for a typical device, which need not be present")
            ->transform(CLI::IsMember(named_profiles(), CLI::ignore_case))
            ->option_text("cpu|gpu|nvidia");
    app.add_option("--device", asked.device, "gpu, cpu, an index or part of a name (default: FUSEL_DEVICE)");
    auto* timed = flag("--run", "Options", "Also run it, and time it against the device's bandwidth")
                      ->excludes(profile);
    auto* program =
        flag("--program", "Options", "Store what each statement assigns, as a text with a loop does");
    app.add_option("--grad", asked.gradient_by,
                   "Show the gradient of the last statement's value by these inputs")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->option_text("x,y")
        ->needs(expression);

    auto* source = flag("--source", "Formats", "The OpenCL source alone")->excludes(timed);
    auto* loops = flag("--loops", "Formats", "The loop IR of each launch")->excludes(timed, source);
    auto* dot = flag("--dot", "Formats", "A Graphviz graph, with the kernels as clusters")
                    ->excludes(timed, source, loops);
    auto* json = flag("--json", "Formats", "Everything, as JSON")->excludes(source, loops, dot);

    const auto action = [&](const char* name, const char* description) {
        return flag(name, "Instead of an expression", description)->excludes(expression);
    };
    auto* functions = action("--functions", "List the functions and operators")->excludes(json);
    auto* devices = action("--devices", "List the OpenCL devices")->excludes(functions);
    auto* cache = action("--cache", "Show the disk cache of built programs")->excludes(functions, devices);
    auto* clear = action("--clear-cache", "Empty that cache")->excludes(functions, devices, cache);
    auto* checkup = action("--check", "Test and time the device, and print a report")
                        ->excludes(functions, devices, cache, clear, json, profile);

    const auto misused = [](std::string_view why) {
        return outcome{misuse, complaint(why, palette_for(STDERR_FILENO)) +
                                   "Run with --help for more information.\n"};
    };
    try {
        app.parse(words_of(argc, argv));
    } catch (const CLI::Success& asked_for_text) {
        app.exit(asked_for_text);
        return {success, ""};
    } catch (const CLI::ParseError& e) {
        return misused(e.what());
    }

    if (*functions)
        return {success, list_functions()};
    if (*devices)
        return {success, show_devices(bool(*json))};
    if (*checkup)
        return {check_device(asked.device, std::cout) ? success : failure, ""};
    if (*cache || *clear)
        return {success, (*cache ? show_cache : clear_cache)(bool(*json))};
    if (!*expression)
        return misused("an expression is required, as in: fusel-dump 'a + 1' a=f32[1024]");
    if (asked.expression == "-")
        asked.expression = standard_input();
    asked.as_program = bool(*program);
    asked.run = bool(*timed);
    asked.format = *source  ? output_format::source
                   : *loops ? output_format::loops
                   : *json  ? output_format::json
                   : *dot   ? output_format::dot
                            : output_format::text;
    return execute(asked, palette_for(STDOUT_FILENO), palette_for(STDERR_FILENO));
}

} // namespace

int main(int argc, char** argv) {
    try {
        const auto [code, text] = run(argc, argv);
        if (!((code == success ? std::cout : std::cerr) << text << std::flush))
            throw std::runtime_error("cannot write the output");
        return code;
    } catch (const std::exception& e) {
        std::cerr << complaint(e.what(), palette_for(STDERR_FILENO));
        return failure;
    }
}
