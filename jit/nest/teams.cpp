// The members of a team merge their states through local memory.
#include "nest/reductions.hpp"

namespace fusel::detail::nest {
namespace {

/// Sets `a` to the merge of `count` members, from `first` on and `stride` apart.
void merge_members(frame& f, const accumulator& a, const vals& scratch, const val& first, int stride,
                   int count) {
    const auto member = [&](const val& other) {
        return elements_at(scratch, team_slot(f, first + other * stride));
    };
    if (a.of->is_floating_sum()) {
        vals terms;
        for (int other = 0; other < count; ++other)
            terms.push_back(member(other)[0]);
        // Each sum joins the back of the queue, which makes a balanced tree: the error grows with its depth.
        for (std::size_t next = 0; next + 1 < terms.size(); next += 2)
            terms.push_back(f.out.let("add", terms[next] + terms[next + 1]));
        return f.out.assign(a.states[0], terms.back());
    }
    f.out.assign(a.states, member(0));
    // Unrolled, these few steps would take the driver longer to build than the whole loop before.
    const int unroll = f.s.has<step::hold>() || !f.along ? loops::wholly : 1;
    f.loop("other", dtype::i32, {1, count, 1, unroll}, [&](const val& other) {
        f.out.assign(a.states, combine(f, a.of->merge, a.states, named(f, "theirs", member(other))));
    });
}

} // namespace

// Neighbouring threads get neighbouring places.
val team_slot(frame& f, const val& member) {
    return f.along ? f.thread.row * f.team + member : member * (f.s.group / f.team) + f.thread.row;
}

void merge_team(frame& f, const std::vector<accumulator>& all) {
    const val& member = f.thread.member;
    std::vector<vals> scratch;
    for (const accumulator& a : all) {
        scratch.push_back(state_arrays(f, *a.of, "shared", loops::space::group, a.width, f.s.group));
        f.out.assign(elements_at(scratch.back(), team_slot(f, member)), a.states);
    }
    const int leaders = f.s.find<step::share>()->leaders();
    const int stretch = f.team / leaders;
    const bool ordered = f.k.is_ordered();
    f.barrier();
    if (stretch > 1) {
        f.when(member < leaders, [&] {
            const val first = ordered ? member * stretch : member;
            for (std::size_t i = 0; i < all.size(); ++i) {
                merge_members(f, all[i], scratch[i], first, ordered ? 1 : leaders, stretch);
                f.out.assign(elements_at(scratch[i], team_slot(f, first)), all[i].states);
            }
        });
        f.barrier();
    }
    for (std::size_t i = 0; i < all.size(); ++i)
        merge_members(f, all[i], scratch[i], 0, ordered ? stretch : 1, leaders);
}

} // namespace fusel::detail::nest
