#include "linalg/lapack.hpp"

#include "ir/shapes.hpp"

#include <cstdlib>
#include <dlfcn.h>

namespace fusel::detail::algebra {
namespace {

void* open_lapack(const char* caller) {
    const char* chosen = std::getenv("FUSEL_LAPACK");
    void* library =
        dlopen(chosen != nullptr && *chosen != 0 ? chosen : "liblapack.so.3", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr)
        fail<error>(
            "{}: this needs LAPACK on the host; install libopenblas0 or liblapack3, or name a library in "
            "FUSEL_LAPACK ({})",
            caller, dlerror());
    return library;
}

} // namespace

void* lapack_routine(const std::string& name, const char* caller) {
    static void* const library = open_lapack(caller);
    void* routine = dlsym(library, (name + '_').c_str());
    if (routine == nullptr)
        fail<error>("{}: the library that was loaded as LAPACK has no {}", caller, name);
    return routine;
}

} // namespace fusel::detail::algebra
