#include "program/form.hpp"

#include "ir/op_table.hpp"
#include "ir/shapes.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// A GPU's kernels rely on where an element lies within this many bytes.
constexpr int aligned_bytes = 16;

bool has_snippet(const signature& key) {
    return std::ranges::any_of(decode(key).nodes, [](const term& t) {
        const auto* elementwise = t.get()->as<prim::elementwise>();
        return elementwise != nullptr && is_snippet(elementwise->operation);
    });
}

footprint elements_at(const form_access& a, std::int64_t offset) {
    return footprint_of(a.first.shape, a.first.strides, offset);
}

} // namespace

form::form(const signature& key, const bindings& bound, std::span<const std::optional<dims>> arrays,
           plan_cache& plans)
    : buffers(bound.buffers.size()), scalars(bound.scalars.size()), first_plan(plans.get(key)),
      source_hash(std::hash<std::string>{}(first_plan->steps.programs[0].text)),
      may_not_build(has_snippet(key) || has_transform(first_plan->steps)), plans_(plans),
      can_move_(!first_plan->calls_library) {
    for (const access_site& site : bound.sites) {
        const destination at = key.layout_at(site);
        const dims& shape = site.elements->shape;
        const bool is_whole = site.writes && at.replaceable == element_count(shape);
        accesses.push_back({site.word,
                            at.buffer,
                            {shape, at.strides, at.offset},
                            size_of(site.elements->type),
                            site.writes,
                            is_whole,
                            at.replaceable != 0 ? arrays[at.buffer] : std::nullopt});
        reach_ = std::max(reach_, elements_at(accesses.back(), 0).highest());
        leaders_.push_back(std::ranges::find(accesses, at.buffer, &form_access::buffer) - accesses.begin());
    }
    has_moved_.resize(accesses.size());
}

void form::note(std::span<const std::int64_t> offsets) {
    if (seen_.size() <= most_fixed) {
        if (std::ranges::any_of(seen_,
                                [&](const auto& each) { return std::ranges::equal(each.first, offsets); }))
            return;
        seen_.emplace_back(offset_list(offsets.begin(), offsets.end()), nullptr);
    }
    const auto moved_by = [&](std::size_t i) { return offsets[i] - accesses[i].first.offset; };
    const auto is_known = [&](std::size_t i) {
        return moved_by(i) == moved_by(leaders_[i]) && (has_moved_[i] || moved_by(i) == 0);
    };
    std::size_t known = 0;
    while (known < accesses.size() && is_known(known))
        ++known;
    if (known == accesses.size())
        return;
    std::map<std::pair<std::size_t, std::int64_t>, std::size_t> parted;
    for (std::size_t i = 0; i < accesses.size(); ++i) {
        leaders_[i] = parted.try_emplace({leaders_[i], moved_by(i)}, i).first->second;
        has_moved_[i] = has_moved_[i] || moved_by(i) != 0;
    }
    moving_.clear();
}

/// A buffer in which an output meets an access that does not move with it; -1 if there are several.
std::optional<std::int64_t> form::clash_among(std::span<const std::int64_t> offsets) const {
    std::optional<std::int64_t> found;
    for (std::size_t i = 0; i < accesses.size(); ++i)
        for (std::size_t j = 0; j < accesses.size() && accesses[i].writes; ++j)
            if (const form_access& output = accesses[i];
                accesses[j].buffer == output.buffer && leaders_[j] != leaders_[i] && found != output.buffer &&
                overlap(elements_at(output, offsets[i]), elements_at(accesses[j], offsets[j]))) {
                if (found || !output.is_whole)
                    return -1;
                found = output.buffer;
            }
    return found;
}

std::shared_ptr<const placement> form::place(std::span<const std::int64_t> offsets) {
    if (const std::optional<std::int64_t> clash = is_moving() ? clash_among(offsets) : -1;
        clash != -1 && index_type(std::ranges::max(offsets) + reach_) == dtype::i32) {
        scratch_.clear();
        for (std::size_t i = 0; i < accesses.size(); ++i) {
            const form_access& a = accesses[i];
            const bool is_lone =
                element_count(a.first.shape) == 1 && std::ranges::count(leaders_, leaders_[i]) == 1;
            const int alignment = plans_.profile().gpu && !is_lone ? aligned_bytes / a.element_bytes : 1;
            scratch_.push_back(a.first.offset + floor_mod(offsets[i] - a.first.offset, alignment));
        }
        scratch_.push_back(clash.value_or(-1));
        std::shared_ptr<const placement>& known = moving_[scratch_];
        if (known == nullptr)
            known = make(std::span(scratch_).first(accesses.size()), true, clash);
        // Each residue of each operand has a plan, and so many would not pay.
        constexpr std::size_t most_plans = 256;
        can_move_ = !known->alone->calls_library && moving_.size() <= most_plans;
        if (can_move_)
            return known;
    }
    for (auto& [fixed, known] : seen_)
        if (std::ranges::equal(fixed, offsets))
            return known != nullptr ? known : known = make(offsets, false, {});
    return make(offsets, false, {});
}

std::shared_ptr<const placement> form::make(std::span<const std::int64_t> offsets, bool moves,
                                            std::optional<std::int64_t> renamed) {
    static constinit std::atomic<std::uint64_t> serial = 0;
    auto made = std::make_shared<placement>(placement{++serial, nullptr, {}});
    std::vector<placement::operand>& operands = made->operands;
    std::vector<relocation> changes;
    for (std::size_t i = 0; i < accesses.size(); ++i) {
        const form_access& a = accesses[i];
        const bool is_renamed = a.writes && a.buffer == renamed;
        auto own = std::ranges::find_if(operands, [&](const placement::operand& o) {
            return o.buffer == a.buffer && o.renamed == is_renamed &&
                   (!moves || leaders_[o.leader] == leaders_[i]);
        });
        if (own == operands.end())
            own = operands.insert(own, {a.buffer, i, offsets[i], moves && has_moved_[i], false, is_renamed});
        own->written |= a.writes;
        own->lowest = std::min(own->lowest, elements_at(a, offsets[i]).lowest());
        own->highest = std::max(own->highest, elements_at(a, offsets[i]).highest());
        if (a.array && !own->moves)
            own->array = a.array;
        changes.push_back({a.word, own - operands.begin(), offsets[i], a.first.shape.size(), own->moves});
    }
    for (std::size_t i = 0; i < accesses.size(); ++i)
        if (changes[i].moves ||
            std::ranges::count(operands, accesses[i].buffer, &placement::operand::buffer) > 1) {
            changes[i].pins_memory = accesses[i].writes;
            operands[changes[i].buffer].array.reset();
        }
    made->alone = plans_.get(relocated(first_plan->key, changes));
    return made;
}

} // namespace fusel::detail
