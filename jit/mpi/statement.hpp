// Running a statement that reads or writes split arrays.
#pragma once

#include "mpi/channel.hpp"

namespace fusel::detail::mpi {

/// As `split_storage::assign`.
void run_statement(const std::shared_ptr<channel>& over, std::span<assignment> statement,
                   const std::source_location& where);

/// `value` as a term that reads no split array, on the ranks where it is `wanted`. Every rank calls this.
term whole_value(const std::shared_ptr<channel>& over, const term& value, bool wanted);

} // namespace fusel::detail::mpi
