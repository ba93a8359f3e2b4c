// Runs a script on the host, by the rules of docs/semantics.md.
#include "script.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

namespace fuzz::whole {
namespace {

class oracle_run {
public:
    explicit oracle_run(const script& program) : program_(program) {
        for (std::size_t i = 0; i < program.variables.size(); ++i)
            variables_.push_back(empty(i));
        run(program.steps);
    }

    std::vector<prediction> predictions;

private:
    struct memory {
        oracle::array contents;
        bool left_behind = false;
    };

    struct variable {
        std::shared_ptr<memory> owner;
        oracle::array positions; ///< of its elements in the owner
    };

    static variable holding(oracle::array contents) {
        oracle::array positions = oracle::sequence(contents.shape);
        return {std::make_shared<memory>(memory{std::move(contents)}), std::move(positions)};
    }

    [[nodiscard]] variable empty(std::size_t which) const {
        return holding({real_type(program_.variables[which].type), 0, {}});
    }

    [[nodiscard]] variable view_of(const place& p) const {
        const variable& whole = variables_[p.variable];
        variable view{whole.owner,
                      p.lenses.empty() ? whole.positions : p.lenses[0].in_oracle(whole.positions, now_.at)};
        for (std::size_t i = 1; i < p.lenses.size(); ++i)
            view.positions = p.lenses[i].in_oracle(view.positions, now_.at);
        return view;
    }

    oracle::array value_of(const formula& f) {
        if (f.source) {
            auto [owner, result] = view_of(*f.source);
            result.type = owner->contents.type;
            for (oracle::cell& c : result.cells)
                c = owner->contents.cells[oracle::bits_of(c.low)];
            return std::move(result);
        }
        std::vector<oracle::array> operands;
        operands.reserve(f.operands.size());
        for (const formula& each : f.operands)
            operands.push_back(value_of(each));
        return f.in_oracle(operands, now_);
    }

    static void write(const variable& target, const oracle::array& value) {
        require(!target.owner->left_behind, "a view was left behind");
        require(broadcasts(value.shape, target.positions.shape), "a value does not fit its target");
        oracle::array& contents = target.owner->contents;
        const oracle::array spread = broadcast_to(value, target.positions.shape);
        for (std::size_t i = 0; i < spread.cells.size(); ++i) {
            oracle::cell& c = contents.cells[oracle::bits_of(target.positions.cells[i].low)];
            c = cast(spread.cells[i], contents.type);
            c.leeway = 0; // a later sum must take the stored bits
        }
    }

    static void move(variable& target, variable source) {
        const bool has_views = target.owner.use_count() > 1;
        if (has_views && target.positions.shape == source.positions.shape) {
            target.owner->contents = source.owner->contents;
            source.owner->left_behind = true;
        } else {
            target.owner->left_behind = true;
            target = std::move(source);
        }
    }

    void assign(const step& s) {
        std::vector<oracle::array> values;
        values.reserve(s.values.size());
        for (const formula& each : s.values)
            values.push_back(value_of(each));
        for (std::size_t i = 0; i < values.size(); ++i) {
            variable& whole = variables_[s.places[i].variable];
            if (program_.is_array(s.places[i]) && !values[i].weak && values[i].shape != whole.positions.shape)
                move(whole, holding(cast(values[i], whole.owner->contents.type)));
            write(view_of(s.places[i]), values[i]);
        }
        if (std::exchange(now_.bad_index, false)) {
            untold_[thread_].insert(s.line);
            ever_bad_[thread_].insert(s.line);
        }
    }

    void observe(const step& s, oracle::array contents) {
        require(!contents.weak, "a scalar is read");
        prediction next{headline(s, depth_),
                        std::move(contents),
                        !now_.order_shows,
                        std::exchange(untold_[thread_], {}),
                        {}};
        next.where.pop_back();
        for (std::size_t loop = 0; loop < depth_; ++loop)
            next.where += fmt::format(" at {} = {}", counter_name(loop), now_.at[loop]);
        for (const auto& [thread, lines] : ever_bad_)
            if (thread != thread_)
                next.other_bad_lines.insert(lines.begin(), lines.end());
        predictions.push_back(std::move(next));
    }

    void repeat(const step& s) {
        const int64_t count = s.count(now_.at);
        const std::size_t loop = depth_++;
        for (now_.at[loop] = 0; now_.at[loop] < count; ++now_.at[loop])
            run(s.body);
        --depth_;
    }

    void run_on(int thread, const step& s) {
        const int first = std::exchange(thread_, thread);
        run(s.body);
        thread_ = first;
        run(s.meanwhile);
    }

    void run(const block& steps) {
        for (const step& s : steps) {
            const auto named = [&](std::size_t i) -> variable& { return variables_[s.places[i].variable]; };
            switch (s.does) {
            case action::assign: assign(s); break;
            case action::upload: move(named(0), holding(*s.contents)); break;
            case action::swap: std::swap(named(0), named(1)); break;
            case action::move: move(named(0), std::exchange(named(1), empty(s.places[1].variable))); break;
            case action::keep_view: named(0) = view_of(s.places[1]); break;
            case action::destroy: named(0) = empty(s.places[0].variable); break;
            case action::read: observe(s, value_of(s.values[0])); break;
            case action::flush: break;
            case action::sync: observe(s, {}); break;
            case action::repeat: repeat(s); break;
            case action::when:
                if (s.count(now_.at) == 0)
                    run(s.body);
                break;
            case action::on_worker: run_on(1, s); break;
            case action::on_newcomer: run_on(++last_thread_, s); break;
            }
        }
    }

    const script& program_;
    std::vector<variable> variables_;
    situation now_;
    std::size_t depth_ = 0;
    int thread_ = 0;
    int last_thread_ = 1;
    std::map<int, std::set<int>> untold_; ///< the lines with a bad index, by thread
    std::map<int, std::set<int>> ever_bad_;
};

} // namespace

std::vector<prediction> run_in_oracle(const script& program) {
    return oracle_run(program).predictions;
}

} // namespace fuzz::whole
