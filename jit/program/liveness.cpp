#include "program/liveness.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// The statements are walked backwards, and counted as they are met from 1. So the last reader of a result is
/// the first one met; 0 stands for whatever follows them all.
using reader = std::optional<std::size_t>;

class array_future {
public:
    explicit array_future(bool outlives) : of_any_part_(outlives ? reader(0) : std::nullopt) {}

    [[nodiscard]] reader last_reader(const form_access& output, std::int64_t offset) const {
        const auto found = std::ranges::find_if(overwritten_, same_as(output, offset));
        return found != overwritten_.end() ? found->last : of_any_part_;
    }

    void write(const form_access& output, std::int64_t offset) {
        constexpr std::size_t most_parts = 12;
        if (output.is_whole) {
            of_any_part_.reset();
            overwritten_.clear();
        } else if (const auto found = std::ranges::find_if(overwritten_, same_as(output, offset));
                   found != overwritten_.end()) {
            found->last.reset();
        } else if (overwritten_.size() < most_parts) {
            overwritten_.push_back({&output, offset, {}});
        }
    }

    void read(std::size_t by) {
        of_any_part_ = of_any_part_.value_or(by);
        for (part& each : overwritten_)
            each.last = each.last.value_or(by);
    }

private:
    struct part {
        const form_access* output;
        std::int64_t offset;
        reader last;
    };

    struct same_as {
        same_as(const form_access& output, std::int64_t offset) : output(output), offset(offset) {}
        bool operator()(const part& p) const {
            return p.offset == offset &&
                   (p.output == &output || (p.output->first.shape == output.first.shape &&
                                            p.output->first.strides == output.first.strides));
        }
        const form_access& output;
        std::int64_t offset;
    };

    reader of_any_part_;
    small_vector<part, 2> overwritten_;
};

} // namespace

std::vector<live_statement> live_statements(const recording& all, const std::vector<bool>& outlives) {
    std::vector<array_future> futures(outlives.begin(), outlives.end());
    std::vector<live_statement> live;
    live.reserve(all.size());
    for (std::size_t number = all.size(); number-- > 0;) {
        const recording::entry& e = all[number];
        const std::span<const form_access> accesses = e.is->accesses;
        const std::span<const array_id> arrays = all.arrays_of(e);
        const std::span<const std::int64_t> offsets = all.offsets_of(e);
        const std::size_t own = live.size() + 1;
        live_statement s{number, e.is, {}};
        bool is_needed = e.is->first_plan->steps.checks_indices;
        for (std::size_t i = 0; i < accesses.size(); ++i)
            if (accesses[i].writes) {
                const reader last = futures[arrays[accesses[i].buffer]].last_reader(accesses[i], offsets[i]);
                s.lives.push_back(last == 0U ? for_ever : own - last.value_or(own));
                is_needed |= last.has_value();
            }
        if (!is_needed)
            continue;
        for (std::size_t i = 0; i < accesses.size(); ++i)
            if (accesses[i].writes)
                futures[arrays[accesses[i].buffer]].write(accesses[i], offsets[i]);
        for (const form_access& a : accesses)
            if (!a.writes)
                futures[arrays[a.buffer]].read(own);
        live.push_back(std::move(s));
    }
    std::ranges::reverse(live);
    return live;
}

} // namespace fusel::detail
