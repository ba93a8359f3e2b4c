// Loads and stores: whole runs where the lanes are contiguous, and lane by lane where they are not.
#include "codegen/emitter.hpp"
#include "ir/scalars.hpp"
#include "plan/accesses.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

void append(std::string& sum, const std::string& term) {
    if (term.empty())
        return;
    sum += sum.empty() ? term : term[0] == '-' ? " - " + term.substr(1) : " + " + term;
}

std::string sum_of(std::string a, const std::string& b) {
    append(a, b);
    return a.empty() ? "0" : a;
}

std::string product_of(const std::string& factor, const std::string& name) {
    const std::string operand = name.find(' ') == std::string::npos ? name : "(" + name + ")";
    return factor == "1" ? name : factor == "-1" ? "-" + operand : operand + " * " + factor;
}

} // namespace

struct emitter::address {
    std::string base;    ///< the part that all lanes share; may be empty
    std::string stride;  ///< of the lane variable, if nothing else varies
    std::string varying; ///< otherwise the rest, as a vector
    int width = 1;
    bool aligned = false;
};

// Addresses with the same strides share their parameters and their arithmetic, and differ by an offset alone.
emitter::address emitter::locate(const affine& at, std::int64_t buffer) {
    std::vector<std::int64_t> layout;
    for (const auto& [atom, coefficient] : at.terms)
        layout.insert(layout.end(), {atom, coefficient});
    const auto varies = [&](const affine::summand& term) { return width_of(term.atom) > 1; };
    const lane_set lanes = scopes_.back().lanes;
    const bool linear = std::ranges::count_if(at.terms, varies) == 1 && at.coefficient(lanes.on) != 0;

    address result;
    for (const affine::summand& term : at.terms) {
        std::vector<std::int64_t> key = layout;
        key.push_back(term.atom);
        const std::string factor = std::abs(term.coefficient) == 1 ? std::to_string(term.coefficient)
                                                                   : size("stride", term.coefficient, key);
        result.width = std::max(result.width, width_of(term.atom));
        if (linear && varies(term))
            result.stride = factor;
        else
            append(varies(term) ? result.varying : result.base, product_of(factor, name(term.atom)));
    }
    if (!result.base.empty())
        result.base = index_name(result.base);
    if (at.offset != 0) {
        layout.push_back(buffer);
        append(result.base, parameters_.number("offset", at.offset, layout));
    }
    // Only a GPU gains by the promise, so a CPU's source does not depend on alignment.
    result.aligned = profile_.gpu && is_aligned(at, lanes.on, lanes.run);
    return result;
}

std::string emitter::index_text(const affine& at, std::int64_t buffer) {
    const address a = locate(at, buffer);
    return sum_of(a.base, a.stride.empty() ? a.varying : product_of(a.stride, lane_indices()));
}

std::string emitter::lane_address(const address& a, int lane) {
    if (!a.varying.empty())
        return lanes_of(index_name(sum_of(a.base, a.varying), a.width), a.width, lane);
    return sum_of(a.base, a.stride.empty() ? "" : product_of(a.stride, scopes_.back().lanes.index(lane)));
}

std::string emitter::pointer_to(std::int64_t buffer, dtype type, const affine& at, int lane) {
    const std::string start = parameters_.buffer(buffer, type);
    return fmt::format("{} + ({})", start, lane_address(locate(at, buffer), lane));
}

// A unit that was moved back may begin before the tile does, so the copy has room for one more unit.
void emitter::stage_tile() {
    const variable x = s_.order[0];
    const variable y = s_.order[1];
    for (const value_id id : s_.staged) {
        const std::string tile = fresh("tile");
        const std::string left = index_name(fmt::format("min(({0} - 1) * {1}, ({2})({3} - {1}))",
                                                        tile_origin_[0], s_.width, index_, extent(x)),
                                            1, "left");
        const auto end = [&](variable v, const std::string& wanted) {
            return index_name(fmt::format("min({}, ({}){})", wanted, index_, extent(v)), 1, "end");
        };
        const std::string last_x = end(x, fmt::format("{} + {}", left, (s_.tile_x + 1) * s_.width));
        const std::string first_x =
            index_name(s_.realigns ? fmt::format("max({}, ({})0)", left, index_)
                                   : fmt::format("min({} + {}, {} - {})", left, s_.width, last_x, s_.width),
                       1, "begin");
        const std::string last_y = end(y, fmt::format("{} + {}", tile_origin_[1], s_.tile_y));
        // The padding spreads a column of the tile over all the sets of the cache.
        code_.line("{} {}[{}][{}];", register_name(k_.values[id].type), tile, (s_.tile_x + 1) * s_.width,
                   s_.tile_y + 16);
        for_units({{x}, first_x, last_x}, [&] {
            for_units({{y}, tile_origin_[1], last_y}, [&] {
                const std::string element = name(id);
                code_.line("{}[{} - {}][{} - {}] = {};", tile, name(x), left, name(y), tile_origin_[1],
                           element);
            });
        });
        staged_[id] = fmt::format("{}[$x - {}][$y - {}]", tile, left, tile_origin_[1]);
    }
}

void emitter::prefetch(std::int64_t buffer, const affine& at, dtype type) {
    const auto ahead = std::ranges::find_if(
        s_.prefetched, [&](const schedule::lookahead& p) { return p.buffer == buffer && p.at == at; });
    const lane_set lanes = scopes_.back().lanes;
    if (ahead == s_.prefetched.end() || (!profile_.gpu && (!lanes.is_full() || lanes.width == 1)))
        return;
    const std::vector<std::int64_t> key{ahead - s_.prefetched.begin()};
    const std::string start = parameters_.buffer(buffer, type);
    const address a = locate(at, buffer);
    const std::string distance = parameters_.number("ahead", ahead->distance, key);
    if (!profile_.gpu)
        return code_.line("{}({} + ({}) + {});", functions_.prefetch(), start, lane_address(a, 0), distance);
    // A GPU's prefetch must stay within the buffer.
    const std::string last =
        parameters_.number("last_ahead", k_.footprint_of(at).highest() - ahead->distance, key);
    for (int lane = 0; lane < lanes.width; lane += lanes.run)
        code_.line("{}({} + (min(({})({}), {}) + {}));", functions_.prefetch(), start, index_,
                   lane_address(a, lane), last, distance);
}

// Each trip of an unrolled loop loads the whole vector that holds its element, and the driver merges those
// loads. It does not know the alignment, so it would not merge loads of single elements.
std::optional<std::string> emitter::load_from_short_row(const value& v) {
    const int run = 16 / size_of(v.type);
    if (!profile_.gpu || run > 4 || (v.depends & bit(scopes_.back().lanes.on)) != 0 ||
        parameters_.is_written(v.immediate))
        return std::nullopt;
    const auto step = std::ranges::find_if(v.at.terms, [&](const affine::summand& term) {
        return term.atom < max_variables && (scopes_.back().unrolled & bit(term.atom)) != 0 &&
               term.coefficient == 1 && k_.extent(term.atom) % run == 0 && is_aligned(v.at, term.atom, run);
    });
    if (step == v.at.terms.end())
        return std::nullopt;
    const affine row = affine(v.at).add(affine::of(step->atom), -1);
    if ((k_.depends(row) & bit(step->atom)) != 0) // through a quotient, so the row has gaps
        return std::nullopt;
    return fmt::format("{}({}, {})", functions_.load_within_vector(v.type),
                       pointer_to(v.immediate, v.type, row, 0), name(step->atom));
}

std::string emitter::load(value_id id) {
    const value& v = k_.values[id];
    if (const auto tile = staged_.find(id); tile != staged_.end()) {
        names elements;
        for (int lane = 0; lane < s_.width; ++lane)
            elements.push_back(replace_all(replace_all(tile->second, "$x", scopes_.back().lanes.index(lane)),
                                           "$y", name(s_.order[1])));
        return vector_of(register_name(v.type, s_.width), elements);
    }
    if (const std::optional<std::string> half = load_from_pair(v))
        return *half;
    if (const std::optional<std::string> element = load_from_short_row(v))
        return *element;
    const std::string buffer = parameters_.buffer(v.immediate, v.type);
    const address a = locate(v.at, v.immediate);
    prefetch(v.immediate, v.at, v.type);
    const lane_set lanes = scopes_.back().lanes;
    const auto from_data = [&](const affine::summand& term) {
        return width_of(term.atom) > 1 && k_.comes_from_data(term.atom);
    };
    const auto at_lane = [&](int lane) { return fmt::format("{} + ({})", buffer, lane_address(a, lane)); };
    names parts;
    if (a.stride == "1" && !lanes.count.empty() && !profile_.gpu) {
        parts = {fmt::format("{}({}, {})", functions_.load_first(v.type, a.width), at_lane(0), lanes.count)};
    } else if (a.stride == "1" && s_.bypass_cache && a.aligned && a.width == lanes.run &&
               lanes.run * size_of(v.type) == 16 && !parameters_.is_written(v.immediate)) {
        parts = {
            fmt::format("as_{}({}({}))", stored_name(v.type, a.width), functions_.load_once(), at_lane(0))};
    } else if (a.stride == "1" && lanes.run > 1) {
        for (int lane = 0; lane < a.width; lane += lanes.run)
            parts.push_back(a.aligned ? fmt::format("*(global const {}*)({})", stored_name(v.type, lanes.run),
                                                    at_lane(lane))
                                      : functions_.vector_at(at_lane(lane), v.type, lanes.run));
    } else if (a.stride == "-1" && lanes.run == a.width) {
        parts = {fmt::format("{}.s{}", functions_.vector_at(at_lane(a.width - 1), v.type, a.width),
                             std::string_view("fedcba9876543210").substr(16 - a.width))};
    } else if ((a.stride == "2" || a.stride == "3" || a.stride == "4") && !profile_.gpu &&
               lanes.run == a.width && a.width >= 8 && !parameters_.is_written(v.immediate)) {
        parts = {
            fmt::format("{}({})", functions_.load_strided(v.type, a.width, std::stoi(a.stride)), at_lane(0))};
    } else if (!a.varying.empty() && !profile_.gpu && std::ranges::none_of(v.at.terms, from_data)) {
        // Pads, rolls and reshapes compute their addresses, but those are consecutive everywhere but at the
        // seams.
        parts = {fmt::format("{}({}, {})", functions_.load_near(v.type, parameters_.index_type(), a.width),
                             buffer, sum_of(a.base, a.varying))};
    } else {
        for (int lane = 0; lane < a.width; ++lane)
            parts.push_back(fmt::format("{}[{}]", buffer, lane_address(a, lane)));
    }
    return from_stored(vector_of(stored_name(v.type, a.width), parts), v.type, a.width);
}

/// `text` is the value in all the lanes.
void emitter::write(const store& s, const std::string& text) {
    const lane_set lanes = scopes_.back().lanes;
    const dtype type = k_.values[s.value].type;
    const address a = locate(s.at, s.buffer);
    prefetch(s.buffer, s.at, type);
    const bool in_runs = a.stride == "1" && !s.only_if && s.how == update::replace;
    if (!in_runs || (lanes.run == 1 && (lanes.count.empty() || profile_.gpu)))
        return write_lanes(s, text);
    const std::string buffer = parameters_.buffer(s.buffer, type);
    if (!lanes.count.empty())
        return code_.line("{}({}, {} + ({}), {});", functions_.store_first(type, lanes.width),
                          to_stored(text, type, lanes.width), buffer, lane_address(a, 0), lanes.count);
    if (s_.realigns)
        return code_.line("{}({}, {} + ({}), {});", functions_.store_realigned(type, lanes.width), text,
                          buffer, lane_address(a, 0), lanes.moved);
    if (s_.streams_stores)
        return code_.line("{}({}, {} + ({}));", functions_.store_streaming(type, lanes.width), text, buffer,
                          lane_address(a, 0));
    for (int lane = 0; lane < lanes.width; lane += lanes.run) {
        const std::string part = to_stored(lanes_of(text, lanes.width, lane, lanes.run), type, lanes.run);
        const std::string pointer = fmt::format("{} + ({})", buffer, lane_address(a, lane));
        code_.line("{};", guarded(lanes.validity(lane),
                                  a.aligned ? fmt::format("*(global {}*)({}) = {}",
                                                          stored_name(type, lanes.run), pointer, part)
                                            : functions_.vector_to(pointer, part, type, lanes.run)));
    }
}

void emitter::write_lanes(const store& s, const std::string& text) {
    const lane_set lanes = scopes_.back().lanes;
    const dtype type = k_.values[s.value].type;
    const bool binned = !bins_.empty();
    const dtype held = binned && type != dtype::b8 ? register_type(type) : binned ? dtype::i32 : type;
    const std::string buffer = binned ? bins_[&s - k_.stores.data()] : parameters_.buffer(s.buffer, type);
    const address a = locate(binned ? affine{0, s.at.terms} : s.at, s.buffer);
    if (!profile_.gpu && s.only_if && s.how == update::replace && !a.varying.empty() && lanes.is_full())
        return code_.line("{}({}, {}, {}, {});",
                          functions_.store_chosen(type, parameters_.index_type(), lanes.width), buffer,
                          sum_of(a.base, a.varying), to_stored(text, type, lanes.width),
                          name(*s.only_if, lanes.width));
    const std::string wanted = s.only_if ? name(*s.only_if) : "";
    for (int lane = 0; lane < lanes.width; ++lane) {
        std::string condition = lanes.validity(lane);
        if (s.only_if)
            condition += (condition.empty() ? "" : " && ") + lanes_of(wanted, width_of(*s.only_if), lane);
        std::string at = lane_address(a, lane);
        if (!bin_copy_.empty())
            at = fmt::format("({}) * {}", at, bin_copy_);
        std::string update = lanes_of(text, lanes.width, lane);
        if (binned && type == dtype::b8)
            update = fmt::format("({} & 1)", update);
        if (s.how != update::replace && (k_.scatter == scatter_method::atomic || (binned && s_.group > 1))) {
            code_.line("{};", guarded(condition,
                                      fmt::format("{}({} + ({}), {})",
                                                  functions_.atomic(s.how, held, binned ? "local" : "global"),
                                                  buffer, at, update)));
            continue;
        }
        const std::string element = fmt::format("{}[{}]", buffer, at);
        if (s.how != update::replace)
            update = "(" +
                     functions_.apply(combining_op(s.how), held, 1,
                                      names{"(" + from_stored(element, held, 1) + ")", update}) +
                     ")";
        code_.line("{};", guarded(condition, element + " = " + to_stored(update, held, 1)));
    }
}

// Threads of a group use different copies of a few bins, so that they seldom contend for one.
void emitter::with_bins(const action& body) {
    std::int64_t span = 1;
    for (const store& s : k_.stores)
        span = std::max(span, k_.footprint_of(s.at).highest() - s.at.offset + 1);
    const auto copies = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(std::min<std::int64_t>({s_.bins / span, s_.group, 32}))));
    const std::string copy_count = s_.group == 1 ? "1" : parameters_.number("copies", copies);
    if (s_.group > 1)
        bin_copy_ = fmt::format("{} + {}", copy_count,
                                index_name(fmt::format("{} & ({} - 1)", member_, copy_count), 1, "copy"));

    const auto for_bins = [&](const store& s, bool each_copy,
                              const std::function<void(const std::string&)>& visit) {
        const std::string count =
            parameters_.number("bins", k_.footprint_of(s.at).highest() - s.at.offset + 1, {s.buffer});
        const std::string i = fresh("bin");
        block(fmt::format("for (int {0} = {1}; {0} < {2}{3}; {0} += {4})", i, member_, count,
                          each_copy ? " * " + copy_count : "", s_.group),
              [&] { visit(i); });
    };
    const auto held_type = [&](const store& s) { return register_type(k_.values[s.value].type); };
    const auto empty = [&](const store& s) {
        const scalar identity = identity_of(combining_op(s.how), k_.values[s.value].type);
        return literal_text(convert(identity, held_type(s)));
    };
    for (const store& s : k_.stores) {
        bins_.push_back(fresh("bins"));
        locals_.line("local {} {}[{}];", stored_name(held_type(s)), bins_.back(), s_.bins);
        for_bins(s, true,
                 [&](const std::string& i) { code_.line("{}[{}] = {};", bins_.back(), i, empty(s)); });
    }
    barrier();
    body();
    barrier();
    for (const store& s : k_.stores)
        for_bins(s, false, [&](const std::string& i) {
            const dtype type = k_.values[s.value].type;
            const std::string& bins = bins_[&s - k_.stores.data()];
            const std::string total = fresh("total");
            code_.line("{} {} = {}[{} * {}];", stored_name(held_type(s)), total, bins, i, copy_count);
            code_.line("for (int copy = 1; copy < {}; ++copy)", copy_count);
            code_.line(
                "    {} = {};", total,
                functions_.apply(combining_op(s.how), held_type(s), 1,
                                 names{total, fmt::format("{}[{} * {} + copy]", bins, i, copy_count)}));
            code_.line("if ({} != {})", total, empty(s));
            code_.line("    {}({} + ({}), {});", functions_.atomic(s.how, type, "global"),
                       parameters_.buffer(s.buffer, type), sum_of(locate({s.at.offset}, s.buffer).base, i),
                       type == dtype::b8 ? "-(" + total + " != 0)" : total);
        });
}

} // namespace fusel::detail
