#include "front/formula_calls.hpp"

#include "front/derivatives.hpp"
#include "front/number_trail.hpp"
#include "ir/per_thread.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace fusel::detail {
namespace {

template <class T, std::size_t N>
std::span<const T> all_of_list(const small_vector<T, N>& list) {
    return {list.data(), list.size()};
}

/// Counts a shared node each time, and gives up early.
bool has_at_most(const node& n, int& nodes) {
    return --nodes >= 0 &&
           std::ranges::all_of(n.inputs, [&](const term& input) { return has_at_most(*input.get(), nodes); });
}

/// An argument's graph is part of the key, so `x = f(x)` on an expression would take quadratic time. And the
/// op of a reduction or a loop is never assigned.
bool is_worth_a_key(const term& argument) {
    int nodes = 128;
    return argument.is_weak() || (argument.get()->symbolic == 0 && has_at_most(*argument.get(), nodes));
}

term build(const formula_code& code, const void* formula, std::span<const term> arguments,
           number_trail& trail) {
    small_vector<term, 8> traced(arguments.begin(), arguments.end());
    std::size_t word = code.words;
    for (term& each : traced)
        if (each.is_weak()) {
            each = trail.read(each.weak_value(), word);
            word += is_complex(each.type()) ? 2 : 1;
        }
    return code.build(formula, traced.data(), trail);
}

} // namespace

class known_calls {
public:
    term look_up(std::unique_ptr<formula_call> call) {
        signature key;
        bindings given;
        describe(*call, key, given);
        const known* found = nullptr;
        if (const auto alike = by_key_.find(key); alike != by_key_.end())
            for (auto each = alike->second.rbegin(); found == nullptr && each != alike->second.rend(); ++each)
                found = bind(*each, given, *call) ? &*each : nullptr;
        if (found == nullptr)
            found = &learn(key, given, *call);
        call->serial = found->serial;
        auto* made = new node(prim::unset{}, found->type, found->shape);
        made->stands_for = std::move(call);
        return term(made);
    }

private:
    struct known {
        std::uint64_t serial;
        dtype type;
        dims shape;
        number_trail trail;
        std::vector<std::uint64_t> scalars;
        /// For each scalar that is one of an argument's, its slot, and its place among theirs.
        std::vector<std::pair<std::size_t, std::size_t>> passed_on{};
    };

    /// The key has the arguments' types, graphs and layouts, with offsets that count from the first in each
    /// buffer. It also has the tree's hash, which `build` confirms: no other tree has that function.
    static void describe(formula_call& call, signature& key, bindings& given) {
        encode(all_of_list(call.arguments_), key, given);
        for (const access_site& site : given.sites) {
            const std::uint64_t buffer = key.words[site.word - 1];
            if (buffer == call.leaders.size())
                call.leaders.push_back(site.elements);
            key.words[site.word] -= call.leaders[buffer]->as<prim::load>()->offset;
            call.loads.push_back(site.elements);
        }
        for (const term& each : call.arguments_)
            key.words.push_back(2 * static_cast<std::uint64_t>(each.type()) + (each.is_weak() ? 1 : 0));
        key.words.push_back(call.code_.hash);
        key.words.push_back(reinterpret_cast<std::uintptr_t>(call.code_.build));
        key.seal();
    }

    static bool bind(const known& earlier, const bindings& given, formula_call& call) {
        if (!earlier.trail.agrees_with(all_of_list(call.words_)))
            return false;
        call.scalars.assign(earlier.scalars.data(), earlier.scalars.data() + earlier.scalars.size());
        for (const auto& [slot, place] : earlier.passed_on)
            call.scalars[slot] = given.scalars[place];
        return earlier.trail.rebind(all_of_list(call.words_), {call.scalars.data(), call.scalars.size()});
    }

    const known& learn(const signature& key, const bindings& given, formula_call& call) {
        static constinit std::atomic<std::uint64_t> serials = 0;
        number_trail trail(call.words_.data());
        call.build_once(trail);
        signature unused;
        bindings bound;
        encode({&call.built_, 1}, unused, bound);
        call.scalars.assign(bound.scalars.begin(), bound.scalars.end());

        known made{++serials, call.built_.type(), call.built_.shape(), std::move(trail),
                   std::vector(bound.scalars.begin(), bound.scalars.end())};
        for (std::size_t slot = 0; slot < bound.arguments.size(); ++slot)
            if (const auto passed = std::ranges::find(given.arguments, bound.arguments[slot]);
                passed != given.arguments.end())
                made.passed_on.emplace_back(slot, passed - given.arguments.begin());
            else
                made.trail.note_slot(slot, *bound.arguments[slot]);
        made.trail.close(all_of_list(call.words_));

        if (++count_ > most_calls) {
            by_key_.clear();
            count_ = 1;
        }
        std::vector<known>& alike = by_key_[key];
        if (alike.size() == most_alike) {
            alike.erase(alike.begin());
            --count_;
        }
        return alike.emplace_back(std::move(made));
    }

    static constexpr std::size_t most_calls = 1024;
    /// That differ only in settings. A lattice has up to 27 directions to roll in.
    static constexpr std::size_t most_alike = 32;

    std::unordered_map<signature, std::vector<known>, signature::hasher> by_key_;
    std::size_t count_ = 0;
};

formula_call::formula_call(const formula_code& code, const void* formula, std::span<term> arguments)
    : code_(code) {
    words_.reserve(code.words + 2 * arguments.size());
    words_.resize(code.words, boost::container::default_init);
    std::memcpy(words_.data(), formula, code.words * sizeof(std::uint64_t));
    for (term& each : arguments) {
        if (each.is_weak())
            words_.push_back(each.weak_value().bits);
        if (each.is_weak() && is_complex(each.type()))
            words_.push_back(each.weak_value().imaginary_bits);
        arguments_.push_back(std::move(each));
    }
}

void formula_call::build_once(number_trail& trail) const {
    std::call_once(once_, [&] { built_ = build(code_, words_.data(), all_of_list(arguments_), trail); });
}

const term& formula_call::graph() const {
    number_trail trail(words_.data());
    build_once(trail);
    return built_;
}

term call_formula(const formula_code& code, const void* formula, std::span<term> arguments) {
    // Under a gradient a function may build another graph.
    if (known_calls* calls = is_differentiating() ? nullptr : of_this_thread<known_calls>();
        calls != nullptr && code.words != 0 && std::ranges::all_of(arguments, is_worth_a_key))
        return calls->look_up(std::make_unique<formula_call>(code, formula, arguments));
    number_trail trail(formula);
    return build(code, formula, arguments, trail);
}

} // namespace fusel::detail
