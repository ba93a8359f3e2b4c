#include "judge.hpp"

#include "ir/profile.hpp"
#include "shrink.hpp"
#include "writer.hpp"

#include <fmt/format.h>

#include <cmath>

namespace fuzz::whole {
namespace {

struct fault {
    /// Shrinking keeps this, so that it does not drift to another fault.
    std::string kind;
    std::string message;
};

std::string text_of(const std::optional<int>& bad_line) {
    return bad_line ? fmt::format("the index_error of line {}", *bad_line) : "no index_error";
}

void check(const observation& seen, const prediction& expected) {
    const auto& [where, contents, repeats, own, others] = expected;
    if (seen.bad_line ? !own.contains(*seen.bad_line) && !others.contains(*seen.bad_line) : !own.empty())
        throw mismatch(fmt::format("{} throws {}, but the lines with a bad index are {{{}}}", where,
                                   text_of(seen.bad_line), fmt::join(own, ", ")));
    check_elements(where, seen.contents, contents);
}

std::vector<observation> checked_run(const script& program, bool deferring,
                                     const std::vector<prediction>& expected) {
    std::vector<observation> seen = run_in_fusel(program, deferring);
    for (std::size_t i = 0; i < seen.size(); ++i)
        check(seen[i], expected[i]);
    return seen;
}

void check_same(const observation& deferred, const observation& alone, const prediction& expected) {
    if (deferred.bad_line != alone.bad_line)
        throw mismatch(fmt::format("{} throws {}, but undeferred {}", expected.where,
                                   text_of(deferred.bad_line), text_of(alone.bad_line)));
    if (expected.repeats)
        check_elements(expected.where + ", against its undeferred run,", deferred.contents, alone.contents);
}

std::optional<fault> fault_of(const script& program, const std::vector<prediction>& expected) {
    std::string when = "even undeferred";
    try {
        const std::vector<observation> alone = checked_run(program, false, expected);
        when = "only when deferred";
        const std::vector<observation> deferred = checked_run(program, true, expected);
        for (std::size_t i = 0; i < deferred.size(); ++i)
            check_same(deferred[i], alone[i], expected[i]);
        return std::nullopt;
    } catch (const mismatch& failure) {
        return fault{"Wrong " + when, failure.what()};
    } catch (const std::exception& failure) {
        return fault{"Throws " + when, failure.what()};
    }
}

/// A program whose floats have overflowed, or whose bounds have grown wide, would hide a wrong step.
void require_telling(const std::vector<prediction>& expected) {
    for (const prediction& each : expected) {
        const auto is_vague = [](const oracle::cell& c) {
            return !(c.high - c.low <= std::abs(c.high) / 64) || std::isinf(c.low);
        };
        require(4 * std::ranges::count_if(each.contents.cells, is_vague) <= std::ssize(each.contents.cells),
                "the results say too little");
    }
}

std::string report(script program, fault found, int tries) {
    const auto fails_alike = [&](const script& smaller) {
        const std::vector<prediction> expected = run_in_oracle(smaller);
        --tries;
        fusel::detail::use_profile(fusel::detail::current_profile());
        const std::optional<fault> again = fault_of(smaller, expected);
        if (!again || again->kind != found.kind)
            return false;
        found = *again;
        return true;
    };
    const bool needs_cache = tries > 0 && !fails_alike(program);
    if (!needs_cache)
        shrink(program, fails_alike, [&] { return tries > 0; });
    return fmt::format("{}{}{}: {}", listing(program), found.kind,
                       needs_cache ? ", and not again with an empty cache of plans" : "", found.message);
}

} // namespace

std::optional<std::string> failure_among(dice& d, const trial& given, tally& compared) {
    dice structure = d.fork();
    for (int judged = 0; judged < 2;) {
        const script program = draw_script(structure, d.fork(), given.most_elements, given.most_steps);
        std::vector<prediction> expected;
        try {
            expected = run_in_oracle(program);
            require_telling(expected);
        } catch (const unfit& reason) {
            if (given.echo)
                fmt::print(stderr, "# drawn again: {}\n", reason.what());
            structure = d.fork();
            continue;
        }
        if (given.echo)
            fmt::print(stderr, "{}\n", listing(program));
        if (const std::optional<fault> found = fault_of(program, expected))
            return report(program, *found, given.shrink_tries);
        for (const prediction& each : expected)
            compared.include(each.contents);
        ++judged;
    }
    return std::nullopt;
}

} // namespace fuzz::whole
