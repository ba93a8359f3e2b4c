// From a syntax tree to the library's graph.
#pragma once

#include "call.hpp"
#include "parser.hpp"

#include <map>
#include <set>
#include <string>

namespace fusel::detail::tool {

using scope = std::map<std::string, object>;

class evaluator {
public:
    /// In the definitions of inputs, a type with a shape is a generated array: `f32[3, 4]`.
    enum class reading : std::uint8_t { expression, definitions };

    evaluator(scope names, array_source& arrays, reading what)
        : names_(std::move(names)), arrays_(arrays), what_(what) {}

    object operator()(const syntax& s);
    objects operator()(std::span<const syntax> list);

    /// As in Python, one tuple stands for its items.
    objects subscripts(std::span<const syntax> list);

    void define(const std::string& name, const object& value);
    void forget(const std::string& name) { names_.erase(name); }
    [[nodiscard]] const scope& names() const { return names_; }
    /// Reading `name` is refused from now on, since an update of another name would have changed its array.
    void outdate(const std::string& name) { outdated_.insert(name); }

private:
    object build(const syntax& s);
    object named(const syntax& s);
    object chained(const syntax& s);
    object linked(const object& left, const syntax& link);
    object called(const syntax& s);
    object converted(const syntax& s);
    object invoke(const function& callee, std::vector<argument> arguments, std::string_view where);
    argument argument_from(const syntax& s);
    user_op op_from(const syntax& lambda);
    std::vector<parameter> parameters_of(const function& callee);
    object subscript(const object& base, std::span<const syntax> list);
    [[noreturn]] void refuse_unknown(const syntax& s, bool is_called) const;

    scope names_;
    std::set<std::string> outdated_;
    array_source& arrays_;
    reading what_;
};

} // namespace fusel::detail::tool
