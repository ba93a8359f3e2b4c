#include "transform/forwarding.hpp"

#include "front/syntax.hpp"
#include "ir/window.hpp"
#include "transform/overlay.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace fusel::detail {
namespace {

struct cannot_forward {
    std::string_view why;
};

struct forwarded_write {
    window place;
    term value;
    fate is;
    std::int64_t replaceable;

    [[nodiscard]] bool is_whole() const { return replaceable == element_count(place.shape); }
};

/// The array after `w`.
term after_write(const term& before, const forwarded_write& w, const window& array) {
    const std::optional<axis_map> map = map_within(w.place, array);
    if (!map || !is_box(*map, array.shape.size()))
        throw cannot_forward{"a write that is not a box of its array meets another part of that array"};
    return overlaid(before, array.shape, w.value, *map);
}

/// A buffer after the statements so far.
class buffer_contents {
public:
    buffer_contents(std::int64_t number, const std::optional<dims>& shape) : number_(number) {
        if (shape)
            array_ = window{*shape, row_major_strides(*shape)};
    }

    void write(forwarded_write next) {
        std::erase_if(writes_, [&](const forwarded_write& old) {
            const bool is_covered = next.is_whole() || map_within(old.place, next.place).has_value();
            if (old.is == fate::checked && overlap(old.place.elements(), next.place.elements()))
                throw cannot_forward{"it overwrites a result whose indices are checked"};
            return is_covered;
        });
        writes_.push_back(std::move(next));
        whole_.reset();
    }

    term read(const window& wanted, dtype type) {
        const auto last = std::find_if(writes_.rbegin(), writes_.rend(), [&](const forwarded_write& w) {
            return overlap(w.place.elements(), wanted.elements());
        });
        if (last == writes_.rend())
            return load(wanted, type);
        if (std::optional<term> part = part_of(last->value, last->place, wanted))
            return *part;
        if (!whole_)
            whole_ = laid_together(writes_);
        if (std::optional<term> part = part_of(*whole_, array(), wanted))
            return *part;
        throw cannot_forward{"it reads a result through a view that is not a slice of it"};
    }

    /// Returns whether `widens` made a difference.
    bool add_outputs(std::vector<statement::output>& outputs, bool widens) const {
        std::vector<forwarded_write> kept;
        std::ranges::copy_if(writes_, std::back_inserter(kept),
                             [](const forwarded_write& w) { return w.is != fate::dropped; });
        std::int64_t written = 0;
        bool overlaps = false;
        for (const forwarded_write& w : kept) {
            written += element_count(w.place.shape);
            for (const forwarded_write& earlier : std::span(kept.data(), &w))
                overlaps |= overlap(earlier.place.elements(), w.place.elements());
        }
        const bool is_checked = std::ranges::count(kept, fate::checked, &forwarded_write::is) != 0;
        if (overlaps && is_checked)
            throw cannot_forward{"it overwrites a result whose indices are checked"};
        const bool widened = widens && !overlaps && !is_checked && array_ && !kept.empty() &&
                             !kept[0].is_whole() && 2 * written > element_count(array_->shape);
        if (overlaps || widened)
            outputs.push_back({laid_together(kept), {number_, 0, array().strides, kept[0].replaceable}});
        else
            for (const forwarded_write& w : kept)
                outputs.push_back({w.value, {number_, w.place.offset, w.place.strides, w.replaceable}});
        return widened;
    }

private:
    static std::optional<term> part_of(const term& value, const window& place, const window& wanted) {
        if (wanted == place)
            return value;
        if (const std::optional<axis_map> map = map_within(wanted, place))
            return remap(value, *map);
        const window line{element_count(place.shape), 1, place.offset};
        const std::optional<axis_map> run = map_within({element_count(wanted.shape), 1, wanted.offset}, line);
        if (run && is_contiguous(place.shape, place.strides) && is_contiguous(wanted.shape, wanted.strides))
            return reshape(remap(reshape(value, line.shape), *run), wanted.shape);
        return std::nullopt;
    }

    [[nodiscard]] const window& array() const {
        if (!array_)
            throw cannot_forward{"a part of a complex array or a moving slice meets another part of it"};
        return *array_;
    }

    [[nodiscard]] term load(const window& from, dtype type) const {
        return make_node(prim::load{number_, from.offset, from.strides}, type, from.shape);
    }

    [[nodiscard]] term laid_together(std::span<const forwarded_write> writes) const {
        term all = load(array(), writes[0].value.type());
        for (const forwarded_write& w : writes)
            all = after_write(all, w, array());
        return all;
    }

    std::int64_t number_;
    std::optional<window> array_;
    std::vector<forwarded_write> writes_;
    std::optional<term> whole_; ///< once a read has needed it
};

void add_member(const member& m, std::vector<buffer_contents>& buffers) {
    std::unordered_map<const node*, term> copies;
    for (const term& t : m.what->nodes) {
        const node& n = *t.get();
        term_list inputs;
        for (const term& input : n.inputs)
            inputs.push_back(copies.at(input.get()));
        if (const auto* load = n.as<prim::load>(); load != nullptr && element_count(n.shape) == 0)
            copies[&n] = make_node(prim::unset{}, n.type, n.shape);
        else if (load != nullptr)
            copies[&n] =
                buffers[m.buffers[load->buffer]].read({n.shape, load->strides, load->offset}, n.type);
        else if (const auto* argument = n.as<prim::argument>())
            copies[&n] = make_node(prim::argument{m.first_scalar + argument->slot}, n.type, n.shape);
        else
            copies[&n] = make_node(n.is, n.type, n.shape, std::move(inputs));
    }
    for (std::size_t i = 0; i < m.outputs.size(); ++i) {
        const auto& [value, target] = m.what->outputs[i];
        buffers[m.buffers[target.buffer]].write({{value.shape(), target.strides, target.offset},
                                                 copies.at(value.get()),
                                                 m.outputs[i],
                                                 target.replaceable});
    }
}

} // namespace

merger forward(std::span<const member> members, std::span<const std::optional<dims>> shapes) {
    std::vector<buffer_contents> buffers;
    for (const std::optional<dims>& shape : shapes)
        buffers.emplace_back(std::ssize(buffers), shape);
    statement common{.buffers = std::ssize(buffers), .math = members[0].what->math};
    merger result;
    try {
        for (const member& m : members) {
            if (m.what->math != common.math)
                throw cannot_forward{"the math mode changes"};
            add_member(m, buffers);
            for (const std::int64_t own : m.what->moving)
                common.moving.insert(m.buffers[own]);
        }
        for (const bool widens : {false, true}) {
            statement way = common;
            bool differs = !widens;
            for (const buffer_contents& each : buffers)
                differs |= each.add_outputs(way.outputs, widens);
            if (differs)
                result.ways.push_back(std::move(way));
        }
    } catch (const cannot_forward& refusal) {
        result.obstacle = refusal.why;
    }
    return result;
}

} // namespace fusel::detail
