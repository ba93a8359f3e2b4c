#include "product_functions.hpp"

#include <fusel/fft.hpp>
#include <fusel/products.hpp>

namespace fusel::detail::tool {
namespace {

object build_einsum(const call& c) {
    std::vector<term> operands;
    for (const object& operand : c["operands"].items())
        operands.push_back(c.arrays.array(operand));
    return object{einsum(c["subscripts"].text(), operands)};
}

function transform_function(const std::string& name, transform which, bool of_many_axes) {
    const char* axes = of_many_axes ? "n(a, s=None, axis=None" : "(a, n=None, axis=-1";
    return {name + axes + ", norm=backward)", [=](const call& c) {
                const term a = c.array("a");
                const auto norm = static_cast<fft_norm>(c["norm"].choice({"backward", "ortho", "forward"}));
                if (of_many_axes)
                    return object{fourier_n(which, a, c["s"].optional_integers().value_or(dims()),
                                            c["axis"].optional_integers().value_or(dims()), norm)};
                return object{fourier(which, a, c["n"].optional_integer(), c["axis"].integer(), norm)};
            }};
}

} // namespace

std::vector<function> product_functions() {
    std::vector<function> all{{"einsum(subscripts, operands, ...)", build_einsum}};
    for (const bool of_many_axes : {false, true}) {
        all.push_back(transform_function("fft", transform::fft, of_many_axes));
        all.push_back(transform_function("ifft", transform::ifft, of_many_axes));
        all.push_back(transform_function("rfft", transform::rfft, of_many_axes));
        all.push_back(transform_function("irfft", transform::irfft, of_many_axes));
    }
    return all;
}

} // namespace fusel::detail::tool
