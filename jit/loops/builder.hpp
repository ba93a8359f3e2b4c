// Appends statements to a function, and names each value once in a scope.
#pragma once

#include "loops/function.hpp"

#include <string_view>
#include <unordered_map>

namespace fusel::detail::loops {

using action = std::function<void()>;
using visitor = std::function<void(const val&)>;

/// first, first + step, ... below end
struct range {
    val first;
    val end;
    int step = 1;
    int unroll = as_driver_likes;
};

class builder {
public:
    builder() { scopes_.emplace_back(); }

    /// The value that `e` has now. A constant or a named value needs no new name, nor does an equal
    /// expression in scope.
    val let(std::string_view stem, const val& e);
    val variable(std::string_view stem, const val& initial);
    /// An array of a work-group is declared at the top of the function, wherever it is asked for.
    val array(std::string_view stem, space lives_in, dtype type, int width, std::int64_t count);

    void assign(const val& place, const val& e);
    void assign(const vals& places, const vals& values);
    void run(builtin which, vals operands);
    void add(statement::kind plain);

    void loop(std::string_view stem, dtype type, const range& over, const visitor& body);
    void repeat(const action& body);
    /// A constant condition makes no branch.
    void when(const val& condition, const action& body, const action& otherwise = {});

    /// Keeps `e` under `key` until the end of the innermost scope.
    void remember(std::int64_t key, const val& e) { scopes_.back().remembered[key] = e; }
    [[nodiscard]] const val* recall(std::int64_t key) const;
    /// What `body` remembers is forgotten afterwards, though its statements join the current block.
    void forgetting(const action& body);

    block finish();

private:
    struct scope {
        block statements;
        std::unordered_multimap<std::size_t, std::pair<val, val>> names; ///< expression and name, by hash
        std::unordered_map<std::int64_t, val> remembered;
    };

    val fresh(std::string_view stem, symbol named, dtype type, int width);
    block nested(const action& body);

    std::vector<scope> scopes_;
    block of_group_;
    std::unordered_map<std::string, int> taken_names_;
};

} // namespace fusel::detail::loops
