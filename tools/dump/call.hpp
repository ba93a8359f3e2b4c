// A function of the text form, and a call of it with the arguments matched to its parameters.
#pragma once

#include "arrays.hpp"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fusel::detail::tool {

class call;

struct function {
    /// As it is listed, and also what arguments are matched against: `roll(a, by, axis=None)`. A parameter
    /// that is followed by `...` takes all further arguments as a list.
    std::string usage;
    std::function<object(const call&)> build;
    bool waits = false; ///< always runs something at once, and so needs data

    [[nodiscard]] std::string name() const { return usage.substr(0, usage.find('(')); }
};

struct parameter {
    std::string name;
    std::optional<object> fallback;
    bool takes_rest = false;
};

struct argument {
    std::string keyword; ///< empty if it is given by position
    std::string_view keyword_place;
    object value;
};

/// `keepdims`, `wrap` and the like, which C++ passes bare and in any order.
const std::vector<std::string>& option_words();

class call {
public:
    call(const function& callee, const std::vector<parameter>& parameters, std::vector<argument> arguments,
         std::string_view where, const array_source& arrays);

    [[nodiscard]] const object& operator[](const std::string& name) const { return bound_.at(name); }
    [[nodiscard]] bool has(const std::string& name) const { return bound_.contains(name); }
    [[nodiscard]] term array(const std::string& name) const { return arrays.array((*this)[name]); }
    [[nodiscard]] term operand(const std::string& name) const { return arrays.operand((*this)[name]); }
    /// An operand that is to be converted to `type`.
    [[nodiscard]] term value_for(const std::string& name, dtype type) const;
    /// The operands in a list, or the one operand.
    [[nodiscard]] std::vector<term> operands(const std::string& name) const;

    std::string_view where; ///< the function's name
    const array_source& arrays;

private:
    std::map<std::string, object> bound_;
};

} // namespace fusel::detail::tool
