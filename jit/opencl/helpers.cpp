// The helper functions for memory: partial vectors, shuffles, bad indices and atomics.
#include "opencl/functions.hpp"
#include "opencl/syntax.hpp"

#include "ir/op_table.hpp"

#include <algorithm>
#include <array>

namespace fusel::detail {

// Drivers test the built-in any() lane by lane, so this stands in for it.
std::string function_library::or_lanes(dtype type, int width) {
    if (width == 1)
        return "";
    const dtype lane = mask_type(type);
    const std::string half = or_lanes(type, width / 2);
    return define(
        "or_lanes_" + stored_name(lane, width),
        fmt::format("int $name({} m) {{ return {}(m.lo | m.hi); }}", stored_name(lane, width), half));
}

// PoCL builds vload and vstore from pairs of lanes, and its optimiser then splits the arithmetic likewise.
std::string function_library::unaligned(dtype type, int width) {
    return define("unaligned_" + stored_name(type, width),
                  fmt::format("typedef {} __attribute__((aligned({}))) $name;", stored_name(type, width),
                              size_of(type)));
}

std::string function_library::vector_at(const std::string& pointer, dtype type, int width) {
    return profile_.pocl ? fmt::format("(*(global const {}*)({}))", unaligned(type, width), pointer)
                         : fmt::format("vload{}(0, {})", width, pointer);
}

std::string function_library::vector_to(const std::string& pointer, const std::string& value, dtype type,
                                        int width, std::string_view address_space) {
    return profile_.pocl
               ? fmt::format("*({} {}*)({}) = {}", address_space, unaligned(type, width), pointer, value)
               : fmt::format("vstore{}({}, 0, {})", width, value, pointer);
}

// A piece for each bit of the count, from the last. Lanes that were put together in memory would have to wait
// for each of their stores.
std::string function_library::load_first(dtype type, int width) {
    std::string body = fmt::format("    {0} last = p[count - 1], v1 = last;\n", stored_name(type));
    for (int half = 1; half < width; half *= 2) {
        const std::string at = fmt::format("p + (count & {})", -2 * half);
        body += fmt::format("    {0} v{1} = count & {2} ? ({0})({3}, v{2}) : ({0})(v{2}, ({4})last);\n",
                            stored_name(type, 2 * half), 2 * half, half,
                            half == 1 ? "last" : vector_at(at, type, half), stored_name(type, half));
    }
    return define_long("load_first_" + stored_name(type, width),
                       fmt::format("{0} $name(global const {1}* p, int count) {{\n"
                                   "{2}    return v{3};\n}}",
                                   stored_name(type, width), stored_name(type), body, width));
}

std::string function_library::load_within(dtype type, dtype index, int width) {
    const std::string suffix = fmt::format("{}_{}", stored_name(type, width), stored_name(index));
    const std::string at_end = define(
        "load_at_end_" + suffix,
        fmt::format(
            "__attribute__((noinline, cold)) {0}{1} $name(global const {0}* p, {2} first, {2} size) {{\n"
            "    {0} lanes[{1}];\n"
            "    for (int i = 0; i < {1}; ++i)\n"
            "        lanes[i] = p[first + i < 0 ? 0 : first + i < size ? first + i : size - 1];\n"
            "    return vload{1}(0, lanes);\n}}",
            stored_name(type), width, stored_name(index)));
    return define("load_within_" + suffix,
                  fmt::format("{0}{1} $name(global const {0}* p, {2} first, {2} size) {{\n"
                              "    return (u{2})first <= (u{2})(size - {1}) ? {3} : {4}(p, first, size);\n}}",
                              stored_name(type), width, stored_name(index),
                              vector_at("p + first", type, width), at_end));
}

std::string function_library::store_first(dtype type, int width) {
    std::string body;
    for (int half = width / 2; half > 0; half /= 2) {
        const std::string at = fmt::format("p + (count & {})", -2 * half);
        const std::string piece = fmt::format("v{}", half);
        body += fmt::format("    {0} {1} = v{2}.lo;\n"
                            "    if (count & {3}) {{\n"
                            "        {4};\n"
                            "        {1} = v{2}.hi;\n    }}\n",
                            stored_name(type, half), piece, 2 * half, half,
                            half == 1 ? "p[count - 1] = v1" : vector_to(at, piece, type, half, "global"));
    }
    return define_long("store_first_" + stored_name(type, width),
                       fmt::format("void $name({0} v{1}, global {2}* p, int count) {{\n{3}}}",
                                   stored_name(type, width), width, stored_name(type), body));
}

// Every device converts half on the way from and to memory, though few compute in it.
std::string function_library::from_half(int width) {
    const std::string result = stored_name(dtype::f32, width);
    return define("half_to_" + result,
                  fmt::format("{} $name({} a) {{\n"
                              "    const {} bits = {};\n"
                              "    return vload_half{}(0, (const half*)&bits);\n}}",
                              result, register_name(dtype::f16, width), stored_name(dtype::f16, width),
                              to_stored("a", dtype::f16, width), width == 1 ? "" : std::to_string(width)));
}

std::string function_library::to_half(dtype from, int width) {
    return define(stored_name(from, width) + "_to_half",
                  fmt::format("{} $name({} a) {{\n"
                              "    {} bits;\n"
                              "    vstore_half{}_rte(a, 0, (half*)&bits);\n"
                              "    return {};\n}}",
                              register_name(dtype::f16, width), stored_name(from, width),
                              stored_name(dtype::f16, width), width == 1 ? "" : std::to_string(width),
                              from_stored("bits", dtype::f16, width)));
}

std::string function_library::gather(dtype type, dtype index, int width) {
    std::vector<std::string> lanes(width);
    for (int lane = 0; lane < width; ++lane)
        lanes[lane] = fmt::format("p[{}]", lanes_of("at", width, lane));
    return define_long(fmt::format("gather_{}_{}", stored_name(type, width), stored_name(index)),
                       fmt::format("{} $name(global const {}* p, {} at) {{\n    return {};\n}}",
                                   stored_name(type, width), stored_name(type), stored_name(index, width),
                                   vector_of(stored_name(type, width), lanes)));
}

std::string function_library::load_near(dtype type, dtype index, int width) {
    const std::string vector = stored_name(type, width);
    const std::string indices = stored_name(index, width);
    std::vector<std::string> steps, lanes;
    for (int lane = 0; lane < width; ++lane) {
        steps.push_back(std::to_string(lane));
        lanes.push_back(fmt::format("p[{}]", lanes_of("at", width, lane)));
    }
    // The lanes are put together in registers, since loading a vector that was stored in pieces stalls.
    // `volatile` keeps them from becoming a gather instruction, which is slower.
    const std::string apart =
        define(fmt::format("load_apart_{}_{}", vector, indices),
               fmt::format("__attribute__((noinline)) {} $name(global const volatile {}* p, {} at) {{\n"
                           "    return {};\n}}",
                           vector, stored_name(type), indices, vector_of(vector, lanes)));
    const std::string test = or_lanes(index, width);
    return define_long(fmt::format("load_near_{}_{}", vector, indices),
                       fmt::format("{0} $name(global const {1}* p, {2} at) {{\n"
                                   "    if (!{3}(at != at.s0 + {4}))\n"
                                   "        return {6};\n"
                                   "    return {3}(at != at.s0) ? {5}(p, at) : ({0})p[at.s0];\n}}",
                                   vector, stored_name(type), indices, test, vector_of(indices, steps), apart,
                                   vector_at("p + at.s0", type, width)));
}

// A branch for each lane would be mispredicted, so the other lanes repeat the store of the last chosen one.
// `volatile` keeps them from becoming a scatter instruction, which is slower.
std::string function_library::store_chosen(dtype type, dtype index, int width) {
    std::vector<std::string> bits;
    while (std::ssize(bits) < width)
        bits.push_back(std::to_string(1 << bits.size()));
    const auto mask_for = [&](dtype selected) {
        return converted_text(
            "mask", stored_name(make_dtype({category::signed_integer, size_of(selected)}), width), width);
    };
    const std::string fold = or_lanes(dtype::i32, width);
    return define(fmt::format("store_chosen_{}_{}", stored_name(type, width), stored_name(index)),
                  fmt::format("void $name(volatile global {0}* p, {1}{2} at, {0}{2} v, int{2} mask) {{\n"
                              "    const int last = 31 - clz({3}(mask & {4}));\n"
                              "    if (last < 0)\n"
                              "        return;\n"
                              "    union {{ {0}{2} all; {0} at[{2}]; }} what = {{v}};\n"
                              "    union {{ {1}{2} all; {1} at[{2}]; }} where = {{at}};\n"
                              "    what.all = {5} ? v : ({0}{2})what.at[last];\n"
                              "    where.all = {6} ? at : ({1}{2})where.at[last];\n"
                              "    for (int lane = 0; lane < {2}; ++lane)\n"
                              "        p[where.at[lane]] = what.at[lane];\n}}",
                              stored_name(type), stored_name(index), width, fold,
                              vector_of(stored_name(dtype::i32, width), bits), mask_for(type),
                              mask_for(index)));
}

// A caller's buffer may lie over host memory of any alignment.
std::string function_library::store_streaming(dtype type, int width) {
    return define("store_streaming_" + stored_name(type, width),
                  fmt::format("void $name({0}{1} v, global {0}* p) {{\n"
                              "    if ((size_t)p % sizeof v == 0)\n"
                              "        __builtin_nontemporal_store(v, (global {0}{1}*)p);\n"
                              "    else\n"
                              "        {2};\n}}",
                              stored_name(type), width, vector_to("p", "v", type, width)));
}

// A line that takes both kinds of store costs some 200 ns, so the ends of a row touch only their own lines.
std::string function_library::store_realigned(dtype type, int width) {
    const std::string whole = store_streaming(type, width);
    return define("store_realigned_" + stored_name(type, width),
                  fmt::format("void $name({0}{1} v, global {0}* p, int shift) {{\n"
                              "    if (shift == 0) {{\n"
                              "        {2}(v, p);\n"
                              "        return;\n"
                              "    }}\n"
                              "    const union {{ {0}{1} all; {0} each[{1}]; }} lanes = {{v}};\n"
                              "    for (int i = max(shift, 0); i < min({1} + shift, {1}); ++i)\n"
                              "        p[i] = lanes.each[i];\n}}",
                              stored_name(type), width, whole));
}

// PoCL's own prefetch() does nothing.
// Into the second-level cache, which can wait for more lines at once than the first.
std::string function_library::prefetch() {
    if (profile_.has_ptx)
        return define(
            "fetch",
            "void $name(global const void* p) { asm volatile(\"prefetch.global.L2 [%0];\" :: \"l\"(p)); }");
    return define("fetch",
                  "void $name(global const void* p) { __builtin_prefetch((const void*)(size_t)p, 0, 2); }");
}

// To count a loop's trips or to start its addresses, NVIDIA's compiler rewrites min(min(a - 1, b - 1), c) as
// ~max(max(-a, -b), ~c). For Hopper, its assembler then drops the second sign.
std::string function_library::hidden_minimum(const std::string& least, dtype type, int width) {
    const dtype held = word_type(type);
    if (!profile_.has_ptx || is_floating(held) || size_of(held) != 4)
        return least;
    const std::string name = stored_name(held, width);
    const std::string body = width == 1
                                 ? fmt::format("as_{}({}(as_int(v)))", name, opaque())
                                 : fmt::format("({})({}, {})", name, hidden_minimum("v.lo", held, width / 2),
                                               hidden_minimum("v.hi", held, width / 2));
    return fmt::format("{}({})",
                       define("hide_" + name, fmt::format("{0} $name({0} v) {{ return {1}; }}", name, body)),
                       least);
}

// With AVX-512, a select of a constant becomes a masked load. If no lane ever chooses it, its page is never
// faulted in, and every such load takes a microcode assist of some 100 ns.
std::string_view function_library::opening_of_kernel() const {
    return profile_.pocl && !profile_.gpu
               ? "*(volatile constant char*)\"\"; // maps the page of the constants"
               : "";
}

// NVIDIA's own rsqrt spends instructions and a branch on extreme values. The estimate for a double has some
// 20 bits, which one step of the third order triples.
std::string function_library::reciprocal_root(dtype type, int width) {
    if (is_soft(type))
        return soft_operation(op::rsqrt, width);
    if (!profile_.has_ptx)
        return "rsqrt";
    const std::string vector = stored_name(type, width);
    const std::string body =
        width > 1
            ? fmt::format("return ({0})({1}(x.lo), {1}(x.hi));", vector, reciprocal_root(type, width / 2))
        : type == dtype::f32 ? "asm(\"rsqrt.approx.ftz.f32 %0, %0;\" : \"+f\"(x));\n    return x;"
                             : "double y;\n"
                               "    asm(\"rsqrt.approx.ftz.f64 %0, %1;\" : \"=d\"(y) : \"d\"(x));\n"
                               "    const double error = fma(y * y, -x, 1.0);\n"
                               "    return fma(y * error, fma(error, 0.375, 0.5), y);";
    return define("reciprocal_root_" + vector, fmt::format("{0} $name({0} x) {{\n    {1}\n}}", vector, body));
}

std::string function_library::load_once() {
    return define("load_once", "uint4 $name(global const void* p) {\n"
                               "    uint x, y, z, w;\n"
                               "    asm(\"ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];\"\n"
                               "        : \"=r\"(x), \"=r\"(y), \"=r\"(z), \"=r\"(w) : \"l\"(p));\n"
                               "    return (uint4)(x, y, z, w);\n}");
}

// PoCL 5 crashes on assembly in a work-group of several items.
std::string function_library::opaque() {
    const std::string_view hiding = profile_.has_ptx ? R"(asm("mov.b32 %0, %0;" : "+r"(v));)"
                                    : profile_.gpu   ? "v = *(volatile int*)&v;"
                                                     : R"(__asm__("" : "+r"(v));)";
    return define("opaque", fmt::format("int $name(int v) {{\n    {}\n    return v;\n}}", hiding));
}

std::string function_library::multiply_in_warp() {
    return define("multiply_in_warp",
                  R"(void $name(double2* upper, double2* lower, double a0, double a1, double b) {
    double c0 = upper->x, c1 = upper->y, c2 = lower->x, c3 = lower->y;
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3) : "d"(a0), "d"(a1), "d"(b));
    *upper = (double2)(c0, c1);
    *lower = (double2)(c2, c3);
})");
}

// On NVIDIA a volatile access is a relaxed atomic one, and much cheaper than a read-modify-write.
std::string function_library::load_shared() {
    uses_long_atomics_ = true;
    return define("load_shared", fmt::format("ulong $name(volatile global ulong* p) {{\n    return {};\n}}",
                                             profile_.has_ptx ? "*p" : "atom_add(p, 0UL)"));
}

std::string function_library::store_shared() {
    uses_long_atomics_ = true;
    return define("store_shared", fmt::format("void $name(volatile global ulong* p, ulong v) {{\n    {};\n}}",
                                              profile_.has_ptx ? "*p = v" : "atom_xchg(p, v)"));
}

std::string function_library::from_thread(dtype type) {
    const std::string shuffle =
        define("shuffle_word",
               "uint $name(uint v, int thread) {\n"
               "    asm volatile(\"shfl.sync.idx.b32 %0, %0, %1, 31, -1;\" : \"+r\"(v) : \"r\"(thread));\n"
               "    return v;\n}");
    const std::string words =
        size_of(type) == 8
            ? fmt::format("(uint2)({0}(as_uint2(v).x, thread), {0}(as_uint2(v).y, thread))", shuffle)
            : fmt::format("{}(as_uint(v), thread)", shuffle);
    return define("from_thread_" + stored_name(type),
                  fmt::format("{0} $name({0} v, int thread, {0} otherwise) {{\n"
                              "    const {0} theirs = as_{0}({1});\n"
                              "    return thread < 0 ? otherwise : theirs;\n}}",
                              stored_name(type), words));
}

std::string function_library::report(int width) {
    std::string one = define("report", "void $name(global long* fault, int bad, long index, long extent) {\n"
                                       "    if (bad && atomic_cmpxchg((global int*)fault, 0, 1) == 0)\n"
                                       "        fault[1] = index, fault[2] = extent;\n}");
    if (width == 1)
        return one;
    const std::string half = report(width / 2);
    return define(
        fmt::format("report{}", width),
        fmt::format("{2}void $name(global long* fault, int{0} bad, long{0} index, long{0} extent) {{\n"
                    "    {1}(fault, bad.lo, index.lo, extent.lo);\n"
                    "    {1}(fault, bad.hi, index.hi, extent.hi);\n}}",
                    width, half, profile_.gpu ? "" : "__attribute__((noinline)) "));
}

std::string function_library::check(dtype index, int width, int extent_width) {
    const std::string indices = stored_name(index, width);
    const std::string extents = stored_name(dtype::i64, extent_width);
    const std::string any = or_lanes(dtype::b8, width);
    return define_long(fmt::format("check_{}_{}", indices, extents),
                       fmt::format("void $name(global long* fault, {0} bad, {1} index, {2} extent) {{\n"
                                   "    if ({3}(bad))\n"
                                   "        {4}(fault, bad, convert_{5}(index), ({5})(extent));\n}}",
                                   stored_name(dtype::i32, width), indices, extents, any, report(width),
                                   stored_name(dtype::i64, width)));
}

std::string function_library::claim() {
    uses_long_atomics_ = true;
    return define(
        "claim",
        "long $name(global long* table, long slots, long key) {\n"
        "    for (ulong probe = (ulong)key * 0x9e3779b97f4a7c15UL >> clz(slots - 1); key >= 0; ++probe) {\n"
        "        const long slot = probe & (slots - 1), owner = atom_cmpxchg(table + slot, -1L, key);\n"
        "        if (owner == -1 || owner == key)\n"
        "            return slot;\n"
        "    }\n"
        "    return -1;\n}");
}

std::string function_library::atomic(update how, dtype type, std::string_view address_space) {
    const char* verb = how == update::add ? "add" : how == update::min ? "min" : "max";
    const bool wide = size_of(type) == 8;
    // Each carry is added once, so the sum is whole when the kernel ends.
    if (wide && is_integer(type) && how == update::add && !profile_.has_long_atomics)
        return define(
            fmt::format("atomic_add_{}_{}", address_space, stored_name(type)),
            fmt::format("void $name({0} {1}* p, ulong v) {{\n"
                        "    volatile {0} uint* words = (volatile {0} uint*)p;\n"
                        "    const uint high = (v >> 32) + (atomic_add(words, (uint)v) > ~(uint)v);\n"
                        "    if (high != 0)\n"
                        "        atomic_add(words + 1, high);\n}}",
                        address_space, stored_name(type)));
    uses_long_atomics_ |= wide;
    if (is_integer(type) && (size_of(type) == 4 || (wide && how == update::add)))
        return fmt::format("{}_{}", wide ? "atom" : "atomic", verb);

    const dtype held = held_as(type);
    const std::string name =
        fmt::format("atomic_{}_{}_{}", verb, address_space, type == dtype::b8 ? "bool" : stored_name(type));
    std::string head =
        fmt::format("void $name({} {}* p, {} v) {{\n", address_space, stored_name(held), register_name(held));
    if (profile_.has_ptx && how == update::add && is_floating(held)) {
        const std::string instruction =
            fmt::format(R"(asm volatile("red.{}.add.f{} [%0], %1;" :: "l"(p), "{}"(v) : "memory");)",
                        address_space == "local" ? "shared" : "global", 8 * size_of(type), wide ? "d" : "f");
        if (wide || address_space == "local" || math_ == math_mode::fast)
            return define(name, fmt::format("{}    {}\n}}", head, instruction));
        // In global memory it flushes subnormal floats. With an addend this large, a subnormal in the target
        // is lost to rounding anyway, and no sum is subnormal.
        head += fmt::format("    if (!(fabs(v) < 0x1p-100f)) {{\n        {}\n        return;\n    }}\n",
                            instruction);
    }

    // Everything else swaps a whole word until nobody else has; a narrow element is a field of its word.
    const std::string word = wide ? "ulong" : "uint";
    const bool narrow = size_of(type) < 4;
    const std::array<std::string, 2> operands{"old", "v"};
    const std::string combined = apply(combining_op(how), type, 1, operands);
    const std::string old = narrow
                                ? from_stored(fmt::format("({})(seen >> shift)", stored_name(type)), type, 1)
                                : fmt::format("as_{}(seen)", stored_name(held));
    const std::string wanted =
        narrow ? fmt::format("(seen & ~({0:#x}U << shift)) | ((uint)updated & {1:#x}U) << shift",
                             (1U << 8 * size_of(type)) - 1,
                             type == dtype::b8 ? 1 : (1U << 8 * size_of(type)) - 1)
               : fmt::format("as_{}(updated)", word);
    const std::string locate = narrow ? "    const uint shift = 8 * ((size_t)p & 3);\n" : "";
    const std::string pointer = narrow ? fmt::format("(({} uchar*)p - shift / 8)", address_space) : "p";
    // A plain first read is quicker, but only NVIDIA's memory model says that it may race with atomics.
    const std::string first =
        profile_.has_ptx ? "*word" : fmt::format("{}_add(word, 0)", wide ? "atom" : "atomic");
    return define(
        name,
        head + locate +
            fmt::format("    volatile {0} {1}* word = (volatile {0} {1}*){2};\n"
                        "    for ({1} seen = {3};;) {{\n"
                        "        const {4} old = {5}, updated = {6};\n"
                        "        const {1} wanted = {7};\n"
                        "        const {1} found = wanted == seen ? seen : {8}_cmpxchg(word, seen, wanted);\n"
                        "        if (found == seen)\n"
                        "            return;\n"
                        "        seen = found;\n"
                        "    }}\n}}",
                        address_space, word, pointer, first, register_name(held), old, combined, wanted,
                        wide ? "atom" : "atomic"));
}

} // namespace fusel::detail
