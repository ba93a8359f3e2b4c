#include "front/number_trail.hpp"

#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <algorithm>

namespace fusel::detail {

scalar number_trail::add(scalar value, const number& made) {
    value.origin = static_cast<std::uint32_t>(2 * numbers_.size());
    numbers_.push_back(made);
    return value;
}

std::uint32_t number_trail::follow(const scalar& value) {
    numbers_[value.origin / 2].is_followed = true;
    return value.origin / 2;
}

scalar number_trail::read(scalar value, std::size_t word) {
    return add(value, {value.type, word});
}

std::size_t number_trail::word_at(const void* address) const {
    return (static_cast<const std::byte*>(address) - formula_) / sizeof(std::uint64_t);
}

scalar number_trail::compute(host_operator operation, const scalar& a, const scalar& b) {
    const scalar value = operation(a, b);
    return add(value, {value.type, 0, operation, follow(a), follow(b)});
}

scalar number_trail::repeat(const scalar& earlier) {
    number again = numbers_[follow(earlier)];
    again.is_followed = false;
    return add(earlier, again);
}

void number_trail::note_slot(std::size_t slot, const node& argument) {
    if (argument.value.origin / 2 == 0)
        return;
    const number& n = numbers_[follow(argument.value)];
    const bool is_one_word = n.operation == nullptr && !is_complex(n.type);
    bindings_.push_back({slot, argument.value.origin, argument.type, is_one_word ? n.word : SIZE_MAX});
}

void number_trail::fix(const number& n) {
    if (n.operation == nullptr)
        std::fill_n(&fixed_[n.word], is_complex(n.type) ? 2 : 1, UINT64_MAX);
    else
        fix(numbers_[n.a]), fix(numbers_[n.b]);
}

void number_trail::close(std::span<const std::uint64_t> words) {
    words_.assign(words.begin(), words.end());
    fixed_.assign(words.size(), UINT64_MAX);
    const std::span<const number> all = std::span(numbers_).subspan(1);
    for (const number& n : all)
        if (n.operation == nullptr)
            std::fill_n(&fixed_[n.word], is_complex(n.type) ? 2 : 1, 0);
    for (const number& n : all)
        if (!n.is_followed)
            fix(n);
}

bool number_trail::agrees_with(std::span<const std::uint64_t> words) const {
    if (std::ranges::equal(words, words_))
        return true;
    std::uint64_t differences = 0;
    for (std::size_t i = 0; i < words.size(); ++i)
        differences |= (words[i] ^ words_[i]) & fixed_[i];
    return differences == 0;
}

scalar number_trail::value_of(const number& n, std::span<const std::uint64_t> words) const {
    if (n.operation != nullptr) {
        const scalar a = value_of(numbers_[n.a], words);
        return n.operation(a, n.a == n.b ? a : value_of(numbers_[n.b], words));
    }
    scalar value;
    value.type = n.type;
    value.bits = words[n.word];
    value.imaginary_bits = is_complex(n.type) ? words[n.word + 1] : 0;
    return value;
}

bool number_trail::rebind(std::span<const std::uint64_t> words, std::span<std::uint64_t> scalars) const {
    if (std::ranges::equal(words, words_))
        return true;
    for (const binding& each : bindings_) {
        if (each.word != SIZE_MAX && words[each.word] == words_[each.word])
            continue;
        const std::optional<scalar> converted = try_convert(
            part_of(value_of(numbers_[each.origin / 2], words), static_cast<part>(each.origin % 2)),
            each.type);
        if (!converted)
            return false;
        scalars[each.slot] = converted->bits;
    }
    return true;
}

scalar held_number(number_trail& trail, scalar value, const void* at) {
    return trail.read(value, trail.word_at(at));
}

scalar computed_number(number_trail& trail, host_operator compute, const scalar& a, const scalar& b) {
    return trail.compute(compute, a, b);
}

scalar repeated_number(number_trail& trail, const scalar& earlier) {
    return trail.repeat(earlier);
}

} // namespace fusel::detail
