#include "loops/expression.hpp"

#include "ir/scalars.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <optional>

namespace fusel::detail::loops {
namespace {

std::optional<std::int64_t> whole_number(const val& a) {
    if (a->is == form::splat)
        return whole_number(a->operands[0]);
    if (a->is != form::constant || !is_integer(a->type))
        return std::nullopt;
    return static_cast<std::int64_t>(to_wide(a->number()));
}

bool is_comparison(infix operation) {
    return operation >= infix::less && operation <= infix::unequal;
}

std::int64_t folded(infix operation, std::int64_t a, std::int64_t b) {
    switch (operation) {
    case infix::multiply: return a * b;
    case infix::divide: return a / b;
    case infix::remainder: return a % b;
    case infix::add: return a + b;
    case infix::subtract: return a - b;
    case infix::shift_left: return a << b;
    case infix::shift_right: return a >> b;
    case infix::less: return a < b;
    case infix::at_least: return a >= b;
    case infix::equal: return a == b;
    case infix::unequal: return a != b;
    case infix::bit_and: return a & b;
    case infix::bit_or: return a | b;
    case infix::both: return a != 0 && b != 0;
    case infix::least: return std::min(a, b);
    case infix::greatest: return std::max(a, b);
    }
    return 0;
}

/// Brings two operands to one type and width.
void unify(val& a, val& b) {
    const bool takes_b = a->weak != b->weak ? a->weak : size_of(b->type) > size_of(a->type);
    const dtype type = (takes_b ? b : a)->type;
    const int width = std::max(a->width, b->width);
    a = splat(convert(a, type), width);
    b = splat(convert(b, type), width);
}

/// Index arithmetic that needs no instruction, or fewer.
std::optional<val> shortened(infix operation, const val& a, const val& b) {
    const std::optional<std::int64_t> number = whole_number(b);
    if (!number || !is_integer(a->type))
        return std::nullopt;
    const bool adds = operation == infix::add || operation == infix::subtract;
    if (*number == 0 && (adds || operation == infix::shift_right))
        return a;
    if (*number == 1 && (operation == infix::multiply || operation == infix::divide))
        return a;
    if ((*number == 0 && operation == infix::multiply) || (*number == 1 && operation == infix::remainder))
        return splat(convert(val(0), a->type), a->width);
    if (!adds || is_unsigned(a->type))
        return std::nullopt;
    const std::int64_t addend = operation == infix::add ? *number : -*number;
    if (a->is == form::infix && a->code == static_cast<int>(infix::add) && whole_number(a->operands[1]))
        return a->operands[0] + (*whole_number(a->operands[1]) + addend);
    if (a->is == form::infix && a->code == static_cast<int>(infix::subtract) && whole_number(a->operands[1]))
        return a->operands[0] + (addend - *whole_number(a->operands[1]));
    if (*number < 0)
        return addend < 0 ? a - -addend : a + addend;
    return std::nullopt;
}

} // namespace

val::val(expression made) {
    made.hash = std::hash<const void*>{}(made.named.get());
    for (const std::uint64_t field : {static_cast<std::uint64_t>(made.is), made.code})
        boost::hash_combine(made.hash, field);
    for (const val& operand : made.operands) {
        boost::hash_combine(made.hash, operand->hash);
        made.pure &= operand->pure;
    }
    node_ = std::make_shared<const expression>(std::move(made));
}

val val::whole(std::int64_t number) {
    const scalar held = try_convert(number, dtype::i32).value_or(number);
    return val({.is = form::constant, .type = held.type, .code = held.bits, .weak = true});
}

bool val::is(std::int64_t number) const {
    return whole_number(*this) == number;
}

val val::operator[](const val& index) const {
    return val({form::element, node_->type, node_->width, 0, {*this, index}});
}

scalar expression::number() const {
    scalar result;
    result.type = type;
    result.bits = code;
    return result;
}

bool same(const val& a, const val& b) {
    return &*a == &*b ||
           (a->hash == b->hash && a->is == b->is && a->type == b->type && a->width == b->width &&
            a->code == b->code && a->named == b->named && std::ranges::equal(a->operands, b->operands, same));
}

void for_each_part(const val& root, const std::function<void(const expression&)>& visit) {
    visit(*root);
    for (const val& operand : root->operands)
        for_each_part(operand, visit);
}

val constant(scalar number) {
    return val({form::constant, number.type, 1, number.bits});
}

val make_symbol(symbol named, dtype type, int width) {
    const bool pure = named.lives_in == space::constant_value || named.lives_in == space::global;
    return val({.is = form::symbol,
                .type = type,
                .width = width,
                .named = std::make_shared<const symbol>(std::move(named)),
                .pure = pure});
}

val combine(infix operation, val a, val b) {
    if (operation == infix::both) {
        if (whole_number(b))
            std::swap(a, b);
        if (whole_number(a))
            return a.is(0) ? a : b;
        return val({form::infix, dtype::i32, 1, static_cast<std::uint64_t>(operation), {a, b}});
    }
    if (a->width == 1 && b->width == 1 && whole_number(a) && whole_number(b)) {
        const val result = folded(operation, *whole_number(a), *whole_number(b));
        return is_comparison(operation) || (a->weak && b->weak) ? result
                                                                : convert(result, (a->weak ? b : a)->type);
    }
    if (whole_number(a) && (operation == infix::add || operation == infix::multiply))
        std::swap(a, b);
    unify(a, b);
    if (const std::optional<val> shorter = shortened(operation, a, b))
        return *shorter;
    const dtype mask = a->width > 1 && size_of(a->type) == 8 ? dtype::i64 : dtype::i32;
    return val({form::infix,
                is_comparison(operation) ? mask : a->type,
                a->width,
                static_cast<std::uint64_t>(operation),
                {a, b}});
}

val apply(op operation, dtype result, vals operands) {
    int width = 1;
    for (const val& operand : operands)
        width = std::max(width, operand->width);
    for (val& operand : operands)
        operand = splat(operand, width);
    return val({form::apply, result, width, static_cast<std::uint64_t>(operation), std::move(operands)});
}

val convert(const val& a, dtype type) {
    if (a->type == type && !a->weak)
        return a;
    if (a->is == form::splat)
        return splat(convert(a->operands[0], type), a->width);
    if (const auto number = a->is == form::constant ? try_convert(a->number(), type) : std::nullopt)
        return constant(*number);
    return val({form::convert, type, a->width, 0, {a}});
}

val reinterpret(const val& a, dtype type, int width) {
    return a->type == type ? a : val({form::reinterpret, type, width, 0, {a}});
}

val select(const val& condition, val a, val b) {
    unify(a, b);
    const int width = std::max(condition->width, a->width);
    if (condition->is == form::constant)
        return condition->code != 0 ? a : b;
    return val({form::select, a->type, width, 0, {condition, splat(a, width), splat(b, width)}});
}

val splat(const val& a, int width) {
    return a->width == width ? a : val({form::splat, a->type, width, 0, {a}});
}

val swizzle(const val& a, const std::vector<int>& lanes) {
    const int width = static_cast<int>(lanes.size());
    if (a->width == 1 || a->is == form::splat)
        return splat(a->width == 1 ? a : a->operands[0], width);
    if (a->is == form::vector && width == 1 && std::ssize(a->operands) == a->width)
        return a->operands[lanes[0]];
    const bool nested = a->is == form::swizzle;
    const val& source = nested ? a->operands[0] : a;
    std::uint64_t code = 0;
    bool whole = width == source->width;
    for (int lane = 0; lane < width; ++lane) {
        const int from = nested ? a->source_lane(lanes[lane]) : lanes[lane];
        code |= static_cast<std::uint64_t>(from) << 4 * lane;
        whole &= from == lane;
    }
    return whole ? source : val({form::swizzle, a->type, width, code, {source}});
}

val lanes_of(const val& a, int first, int count, int step) {
    std::vector<int> lanes(count);
    for (int lane = 0; lane < count; ++lane)
        lanes[lane] = first + lane * step;
    return swizzle(a, lanes);
}

// Neighbouring parts that are lanes of one vector become one swizzle, wherever that makes a legal width.
val vector_of(const vals& parts) {
    vals joined;
    int width = 0;
    for (auto part = parts.begin(); part != parts.end();) {
        const auto is_sibling = [&](const val& other) {
            return other->is == form::swizzle && other->width == 1 &&
                   same(other->operands[0], (*part)->operands[0]);
        };
        const auto siblings = std::find_if_not(part, parts.end(), is_sibling) - part;
        std::vector<int> lanes(std::bit_floor(static_cast<std::size_t>(siblings)));
        for (std::size_t i = 0; i < lanes.size(); ++i)
            lanes[i] = part[static_cast<std::ptrdiff_t>(i)]->source_lane(0);
        joined.push_back(lanes.empty() ? *part : swizzle((*part)->operands[0], lanes));
        width += joined.back()->width;
        part += std::max<std::ptrdiff_t>(std::ssize(lanes), 1);
    }
    if (joined.size() == 1)
        return joined[0];
    const auto strong = std::ranges::find_if(joined, [](const val& part) { return !part->weak; });
    const dtype type = strong == joined.end() ? dtype::i32 : (*strong)->type;
    for (val& part : joined)
        part = convert(part, type);
    if (joined[0]->width == 1 &&
        std::ranges::all_of(joined, [&](const val& part) { return same(part, joined[0]); }))
        return splat(joined[0], width);
    return val({form::vector, type, width, 0, std::move(joined)});
}

val lane_numbers(dtype type, int width) {
    vals numbers;
    while (std::ssize(numbers) < width)
        numbers.push_back(convert(val(numbers.size()), type));
    return vector_of(numbers);
}

val call(builtin which, dtype type, int width, vals operands) {
    const bool pure = which != builtin::from_thread && which != builtin::claim &&
                      which != builtin::load_shared && which != builtin::take_ticket;
    return val({.is = form::builtin,
                .type = type,
                .width = width,
                .code = static_cast<std::uint64_t>(which),
                .operands = std::move(operands),
                .pure = pure});
}

val call(builtin which, vals operands) {
    return call(which, dtype::i32, 1, std::move(operands));
}

val within(const val& index, const val& end) {
    const dtype type = make_dtype({category::unsigned_integer, size_of(index->type)});
    return reinterpret(index, type, index->width) < convert(end, type);
}

val outside(const val& index, const val& end) {
    const dtype type = make_dtype({category::unsigned_integer, size_of(index->type)});
    return reinterpret(index, type, index->width) >= convert(end, type);
}

} // namespace fusel::detail::loops
