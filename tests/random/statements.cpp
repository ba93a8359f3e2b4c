#include "generator.hpp"
#include "views.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace fuzz {
namespace {

int random_depth(dice& d) {
    return d.pick({1, 2, 2, 3, 3, 3, 4});
}

/// Small results leave room for long reductions beneath them.
dims result_shape(generator& g) {
    return g.sizes.shape(g.d, g.sizes.limit / g.d.pick({1, 1, 1, 8, 64, 512}));
}

/// `tie(new arrays) = bundle(...)`, mostly of one shape.
std::vector<output> evaluation(generator& g) {
    dims shape = result_shape(g);
    std::vector<value> sources;
    for (int left = g.d.pick({1, 1, 2, 2, 3}); left > 0; --left) {
        const bool reuse = !g.shareable.empty() && g.d.chance(20);
        sources.push_back(reuse ? g.d.pick(g.shareable) : expression(g, shape, random_depth(g.d)));
        if (g.d.chance(20))
            shape = g.d.chance(50) ? thinned(g.d, shape) : result_shape(g);
    }
    std::vector<output> outputs;
    outputs.reserve(sources.size());
    for (value& source : sources)
        outputs.push_back(into_new_array(g, std::move(source)));
    return outputs;
}

std::vector<output> search(generator& g) {
    const dims shape = result_shape(g);
    std::vector<output> outputs;
    for (value& source : found(g, shape, random_depth(g.d)))
        outputs.push_back(into_new_array(g, std::move(source)));
    return outputs;
}

/// Part of an array that no other target of the statement lies in.
place random_target(generator& g, const dims& shape) {
    auto& variables = g.p.variables();
    if (!variables.empty() && g.d.chance(50)) {
        variable& owner = g.d.pick(variables);
        if (std::ranges::count(g.targets, &owner, &place::owner) == 0)
            if (auto window = window_on(g, owner, shape))
                return std::move(*window);
    }
    return stored(g, random_array(g.data, random_type(g.d), shape, flavour::varied));
}

/// Two views of one array that share no element: its halves, or its even and odd rows.
void add_twin_targets(generator& g, const dims& shape) {
    const std::size_t axis = g.d.below(shape.size());
    const dims both = oracle::changed(shape, axis, 2 * shape[axis]);
    const place whole = random_target(g, both);
    const bool interleaved = g.d.chance(50);
    for (const std::int64_t half : {0, 1}) {
        std::vector<oracle::stride> strides;
        for (const std::int64_t extent : shape)
            strides.push_back({0, 1, extent});
        strides[axis] = {interleaved ? half : half * shape[axis], interleaved ? 2 : 1, shape[axis]};
        g.targets.push_back(viewed(whole, {slicing(g.d, both, strides)}));
    }
}

output update_of(generator& g, const place& target) {
    const dtype type = target.region.type;
    const dims& shape = target.positions.shape;
    const int depth = random_depth(g.d);
    const bool whole = target.name == target.owner->name && !target.owner->is_part;
    const bool takes_shape = whole && g.d.chance(70);
    attempt source;
    if (g.d.chance(25))
        source = scattered_into(g, g.p.read(target), depth - 1);
    else if (g.d.chance(15))
        source = stencil(g, shape, g.d.pick({0, 0, 1}));
    else if (g.d.chance(30)) {
        const value other = operand(g, shape, type, depth);
        source = combined(g, g.p.read(target), other);
    } else if (takes_shape && g.d.chance(20))
        source = expression(g, g.d.chance(50) ? g.d.shuffled(shape) : thinned(g.d, shape), depth);
    else if (!takes_shape && g.d.chance(20))
        source = operand(g, shape, type, depth);
    return {target, assignable(g, source ? *source : expression(g, shape, depth), type), takes_shape};
}

/// Writes to arrays that the statement is likely to read as well.
std::vector<output> assignment(generator& g) {
    dims shape = result_shape(g);
    if (shape.size() > 1 && g.d.chance(25)) // equal extents let an array alias its own transpose
        shape[0] = shape[shape.size() - 1] =
            g.sizes.extent(g.d, std::min<std::int64_t>(std::max(shape[0], shape[shape.size() - 1]), 65));
    if (oracle::size_of(shape) > g.sizes.limit)
        shape = result_shape(g);
    if (!shape.empty() && g.d.chance(15))
        add_twin_targets(g, shape);
    else
        for (int left = g.d.pick({1, 1, 1, 2, 2, 3}); left > 0; --left)
            g.targets.push_back(random_target(g, shape));

    std::vector<output> outputs;
    outputs.reserve(g.targets.size());
    for (const place& target : g.targets)
        outputs.push_back(update_of(g, target));
    return outputs;
}

void write_anything(generator& g) {
    if (g.d.chance(4))
        g.p.run({into_new_array(g, g.d.chance(80) ? faulty(g, random_depth(g.d)) : position_among_nan(g))},
                true);
    else
        g.p.run(g.d.chance(6) ? search(g) : g.d.chance(50) ? assignment(g) : evaluation(g));
}

struct family {
    std::string_view name;
    int percent;
    void (*write)(generator&);
};

constexpr std::array<family, 14> families{{
    {"general", 60, write_anything},
    {"products", 2, write_product},
    {"layers", 2, write_layers},
    {"einsum", 1, write_einsum},
    {"stencils", 6, write_stencils},
    {"reductions", 5, write_reductions},
    {"rows", 3, write_rows},
    {"parts", 2, write_parts},
    {"powers", 2, write_powers},
    {"map-and-sum", 3, write_map_and_sum},
    {"same-bits", 6, write_same_bits},
    {"running-sums", 3, write_running_sum},
    {"complex", 4, write_complex},
    {"fft", 1, write_fourier},
}};

const family& next_family(generator& g) {
    for (;;) {
        const family& chosen = g.d.pick(families);
        if (g.only.empty() ? g.d.chance(chosen.percent) : chosen.name == g.only)
            return chosen;
    }
}

} // namespace

std::vector<std::string> family_names() {
    std::vector<std::string> names(families.size());
    std::ranges::transform(families, names.begin(), &family::name);
    return names;
}

output into_new_array(generator& g, value source) {
    return {place(g.p.declare(oracle::array{source.type(), 0, {}})), std::move(source), true};
}

void deliver(generator& g, const value& result) {
    std::vector<output> outputs;
    const bool reduces = g.d.chance(35);
    if (reduces) {
        const reducible what{result, some_of(g.d, oracle::axes_of(result.shape().size()))};
        outputs.push_back(
            into_new_array(g, g.d.chance(50) ? reduce(g, what) : reduce(g, oracle::reduction::sum, what)));
    }
    if (!reduces || g.d.chance(40))
        outputs.push_back(g.d.chance(70) ? into_new_array(g, result)
                                         : output{stored(g, random_array(g.data, result.type(),
                                                                         result.shape(), flavour::small)),
                                                  result});
    g.p.run(std::move(outputs));
}

void write_program(generator& g) {
    dice statements = g.d.fork();
    for (int left = statements.pick({1, 2, 2, 3}); left > 0; --left) {
        g.d = statements.fork();
        next_family(g).write(g);
        g.targets.clear();
        g.shareable.clear();
        g.reduced.clear();
    }
    g.p.check_all_variables();
}

} // namespace fuzz
