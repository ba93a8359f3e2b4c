// Runs a script in Fusel, by the calls that array<T> and view<T> make.
#include "../compare.hpp"
#include "runtime/deferring.hpp"
#include "script.hpp"

#include <fusel/runtime.hpp>

#include <fmt/format.h>

#include <condition_variable>
#include <filesystem>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace fuzz::whole {
namespace {

namespace fd = fusel::detail;

constexpr std::array<std::source_location, line_count> source_lines{
    std::source_location::current(), // 0
    std::source_location::current(), // 1
    std::source_location::current(), // 2
    std::source_location::current(), // 3
    std::source_location::current(), // 4
    std::source_location::current(), // 5
    std::source_location::current(), // 6
    std::source_location::current(), // 7
};

int line_named_by(const std::string& message) {
    const std::string file = std::filesystem::path(source_lines[0].file_name()).filename();
    for (int line = 0; line < line_count; ++line)
        if (message.find(fmt::format("{}:{}", file, source_lines[line].line())) != std::string::npos)
            return line;
    throw mismatch("an index_error names no statement: " + message);
}

/// A thread that waits between its jobs, and so keeps whatever it has recorded.
class worker {
public:
    std::future<void> start(std::function<void()> job) {
        const std::scoped_lock lock(mutex_);
        job_ = std::packaged_task<void()>(std::move(job));
        woken_.notify_one();
        return job_.get_future();
    }

private:
    void serve(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (woken_.wait(lock, stop, [&] { return job_.valid(); }))
            std::exchange(job_, {})();
    }

    std::mutex mutex_;
    std::condition_variable_any woken_;
    std::packaged_task<void()> job_;
    std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

class fusel_run {
public:
    /// What each thread has of its own.
    struct cursor {
        counters at{};
        std::size_t depth = 0;
        std::vector<observation> seen{};
    };

    explicit fusel_run(const script& program) : program_(program) {
        for (std::size_t i = 0; i < program.variables.size(); ++i)
            variables_.push_back(empty(i));
    }

    void run(const block& steps, cursor& here) {
        for (const step& s : steps) {
            const auto named = [&](std::size_t i) -> fd::region& { return variables_[s.places[i].variable]; };
            switch (s.does) {
            case action::assign: assign(s, here.at); break;
            case action::upload: move_into(named(0), uploaded(*s.contents, named(0).type)); break;
            case action::swap: std::swap(named(0), named(1)); break;
            case action::move:
                move_into(named(0), std::exchange(named(1), empty(s.places[1].variable)));
                break;
            case action::keep_view: rebind(s.places[0].variable, view_of(s.places[1], here.at)); break;
            case action::destroy: rebind(s.places[0].variable, empty(s.places[0].variable)); break;
            case action::read:
            case action::sync: here.seen.push_back(observe(s, here.at)); break;
            case action::flush: fusel::flush(); break;
            case action::repeat: repeat(s, here); break;
            case action::when:
                if (s.count(here.at) == 0)
                    run(s.body, here);
                break;
            case action::on_worker:
            case action::on_newcomer: run_on_two_threads(s, here); break;
            }
        }
    }

private:
    [[nodiscard]] fd::region empty(std::size_t which) const {
        return {nullptr, program_.variables[which].type};
    }

    static fd::region uploaded(const oracle::array& contents, dtype type) {
        if (!is_complex(type))
            return upload(contents);
        return upload(
            oracle::complex_array{part(false).in_oracle(contents, {}), part(true).in_oracle(contents, {})});
    }

    void rebind(std::size_t which, fd::region next) {
        if (program_.variables[which].is_view) {
            count_view(next, 1);
            count_view(variables_[which], -1);
        }
        variables_[which] = std::move(next);
    }

    [[nodiscard]] fd::region view_of(const place& p, const counters& at) const {
        fd::region view = variables_[p.variable];
        for (const lens& each : p.lenses)
            view = each.in_fusel(view, at);
        return view;
    }

    [[nodiscard]] fd::term term_of(const formula& f, const counters& at) const {
        if (f.source)
            return view_of(*f.source, at);
        std::vector<fd::term> operands;
        operands.reserve(f.operands.size());
        for (const formula& each : f.operands)
            operands.push_back(term_of(each, at));
        return f.in_fusel(operands, at);
    }

    void assign(const step& s, const counters& at) {
        std::vector<fd::region> views(s.places.size());
        std::vector<fd::assignment> statement;
        for (std::size_t i = 0; i < s.places.size(); ++i) {
            const bool is_array = program_.is_array(s.places[i]);
            if (!is_array)
                views[i] = view_of(s.places[i], at);
            statement.push_back({is_array ? &variables_[s.places[i].variable] : &views[i],
                                 term_of(s.values[i], at), is_array});
        }
        fd::assign(statement, source_lines[s.line]);
    }

    [[nodiscard]] observation observe(const step& s, const counters& at) const {
        const auto attempt = [&] {
            if (s.does == action::read)
                return download(term_of(s.values[0], at));
            fusel::sync();
            return oracle::array();
        };
        try {
            return {std::nullopt, attempt()};
        } catch (const fusel::index_error& error) {
            return {line_named_by(error.what()), attempt()};
        }
    }

    void repeat(const step& s, cursor& here) {
        const int64_t count = s.count(here.at);
        const std::size_t loop = here.depth++;
        for (here.at[loop] = 0; here.at[loop] < count; ++here.at[loop])
            run(s.body, here);
        --here.depth;
    }

    void run_on_two_threads(const step& s, cursor& here) {
        cursor second{here.at, here.depth};
        cursor first = second;
        const auto job = [&] { run(s.body, second); };
        std::future<void> done =
            s.does == action::on_worker ? worker_.start(job) : std::async(std::launch::async, job);
        try {
            run(s.meanwhile, first);
        } catch (...) {
            done.wait();
            throw;
        }
        done.get();
        for (const cursor* each : {&second, &first})
            here.seen.insert(here.seen.end(), each->seen.begin(), each->seen.end());
    }

    const script& program_;
    std::vector<fd::region> variables_;
    worker worker_;
};

/// A shrunk or failed program may leave a bad index untold, which is not the next one's fault.
void forget_bad_indices() {
    try {
        fusel::sync();
    } catch (const fusel::index_error&) {
        return;
    }
}

} // namespace

std::vector<observation> run_in_fusel(const script& program, bool deferring) {
    forget_bad_indices();
    fd::set_deferring(deferring);
    fusel_run::cursor start;
    fusel_run(program).run(program.steps, start);
    return std::move(start.seen);
}

} // namespace fuzz::whole
