// The builder's loops, over untyped terms.
#pragma once

#include <fusel/detail/build.hpp>

#include <optional>
#include <span>
#include <vector>

namespace fusel::detail {

/// One loop, while its body is being traced on this thread.
class traced_loop {
public:
    /// `steps` is a count, or one for each element.
    traced_loop(std::span<const term> start, const term& steps, const char* caller);
    /// From `begin` up to `end`.
    traced_loop(std::span<const term> start, const term& begin, const term& end);
    traced_loop(const traced_loop&) = delete;
    traced_loop& operator=(const traced_loop&) = delete;
    ~traced_loop();

    [[nodiscard]] const std::vector<term>& states() const { return states_; }
    [[nodiscard]] const term& step() const { return step_; }
    /// The last states, given those that the body makes of `states`.
    [[nodiscard]] std::vector<term> finish(std::span<const term> next,
                                           const std::optional<term>& condition = {}) const;

private:
    void open(std::span<const term> start, const dims& shape);

    const char* caller_;
    int level_ = 0;
    term count_;
    term counter_;
    term step_;
    std::vector<term> start_;
    std::vector<term> states_;
};

std::vector<term> running_fold(std::span<const term> elements, const traced_op& step, optional_axis axis);

/// int32 if that holds both ends of a range, and else int64. A plain number counts only beside another.
constexpr dtype range_index_type(operand_type begin, operand_type end) {
    const auto fits = [](operand_type each) { return each.type == dtype::i32 || size_of(each.type) < 4; };
    const bool plain = begin.weak && end.weak;
    return (fits(begin) || (begin.weak && !plain)) && (fits(end) || (end.weak && !plain)) ? dtype::i32
                                                                                          : dtype::i64;
}

} // namespace fusel::detail
