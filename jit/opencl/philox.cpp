#include "opencl/philox.hpp"

#include "opencl/syntax.hpp"

namespace fusel::detail {
namespace {

/// Returns the word that `a` asks for, of the blocks in `counter`. The upper half of each x is junk, which a
/// CPU's product of 32-bit numbers ignores.
std::string philox_rounds(std::string_view type, std::string_view key, std::string_view spread) {
    return fmt::format(R"({0} x0 = counter, x1 = counter >> 32, x2 = 0, x3 = 0, k0 = {1}, k1 = k0 >> 32;
#pragma unroll
for (int pass = 0; pass < 10; ++pass, k0 += 0x9e3779b9UL, k1 += 0xbb67ae85UL) {{
    const {0} p = (x0 & 0xffffffffUL) * 0xd2511f53UL, q = (x2 & 0xffffffffUL) * 0xcd9e8d57UL;
    x0 = (q >> 32) ^ (x1 ^ k0), x1 = q;
    x2 = (p >> 32) ^ (x3 ^ k1), x3 = p;
}}
return (a & 1) == 0 ? ((x0 & 0xffffffffUL) | x1 << 32){2} : ((x2 & 0xffffffffUL) | x3 << 32){2};)",
                       type, key, spread);
}

} // namespace

// Unrolled, so that the compiler sees that two words of one block share their rounds.
std::string philox_code(int width) {
    return fmt::format(R"({0} x0 = convert_{0}(a >> 1), x1 = convert_{0}(a >> 33), x2 = 0, x3 = 0;
{0} k0 = convert_{0}(b), k1 = convert_{0}(b >> 32);
#pragma unroll
for (int pass = 0; pass < 10; ++pass, k0 += 0x9e3779b9U, k1 += 0xbb67ae85U) {{
    const {1} p = convert_{1}(x0) * 0xd2511f53UL, q = convert_{1}(x2) * 0xcd9e8d57UL;
    x0 = convert_{0}(q >> 32) ^ x1 ^ k0, x1 = convert_{0}(q);
    x2 = convert_{0}(p >> 32) ^ x3 ^ k1, x3 = convert_{0}(p);
}}
return (a & 1) == 0 ? upsample(x1, x0) : upsample(x3, x2);)",
                       stored_name(dtype::u32, width), stored_name(dtype::u64, width));
}

// Neighbouring elements of a uniform array share a block, so that four blocks fill a vector. Where each
// element has its own, the compiler can tell from the last bits, and drops that branch.
std::string vector_philox_code(int width) {
    std::string apart = "const $T counter = a >> 1;\n" + philox_rounds("$T", "b", "");
    if (width < 8)
        return apart;
    const std::string_view firsts = width == 8 ? ".s0246" : ".s048c";
    const std::string_view spread = width == 8 ? ".s00112233" : ".s0000111122223333";
    return fmt::format("const ulong4 shared = a{} >> 1;\n"
                       "if (((a.s0 ^ a.s3) & 1) != 0 && !$ANY(a >> 1 != shared{} || b != b.s0)) {{\n"
                       "    const ulong4 counter = shared;\n"
                       "    {}\n}}\n{}",
                       firsts, spread, replace_all(philox_rounds("ulong4", "b.s0", spread), "\n", "\n    "),
                       apart);
}

} // namespace fusel::detail
