#include "kernel/formula.hpp"

#include "ir/op_table.hpp"
#include "ir/scalars.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace fusel::detail {
namespace {

constexpr std::size_t longest_line = 200;

std::string_view symbol_of(op operation) {
    using enum op;
    constexpr std::array<std::pair<op, std::string_view>, 13> symbols{{{add, "+"},
                                                                       {subtract, "-"},
                                                                       {multiply, "*"},
                                                                       {quotient, "/"},
                                                                       {true_divide, "/"},
                                                                       {equal, "=="},
                                                                       {not_equal, "!="},
                                                                       {less, "<"},
                                                                       {less_equal, "<="},
                                                                       {greater, ">"},
                                                                       {greater_equal, ">="},
                                                                       {logical_and, "&&"},
                                                                       {logical_or, "||"}}};
    const auto* found = std::ranges::find(symbols, operation, &std::pair<op, std::string_view>::first);
    return found == symbols.end() ? "" : found->second;
}

class formula_writer {
public:
    formula_writer(const kernel& k, const namer& name) : k_(k), name_(name) {}

    std::string line(const store& s) {
        constexpr std::array assignments{" = ", " += ", " min= ", " max= "};
        text_ = name_({opcode::load, k_.values[s.value].type, s.buffer});
        subscript(s.at);
        text_ += assignments[static_cast<std::size_t>(s.how)];
        write(s.value, false);
        return text_.size() > longest_line ? text_.substr(0, longest_line) + "..." : text_;
    }

private:
    void call(std::string_view name, const value_list& arguments) {
        text_ += fmt::format("{}(", name);
        for (const value_id& argument : arguments) {
            text_ += &argument == arguments.data() ? "" : ", ";
            write(argument, false);
        }
        text_ += ")";
    }

    /// Only computed positions are shown.
    void subscript(const affine& at) {
        for (const auto& [atom, coefficient] : at.terms)
            if (k_.values[atom].code == opcode::position) {
                text_ += "[";
                write(atom, false);
                text_ += "]";
            }
    }

    void write(value_id id, bool needs_brackets) {
        const value& v = k_.values[id];
        if (text_.size() > longest_line)
            return;
        if (v.code == opcode::load) {
            text_ += name_(v);
            value_list& views = views_[v.immediate];
            if (std::ranges::count(views, id) == 0)
                views.push_back(id);
            if (const auto number = std::ranges::find(views, id) - views.begin(); number > 0)
                text_ += fmt::format("@{}", number);
            subscript(v.at);
        } else if (v.code == opcode::argument) {
            text_ += name_(v);
        } else if (v.code == opcode::constant) {
            text_ += to_string(v.number());
        } else if (v.code == opcode::elementwise) {
            elementwise(v, needs_brackets);
        } else if (v.code == opcode::carried) {
            text_ += v.immediate < 0 ? "step" : "state";
        } else if (v.code == opcode::loop && k_.loop_at(id).is_repeat()) {
            call("iterate", k_.loop_at(id).step);
        } else if (v.code == opcode::loop) {
            const loop& l = k_.loop_at(id);
            const std::string_view name = l.how.traced()             ? "reduce"
                                          : l.how.builtin == op::add ? "sum"
                                                                     : name_of(l.how.builtin);
            call(fmt::format("{}{}", l.how.is_scan() ? "running_" : "", name), l.elements);
        } else if (v.code == opcode::report) {
            call("checked", {v.operands[2]});
        } else if (!v.operands.empty()) {
            write(v.operands[0], needs_brackets);
        } else {
            text_ += v.code == opcode::extent ? "extent" : v.code == opcode::inside ? "inside" : "index";
        }
    }

    void elementwise(const value& v, bool needs_brackets) {
        const auto operation = static_cast<op>(v.immediate);
        const std::string_view symbol = symbol_of(operation);
        if (symbol.empty())
            return call(operation == op::cast ? name_of(v.type) : std::string(name_of(operation)),
                        v.operands);
        text_ += needs_brackets ? "(" : "";
        write(v.operands[0], true);
        text_ += fmt::format(" {} ", symbol);
        write(v.operands[1], true);
        text_ += needs_brackets ? ")" : "";
    }

    const kernel& k_;
    const namer& name_;
    std::string text_;
    std::map<std::int64_t, value_list> views_; ///< the loads of each buffer, in the order met
};

} // namespace

std::vector<std::string> formulas_of(const kernel& k, std::size_t stores, const namer& name) {
    formula_writer writer(k, name);
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < stores; ++i)
        lines.push_back(writer.line(k.stores[i]));
    return lines;
}

} // namespace fusel::detail
