#include "program/block.hpp"

#include <algorithm>

namespace fusel::detail {

void statement_block::assign(const recording& all, std::span<const live_statement> statements) {
    items.clear(), buffers.clear(), scalars.clear(), key.clear(), numbers_.clear();
    bool shares_arrays = false;
    for (const live_statement& s : statements) {
        const recording::entry& e = all[s.number];
        const std::span<const std::int64_t> offsets = all.offsets_of(e);
        item& added = items.emplace_back(item{&s, e.is->place(offsets), numbers_.size(), scalars.size()});
        std::ranges::copy(all.scalars_of(e), std::back_inserter(scalars));
        key.push_back(added.placed->serial);
        for (const placement::operand& o : added.placed->operands) {
            const buffer_place own{all.arrays_of(e)[o.buffer], offsets[o.leader] - o.offset, &o, o.renamed};
            auto known = buffers.begin();
            for (; known != buffers.end(); ++known) {
                if (known->array != own.array)
                    continue;
                // Moving operands of one statement stay apart even where they happen to meet.
                if (known->shift == own.shift && (o.moves ? known->as == &o : !known->as->moves) &&
                    !o.renamed && !known->as->renamed)
                    break;
                shares_arrays = true;
            }
            numbers_.push_back(known - buffers.begin());
            key.push_back(numbers_.back());
            if (known == buffers.end())
                buffers.push_back(own);
        }
        if (shares_arrays)
            added.earliest_partner = earliest_partner_of(added);
        key.push_back(added.earliest_partner);
        for (const std::size_t life : s.lives)
            key.push_back(std::min(life, statements.size() + 1 - items.size()));
    }
}

std::size_t statement_block::earliest_partner_of(const item& last) const {
    const auto clash = [&](const item& earlier) {
        for (std::size_t i = 0; i < last.placed->operands.size(); ++i)
            for (std::size_t j = 0; j < earlier.placed->operands.size(); ++j) {
                const placement::operand& a = last.placed->operands[i];
                const placement::operand& b = earlier.placed->operands[j];
                const buffer_place& at_a = buffers[buffers_of(last)[i]];
                const buffer_place& at_b = buffers[buffers_of(earlier)[j]];
                if (a.renamed || b.renamed)
                    return true;
                if (&at_a == &at_b || at_a.array != at_b.array || !(a.written || b.written))
                    continue;
                if (!a.moves || !b.moves ||
                    (a.lowest + at_a.shift <= b.highest + at_b.shift &&
                     b.lowest + at_b.shift <= a.highest + at_a.shift))
                    return true;
            }
        return false;
    };
    std::size_t earliest = items.size() - 1;
    while (earliest > 0 && !clash(items[earliest - 1]))
        --earliest;
    return earliest;
}

} // namespace fusel::detail
