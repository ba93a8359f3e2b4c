#include "outputs.hpp"

#include "arithmetic.hpp"
#include "front/syntax.hpp"
#include "functions.hpp"
#include "lexer.hpp"
#include "spellings.hpp"
#include "subscripts.hpp"

#include <algorithm>

namespace fusel::detail::tool {
namespace {

/// The text without its line breaks, comments and typographic characters.
std::string plainly(std::string_view written) {
    std::string text;
    for (const token& t : tokenize(written))
        text += t.text + (t.text == "," ? " " : "");
    return text;
}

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
        if (!s.target && s.value.is == syntax::form::call && s.value.text.starts_with("set_")) {
            evaluate_(s.value);
            return;
        }
        if (!s.target)
            throw mistake(s.value.where, "this is not used: only the last statement gives a result",
                          "name it, t = ..., or separate several results with commas");
        for (const auto& [target, value] : pairs_of(s)) {
            if (!is_new_name(*target))
                throw mistake(target->where, "only the last statement can write to an array",
                              "give the value a new name");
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
            add_results("result", evaluate_(s.value), outputs);
            return outputs;
        }
        for (const auto& pair : pairs_of(s)) {
            if (!writes(s, *pair.first, pair.second))
                add_results(pair.first->text, pair.second, outputs);
            else
                outputs.push_back(blaming(s.sign, [&] { return written(*pair.first, pair.second, s); }));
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

    static bool is_tied(const sentence& s) {
        return s.target->is == syntax::form::list ||
               (s.target->is == syntax::form::call && s.target->text == "tie");
    }
    static std::span<const syntax> targets_of(const sentence& s) {
        return is_tied(s) ? std::span(s.target->parts) : std::span(&*s.target, 1);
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

    /// Each target with its value. All values are evaluated before any name changes.
    std::vector<std::pair<const syntax*, object>> pairs_of(const sentence& s) {
        const std::span<const syntax> targets = targets_of(s);
        const object value = evaluate_(s.value);
        const std::span<const object> values = is_tied(s) ? value.items() : std::span(&value, 1);
        if (values.size() != targets.size() || targets.empty())
            throw mistake(s.sign, fmt::format("the targets and the values differ in number: {} and {}",
                                              targets.size(), values.size()));
        std::vector<std::pair<const syntax*, object>> pairs;
        for (std::size_t i = 0; i < targets.size(); ++i) {
            pairs.emplace_back(&targets[i], values[i]);
            if (s.update)
                pairs.back().second = {updated(s, targets[i], values[i]), values[i].where};
        }
        return pairs;
    }

    void add_results(const std::string& name, const object& value, std::vector<output>& outputs) const {
        const std::span<const object> items = value.items();
        for (std::size_t i = 0; i < items.size(); ++i) {
            const term result = strong(arrays_.operand(items[i]));
            outputs.push_back({items.size() == 1 ? name : fmt::format("{}[{}]", name, i),
                               {nullptr, result.type()},
                               result,
                               true});
        }
    }

    output written(const syntax& target, const object& given, const sentence& s) {
        // What `a[i] = v` and `a[mask] = v` assign to is `a`, so the last subscripts are taken apart.
        const bool with_parentheses =
            target.is == syntax::form::call && !target.is_method && find_function(target.text) == nullptr;
        const bool with_brackets = target.is == syntax::form::subscript;
        const objects subscripts =
            with_parentheses || with_brackets
                ? evaluate_.subscripts(std::span(target.parts).subspan(with_brackets ? 1 : 0))
                : objects{};
        const bool scatters = choose_by_array(subscripts);
        const object window =
            evaluate_(!scatters       ? target
                      : with_brackets ? target.parts[0]
                                      : syntax{syntax::form::name, target.head, target.head, target.text});
        if (window.as<region>() == nullptr)
            throw mistake(window.where, "only an input array, or a view of one, can be assigned to");

        const region& elements = *window.as<region>();
        term value = arrays_.operand(given, elements.type);
        require_assignable(value, elements.type, given.where);
        if (scatters)
            value = with_chosen_replaced(elements, subscripts, value, arrays_);
        const bool takes_shape = target.is == syntax::form::name && !s.update && !value.is_weak();
        value = cast(value, elements.type);
        if (!takes_shape)
            broadcast_into(value, elements.shape, "assignment"); // so that a misfit gets its caret
        return {plainly(window.where), elements, value, takes_shape};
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

std::vector<assignment> assignments_to(std::vector<output>& outputs) {
    std::vector<assignment> statement;
    statement.reserve(outputs.size());
    for (output& o : outputs)
        statement.push_back({&o.target, o.value, o.takes_shape});
    return statement;
}

} // namespace fusel::detail::tool
