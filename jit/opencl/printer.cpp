#include "opencl/printer.hpp"

#include "ir/op_table.hpp"
#include "opencl/syntax.hpp"

#include <array>
#include <optional>
#include <stdexcept>
#include <unordered_set>
#include <utility>

namespace fusel::detail {
namespace {

using loops::builtin;
using loops::form;
using loops::space;
using loops::val;

/// C's levels of precedence, from the tightest.
enum level : std::uint8_t { primary, unary, product, sum, shift, order, equality, bits, logical, anything };

struct spelled {
    std::string text;
    level binds = primary;
};

op row_for(loops::infix operation) {
    using enum loops::infix;
    switch (operation) {
    case multiply: return op::multiply;
    case divide: return op::true_divide;
    case add: return op::add;
    case subtract: return op::subtract;
    case less: return op::less;
    case at_least: return op::greater_equal;
    case equal: return op::equal;
    case unequal: return op::not_equal;
    default: throw std::logic_error("Fusel used an operator of integers on a double");
    }
}

/// An operator of C on doubles, as a row of ops.def.
val without_operator(const val& e) {
    const op row = row_for(static_cast<loops::infix>(e->code));
    if (is_floating(e->type))
        return loops::apply(row, e->type, e->operands);
    const val mask = loops::apply(row, dtype::b8, e->operands);
    return e->width == 1 ? loops::apply(op::cast, e->type, {mask}) : convert(mask, e->type);
}

class printer {
public:
    printer(const loops::function& f, function_library& functions) : f_(f), functions_(functions) {}

    kernel_text run() {
        functions_.outline(f_.outlines);
        is_called_ = functions_.copies_kernels() && f_.group == 1 && !uses_its_group();
        if (const std::string_view opening = functions_.opening_of_kernel(); !opening.empty())
            line(opening);
        print(f_.body);
        const std::string formulas = fmt::format("// {}\n", fmt::join(f_.formulas, "\n// "));
        const std::string head =
            fmt::format("__attribute__((reqd_work_group_size({}, 1, 1)))\nkernel void ", f_.group);
        if (!is_called_)
            return {formulas + head, fmt::format("({}) {{\n{}}}\n", parameters(), text_)};
        std::string arguments;
        for (const loops::parameter& each : f_.parameters)
            arguments += ", " + each.name->named->name;
        // Outside a kernel, Clang splits AVX-512's vectors in two unless it is told their width.
        return {
            fmt::format("{}__attribute__(({}, min_vector_width(512)))\nstatic void run_", formulas,
                        inlining()),
            fmt::format("(size_t group{}{}) {{\n{}}}\n", arguments.empty() ? "" : ",", parameters(), text_),
            fmt::format("\n{}$name({}) {{\n    run_$name(get_group_id(0){});\n}}\n", head, parameters(),
                        arguments)};
    }

    // Expanded in a long loop, a CPU's stage would compile to worse code, and more slowly.
    kernel_text run_as_stage(stage_context within) {
        stage_ = within;
        functions_.outline(f_.outlines);
        print(f_.body);
        return {fmt::format("// {}\n{}void ", fmt::join(f_.formulas, "\n// "),
                            within.gpu ? "" : fmt::format("__attribute__(({})) ", inlining())),
                fmt::format("(int group, int thread{}{}{}) {{\n{}}}\n",
                            room_ != 0 ? ", local char* room" : "", f_.parameters.empty() ? "" : ",",
                            parameters(), text_)};
    }

private:
    /// PoCL crashes on a printf that is not expanded in a kernel.
    [[nodiscard]] std::string_view inlining() const {
        return functions_.prints() ? "always_inline" : "noinline";
    }

    [[nodiscard]] bool uses_its_group() const {
        using enum loops::statement::kind;
        bool uses = false;
        for_each_statement(f_.body, [&](const loops::statement& s) {
            uses |= s.is == barrier || s.is == fence ||
                    (s.is == allocate && s.operands[0]->named->lives_in == space::group);
        });
        return uses;
    }

    /// A GPU may read what seems constant through a cache that does not see the stores of an earlier stage.
    [[nodiscard]] bool may_cache_inputs() const { return !stage_ || !stage_->gpu || stage_->comes_first; }

    [[nodiscard]] std::string parameters() const {
        constexpr std::size_t line_length = 100;
        std::string text;
        std::size_t line_start = 0;
        for (const auto& [name, argument] : f_.parameters) {
            const loops::symbol& named = *name->named;
            const std::string declaration =
                named.lives_in == space::global
                    ? fmt::format("global {}{}* {}{}", named.written ? "" : "const ",
                                  stored_name(type_of(name)), may_cache_inputs() ? "restrict " : "",
                                  named.name)
                    : fmt::format("{} {}", stored_name(type_of(name)), named.name);
            text += text.empty() ? "" : ",";
            if (text.empty() || text.size() - line_start + declaration.size() > line_length) {
                text += "\n   ";
                line_start = text.size();
            }
            text += " " + declaration;
        }
        return text;
    }

    // Statements

    void line(std::string_view text) { text_.append(std::size_t{4} * depth_, ' ').append(text) += '\n'; }

    void indented(const loops::block& statements) {
        ++depth_;
        print(statements);
        --depth_;
    }

    void braced(const std::string& head, const loops::block& statements) {
        line(head + " {");
        indented(statements);
        line("}");
    }

    void print(const loops::block& statements) {
        for (const loops::statement& s : statements)
            print(s);
    }

    // No value is declared const: Clang follows both arms of a conditional through every constant that they
    // name, which takes exponential time for a chain of them.
    void print(const loops::statement& s) {
        using enum loops::statement::kind;
        const loops::vals& x = s.operands;
        switch (s.is) {
        case define:
            if (is_minimum(x[1]))
                minima_.insert(x[0]->named.get());
            return line(fmt::format("{} = {};", declaration(x[0]), text(x[1])));
        case allocate:
            if (stage_ && x[0]->named->lives_in == space::group)
                return line(fmt::format("local {0}* {1} = (local {0}*)(room + {2});",
                                        register_name(type_of(x[0]), x[0]->width), x[0]->named->name,
                                        std::exchange(room_, room_ + room_for(x[0]))));
            return line(fmt::format(fmt::runtime(x[0]->named->lives_in == space::group
                                                     ? "local {}[{}] __attribute__((aligned({})));"
                                                     : "{}[{}];"),
                                    declaration(x[0]), x[0]->named->count,
                                    std::max(16, x[0]->width * size_of(word_type(x[0]->type)))));
        case assign: return line(fmt::format("{} = {};", place(x[0]), stored_in(x[0], x[1])));
        case run: return line(text(x[0]) + ";");
        case loop:
            if (s.unroll != loops::as_driver_likes)
                line(s.unroll == loops::wholly ? "#pragma unroll"
                                               : fmt::format("#pragma unroll {}", s.unroll));
            return braced(fmt::format("for ({0} = {2}; {1} < {3}; {1} += {4})", declaration(x[0]), text(x[0]),
                                      text(x[1]), text(x[2], shift), text(x[3])),
                          s.body);
        case repeat: return braced("for (;;)", s.body);
        case branch:
            line(fmt::format("if ({}) {{", text(x[0])));
            indented(s.body);
            return s.otherwise.empty() ? line("}") : braced("} else", s.otherwise);
        case barrier:
        case fence:
            if (stage_ &&
                f_.group < stage_->workers) // the other threads have gone on to the end of the stage
                return line(fmt::format(R"(asm volatile("barrier.sync 1, {};" ::: "memory");)", f_.group));
            return line(s.is == barrier ? "barrier(CLK_LOCAL_MEM_FENCE);"
                                        : "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
        case stop: return line("break;");
        case leave: return line("return;");
        }
    }

    [[nodiscard]] dtype type_of(const val& e) const { return functions_.held_as(e->type); }

    [[nodiscard]] std::string declaration(const val& name) const {
        return register_name(type_of(name), name->width) + " " + name->named->name;
    }

    // Memory

    static bool is_global(const val& place) {
        return place->is == form::element && place->operands[0]->named->lives_in == space::global;
    }

    std::string place(const val& e) {
        return e->is == form::element ? fmt::format("{}[{}]", place(e->operands[0]), text(e->operands[1]))
                                      : e->named->name;
    }

    // A CPU would widen a sum of 32 bits for each access. Added to the pointer one by one, the terms that a
    // loop does not change leave it, and a constant joins the instruction. An index names its fastest term
    // first.
    std::string term_by_term(std::string pointer, const val& index) {
        std::string constants;
        for (loops::vals left{index}; !left.empty();) {
            const val term = left.back();
            left.pop_back();
            if (term->is == form::infix && static_cast<loops::infix>(term->code) == loops::infix::add &&
                !is_unsigned(term->type))
                left.insert(left.end(), term->operands.begin(), term->operands.end());
            else if (!term.is(0))
                (term->is == form::constant ? constants : pointer) += " + " + text(term, product);
        }
        return pointer + constants;
    }

    std::string address(const val& e) {
        if (e->is != form::element)
            return place(e);
        const val& index = e->operands[1];
        if (is_global(e) && functions_.is_for_cpu())
            return term_by_term(place(e->operands[0]), index);
        return index.is(0) ? place(e->operands[0])
                           : fmt::format("{} + {}", place(e->operands[0]), text(index, product));
    }

    std::string stored_in(const val& where, const val& e) {
        const bool narrows = is_global(where) && size_of(e->type) < 4;
        return narrows ? to_stored(text(e, unary), e->type, e->width) : text(e);
    }

    /// The vector at an element, as a place to read or assign to.
    std::string aligned_vector(const val& element, int width, std::string_view qualifier) {
        const bool global = is_global(element);
        return fmt::format("*({} {}{}*)({})", global ? "global" : "local", qualifier,
                           (global ? stored_name : register_name)(type_of(element), width), address(element));
    }

    // Expressions

    std::string text(const val& e, level loosest = anything) {
        spelled result = spell(e);
        return result.binds > loosest ? "(" + result.text + ")" : std::move(result.text);
    }

    std::vector<std::string> texts(const loops::vals& all, level loosest = anything) {
        std::vector<std::string> results;
        for (const val& e : all)
            results.push_back(text(e, loosest));
        return results;
    }

    [[nodiscard]] bool is_minimum(const val& e) const {
        switch (e->is) {
        case form::symbol: return minima_.contains(e->named.get());
        case form::infix: return static_cast<loops::infix>(e->code) == loops::infix::least;
        case form::apply: return static_cast<op>(e->code) == op::minimum;
        case form::convert:
        case form::reinterpret:
        case form::splat:
        case form::swizzle:
        case form::vector:
            return std::ranges::any_of(e->operands, [this](const val& part) { return is_minimum(part); });
        default: return false;
        }
    }

    std::string within_minimum(const val& e, level loosest = anything) {
        const std::string plain = text(e, loosest);
        return is_minimum(e) ? functions_.hidden_minimum(plain, e->type, e->width) : plain;
    }

    static spelled loaded(const std::string& stored, const val& e, level binds = primary) {
        return {from_stored(stored, e->type, e->width), size_of(e->type) < 4 ? unary : binds};
    }

    spelled spell(const val& e) {
        const loops::vals& x = e->operands;
        const std::string type = register_name(type_of(e), e->width);
        switch (e->is) {
        case form::constant: {
            const std::string number = functions_.literal(e->number());
            return {to_double(e->number()) == 0 ? functions_.hidden_zero(number, e->type, 1) : number};
        }
        case form::symbol: return {e->named->name};
        case form::element: return is_global(e) ? loaded(place(e), e) : spelled{place(e)};
        case form::infix:
            return functions_.is_soft(x[0]->type)
                       ? spell(without_operator(e))
                       : spell_infix(static_cast<loops::infix>(e->code), x[0], x[1]);
        case form::apply: {
            const auto operation = static_cast<op>(e->code);
            const std::vector<std::string> operands =
                operation == op::minimum
                    ? std::vector{within_minimum(x[0], primary), within_minimum(x[1], primary)}
                    : texts(x, primary);
            if (operation != op::cast)
                return {functions_.apply(operation, x.back()->type, e->width, operands), anything};
            const std::string cast = functions_.cast(operands[0], x[0]->type, e->type, e->width);
            return {functions_.hidden_zero(cast, e->type, e->width), anything};
        }
        case form::convert:
            if (functions_.is_soft(e->type) || functions_.is_soft(x[0]->type))
                return {functions_.cast(text(x[0]), x[0]->type, e->type, e->width)};
            if (e->type == dtype::b8) // from a comparison
                return {e->width == 1 ? "-" + text(x[0], primary)
                                      : converted_text(text(x[0]), type, e->width),
                        unary};
            return {converted_text(text(x[0]), type, e->width), unary};
        case form::reinterpret: return {fmt::format("as_{}({})", type, text(x[0]))};
        case form::select: {
            // The lanes of a vector condition must be as wide as those that they choose.
            const dtype mask = mask_type(e->type);
            const std::string condition =
                x[0]->width > 1 && mask_type(x[0]->type) != mask
                    ? converted_text(text(x[0]), stored_name(mask, e->width), e->width)
                    : text(x[0], logical);
            return {fmt::format("{} ? {} : {}", condition, text(x[1], logical), text(x[2], logical)),
                    anything};
        }
        case form::splat: return {functions_.in_every_lane(text(x[0], primary), e->type, e->width)};
        case form::swizzle: {
            std::string lanes = text(x[0], primary) + ".s";
            for (int lane = 0; lane < e->width; ++lane)
                lanes += fmt::format("{:x}", e->source_lane(lane));
            return {lanes};
        }
        case form::vector: return {vector_of(type, texts(x)), unary};
        case form::builtin: return spell_builtin(e);
        }
        return {};
    }

    spelled spell_infix(loops::infix operation, const val& a, const val& b) {
        constexpr std::array<std::pair<std::string_view, level>, 16> operators{{{"*", product},
                                                                                {"/", product},
                                                                                {"%", product},
                                                                                {"+", sum},
                                                                                {"-", sum},
                                                                                {"<<", shift},
                                                                                {">>", shift},
                                                                                {"<", order},
                                                                                {">=", order},
                                                                                {"==", equality},
                                                                                {"!=", equality},
                                                                                {"&", bits},
                                                                                {"|", bits},
                                                                                {"&&", logical},
                                                                                {"min", primary},
                                                                                {"max", primary}}};
        const auto [symbol, binds] = operators[static_cast<std::size_t>(operation)];
        if (operation == loops::infix::least)
            return {fmt::format("min({}, {})", within_minimum(a), within_minimum(b))};
        if (binds == primary)
            return {fmt::format("{}({}, {})", symbol, text(a), text(b))};
        const auto tighter = static_cast<level>(binds == bits ? unary : binds - 1);
        return {fmt::format("{} {} {}", text(a, binds == bits ? tighter : binds), symbol, text(b, tighter)),
                binds};
    }

    spelled spell_builtin(const val& e) {
        const loops::vals& x = e->operands;
        const auto calling = [](std::string_view name, const auto&... arguments) {
            return fmt::format("{}({})", name, fmt::join(std::array{arguments...}, ", "));
        };
        const auto atomically = [&](update how) {
            const bool global = is_global(x[0]);
            const dtype type = global ? x[0]->type : word_type(x[0]->type);
            return calling(functions_.atomic(how, type, global ? "global" : "local"), address(x[0]),
                           text(x[1]));
        };
        switch (static_cast<builtin>(e->code)) {
        case builtin::thread: return {stage_ ? "thread" : is_called_ ? "0" : "(int)get_local_id(0)", unary};
        case builtin::group:
            return {fmt::format("({}){}", stored_name(e->type),
                                stage_ || is_called_ ? "group" : "get_group_id(0)"),
                    unary};
        case builtin::loop_end:
            return {functions_.hidden_minimum(calling("min", text(x[0]), text(x[1])), e->type, 1)};
        case builtin::reciprocal_root:
            return {calling(functions_.reciprocal_root(e->type, e->width), text(x[0]))};
        case builtin::lane:
            return {fmt::format("((const {}*)&{})[{}]", register_name(type_of(e)), text(x[0]), text(x[1]))};
        case builtin::permute:
            return {
                calling("shuffle", text(x[0]),
                        converted_text(text(x[1]),
                                       stored_name(size_of(e->type) == 8 ? dtype::u64 : dtype::u32, e->width),
                                       e->width))};
        case builtin::from_thread:
            return {
                calling(functions_.from_thread(word_type(type_of(e))), text(x[0]), text(x[1]), text(x[2]))};
        case builtin::multiply_in_warp:
            return {calling(functions_.multiply_in_warp(), address(x[0]), address(x[1]), text(x[2]),
                            text(x[3]), text(x[4]))};
        case builtin::report:
            return {calling(functions_.check(x[2]->type, x[1]->width, x[3]->width), address(x[0]), text(x[1]),
                            text(x[2]), text(x[3]))};
        case builtin::claim: return {calling(functions_.claim(), address(x[0]), text(x[1]), text(x[2]))};
        case builtin::snippet: {
            const auto which = static_cast<op>(x[0]->code);
            std::vector<std::string> operands = texts({x.begin() + 1, x.end()});
            for (std::size_t i = definition_of(which).types.size(); i < operands.size(); ++i)
                operands[i].insert(0, "&");
            return {functions_.apply(which, x[1]->type, x[1]->width, operands)};
        }

        case builtin::load: return loaded(functions_.vector_at(address(x[0]), type_of(e), e->width), e);
        case builtin::load_aligned:
            return is_global(x[0]) ? loaded(aligned_vector(x[0], e->width, "const "), e, unary)
                                   : spelled{aligned_vector(x[0], e->width, "const "), unary};
        case builtin::load_once:
            if (!may_cache_inputs())
                return loaded(aligned_vector(x[0], e->width, "const "), e, unary);
            return loaded(calling("as_" + stored_name(type_of(e), e->width),
                                  calling(functions_.load_once(), address(x[0]))),
                          e);
        case builtin::load_lane: return {aligned_vector(x[0], 1, "const volatile "), unary};
        case builtin::load_first:
            return loaded(calling(functions_.load_first(type_of(e), e->width), address(x[0]), text(x[1])), e);
        case builtin::load_within:
            return loaded(calling(functions_.load_within(type_of(e), x[1]->type, e->width), address(x[0]),
                                  text(x[1]), text(x[2])),
                          e);
        case builtin::load_near:
            return loaded(
                calling(functions_.load_near(type_of(e), x[1]->type, e->width), address(x[0]), text(x[1])),
                e);
        case builtin::gather:
            return loaded(
                calling(functions_.gather(type_of(e), x[1]->type, e->width), address(x[0]), text(x[1])), e);
        case builtin::load_shared: return {calling(functions_.load_shared(), address(x[0]))};
        case builtin::prefetch: return {calling(functions_.prefetch(), address(x[0]))};

        case builtin::store:
            return {functions_.vector_to(address(x[0]), stored_in(x[0], x[1]),
                                         is_global(x[0]) ? type_of(x[1]) : word_type(type_of(x[1])),
                                         x[1]->width, is_global(x[0]) ? "global" : "local")};
        case builtin::store_aligned:
            return {fmt::format("{} = {}", aligned_vector(x[0], x[1]->width, ""), stored_in(x[0], x[1]))};
        case builtin::store_first:
            return {calling(functions_.store_first(type_of(x[1]), x[1]->width), stored_in(x[0], x[1]),
                            address(x[0]), text(x[2]))};
        case builtin::store_streaming:
            return {
                calling(functions_.store_streaming(type_of(x[1]), x[1]->width), text(x[1]), address(x[0]))};
        case builtin::store_realigned:
            return {calling(functions_.store_realigned(type_of(x[1]), x[1]->width), text(x[1]), address(x[0]),
                            text(x[2]))};
        case builtin::store_chosen:
            return {calling(functions_.store_chosen(type_of(x[1]), x[2]->type, x[1]->width), address(x[0]),
                            text(x[2]), stored_in(x[0][0], x[1]), text(x[3]))};
        case builtin::store_shared: return {calling(functions_.store_shared(), address(x[0]), text(x[1]))};
        case builtin::atomic_add: return {atomically(update::add)};
        case builtin::atomic_min: return {atomically(update::min)};
        case builtin::atomic_max: return {atomically(update::max)};
        case builtin::take_ticket: return {fmt::format("atomic_inc((global uint*){})", address(x[0]))};
        }
        return {};
    }

    const loops::function& f_;
    function_library& functions_;
    std::optional<stage_context> stage_;
    bool is_called_ = false; ///< the body is a function of its own
    std::int64_t room_ = 0;  ///< that a stage's arrays have taken so far
    std::unordered_set<const loops::symbol*> minima_;
    std::string text_;
    int depth_ = 1;
};

} // namespace

std::string kernel_text::named(const std::string& name) const {
    return head + name + rest + replace_all(caller, "$name", name);
}

kernel_text print_kernel(const loops::function& f, function_library& functions) {
    return printer(f, functions).run();
}

kernel_text print_stage(const loops::function& f, function_library& functions, stage_context within) {
    return printer(f, functions).run_as_stage(within);
}

} // namespace fusel::detail
