// Lanes that have made their steps wait for the others, and keep their states meanwhile.
#include "nest/repeats.hpp"

#include "nest/reductions.hpp"
#include "nest/values.hpp"

namespace fusel::detail::nest {
namespace {

/// Of two masks, either of which may be unset for one that holds everywhere.
val both(frame& f, const val& a, const val& b) {
    return !a.is_set() ? b : !b.is_set() ? a : f.out.let("active", a & b);
}

val any_lane(frame& f, val mask) {
    for (int half = mask->width / 2; half > 0; half /= 2)
        mask = f.out.let("any", lanes_of(mask, 0, half) | lanes_of(mask, half, half));
    return mask;
}

class repeater {
public:
    repeater(frame& f, const loop& l) : f_(f), l_(l), width_(f.width_of(l.self)) {}

    void run() {
        val most;
        for_units([&](unit& u) {
            hoist(f_, f_.k.values[l_.self].operands);
            for (std::size_t i = 0; i < l_.start.size(); ++i)
                u.states.push_back(
                    f_.out.variable("state", splat(value_of(f_, l_.start[i]), f_.width_of(l_.carried[i]))));
            u.count = value_of(f_, l_.count.value_or(0));
            if (u.count->width > 1 && u.around.is_set())
                u.count = f_.out.let("steps", select(u.around, u.count, 0));
            most = most.is_set() && u.count->width > 1 ? max(most, u.count) : u.count;
        });
        most = greatest_lane(f_, f_.out.let("most", most));
        f_.loop("step", most->type, {0, most}, [this](const val& step) { run_step(step); });
        for_units([&](unit& u) { publish(f_, l_, named(f_, "last", u.states)); });
    }

private:
    struct unit {
        vals states;
        val count;
        val around; ///< the lanes that the loops around this one leave active
        val going;
    };

    void for_units(const std::function<void(unit&)>& body) {
        const auto visit = [&, next = std::size_t{0}]() mutable {
            if (next == units_.size())
                units_.emplace_back().around = f_.active(width_);
            body(units_[next++]);
        };
        width_ > 1 ? f_.for_interleaved(visit) : action(visit)();
    }

    void run_step(const val& step) {
        f_.here.bound |= set_of(l_.variables);
        f_.out.remember(l_.counter, step);
        val any;
        for_units([&](unit& u) {
            for (std::size_t i = 0; i < u.states.size(); ++i)
                f_.out.remember(f_.key_of(l_.carried[i]), f_.out.let("state", u.states[i]));
            u.going = u.count->width > 1 ? f_.out.let("active", convert(step < u.count, dtype::b8)) : val{};
            f_.set_active(both(f_, u.around, u.going));
            if (!l_.condition)
                return;
            val holds = value_of(f_, *l_.condition);
            if (holds->width > 1) {
                u.going = both(f_, u.going, holds);
                f_.set_active(holds = both(f_, u.around, u.going));
            }
            any = any.is_set() && holds->width > 1 ? f_.out.let("any", any | holds) : holds;
        });
        if (any.is_set())
            f_.when(equal(any_lane(f_, any), 0), [&] { f_.out.add(loops::statement::kind::stop); });
        for_units([&](unit& u) {
            for (std::size_t i = 0; i < u.states.size(); ++i) {
                const val next = splat(value_of(f_, l_.step[i]), u.states[i]->width);
                f_.out.assign(u.states[i], u.going.is_set() ? select(u.going, next, u.states[i]) : next);
            }
        });
    }

    frame& f_;
    const loop& l_;
    int width_;
    std::vector<unit> units_;
};

} // namespace

void run_repeat(frame& f, const loop& l) {
    repeater(f, l).run();
}

} // namespace fusel::detail::nest
