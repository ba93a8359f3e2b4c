// Scans: within the lanes of a thread, then over its team, then from trip to trip.
//
// At every level, a block's results are its own running results, merged onto exactly the last result of the
// block before (Sklansky, 1960). Rounding is monotone, so a sum then never falls over a term that is not
// negative, nor moves over a zero. That takes one merge for each element and level; an exact op merges the
// levels first.
#include "nest/scans.hpp"

#include "nest/values.hpp"

namespace fusel::detail::nest {
namespace {

/// What precedes a piece at each level, from the innermost.
using levels = std::vector<vals>;

class scanner {
public:
    scanner(frame& f, const accumulator& a)
        : f_(f), a_(a), l_(*a.of), member_(f.thread.member), identity_(values_of(f, l_.start, 1)),
          width_(f.here.lanes.width), piece_(f.lanes.interleaved ? f.lanes.run : width_),
          exact_(!depends_on_grouping(*l_.source)) {}

    void run() {
        const bool exclusive = l_.how.is == prim::accumulate::form::exclusive_scan;
        if (f_.lanes.are_steps) {
            const std::vector<vals> states = fold_lane_by_lane(f_, a_, l_.elements);
            return publish(f_, l_, gathered([&](std::size_t i, int lane) {
                               return states[exclusive ? lane : lane + 1][i];
                           }));
        }
        const vals elements = elements_of(f_, l_, l_.elements, width_);
        if (!f_.along) {
            const vals before = named(f_, "before", a_.results());
            f_.out.assign(a_.states, combine(f_, l_.step, a_.states, elements));
            return publish(f_, l_, exclusive ? before : named(f_, "running", a_.results()));
        }
        const vals running = scan_pieces(elements);
        std::vector<vals> totals;
        for (int last = piece_ - 1; last < width_; last += piece_)
            totals.push_back(each(running, [&](const val& vector) { return lanes_of(vector, last); }));
        std::vector<levels> before = f_.team == 1 ? std::vector<levels>(1, scan_alone(totals[0]))
                                     : f_.s.find<step::share>()->shuffles
                                         ? scan_warps(totals)
                                         : std::vector<levels>(1, scan_team(totals[0]));
        if (l_.how.chained)
            add_level(before, look_back(f_, l_, a_.states));
        if (a_.total.is_set())
            add_level(before, {a_.total});

        vals results = !exclusive
                           ? running
                           : picked(running, [&](int lane) { return lane % piece_ == 0 ? -1 : lane - 1; });
        for (std::size_t level = 0; level < before[0].size(); ++level)
            results = merged(
                gathered([&](std::size_t i, int lane) { return before[lane / piece_][level][i]; }), results);
        publish(f_, l_, results);
    }

private:
    vals merged(const vals& left, const vals& right) {
        if (left[0]->type == right[0]->type)
            return combine(f_, l_.merge, left, right);
        return {f_.out.let("running", convert(left[0] + right[0], right[0]->type))};
    }

    void add_level(levels& before, const vals& next) {
        if (exact_ && !before.empty())
            before.back() = merged(next, before.back());
        else
            before.push_back(next);
    }

    void add_level(std::vector<levels>& pieces, const vals& next) {
        for (levels& before : pieces)
            add_level(before, next);
    }

    /// A vector for each state, from `lane_of(state, lane)`.
    template <class LaneOf>
    vals gathered(LaneOf lane_of) {
        vals vectors;
        for (std::size_t i = 0; i < identity_.size(); ++i) {
            vals lanes;
            for (int lane = 0; lane < width_; ++lane)
                lanes.push_back(lane_of(i, lane));
            vectors.push_back(f_.out.let("before", vector_of(lanes)));
        }
        return vectors;
    }

    /// Lane `source(lane)` of each vector, or the identity where that is negative.
    template <class Source>
    vals picked(const vals& vectors, Source source) {
        return gathered([&](std::size_t i, int lane) {
            return source(lane) < 0 ? identity_[i] : lanes_of(vectors[i], source(lane));
        });
    }

    /// The lanes that follow one another in the row are a piece: all of them, or each run if they are
    /// interleaved.
    vals scan_pieces(vals running) {
        for (int half = 1; half < piece_; half *= 2)
            running = merged(
                picked(running, [&](int lane) { return (lane & half) == 0 ? -1 : (lane & -half) - 1; }),
                running);
        return running;
    }

    levels scan_alone(const vals& total) {
        levels before{named(f_, "before", a_.states)};
        f_.out.assign(a_.states, merged(before[0], total));
        return before;
    }

    vals scratch() { return state_arrays(f_, l_, "shared", loops::space::group, 1, f_.s.group); }
    vals of_member(const vals& arrays, const val& member) {
        return elements_at(arrays, team_slot(f_, member));
    }

    /// Advances the carry past `count` totals, and returns what it was before the one numbered `own`.
    vals pass_totals(const vals& totals, int count, const val& own) {
        vals before = variables(f_, "before", a_.states);
        f_.loop("other", dtype::i32, {0, count, 1, loops::wholly}, [&](const val& other) {
            f_.when(equal(other, own), [&] { f_.out.assign(before, a_.states); });
            f_.out.assign(a_.states, merged(a_.states, named(f_, "theirs", of_member(totals, other))));
        });
        return before;
    }

    /// Leaders scan a stretch of the members each, and then everyone scans the stretches.
    levels scan_team(const vals& total) {
        const int leaders = f_.s.find<step::share>()->leaders();
        const int stretch = f_.team / leaders;
        const vals within = scratch();
        f_.out.assign(of_member(within, member_), total);
        f_.barrier();
        if (stretch == 1)
            return {pass_totals(within, leaders, member_)};
        const vals stretches = scratch();
        f_.when(member_ < leaders, [&] {
            const vals running = variables(f_, "running", identity_);
            f_.loop("other", dtype::i32, {0, stretch, 1, loops::wholly}, [&](const val& other) {
                const vals place = of_member(within, member_ * stretch + other);
                const vals theirs = named(f_, "theirs", place);
                f_.out.assign(place, running);
                f_.out.assign(running, merged(running, theirs));
            });
            f_.out.assign(of_member(stretches, member_), running);
        });
        f_.barrier();
        levels before{named(f_, "before", of_member(within, member_))};
        add_level(before, pass_totals(stretches, leaders, member_ / stretch));
        return before;
    }

    /// The states in that thread of the warp, or the identity if it is negative. Without PTX they go through
    /// local memory, which serves only to test this.
    vals from_thread(const vals& states, const val& place, const val& thread) {
        if (!f_.profile.has_ptx) {
            if (exchange_.empty())
                exchange_ = scratch();
            f_.barrier();
            f_.out.assign(of_member(exchange_, member_), states);
            f_.barrier();
        }
        vals theirs;
        for (std::size_t i = 0; i < states.size(); ++i)
            theirs.push_back(f_.out.let(
                "theirs",
                f_.profile.has_ptx
                    ? call(builtin::from_thread, states[i]->type, 1, {states[i], thread, identity_[i]})
                    : select(thread < 0, identity_[i], of_member(exchange_, member_ - place + thread)[i])));
        return theirs;
    }

    /// A warp's first pieces precede all its second ones.
    std::vector<levels> scan_warps(const std::vector<vals>& totals) {
        const val place = f_.out.let("place", member_ % warp);
        std::vector<levels> pieces;
        vals whole_warp;
        for (vals running : totals) {
            levels& before = pieces.emplace_back();
            for (int half = 1; half < warp; half *= 2) {
                const val source = f_.out.let("source", select(place & half, (place & -half) - 1, -1));
                const vals earlier = from_thread(running, place, source);
                add_level(before, earlier);
                running = merged(earlier, running);
            }
            add_level(before, whole_warp.empty() ? identity_ : whole_warp);
            const vals last = from_thread(running, place, warp - 1);
            whole_warp = whole_warp.empty() ? last : merged(whole_warp, last);
        }
        if (f_.team == warp) {
            add_level(pieces, scan_alone(whole_warp)[0]);
            return pieces;
        }
        const vals of_warps = scratch();
        const val own = f_.out.let("warp", member_ / warp);
        f_.when(equal(place, 0), [&] { f_.out.assign(of_member(of_warps, own), whole_warp); });
        f_.barrier();
        add_level(pieces, pass_totals(of_warps, f_.team / warp, own));
        return pieces;
    }

    frame& f_;
    accumulator a_;
    const loop& l_;
    val member_;
    vals identity_;
    int width_;
    int piece_;
    bool exact_;
    vals exchange_;
};

} // namespace

void run_scan(frame& f, const accumulator& a) {
    scanner(f, a.at(f.here.slot)).run();
}

} // namespace fusel::detail::nest
