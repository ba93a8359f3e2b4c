#include "runtime/known_statements.hpp"

#include "ir/per_thread.hpp"
#include "runtime/storage.hpp"

#include <algorithm>
#include <list>
#include <unordered_map>

namespace fusel::detail {
namespace {

bool is_ordinary(const storage* memory) {
    return memory != nullptr && memory->borrowed == nullptr && memory->split == nullptr && !memory->is_lost &&
           !memory->is_withheld_from_this_thread() &&
           !rule_scope::is_after_call(memory->stamp.load(std::memory_order_relaxed));
}

bool needs_no_graph(const formula_call& call, const region& target) {
    const auto is_current = [](const node* load) {
        return is_ordinary(load->memory.get()) &&
               load->memory->version.load(std::memory_order_relaxed) == load->version;
    };
    return is_ordinary(target.memory.get()) && !target.memory->exposed.load(std::memory_order_relaxed) &&
           std::ranges::all_of(call.loads, is_current);
}

/// Among the buffers of the call. Any other is one past them.
std::size_t place_of(const storage* memory, const formula_call& call) {
    return std::ranges::find(call.leaders, memory, [](const node* load) { return load->memory.get(); }) -
           call.leaders.begin();
}

/// Whether fitting the call to its target left its scalars in their slots, and it reads only its arguments.
bool binds_as_its_call(const formula_call& call, const bindings& statement) {
    signature unused;
    bindings of_call;
    encode({&call.graph(), 1}, unused, of_call);
    return statement.arguments == of_call.arguments &&
           std::ranges::all_of(statement.loads, [&](const node* load) {
               return place_of(load->memory.get(), call) < call.leaders.size();
           });
}

std::int64_t offset_in_parts(const region& target) {
    return is_complex(target.type) ? 2 * target.offset : target.offset;
}

class known_statement {
public:
    known_statement(const formula_call& call, const region& target, const encoded_statement& made)
        : type_(target.type), shape_(target.shape), strides_(target.strides), bytes_(target.memory->bytes),
          target_place_(place_of(target.memory.get(), call)), math_(current_math_mode()), encoded_(made) {
        static constinit std::atomic<std::uint64_t> serials = 0;
        encoded_.key.serial = ++serials;
        bindings& bound = encoded_.bound;
        bound.loads.clear();
        bound.arguments.clear();
        for (const storage* memory : bound.buffers)
            places_.push_back(place_of(memory, call));
        for (access_site& site : bound.sites) {
            const std::size_t place = places_[made.key.words[site.word - 1]];
            offsets_.push_back({place, made.key.words[site.word] - base_of(site, place, call, target)});
            site.elements =
                outlines_.emplace_back(make_node(prim::unset{}, site.elements->type, site.elements->shape))
                    .get();
        }
    }

    [[nodiscard]] bool writes_like(const formula_call& call, const region& target) const {
        return target.type == type_ && target.shape == shape_ && target.strides == strides_ &&
               target.memory->bytes == bytes_ && place_of(target.memory.get(), call) == target_place_ &&
               current_math_mode() == math_;
    }

    encoded_statement& bound_to(const formula_call& call, const region& target) {
        bindings& bound = encoded_.bound;
        for (std::size_t i = 0; i < places_.size(); ++i)
            bound.buffers[i] =
                (places_[i] == target_place_ ? target.memory : call.leaders[places_[i]]->memory).get();
        for (std::size_t i = 0; i < offsets_.size(); ++i)
            encoded_.key.words[bound.sites[i].word] =
                offsets_[i].beyond_base + base_of(bound.sites[i], offsets_[i].place, call, target);
        std::copy_n(call.scalars.data(), call.scalars.size(), bound.scalars.data());
        return encoded_;
    }

private:
    struct site_offset {
        std::size_t place;
        std::uint64_t beyond_base;
    };

    static std::int64_t base_of(const access_site& site, std::size_t place, const formula_call& call,
                                const region& target) {
        return site.writes ? offset_in_parts(target) : call.leaders[place]->as<prim::load>()->offset;
    }

    // All else that the signature depends on.
    dtype type_;
    dims shape_;
    dims strides_;
    std::int64_t bytes_;
    std::size_t target_place_;
    math_mode math_;

    encoded_statement encoded_;
    std::vector<std::size_t> places_; ///< of its buffers
    std::vector<site_offset> offsets_;
    std::vector<term> outlines_; ///< the type and shape at each site, with no share in any array
};

struct known_statements {
    static constexpr std::size_t most = 1024;
    static constexpr std::size_t most_targets = 16;

    std::unordered_map<std::uint64_t, std::list<known_statement>> by_call;
    std::size_t count = 0;
};

} // namespace

encoded_statement* recall_statement(const formula_call& call, const region& target) {
    auto* const known = of_this_thread<known_statements>();
    if (known == nullptr || !needs_no_graph(call, target))
        return nullptr;
    if (const auto found = known->by_call.find(call.serial); found != known->by_call.end())
        for (known_statement& each : found->second)
            if (each.writes_like(call, target))
                return &each.bound_to(call, target);
    return nullptr;
}

void remember_statement(const formula_call& call, const region& target, const encoded_statement& made) {
    auto* const known = of_this_thread<known_statements>();
    if (known == nullptr || !needs_no_graph(call, target) || !binds_as_its_call(call, made.bound))
        return;
    if (++known->count > known_statements::most)
        *known = {{}, 1};
    std::list<known_statement>& targets = known->by_call[call.serial];
    targets.emplace_front(call, target, made);
    if (targets.size() > known_statements::most_targets)
        targets.pop_back();
}

} // namespace fusel::detail
