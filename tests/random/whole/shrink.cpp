#include "shrink.hpp"

#include <utility>

namespace fuzz::whole {
namespace {

class shrinker {
public:
    shrinker(script& program, const std::function<bool(const script&)>& fails,
             const std::function<bool()>& patience)
        : program_(program), fails_(fails), patience_(patience) {}

    /// A simpler formula needs new kernels, so those come last.
    bool pass() {
        progressed_ = false;
        drop_steps(program_.steps);
        visit(program_.steps, [&](step& s) { shorten(s); });
        if (!progressed_)
            visit(program_.steps, [&](step& s) {
                for (formula& each : s.values)
                    simplify(each);
            });
        return progressed_;
    }

private:
    /// Keeps `smaller` in place of a part of the program, if that still fails.
    template <class Part>
    bool replace(Part& part, Part smaller) {
        if (!patience_())
            return false;
        std::swap(part, smaller);
        if (still_fails())
            return progressed_ = true;
        std::swap(part, smaller);
        return false;
    }

    bool still_fails() {
        try {
            return fails_(program_);
        } catch (const unfit&) {
            return false;
        }
    }

    static void visit(block& steps, const std::function<void(step&)>& change) {
        for (step& s : steps) {
            change(s);
            visit(s.body, change);
            visit(s.meanwhile, change);
        }
    }

    void drop_steps(block& steps) {
        for (auto i = std::ssize(steps) - 1; i >= 0; --i) {
            block without = steps;
            without.erase(without.begin() + i);
            if (replace(steps, without))
                continue;
            drop_steps(steps[i].body);
            drop_steps(steps[i].meanwhile);
            if (steps[i].does > action::repeat) {
                for (const block* part : {&steps[i].meanwhile, &steps[i].body})
                    without.insert(without.begin() + i, part->begin(), part->end());
                replace(steps, without);
            }
        }
    }

    void shorten(step& s) {
        if (s.does == action::repeat)
            for (int64_t fewer = s.count.base / 2; fewer > 0; fewer /= 2)
                while (s.count.base > fewer && replace(s.count, s.count + -fewer)) {
                }
    }

    void simplify(formula& f) {
        for (const std::size_t which : std::vector(f.stand_ins))
            if (replace(f, f.operands[which]))
                return simplify(f);
        for (formula& each : f.operands)
            simplify(each);
    }

    script& program_;
    const std::function<bool(const script&)>& fails_;
    const std::function<bool()>& patience_;
    bool progressed_ = false;
};

} // namespace

void shrink(script& program, const std::function<bool(const script&)>& fails,
            const std::function<bool()>& patience) {
    for (shrinker smaller(program, fails, patience); smaller.pass();) {
    }
}

} // namespace fuzz::whole
