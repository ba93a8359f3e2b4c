// How a likely mistake gets a short error that names its mend.
#pragma once

/// Stands for `= delete`. Clang would list every overload of a deleted function, so it is told that this one
/// is unavailable, which a concept sees too. g++ quotes the line of the function's name: keep `mend` on it.
///
/// Clang goes on after the error, so give the function the result that its caller expects. And refuse no
/// implicit conversion to a public type, which would make a user's overloads ambiguous.
#ifdef __clang__
#define FUSEL_REFUSED(mend) __attribute__((unavailable(mend)))
#else
#define FUSEL_REFUSED(mend) = delete
#endif
