// Stores: whole vectors wherever the lanes, or the stores of one point, lie together in memory.
#include "nest/stores.hpp"

#include "ir/op_table.hpp"
#include "nest/addresses.hpp"
#include "nest/records.hpp"
#include "nest/values.hpp"

#include <algorithm>

namespace fusel::detail::nest {
namespace {

class store_writer {
public:
    store_writer(frame& f, std::span<const local_bins> bins) : f_(f), lanes_(f.here.lanes), bins_(bins) {}

    // Every value is computed before the first store, since a store may overwrite what another output reads.
    void run(const std::vector<store>& stores) {
        for (const store& s : stores) {
            const val value = f_.out.let("value", splat(value_of(f_, s.value), lanes_.width));
            const val wanted = s.only_if ? value_of(f_, *s.only_if) : 1;
            pending_.push_back(
                {&s, value, wanted,
                 bins_.empty() ? locate(f_, s.at, s.buffer) : locate(f_, {0, s.at.terms}, no_buffer)});
        }
        if (!lanes_.count.is_set())
            leave_records();
        for (const pending_store& each : pending_)
            write(each);
        for (const auto& lane : by_lane_)
            f_.when(lanes_.validity(lane.first), [&] {
                for (const action& write_part : lane.second)
                    write_part();
            });
    }

private:
    struct pending_store {
        const store* of;
        val value;
        val wanted;
        address a;
    };

    void leave_records() {
        for (const waiting_record& record : f_.records) {
            vals values;
            for (const std::size_t field : record.of.fields) {
                values.push_back(pending_[field].value);
                pending_[field].of = nullptr;
            }
            leave_record(f_, record, pending_[record.of.fields[0]].a.at(f_, 0), values);
        }
        std::erase_if(pending_, [](const pending_store& p) { return p.of == nullptr; });
    }

    val element(const pending_store& p, int lane, std::int64_t further = 0) {
        return f_.parameters.buffer(p.of->buffer, p.value->type)[p.a.at(f_, lane) + further];
    }

    [[nodiscard]] bool is_atomic(const pending_store& p) const {
        return p.of->how != update::replace &&
               (f_.k.scatter == scatter_method::atomic || (!bins_.empty() && f_.s.group > 1));
    }

    void write(const pending_store& p) {
        prefetch(f_, p.of->buffer, p.of->at, p.value->type);
        const bool together = bins_.empty() && !is_atomic(p) && p.wanted->width == 1;
        const bool replaces = p.of->how == update::replace;
        // The steps of a fold are too many for one vector, so they are cut into aligned ones as records are.
        if (together && p.a.stride == 1 && lanes_.run > 1 && !f_.lanes.are_steps)
            f_.when(p.wanted, [&] { write_runs(p); });
        else if (together && p.a.stride == 1 && replaces && lanes_.count.is_set() && !f_.profile.gpu)
            f_.when(p.wanted, [&] {
                f_.out.run(builtin::store_first, {element(p, 0), p.value, lanes_.count});
            });
        else if (!p.of->scatters && !p.a.varying.is_set())
            write_records(p);
        else if (!f_.profile.gpu && p.of->only_if && replaces && p.a.varying.is_set() && lanes_.is_full())
            f_.out.run(builtin::store_chosen, {f_.parameters.buffer(p.of->buffer, p.value->type), p.value,
                                               p.a.varying + p.a.base, splat(p.wanted, lanes_.width)});
        else
            for (int lane = 0; lane < lanes_.width; ++lane)
                write_lane(p, lane);
    }

    void write_runs(const pending_store& p) {
        const dtype type = p.value->type;
        const bool aligned = f_.profile.gpu && alignment_of(f_, p.of->at, type) >= lanes_.run &&
                             p.of->at.offset % lanes_.run == 0;
        if (lanes_.moved.is_set())
            return f_.out.run(builtin::store_realigned, {element(p, 0), p.value, lanes_.moved});
        for (int lane = 0; lane < lanes_.width; lane += lanes_.run)
            f_.when(lanes_.validity(lane), [&] {
                val part = lanes_of(p.value, lane, lanes_.run);
                if (p.of->how != update::replace)
                    part = f_.out.let("updated",
                                      loops::apply(combining_op(p.of->how), type,
                                                   {f_.out.let("old", call(builtin::load, type, lanes_.run,
                                                                           {element(p, lane)})),
                                                    part}));
                f_.out.run(f_.s.has<step::stream_stores>() ? builtin::store_streaming
                           : aligned                       ? builtin::store_aligned
                                                           : builtin::store,
                           {element(p, lane), part});
            });
    }

    /// Writes `first` together with the later stores that are its neighbours, unless an earlier one has.
    void write_records(const pending_store& first) {
        const store& s = *first.of;
        const auto is_neighbour = [&](const pending_store& other) {
            return other.of->buffer == s.buffer && other.of->at.terms == s.at.terms &&
                   f_.here.near->anchor_of(s.buffer, other.of->at) == f_.here.near->anchor_of(s.buffer, s.at);
        };
        if (&*std::ranges::find_if(pending_, is_neighbour) != &first)
            return;
        // A stride that is a parameter says nothing about which elements adjoin.
        const int run = first.a.stride != 0 && first.a.step.is(first.a.stride) ? lanes_.run : 1;
        for (int start = 0; start < first.a.width; start += run) {
            std::map<std::int64_t, val> by_offset;
            for (const pending_store& p : pending_)
                for (int lane = 0; lane < run && is_neighbour(p); ++lane)
                    by_offset[p.of->at.offset + lane * first.a.stride] = lanes_of(p.value, start + lane);
            const action write_part = [=, this, &first] { write_elements(first, start, by_offset); };
            lanes_.count.is_set() ? by_lane_[start].push_back(write_part)
                                  : f_.when(lanes_.validity(start), write_part);
        }
    }

    void write_elements(const pending_store& first, int start, const std::map<std::int64_t, val>& by_offset) {
        const affine& at = first.of->at;
        const std::int64_t shift = start % lanes_.run * first.a.stride; // from the start of its run
        const int widest =
            f_.profile.gpu ? alignment_of(f_, at, first.value->type) : 64 / size_of(first.value->type);
        for (auto next = by_offset.begin(); next != by_offset.end();) {
            const std::int64_t offset = next->first;
            const auto fits = [&](int width) {
                const auto last = by_offset.find(offset + width - 1);
                return last != by_offset.end() && std::distance(next, last) == width - 1 &&
                       (!f_.profile.gpu || (offset + shift) % width == 0);
            };
            int width = std::min(widest, 16);
            while (width > 1 && !fits(width))
                width /= 2;
            vals parts;
            while (std::ssize(parts) < width)
                parts.push_back(next++->second);
            const val where = element(first, start, offset - at.offset);
            width == 1 ? f_.out.assign(where, parts[0])
                       : f_.out.run(f_.profile.gpu ? builtin::store_aligned : builtin::store,
                                    {where, vector_of(parts)});
        }
    }

    void write_lane(const pending_store& p, int lane) {
        val update = lanes_of(p.value, lane);
        val where;
        if (bins_.empty()) {
            where = element(p, lane);
        } else {
            const auto& [array, copies, own_copy] = bins_[&p - pending_.data()];
            where = array[p.a.at(f_, lane) * copies + own_copy];
            update =
                update->type == dtype::b8 ? convert(update, dtype::i32) & 1 : convert(update, array->type);
        }
        f_.when(lanes_.validity(lane) && lanes_of(p.wanted, lane), [&] {
            if (is_atomic(p))
                return f_.out.run(atomic_for(p.of->how), {where, update});
            f_.out.assign(where, p.of->how == update::replace
                                     ? update
                                     : loops::apply(combining_op(p.of->how), where->type, {where, update}));
        });
    }

    frame& f_;
    lane_set lanes_;
    std::span<const local_bins> bins_;
    std::vector<pending_store> pending_;
    /// At a ragged end all stores share one branch for each lane, since thousands take minutes to build.
    std::map<int, std::vector<action>> by_lane_;
};

} // namespace

builtin atomic_for(update how) {
    return how == update::add   ? builtin::atomic_add
           : how == update::min ? builtin::atomic_min
                                : builtin::atomic_max;
}

std::vector<store> stores_of(const kernel& k, bool in_pass) {
    std::vector<store> chosen;
    std::ranges::copy_if(k.stores, std::back_inserter(chosen),
                         [&](const store& s) { return s.in_pass == in_pass; });
    return chosen;
}

void write_stores(frame& f, const std::vector<store>& stores, std::span<const local_bins> bins) {
    store_writer(f, bins).run(stores);
}

void write_results(frame& f, const std::vector<store>& results, std::span<const local_bins> bins) {
    for_each_region(f, {}, results, [&](const value_list&, const std::vector<store>& stores) {
        write_stores(f, stores, bins);
    });
}

} // namespace fusel::detail::nest
