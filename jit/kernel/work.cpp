#include "kernel/work.hpp"

#include "ir/op_table.hpp"

namespace fusel::detail {

int operations_of(const kernel& k, const value& v) {
    switch (v.code) {
    case opcode::elementwise: break;
    case opcode::border: return v.mode() >= border_mode::wrap_far ? 20 : 3;
    case opcode::quotient: return 3;
    case opcode::index:
    case opcode::inside:
    case opcode::report: return 2;
    case opcode::claim: return 40;
    default: return 0;
    }
    const dtype from = k.values[v.operands.back()].type;
    switch (const auto operation = static_cast<op>(v.immediate)) {
    case op::philox: return 100;
    case op::pow: return 80;
    case op::box_muller: return 50;
    case op::scalar_power: return 36; // the exponent may or may not be one of the quick ones
    case op::cast: return is_floating(from) && is_integer(v.type) ? 5 : 1;
    case op::scale: return 3;
    case op::rsqrt:
    case op::sqrt:
    case op::true_divide: return 10;
    default: return is_long(operation, from) ? 20 : operation == op::quotient ? 10 : 1;
    }
}

} // namespace fusel::detail
