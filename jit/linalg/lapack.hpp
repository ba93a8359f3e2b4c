// The host's LAPACK. It is loaded on first use, so neither the build nor other programs need it.
#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

namespace fusel::detail::algebra {

/// The address of the routine. Throws, in the name of `caller`, if there is no library or it lacks that.
void* lapack_routine(const std::string& name, const char* caller);

/// Calls a routine as Fortran does, with all but its last argument. That is `info`, which it returns.
template <class... Arguments>
int call_lapack(const std::string& name, const char* caller, Arguments... arguments) {
    const auto by_address = []<class T>(T& argument) -> void* {
        static_assert(std::is_pointer_v<T> || std::is_same_v<T, int> || std::is_same_v<T, char> ||
                      std::is_same_v<T, double>);
        if constexpr (std::is_pointer_v<T>)
            return argument;
        else
            return &argument;
    };
    // The length of each character comes at the end. No routine here has over two, and spare ones do no harm.
    using routine = void(decltype(by_address(arguments))..., int*, std::size_t, std::size_t);
    int info = 0;
    reinterpret_cast<routine*>(lapack_routine(name, caller))(by_address(arguments)..., &info, 1, 1);
    return info;
}

} // namespace fusel::detail::algebra
