#include "outputs.hpp"

#include "arithmetic.hpp"
#include "front/syntax.hpp"
#include "spellings.hpp"

#include <algorithm>

namespace fusel::detail::tool {
namespace {

/// The name whose elements `s` shares in NumPy, or nothing if it is a new array.
std::string viewed_name(const syntax& s) {
    constexpr std::string_view views[]{"transpose", "flip",         "diagonal", "expand_dims",
                                       "squeeze",   "broadcast_to", "reshape",  "reshape_view",
                                       "ravel",     "real",         "imag"};
    const bool is_view =
        s.is == syntax::form::subscript ||
        (s.is == syntax::form::call && !s.parts.empty() && s.text != "flatten" &&
         (s.text == "asarray" || std::ranges::count(views, usual_function_name(s.text)) != 0));
    return is_view ? viewed_name(s.parts[0]) : s.is == syntax::form::name ? s.text : "";
}

class sentence_reader {
public:
    sentence_reader(const scope& inputs, array_source& arrays)
        : inputs_(inputs), arrays_(arrays), evaluate_(inputs, arrays, evaluator::reading::expression) {
        for (const auto& [name, value] : inputs)
            owners_[name] = {++owner_count_, true};
    }

    void define(const sentence& s) {
        if (s.calls("set_")) {
            evaluate_(s.value);
            return;
        }
        if (!s.target)
            throw mistake(s.value.where, "this is not used: only the last statement gives a result",
                          "name it, t = ..., or separate several results with commas");
        for (const auto& [target, value] : pairs_of(s)) {
            if (s.update && value.is_array() && s.value.written_in != language::cpp)
                outdate_names_of(owner_of(*target));
            evaluate_.define(target->text, value);
        }
        if (!s.update)
            note_owners(s);
    }

    std::vector<output> finish(const sentence& s) {
        std::vector<output> outputs;
        if (!s.target) {
            add_results("result", evaluate_(s.value), outputs, arrays_);
            return outputs;
        }
        for (const auto& pair : pairs_of(s)) {
            if (!writes(s, *pair.first, pair.second))
                add_results(pair.first->text, pair.second, outputs, arrays_);
            else
                outputs.push_back(blaming(
                    s.sign, [&] { return written(*pair.first, pair.second, s, evaluate_, arrays_); }));
        }
        return outputs;
    }

private:
    [[nodiscard]] bool is_new_name(const syntax& target) const {
        return target.is == syntax::form::name && !inputs_.contains(target.text);
    }

    /// Names with one owner share their elements in NumPy.
    struct owner {
        int number = 0;
        bool is_input = false;
    };

    owner owner_of(const syntax& s) {
        const auto found = owners_.find(viewed_name(s));
        return found != owners_.end() ? found->second : owner{++owner_count_};
    }

    void note_owners(const sentence& s) {
        const std::span<const syntax> targets = targets_of(s);
        const bool in_pairs = is_tied(s) && s.value.is == syntax::form::list;
        std::vector<owner> owners;
        owners.reserve(targets.size());
        for (std::size_t i = 0; i < targets.size(); ++i)
            owners.push_back(owner_of(in_pairs ? s.value.parts[i] : s.value));
        for (std::size_t i = 0; i < targets.size(); ++i)
            owners_[targets[i].text] = owners[i];
    }

    void outdate_names_of(owner updated) {
        for (const auto& [name, each] : owners_)
            if (each.number == updated.number)
                evaluate_.outdate(name);
    }

    /// Python's `t += 1` writes to whatever `t` views. Its `a = e` makes a new array, which differs from a
    /// write only if `e` is a number or has another type.
    bool writes(const sentence& s, const syntax& target, const object& value) {
        if (is_new_name(target))
            return s.update && value.is_array() && target.written_in != language::cpp &&
                   owner_of(target).is_input;
        if (target.written_in != language::python || target.is != syntax::form::name || s.update)
            return true;
        return value.is_array() &&
               arrays_.operand(value).type() == arrays_.operand(inputs_.at(target.text)).type();
    }

    term updated(const sentence& s, const syntax& target, const object& operand) {
        const term old = arrays_.operand(evaluate_(target));
        term value = calculate_infix(*s.update, old, arrays_.operand(operand), target.written_in, s.sign);
        if (old.is_weak() || !is_new_name(target) || target.written_in == language::cpp)
            return value;
        require_assignable(value, old.type(), operand.where); // an update keeps the type and the shape
        blaming(s.sign, [&] { return broadcast_into(value, old.shape(), "assignment"); });
        return cast(value, old.type());
    }

    std::vector<std::pair<const syntax*, object>> pairs_of(const sentence& s) {
        auto pairs = targets_and_values(s, evaluate_);
        if (s.update)
            for (auto& [target, value] : pairs)
                value = {updated(s, *target, value), value.where};
        return pairs;
    }

    const scope& inputs_;
    array_source& arrays_;
    evaluator evaluate_;
    std::map<std::string, owner> owners_;
    int owner_count_ = 0;
};

} // namespace

std::vector<output> outputs_of(const std::vector<sentence>& program, const scope& inputs,
                               array_source& arrays) {
    sentence_reader reader(inputs, arrays);
    for (const sentence& s : std::span(program).first(program.size() - 1))
        reader.define(s);
    return reader.finish(program.back());
}

} // namespace fusel::detail::tool
