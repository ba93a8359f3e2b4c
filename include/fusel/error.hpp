#pragma once

#include <stdexcept>

namespace fusel {

/// The base of everything Fusel throws.
class error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Shapes or axes that do not fit together. Thrown where the expression is built.
class shape_error : public error {
public:
    using error::error;
};

/// An index out of range. One found on the device is thrown by its thread's next host read or `sync`.
class index_error : public error {
public:
    using error::error;
};

/// An expression was forced after one of its operands had been overwritten, or a view was written after its
/// array had taken another shape.
class stale_error : public error {
public:
    using error::error;
};

/// No device, no memory, a kernel that does not build, or any other failure of the driver.
class device_error : public error {
public:
    using error::error;
};

/// A file that cannot be read or written, or does not hold what was asked for. The message names the file.
class file_error : public error {
public:
    using error::error;
};

} // namespace fusel
