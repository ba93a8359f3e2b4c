// The functions of <fusel/mpi.hpp>.
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "mpi/statement.hpp"
#include "mpi/survey.hpp"
#include "runtime/statement.hpp"

#include <fusel/mpi.hpp>

#include <numeric>

namespace fusel {
namespace detail::mpi {
namespace {

void require_rank(const channel& ranks, int root, const char* caller) {
    if (root < 0 || root >= ranks.size())
        fail<error>("{}: there is no rank {} among {}", caller, root, ranks.size());
}

region split_evenly(const std::shared_ptr<channel>& over, const term& value, std::size_t axis) {
    if (element_count(value.shape()) == 0)
        return unallocated(value.type(), value.shape());
    region result;
    over->deliver({}, {},
                  failure_of([&] { result = allocate_split(over, value.type(), value.shape(), axis); }));
    assign(result, value, false);
    return result;
}

/// `value` in this rank's memory, where it is not copied if it is there already.
region as_block(const channel& on, const term& value, const char* caller) {
    if (split_read_by(value) != nullptr)
        fail<error>("{}: the operand is split already; mpi::split changes the axis", caller);
    if (const auto* load = value.get()->as<prim::load>()) {
        refuse_stale(*value.get());
        return {value.get()->memory, value.type(), value.shape(), load->strides, load->offset};
    }
    const device_scope there(on.own_device());
    return evaluate(value);
}

/// Each rank's shape.
std::vector<dims> shapes_of(channel& ranks, const dims& own) {
    words padded(own.begin(), own.end());
    padded.resize(max_rank, -1);
    const words all = ranks.from_each(padded);
    std::vector<dims> shapes;
    for (auto first = all.begin(); first != all.end(); first += max_rank)
        shapes.emplace_back(std::span(first, std::find(first, first + max_rank, -1)));
    return shapes;
}

region split_blocks(const std::shared_ptr<channel>& over, const region& block, std::size_t axis,
                    const words& heights) {
    const dims shape = with_extent(block.shape, axis, std::reduce(heights.begin(), heights.end()));
    if (element_count(shape) == 0)
        return unallocated(block.type, shape);
    return split_evenly(over, join_blocks(over, block, axis, heights), axis);
}

} // namespace

region split(const term& value, const communicator& ranks, std::int64_t axis) {
    const std::shared_ptr<channel>& over = access::handle(ranks);
    over->meet(fmt::format("a split of {} {} along axis {}", name_of(value.type()), value.shape(), axis));
    return split_evenly(over, value, checked_axis(axis, value.shape().size(), "mpi::split"));
}

region from_local(const term& rows, const communicator& ranks, std::int64_t axis) {
    const std::shared_ptr<channel>& over = access::handle(ranks);
    over->meet(fmt::format("from_local of {} along axis {}", name_of(rows.type()), axis));
    const std::vector<dims> shapes = shapes_of(*over, rows.shape());
    const std::size_t along = checked_axis(axis, shapes[0].size(), "mpi::from_local");
    words heights;
    for (const dims& shape : shapes) {
        if (shape.size() != shapes[0].size() || with_extent(shape, along, shapes[0][along]) != shapes[0])
            fail<shape_error>("mpi::from_local: shapes {} of rank 0 and {} of rank {} differ outside axis {}",
                              shapes[0], shape, heights.size(), along);
        heights.push_back(shape[along]);
    }
    region block;
    over->deliver({}, {}, failure_of([&] { block = as_block(*over, rows, "mpi::from_local"); }));
    return split_blocks(over, block, along, heights);
}

region scatter_from(const term& value, const communicator& ranks, int root, std::int64_t axis) {
    const std::shared_ptr<channel>& over = access::handle(ranks);
    over->meet(fmt::format("a scatter of {} from rank {} along axis {}", name_of(value.type()), root, axis));
    require_rank(*over, root, "mpi::scatter");
    const dims shape = shapes_of(*over, value.shape())[root];
    const std::size_t along = checked_axis(axis, shape.size(), "mpi::scatter");
    words heights(over->size());
    heights[root] = shape[along];
    region block = unallocated(value.type(), with_extent(shape, along, 0));
    const auto compute_on_root = [&] {
        if (over->rank() == root)
            block = as_block(*over, value, "mpi::scatter");
    };
    over->deliver({}, {}, failure_of(compute_on_root));
    return split_blocks(over, block, along, heights);
}

region gather_on(const term& value, const communicator& ranks, int root) {
    const std::shared_ptr<channel>& over = access::handle(ranks);
    over->meet(fmt::format("a gather of {} {} on rank {}", name_of(value.type()), value.shape(), root));
    require_rank(*over, root, "mpi::gather");
    const bool wanted = over->rank() == root;
    const term whole = split_read_by(value) != nullptr ? whole_value(over, value, wanted) : value;
    return wanted ? evaluate(whole) : region{nullptr, value.type()};
}

region allgather(const term& value) {
    const split_storage* split = split_read_by(value);
    return evaluate(split != nullptr ? split->gathered(value) : value);
}

region local(const region& elements) {
    if (split_of(elements.memory) == nullptr)
        return elements;
    if (element_count(elements.shape) == 0)
        return unallocated(elements.type, elements.shape);
    const split_view view(elements);
    const box own = placement_of(view).local_box(elements.shape);
    return volume_of(own) != 0 ? view.within(view.array().part->shown(), own)
                               : unallocated(elements.type, extents_of(own));
}

std::optional<std::int64_t> split_axis(const region& elements) {
    if (split_of(elements.memory) == nullptr || element_count(elements.shape) == 0)
        return std::nullopt;
    return placement_of(split_view(elements)).axis;
}

} // namespace detail::mpi

namespace mpi {

communicator::communicator(MPI_Comm ranks)
    : channel_(std::make_shared<detail::mpi::channel>(ranks, std::nullopt)), scope_(channel_->own_device()) {}

communicator::communicator(MPI_Comm ranks, const device& chosen)
    : channel_(std::make_shared<detail::mpi::channel>(ranks, chosen)), scope_(chosen) {}

communicator::~communicator() {
    channel_->leave();
}

int communicator::rank() const {
    return channel_->rank();
}

int communicator::size() const {
    return channel_->size();
}

slice communicator::rows(std::int64_t extent) const {
    const auto [first, end] = detail::mpi::even_rows(detail::element_count(extent), rank(), size());
    return {first, end};
}

} // namespace mpi
} // namespace fusel
