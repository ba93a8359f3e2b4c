// Walks over what a kernel would have to compute, and keeps that within budget.
#pragma once

#include "ir/profile.hpp"
#include "plan/lower.hpp"

#include <functional>
#include <vector>

namespace fusel::detail {

/// The nodes that `roots` still have to compute or load, inputs first.
std::vector<const node*> cone_of(std::span<const node* const> roots, const substitutions& known);

/// Calls `store`, from the leaves up, on enough nodes that no other needs more than one kernel's worth of
/// operations or arguments. `store` must add to `known`. The time is linear in the size of the graph.
void cut_to_budget(std::span<const node* const> roots, const substitutions& known,
                   const device_profile& profile, const std::function<void(const node&)>& store);

/// Whether the device is sure to take all the arguments of `k`, under any schedule.
bool has_room_for_arguments(const kernel& k, const device_profile& profile);

/// A node under `root` that has about half of its work, or null if there is none worth storing.
const node* halfway_node(const node& root, const substitutions& known);

} // namespace fusel::detail
