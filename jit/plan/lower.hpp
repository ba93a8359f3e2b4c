// From graph nodes to a kernel: every node is evaluated at a symbolic index, which views rewrite on the way
// down.
#pragma once

#include "ir/profile.hpp"
#include "ir/signature.hpp"
#include "kernel/kernel.hpp"

#include <string_view>
#include <unordered_map>
#include <vector>

namespace fusel::detail {

/// The planner's decisions so far: nodes that now stand for something else, such as the load of a temporary.
class substitutions {
public:
    /// On top of those of `earlier`.
    explicit substitutions(const substitutions* earlier = nullptr) : earlier_(earlier) {}

    void replace(const node& original, term by) {
        map_.insert_or_assign(&original, entry{share(original), std::move(by)});
    }
    [[nodiscard]] const node& resolve(const node& n) const;

private:
    struct entry {
        term original; // keeps the key's address from being reused
        term replacement;
    };
    const substitutions* earlier_;
    std::unordered_map<const node*, entry> map_;
};

struct write {
    term value;
    destination target;
    /// The value is a scatter whose base is in the target already, and only its updates remain.
    bool updates_only = false;
    /// The value has the shape of the elements of a reduction that the other writes need, and is written in
    /// its loop.
    bool in_pass = false;
    /// It is written along each row before the other writes walk that row, and read it.
    bool is_early = false;
};

std::vector<const node*> values_of(std::span<const write> writes);

/// A node that has to be stored before the kernel can be built.
struct obstacle {
    const node* what;
    std::string_view why;
};

struct lowering {
    kernel result;
    std::vector<obstacle> obstacles;
    bool too_large = false;
    bool outgrew = false; ///< it is too large, or its obstacle is what made it so
    /// The nodes that could be stored, with the values that they became.
    std::vector<std::pair<const node*, value_list>> instances;
};

struct lowering_rules {
    const substitutions& known;
    const device_profile& profile;
    math_mode math;
    const std::set<std::int64_t>& moving;
};

term load_of(const destination& from, const term& like);

/// The shape that the kernel of `w` runs over.
dims domain_of(const write& w);

/// All writes but those `in_pass` have one domain. Their stores come in turn, once or several times over. The
/// kernel is usable only if there is no obstacle and it is not too large.
lowering lower(std::span<const write> writes, scatter_method method, const lowering_rules& rules);

} // namespace fusel::detail
