// Looking at a statement without running it.
#pragma once

#include "ir/signature.hpp"

#include <functional>
#include <memory>
#include <span>

namespace fusel::detail {

class engine;
class split_storage;

/// Needs no device.
signature signature_of(std::span<assignment> statement);

/// Does to the targets what `assign` does, but gives the statement to `take` and not to a device.
void rehearse(std::span<assignment> statement, const std::function<void(signature&, const bindings&)>& take);

/// Runs a statement that has been encoded already, over arrays that have their owners and are Fusel's own.
void submit(signature& key, const bindings& bound);

/// A row-major array with no memory and no device, which can be planned with but not run.
region unallocated(dtype type, const dims& shape);

/// The engine that the arrays of `value` live on, or else the current one.
std::shared_ptr<engine> engine_of(const term& value);

/// One of the split arrays that `value` reads, if there is any.
const split_storage* split_read_by(const term& value);

/// Throws stale_error if the array that `load` reads was written after that was built.
void refuse_stale(const node& load);
/// Throws device_error if a recorded statement that writes it could not be run, or error if another thread's
/// gradient has yet to run one.
void refuse_lost(const storage& memory);

} // namespace fusel::detail
