// Forcing: from the assignments of a statement to a signature, and from there to the device.
#include "runtime/statement.hpp"

#include "front/syntax.hpp"
#include "ir/footprint.hpp"
#include "ir/parts.hpp"
#include "runtime/choose_device.hpp"
#include "runtime/devices.hpp"

#include <fusel/runtime.hpp>

#include <forward_list>

namespace fusel::detail {
namespace {

footprint elements_of(const region& r) {
    if (!is_complex(r.type))
        return footprint_of(r.shape, r.strides, r.offset);
    footprint both = elements_of(part_of(r, part::real));
    both.axes.push_back({1, 2});
    return both;
}

std::int64_t replaceable_elements(const region& r) {
    return r.memory->exposed.load(std::memory_order_relaxed) ? 0 : r.memory->bytes / size_of(r.type);
}

term load_of_region(const region& source) {
    if (is_complex(source.type))
        return for_both_parts([&](part which) { return load_of_region(part_of(source, which)); });
    return make_load({0, source.offset, source.strides}, source.type, source.shape, source.memory,
                     source.memory != nullptr ? source.memory->version.load(std::memory_order_relaxed) : 0);
}

void refuse_overlapping_targets(std::span<const assignment> statement) {
    for (std::size_t i = 1; i < statement.size(); ++i)
        for (std::size_t j = 0; j < i; ++j) {
            const region& a = *statement[i].target;
            const region& b = *statement[j].target;
            if (&a == &b ||
                (a.memory != nullptr && a.memory == b.memory && overlap(elements_of(a), elements_of(b))))
                fail<error>("tie: outputs {} and {} overlap", j, i);
        }
}

/// Finds the one engine that some storages live on.
class common_engine {
public:
    void include(const storage* memory) {
        if (memory == nullptr || memory->owner == nullptr)
            return;
        if (found_ != nullptr && *found_ != memory->owner)
            fail<device_error>(
                "a statement mixes arrays of two devices or queues, {:?} and {:?}; copy one with "
                "to_device, or make both under one device_scope",
                name_of((*found_)->handle()), name_of(memory->owner->handle()));
        found_ = &memory->owner;
    }

    void include(const bindings& bound) {
        for (const storage* memory : bound.buffers)
            include(memory);
    }

    [[nodiscard]] const std::shared_ptr<engine>& get() const {
        return found_ != nullptr ? *found_ : current_engine();
    }

private:
    const std::shared_ptr<engine>* found_ = nullptr;
};

/// A statement with its values fitted to its targets, and its signature.
class prepared_statement {
public:
    explicit prepared_statement(std::span<assignment> statement)
        : statement_(statement), reshaped_(statement.size()) {
        refuse_overlapping_targets(statement);
        small_vector<output_request> outputs;
        std::forward_list<region> parts;
        for (std::size_t i = 0; i < statement.size(); ++i) {
            auto& [target, value, takes_shape] = statement[i];
            const bool reshapes = takes_shape && !value.is_weak() && value.shape() != target->shape;
            value = cast(value, target->type);
            if (reshapes)
                reshaped_[i] = unallocated(target->type, value.shape());
            else if (value.shape() != target->shape)
                value = broadcast_into(value, target->shape, "assignment");
        }
        for (std::size_t i = 0; i < statement.size(); ++i) {
            const term& value = statement[i].value;
            if (element_count(value.shape()) == 0)
                continue;
            if (value.get()->symbolic)
                fail<error>("an argument of the op of a reduce, fold or scan has no value outside that op");
            const region& target = reshaped_[i] ? *reshaped_[i] : *statement[i].target;
            if (!is_complex(target.type))
                outputs.push_back({value.get(), &target, replaceable_elements(target)});
            else
                for (const part which : {part::real, part::imaginary})
                    outputs.push_back(
                        {part_of(value, which).get(), &parts.emplace_front(part_of(target, which)), 0});
        }
        has_work_ = !outputs.empty();
        encode({outputs.data(), outputs.size()}, current_math_mode(), key, bound);
        for (const node* load : bound.loads)
            refuse_stale(*load);
    }

    [[nodiscard]] const std::shared_ptr<engine>& runs_on() const {
        common_engine common;
        common.include(bound);
        for (const assignment& each : statement_)
            common.include(each.target->memory.get());
        return common.get();
    }

    [[nodiscard]] const split_storage* split() const {
        for (const storage* memory : bound.buffers)
            if (memory != nullptr && memory->split != nullptr)
                return memory->split.get();
        return nullptr;
    }

    void run(const std::source_location& where) {
        if (const split_storage* over_ranks = split())
            return over_ranks->assign(statement_, where);
        if (has_work_) {
            const std::shared_ptr<engine>& on = runs_on();
            for (const std::optional<region>& fresh : reshaped_)
                if (fresh && fresh->memory != nullptr)
                    fresh->memory->allocate(on);
            on->run(key, bound, where);
        }
        for (std::size_t i = 0; i < statement_.size(); ++i) {
            region& target = *statement_[i].target;
            if (target.memory != nullptr)
                target.memory->version.fetch_add(1, std::memory_order_relaxed);
            if (reshaped_[i])
                target = std::move(*reshaped_[i]);
        }
    }

    signature key;
    bindings bound;

private:
    std::span<assignment> statement_;
    small_vector<std::optional<region>, 2> reshaped_;
    bool has_work_ = false;
};

} // namespace

term::term(const region& source) : term(load_of_region(source)) {}

void refuse_stale(const node& load) {
    if (load.memory != nullptr && load.memory->version.load(std::memory_order_relaxed) != load.version)
        fail<stale_error>(
            "an expression reads an array (as shape {}) that was written after the expression was built; "
            "eval it before the write, or assign both at once with tie",
            load.shape);
}

region unallocated(dtype type, const dims& shape) {
    const std::int64_t bytes = element_count(shape) * size_of(type);
    return {bytes == 0 ? nullptr : std::make_shared<storage>(bytes), type, shape, row_major_strides(shape)};
}

void assign(std::span<assignment> statement, const std::source_location& where) {
    prepared_statement(statement).run(where);
}

void assign(region& target, term value, bool takes_shape, const std::source_location& where) {
    assignment only{&target, std::move(value), takes_shape};
    assign({&only, 1}, where);
}

region evaluate(const term& value, const std::source_location& where) {
    region result{nullptr, value.type()};
    assign(result, strong(value), true, where);
    return result;
}

signature signature_of(std::span<assignment> statement) {
    return prepared_statement(statement).key;
}

std::string describe(std::span<assignment> statement) {
    const prepared_statement prepared(statement);
    if (prepared.split() != nullptr)
        fail<error>(
            "dump: a statement over split arrays has no one plan; dump it over their mpi::local parts");
    return to_string(compile(prepared.key, prepared.runs_on()->profile()));
}

const split_storage* split_read_by(const term& value) {
    if (!split_storage::ever_made.load(std::memory_order_relaxed))
        return nullptr;
    region result{nullptr, value.type()};
    assignment only{&result, strong(value), true};
    return prepared_statement({&only, 1}).split();
}

std::shared_ptr<engine> engine_of(const term& value) {
    region result{nullptr, value.type()};
    assignment only{&result, value, true};
    return prepared_statement({&only, 1}).runs_on();
}

} // namespace fusel::detail
