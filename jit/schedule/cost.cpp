#include "schedule/cost.hpp"

#include "ir/shapes.hpp"
#include "kernel/accesses.hpp"
#include "kernel/indices.hpp"
#include "kernel/rewriter.hpp"
#include "kernel/traffic.hpp"
#include "kernel/work.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace fusel::detail {
namespace {

/// What one compute unit does in a microsecond, as measured on an H100 and on a core of an EPYC.
struct rates {
    double instructions; ///< of one lane
    double bytes;
    double cached_bytes;
    double load; ///< the instructions that one from the first-level cache is worth

    explicit rates(const device_profile& profile)
        : instructions(profile.gpu ? 170e3 : 1200.0 * profile.vector_bytes), bytes(profile.gpu ? 22e3 : 16e3),
          cached_bytes(profile.gpu ? 35e3 : 50e3), load(profile.gpu ? 4 : 1.5) {}
};

class value_pricer {
public:
    value_pricer(const kernel& k, variable fast, const device_profile& profile)
        : k_(k), fast_(fast), gpu_(profile.gpu), load_(rates(profile).load),
          of_double_(profile.has_double ? 2 : 40) {}

    double operator()(value_id id) {
        const value& v = k_.values[id];
        const double of_type = v.type == dtype::f64                          ? of_double_
                               : v.type == dtype::i64 && !v.operands.empty() ? 2
                                                                             : 1;
        return v.code == opcode::load ? load_ * spread_of(v) * (size_of(v.type) == 8 ? 2 : 1)
                                      : operations_of(k_, v) * of_type;
    }

private:
    /// How many plain loads it is worth. Those that fill the gaps of an earlier one come with it.
    double spread_of(const value& v) {
        const affine flow = without_borders(k_, v.at);
        const bool irregular = std::ranges::any_of(flow.terms, [&](const affine::summand& term) {
            return term.atom != fast_ && (k_.values[term.atom].depends & bit(fast_)) != 0;
        });
        const std::int64_t stride = std::abs(flow.coefficient(fast_));
        if (irregular)
            return gpu_ ? 4 : 20;
        if (stride <= 1)
            return !gpu_ && stride != std::abs(v.at.coefficient(fast_)) ? 4 : 1;
        if (!gpu_ && stride != std::abs(v.at.coefficient(fast_))) // across a border, each lane is looked up
            return 20;
        // A map is tiled for this, but a loop loses each line before it comes back for the next element.
        if (stride >= far_stride && k_.is_inner(fast_))
            return 4 * small_extent;
        std::vector<std::int64_t> window{v.immediate, floor_div(v.at.offset, std::min(stride, small_extent))};
        for (const auto& [atom, coefficient] : v.at.terms)
            window.insert(window.end(), {atom, coefficient});
        const double whole = static_cast<double>(std::min(stride, small_extent));
        const bool is_new =
            windows_.insert(std::move(window)).second || stride != std::abs(v.at.coefficient(fast_));
        return gpu_ ? (is_new || stride > 8 ? whole : 0) : whole;
    }

    static constexpr std::int64_t far_stride = 256;

    const kernel& k_;
    variable fast_;
    bool gpu_;
    double load_;
    double of_double_; ///< the instructions that one operation is worth
    std::set<std::vector<std::int64_t>> windows_;
};

/// Visits what computing `roots` takes, once the passes before them have run.
void for_each_needed(const kernel& k, value_list pending, std::vector<bool>& seen,
                     const std::function<void(value_id)>& visit) {
    while (!pending.empty()) {
        const value_id id = pending.back();
        pending.pop_back();
        if (seen[id] || std::ranges::count(k.passes, id) != 0)
            continue;
        seen[id] = true;
        visit(id);
        std::ranges::copy(k.inputs(id), std::back_inserter(pending));
    }
}

/// The variable in which neighbouring lanes or threads differ.
variable fastest_of(const schedule& s) {
    return (s.has<step::vectorise>() && !s.lanes().are_steps) || s.order.empty() ? s.lanes().over
                                                                                 : s.order[0];
}

class instruction_counter {
public:
    instruction_counter(const kernel& k, const schedule& s, const device_profile& profile)
        : k_(k), s_(s), profile_(profile), lanes_(s.lanes()), outer_(set_of(k.outer)),
          inner_(set_of(k.inner)), fast_(fastest_of(s)), counts_(k.values.size()), seen_(k.values.size()) {}

    std::vector<double> run() {
        for (const value_list& round : k_.rounds()) {
            value_list operands;
            for (const value_id pass : round)
                std::ranges::copy(k_.values[pass].operands, std::back_inserter(operands));
            count(operands);
        }
        count(k_.roots());
        return std::move(counts_);
    }

private:
    void count(const value_list& roots) {
        if (!s_.has<step::hold>())
            seen_.assign(seen_.size(), false);
        value_pricer price(k_, fast_, profile_);
        for_each_needed(k_, roots, seen_, [&](value_id id) {
            const value& v = k_.values[id];
            if (v.code == opcode::loop)
                counts_[id] += evaluations(v.depends | set_of(k_.loop_at(id).variables));
            else if (const step::multiply* product = s_.find<step::multiply>())
                counts_[id] += in_product(*product, id, price(id));
            else
                counts_[id] +=
                    price(id) * evaluations((v.depends & on_placeholders) != 0 ? inner_ | outer_ : v.depends);
        });
    }

    /// In lanes. On a CPU a scalar takes the time of a whole vector, unless it leaves the innermost loop.
    [[nodiscard]] double evaluations(variable_set depends) const {
        const variable_set within = (depends & inner_) != 0 ? inner_ : 0;
        const double points = k_.points((outer_ | depends | within) & ~(within != 0 ? bit(k_.part) : 0));
        const bool varies = (depends & bit(lanes_.over)) != 0;
        if (profile_.gpu)
            return varies || (k_.is_inner(lanes_.over) && within == 0) ? points : points / lanes_.width;
        const double scalar = profile_.vector_bytes / 4.0;
        return varies                                         ? points * std::max(1.0, scalar / lanes_.width)
               : lanes_.width > 1 && (depends & ~outer_) == 0 ? k_.points(depends) * scalar
                                                              : points / lanes_.width * scalar / 2;
    }

    /// An operand is computed once for each tile that it is copied to.
    [[nodiscard]] double in_product(const step::multiply& product, value_id id, double price) const {
        const value& v = k_.values[id];
        const variable_set depends = (v.depends & on_placeholders) != 0 ? outer_ | inner_ : v.depends;
        const std::vector<step::tile> tiles = s_.all<step::tile>();
        double points = k_.points((outer_ | depends) & ~((depends & inner_) != 0 ? bit(k_.part) : 0));
        bool copied = false;
        for (const step::tile& tile : tiles) {
            const std::int64_t side = tile.size * (tile.over == lanes_.over ? lanes_.width : 1);
            const bool varies = (depends & bit(tile.over)) != 0;
            points *= static_cast<double>(ceil_div(k_.extent(tile.over), side) * (varies ? side : 1)) /
                      static_cast<double>(k_.extent(tile.over));
            copied |= !varies;
        }
        if (copied) // in the order that suits it, by few threads, which call the longest functions
            return points *
                   (v.code == opcode::load ? 3 * rates(profile_).load : (price > 20 ? 4 : 2) * price);
        // A sum's addition fuses with its product, and the block's operands come from local memory.
        const double reads = (1.0 / product.block_rows + 1.0 / (product.block_units * lanes_.width));
        constexpr double hidden_reads = 0.35;
        return points * price *
               ((v.depends & on_placeholders) != 0 ? 2.5 * std::max(reads - hidden_reads, 0.0) +
                                                         (product.operands.passes.size() > 1 ? 0.3 : 0)
                                                   : 1);
    }

    const kernel& k_;
    const schedule& s_;
    const device_profile& profile_;
    step::vectorise lanes_;
    variable_set outer_;
    variable_set inner_;
    variable fast_;
    std::vector<double> counts_;
    std::vector<bool> seen_;
};

/// The share of the device that the kernel's threads keep busy.
double utilisation(const kernel& k, const schedule& s, const device_profile& profile) {
    if (s.has<step::split>() || s.has<step::multiply>())
        return 1;
    const step::vectorise lanes = s.lanes();
    const double threads = k.points(set_of(k.outer)) / (k.is_inner(lanes.over) ? 1 : lanes.width) * s.team();
    const double in_flight = std::max(threads, 1.0) * (lanes.are_steps ? lanes.width : 1);
    return std::min(1.0, 4 * in_flight / static_cast<double>(profile.busy_threads));
}

/// A row that does not stay in a cache comes from memory in each round.
double readings(const kernel& k, const schedule& s, const device_profile& profile, double bytes) {
    const double rows = k.points(set_of(k.outer));
    const double at_once = std::min(rows, static_cast<double>(profile.busy_threads) / s.team());
    const bool stays =
        s.has<step::hold>() || bytes / rows * at_once <= static_cast<double>(profile.cache_bytes);
    return stays ? 1
                 : std::max<double>(1, static_cast<double>(k.rounds().size()) + (k.stores_inside ? 1 : 0));
}

/// What is read at places that come from data is not read in order, so a table that outgrows a cache gives a
/// whole line for each element, and its rows do not wait there for their neighbours. In bytes from memory
/// that take as long.
double lookups(const kernel& k, const schedule& s, const device_profile& profile) {
    constexpr double first_level = 128 << 10;
    const variable_set fast = bit(fastest_of(s));
    double bytes = 0;
    std::set<std::pair<std::int64_t, value_id>> seen;
    for (const memory_access& a : accesses_of(k))
        for (const auto& [atom, stride] : a.flow.terms) {
            if (k.values[atom].code != opcode::position || !k.comes_from_data(atom))
                continue;
            const double table = static_cast<double>(k.values[atom].limit * std::abs(stride)) * a.bytes;
            const bool is_far = table > static_cast<double>(profile.cache_bytes);
            const bool is_first = seen.emplace(a.buffer, atom).second;
            const bool each_differs = std::ranges::any_of(k.cone({atom}), [&](value_id id) {
                return k.values[id].code == opcode::load && (k.values[id].depends & fast) != 0 &&
                       k.values[id].depends == a.depends;
            });
            if (!each_differs)
                bytes += is_far && !is_first && std::abs(stride) > small_extent ? a.traffic : 0;
            else if (table > first_level && (is_first || profile.gpu))
                bytes += a.traffic / a.bytes * (is_far ? 72 : 16) / (is_first ? 1 : 2);
        }
    return bytes;
}

/// On a GPU, rows that have a team each share nothing in the first-level cache, so each fetches whole sectors
/// of all the rows that it reads.
double bytes_by_rows(const kernel& k, const schedule& s, const device_profile& profile) {
    const variable v = fastest_of(s);
    if (!profile.gpu || !k.is_inner(v))
        return 0;
    double bytes = 0;
    std::set<std::pair<std::int64_t, std::int64_t>> rows;
    for (const memory_access& a : heavy(accesses_of(k)))
        if (const std::int64_t stride = std::abs(a.stride(v));
            stride != 0 && rows.emplace(a.buffer, floor_div(2 * a.flow.offset + stride * k.extent(v),
                                                            2 * stride * k.extent(v)))
                               .second)
            bytes += a.traffic * static_cast<double>(std::min<std::int64_t>(stride, 32 / a.bytes));
    return bytes;
}

/// Stores that neighbouring lanes or threads do not make side by side, in instructions.
double scattered_stores(const kernel& k, const schedule& s, const device_profile& profile) {
    std::set<std::int64_t> exchanged;
    for (const step::exchange& each : s.all<step::exchange>())
        exchanged.insert(k.stores[each.fields[0]].buffer);
    double instructions = 0;
    for (const memory_access& a : accesses_of(k))
        if (const std::int64_t stride = std::abs(a.stride(fastest_of(s)));
            a.is_store && stride > 1 && !exchanged.contains(a.buffer)) {
            const bool has_neighbour = std::ranges::any_of(k.stores, [&](const store& other) {
                return other.buffer == a.buffer && other.at.terms == a.at->terms &&
                       std::abs(other.at.offset - a.at->offset) == 1;
            });
            instructions += a.traffic / a.bytes * rates(profile).load *
                            static_cast<double>(std::min(stride, small_extent)) * (has_neighbour ? 0.25 : 2);
        }
    return instructions;
}

/// The share of the units that lie within all of `bounds`.
double share_within(const kernel& k, const schedule& s, const std::vector<index_bounds>& bounds) {
    double share = 1;
    for (const auto& [terms, lowest, highest] : bounds) {
        const footprint range = k.footprint_of(terms);
        const std::int64_t unit =
            std::max<std::int64_t>(1, std::abs(terms.coefficient(s.lanes().over)) * s.lanes().width);
        const std::int64_t rim =
            round_up(lowest - range.lowest(), unit) + round_up(range.highest() - highest, unit);
        share *= std::max(0.0, 1 - static_cast<double>(rim) /
                                       static_cast<double>(range.highest() - range.lowest() + 1));
    }
    return share;
}

double instructions_in_all(const kernel& k, const schedule& s, const device_profile& profile) {
    const auto total_of = [&](const kernel& version) {
        const std::vector<double> each = instructions_by_value(version, s, profile);
        return std::reduce(each.begin(), each.end());
    };
    if (!s.has<step::separate_interior>() || !k.passes.empty())
        return total_of(k);
    kernel interior = k;
    std::vector<index_bounds> assumed;
    std::ranges::transform(k.stores, interior.stores.begin(), rewriter(interior, assumed));
    const double share = profile.gpu ? 1 : share_within(k, s, assumed);
    return share * total_of(interior) + (share < 1 ? (1 - share) * total_of(k) : 0);
}

/// A source of this length is taken to cost as much as a launch.
constexpr double long_source = 600;

/// For each point, in simple statements.
double length_of(const kernel& k, const schedule& s) {
    double length = 0;
    for (const value_id id : k.cone(k.roots())) {
        const value& v = k.values[id];
        length +=
            v.code == opcode::report || v.code == opcode::position ? 16 : std::min(operations_of(k, v), 4);
    }
    for (const step::unroll& each : s.all<step::unroll>())
        length /= each.factor;
    return length;
}

} // namespace

double launch_time(const device_profile& profile) {
    constexpr double elements_in_launch_time = 6e3;
    return static_cast<double>(profile.large_work) / elements_in_launch_time;
}

std::vector<double> instructions_by_value(const kernel& k, const schedule& s, const device_profile& profile) {
    return instruction_counter(k, s, profile).run();
}

double instructions_of(const kernel& k, const value_list& roots, variable fast,
                       const device_profile& profile) {
    value_pricer price(k, fast, profile);
    std::vector<bool> seen(k.values.size());
    double total = 0;
    for_each_needed(k, roots, seen, [&](value_id id) {
        const variable_set depends = k.values[id].depends;
        if (depends != 0 && (profile.gpu || (depends & bit(fast)) != 0))
            total += price(id);
    });
    return total;
}

estimate estimate_of(const kernel& k, const schedule& s, const device_profile& profile) {
    double read = 0;
    double written = 0;
    double largest = 0;
    for (const buffer_traffic& each : traffic_of(k)) {
        largest = std::max(largest, static_cast<double>(std::max(each.read, each.written)));
        read += static_cast<double>(each.read);
        written += static_cast<double>(each.written);
    }
    const double bytes = read * readings(k, s, profile, read) + written;

    const double instructions = scattered_stores(k, s, profile) + instructions_in_all(k, s, profile);

    const rates unit(profile);
    const double units = profile.compute_units * utilisation(k, s, profile);
    // The kernels around this one use the cache too, so its own count of arrays says little, and would make
    // statements seem slower merged than apart.
    constexpr double arrays_in_use = 6;
    const bool cached = arrays_in_use * largest <= static_cast<double>(profile.cache_bytes);
    const double launch = launch_time(profile);
    const double rate = (cached ? unit.cached_bytes : unit.bytes) * units;
    const double memory = std::max(bytes / rate, bytes_by_rows(k, s, profile) / unit.cached_bytes / units) +
                          lookups(k, s, profile) / unit.bytes / units;
    return {launch, memory, memory - (read + written) / rate, instructions / unit.instructions / units,
            launch * std::pow(length_of(k, s) / long_source, 2)};
}

estimate estimate_of(kernel k, const device_profile& profile) {
    const schedule s = choose_schedule(k, profile);
    return estimate_of(k, s, profile);
}

} // namespace fusel::detail
