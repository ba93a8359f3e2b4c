// What the tests of fusel::mpi share.
#pragma once

#include <fusel/fusel.hpp>
#include <fusel/mpi.hpp>

#include <doctest/doctest.h>

#include <cstdint>
#include <random>
#include <vector>

namespace fl = fusel;
namespace mpi = fusel::mpi;

using fl::dims;
using fl::slice;
using std::int64_t;

/// How often the ranks have met, which they do once for each exchange.
inline int meetings = 0;

/// Seeded whole numbers, which add up exactly in any order. Every rank has the same.
template <class T = int>
std::vector<T> scrambled(int64_t count, unsigned seed = 1) {
    std::mt19937 engine(seed);
    std::vector<T> values(count);
    for (T& value : values)
        value = static_cast<T>(engine() % 100);
    return values;
}

/// `element(i, j)` for each element of a matrix.
template <class Element>
auto tabulate(int rows, int columns, const Element& element) {
    std::vector<decltype(element(0, 0))> values;
    for (int i = 0; i < rows; ++i)
        for (int j = 0; j < columns; ++j)
            values.push_back(element(i, j));
    return values;
}

/// A split matrix, and its elements on the host.
struct matrix {
    matrix(const mpi::communicator& world, int rows, int columns, int axis = 0)
        : rows(rows), columns(columns), host(scrambled(int64_t{rows} * columns)),
          split(mpi::split(fl::from_host(host, {rows, columns}), world, axis)) {}

    /// Indices wrap.
    int operator()(int i, int j) const { return host[(i + rows) % rows * columns + (j + columns) % columns]; }

    int rows;
    int columns;
    std::vector<int> host;
    fl::array<int> split;
};
