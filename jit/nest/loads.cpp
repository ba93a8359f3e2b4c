// Loads: whole vectors wherever the lanes, or the neighbours of an element, lie together in memory.
#include "ir/shapes.hpp"
#include "nest/addresses.hpp"
#include "nest/values.hpp"

#include <algorithm>

namespace fusel::detail::nest {
namespace {

class loader {
public:
    loader(frame& f, const value& v)
        : f_(f), v_(v), lanes_(f.here.lanes), array_(f.parameters.buffer(v.immediate, v.type)),
          a_(locate(f, v.at, v.immediate)), written_(f.parameters.is_written(v.immediate)) {}

    val run() {
        if (a_.varying.is_set())
            return scattered();
        if (lanes_.count.is_set() && a_.stride != 0)
            return a_.stride == 1 && !f_.profile.gpu
                       ? call(builtin::load_first, v_.type, a_.width, {element(0), lanes_.count})
                       : lane_by_lane();
        if (a_.stride == -1 && lanes_.run == a_.width)
            return lanes_of(f_.out.let("x", vector(builtin::load, element(a_.width - 1), a_.width)),
                            a_.width - 1, a_.width, -1);
        const int run = a_.stride == 0 ? 1 : lanes_.run;
        vals parts;
        for (int lane = 0; lane < a_.width; lane += run)
            parts.push_back(f_.profile.gpu ? run_on_gpu(lane, run) : run_on_cpu(lane, run));
        return vector_of(parts);
    }

private:
    val element(int lane, std::int64_t further = 0) { return array_[a_.at(f_, lane) + further]; }

    [[nodiscard]] val vector(builtin how, const val& first, int width) const {
        return call(how, v_.type, width, {first});
    }

    val lane_by_lane(int first = 0, int count = 0) {
        // A CPU's gather instruction takes several times as long as the loads that it would stand for.
        const bool might_be_gathered = !f_.profile.gpu && count >= 4 && size_of(v_.type) >= 4;
        vals parts;
        for (int lane = first; lane < first + (count == 0 ? a_.width : count); ++lane)
            parts.push_back(might_be_gathered ? vector(builtin::load_lane, element(lane), 1) : element(lane));
        return vector_of(parts);
    }

    // Borders and reshapes compute their addresses, but those are consecutive everywhere but at the seams.
    val scattered() {
        if (f_.profile.gpu)
            return lane_by_lane();
        if (val whole = across_border(); whole.is_set())
            return whole;
        const bool from_data = std::ranges::any_of(v_.at.terms, [&](const affine::summand& term) {
            return f_.width_of(term.atom) > 1 && f_.k.comes_from_data(term.atom);
        });
        return call(from_data ? builtin::gather : builtin::load_near, v_.type, a_.width,
                    {array_, a_.varying + a_.base});
    }

    /// Lanes that cross one border of a row come from whole vectors, which reach into the neighbouring rows.
    val across_border() {
        using enum border_mode;
        const auto varies = [&](const affine::summand& term) { return f_.width_of(term.atom) > 1; };
        const affine::summand along = *std::ranges::find_if(v_.at.terms, varies);
        const value border = f_.k.values[along.atom];
        const int width = a_.width;
        if (written_ || std::ranges::count_if(v_.at.terms, varies) != 1 || along.coefficient != 1 ||
            border.code != opcode::border || border.mode() == reflect || border.mode() == reflect_far ||
            border.limit < width || !lanes_.is_full() || lanes_.run != width)
            return {};
        const address unbordered = locate(f_, border.at, no_buffer);
        if (unbordered.stride != 1)
            return {};

        const val n = f_.size("limit", border.limit, {border.depends});
        const val size = f_.parameters.place("size", f_.k.known_sizes.at(v_.immediate), v_.immediate);
        const val numbers = loops::lane_numbers(f_.index, width);
        const auto from = [&](const val& start) {
            return f_.out.let("x",
                              call(builtin::load_within, v_.type, width, {array_, a_.base + start, size}));
        };
        const val first = f_.out.let("index", unbordered.at(f_, 0));
        if (border.mode() == wrap || border.mode() == wrap_far) {
            const val head = f_.out.let("at", brought_within(f_, border, first));
            const val last =
                f_.out.let("at", brought_within(f_, border, f_.out.let("index", first + (width - 1))));
            return select(numbers < n - head, from(head), from(last - (width - 1)));
        }
        const footprint range = f_.k.footprint_of(border.at);
        const bool may_miss = range.lowest() <= -width || range.highest() >= border.limit + width - 1;
        val lanes = from(may_miss ? select(first >= 1 - width && first < n, first, 0) : first);
        if (range.lowest() < 0)
            lanes = select(numbers < 0 - first, splat(array_[a_.base], width), lanes);
        if (range.highest() >= border.limit)
            lanes = select(numbers < n - first, lanes, splat(array_[a_.base + (n - 1)], width));
        return lanes;
    }

    /// Whether some lane of some load of this run wants the element at `offset`.
    [[nodiscard]] bool is_wanted(std::int64_t offset, int run) const {
        for (int lane = 0; lane < run; ++lane)
            if (f_.here.near->loads(v_.immediate, {offset - lane * a_.stride, v_.at.terms}))
                return true;
        return false;
    }

    /// Whether the aligned `width` elements from `first` on are worth loading at once, and safe to.
    [[nodiscard]] bool suits_window(std::int64_t first, int width, int run) const {
        int wanted = 0;
        for (int i = 0; i < width; ++i)
            wanted += is_wanted(first + i, run) ? 1 : 0;
        const std::int64_t size = f_.k.known_sizes.at(v_.immediate);
        const bool in_bounds =
            size % width == 0 || f_.k.footprint_of({first + width - 1, v_.at.terms}).highest() < size;
        return wanted == width ||
               (f_.specialised && !written_ && in_bounds && wanted > 1 && 2 * wanted >= width);
    }

    // Only a GPU gains by alignment, so a CPU's source does not depend on it. Each lane comes from the widest
    // aligned window around it, which its neighbours share.
    val run_on_gpu(int first_lane, int run) {
        const int widest = alignment_of(f_, v_.at, v_.type);
        const int piece = std::min(run, 16 / size_of(v_.type)); // of the run, that one load can bring
        if (a_.stride == 1 && run > 1 && (widest < piece || (v_.at.offset % piece != 0 && !f_.specialised)))
            return vector(builtin::load, element(first_lane), run);
        vals parts;
        for (int lane = 0; lane < run; ++lane) {
            const std::int64_t offset = v_.at.offset + lane * a_.stride;
            int width = widest;
            while (width > 1 && !suits_window(offset - floor_mod(offset, width), width, run))
                width /= 2;
            const auto place = static_cast<int>(floor_mod(offset, width));
            const bool streams = f_.s.has<step::stream_loads>() && a_.stride == 1 && !written_ &&
                                 width * size_of(v_.type) == 16;
            parts.push_back(
                width == 1
                    ? element(first_lane + lane)
                    : lanes_of(f_.out.let("x", vector(streams ? builtin::load_once : builtin::load_aligned,
                                                      element(first_lane, lane * a_.stride - place), width)),
                               place));
        }
        return vector_of(parts);
    }

    // Left to itself, a compiler loads the lanes of a short stride one by one, or by a gather instruction. So
    // the records that they are fields of are loaded whole, once for all their fields.
    val run_on_cpu(int first_lane, int run) {
        constexpr std::int64_t longest_record = 8;
        if (a_.stride == 1 && run > 1)
            return vector(builtin::load, element(first_lane), run);
        const auto stride = static_cast<int>(std::min(std::abs(a_.stride), longest_record + 1));
        if (stride < 2 || stride > longest_record || run < 4 || !a_.step.is(a_.stride))
            return lane_by_lane(first_lane, run);
        const std::int64_t record =
            v_.at.offset - (v_.at.offset - f_.here.near->anchor_of(v_.immediate, v_.at)) % stride;
        std::vector<int> fields;
        for (int field = 0; field < stride; ++field)
            if (is_wanted(record + field, 1))
                fields.push_back(field);
        if (written_ && std::ssize(fields) < stride) // another core may be writing the rest
            return lane_by_lane(first_lane, run);
        const int own = static_cast<int>(v_.at.offset - record) - fields[0];
        const int last_start = (run - 1) * (stride - 1) + fields.back() - fields[0];
        const int lowest_lane = a_.stride > 0 ? first_lane : first_lane + run - 1;
        vals parts;
        for (int at = own; at < own + run * stride; at += stride) {
            const int start = std::min(at / run * run, last_start);
            parts.push_back(lanes_of(
                f_.out.let("x", vector(builtin::load, element(lowest_lane, start - own), run)), at - start));
        }
        if (a_.stride < 0)
            std::ranges::reverse(parts);
        return vector_of(parts);
    }

    frame& f_;
    const value& v_;
    lane_set lanes_;
    val array_;
    address a_;
    bool written_;
};

} // namespace

val load(frame& f, value_id id) {
    const value& v = f.k.values[id];
    prefetch(f, v.immediate, v.at, v.type);
    return loader(f, v).run();
}

} // namespace fusel::detail::nest
