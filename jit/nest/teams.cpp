// The members of a team merge their states, within a warp by shuffles and otherwise through local memory.
#include "nest/reductions.hpp"

#include "nest/values.hpp"

#include <algorithm>
#include <bit>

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

/// Merges each run of `count` threads of a warp, in order. Each run of `readers` gets the result of its
/// first.
void merge_in_warp(frame& f, const accumulator& a, int count, int readers) {
    const val place = f.out.let("place", call(builtin::thread, dtype::i32, 1, {}) % warp);
    const auto from = [&](const val& thread) {
        return each(a.states, [&](const val& state) {
            return f.out.let("theirs", call(builtin::from_thread, state->type, 1, {state, thread, state}));
        });
    };
    for (int step = 1; step < count; step *= 2)
        f.out.assign(a.states, combine(f, a.of->merge, a.states,
                                       from(f.out.let("source", (place + step) & (warp - 1)))));
    f.out.assign(a.states, from(f.out.let("source", place & -readers)));
}

bool can_shuffle(const frame& f, const std::vector<accumulator>& all) {
    return f.profile.has_ptx && f.along && f.s.group % warp == 0 &&
           (std::has_single_bit(static_cast<unsigned>(f.team)) || f.team % warp == 0) &&
           std::ranges::all_of(all, [](const accumulator& a) { return a.width == 1; });
}

void merge_by_shuffles(frame& f, const std::vector<accumulator>& all) {
    for (const accumulator& a : all)
        merge_in_warp(f, a, std::min(f.team, warp), std::min(f.team, warp));
    if (f.team <= warp)
        return;
    const val& member = f.thread.member;
    std::vector<vals> scratch;
    scratch.reserve(all.size());
    for (const accumulator& a : all)
        scratch.push_back(state_arrays(f, *a.of, "shared", loops::space::group, 1, f.s.group / warp));
    const int warps = f.team / warp;
    const auto slot = [&](std::size_t i, const val& which) {
        return elements_at(scratch[i], f.thread.row * warps + which);
    };
    f.when(member % warp < 1, [&] {
        for (std::size_t i = 0; i < all.size(); ++i)
            f.out.assign(slot(i, member / warp), all[i].states);
    });
    f.barrier();
    for (std::size_t i = 0; i < all.size(); ++i) {
        const val place = f.out.let("place", member % warp);
        const vals theirs = named(f, "theirs", slot(i, min(place, warps - 1)));
        const vals identity = values_of(f, all[i].of->start, 1);
        for (std::size_t state = 0; state < theirs.size(); ++state)
            f.out.assign(all[i].states[state], select(place < warps, theirs[state], identity[state]));
        const auto count = static_cast<int>(std::bit_ceil(static_cast<unsigned>(warps)));
        merge_in_warp(f, all[i], count, warp);
    }
}

} // namespace

// Neighbouring threads get neighbouring places.
val team_slot(frame& f, const val& member) {
    return f.along ? f.thread.row * f.team + member : member * (f.s.group / f.team) + f.thread.row;
}

void merge_team(frame& f, const std::vector<accumulator>& all) {
    if (can_shuffle(f, all))
        return merge_by_shuffles(f, all);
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
