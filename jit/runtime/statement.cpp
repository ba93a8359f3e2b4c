// Forcing: from the assignments of a statement to a signature, and from there to the device.
#include "runtime/statement.hpp"

#include "driver/choose_device.hpp"
#include "driver/fork.hpp"
#include "front/syntax.hpp"
#include "ir/footprint.hpp"
#include "ir/parts.hpp"
#include "runtime/devices.hpp"
#include "runtime/interceptor.hpp"
#include "runtime/known_statements.hpp"
#include "runtime/lines.hpp"

#include <fusel/runtime.hpp>

#include <forward_list>

namespace fusel::detail {
namespace {

footprint bytes_of(const region& r) {
    footprint all = footprint_of(r.shape, r.strides, r.offset);
    all.offset *= size_of(r.type);
    for (footprint::axis& each : all.axes)
        each.stride *= size_of(r.type);
    all.axes.push_back({1, size_of(r.type)});
    return all;
}

bool is_on_host(const region& r) {
    return r.memory != nullptr && r.memory->borrowed != nullptr;
}

footprint addresses_of(const region& on_host) {
    footprint all = bytes_of(on_host);
    all.offset += reinterpret_cast<std::intptr_t>(on_host.memory->borrowed->first());
    return all;
}

bool share_bytes(const region& a, const region& b) {
    if (is_on_host(a) && is_on_host(b))
        return overlap(addresses_of(a), addresses_of(b));
    return a.memory != nullptr && b.memory != nullptr &&
           (a.memory == b.memory || a.memory->is_twin_of(*b.memory)) && overlap(bytes_of(a), bytes_of(b));
}

std::int64_t replaceable_elements(const region& r) {
    return r.memory->exposed.load(std::memory_order_relaxed) || is_on_host(r)
               ? 0
               : r.memory->bytes / size_of(r.type);
}

bool is_out_of_reach(const storage* memory) {
    return memory->is_lost || memory->is_withheld_from_this_thread();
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
            if (&a == &b || share_bytes(a, b))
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
        : statement_(statement), reshaped_(statement.size(), boost::container::default_init) {
        refuse_overlapping_targets(statement);
        for (std::size_t i = 0; i < statement.size(); ++i) {
            const auto& [target, value, takes_shape] = statement[i];
            if (target->memory != nullptr && target->memory->left_behind)
                fail<stale_error>(
                    "a view of shape {} is written after its array took another shape or other memory, "
                    "so the array would not change{}; take the view again",
                    target->shape, in_statement_at());
            if (takes_shape && !value.is_weak() && value.shape() != target->shape)
                reshaped_[i] = unallocated(target->type, value.shape());
        }
        if (const formula_call* call = statement.size() == 1 ? call_in(statement[0].value) : nullptr)
            encode_call(*call);
        else
            encode_graphs();
    }

    [[nodiscard]] signature& key() { return encoded_->key; }
    [[nodiscard]] const bindings& bound() const { return encoded_->bound; }

    [[nodiscard]] const std::shared_ptr<engine>& runs_on() const {
        common_engine common;
        common.include(bound());
        for (const assignment& each : statement_)
            common.include(each.target->memory.get());
        return common.get();
    }

    [[nodiscard]] const split_storage* split() const {
        for (const storage* memory : bound().buffers)
            if (memory != nullptr && memory->split != nullptr)
                return memory->split.get();
        return nullptr;
    }

    void run() {
        interceptor* const taker = interceptor::current();
        if (taker != nullptr && split() != nullptr)
            fail<error>("a function that is being differentiated cannot use a split array{}",
                        in_statement_at());
        if (taker != nullptr && std::ranges::any_of(written_, &storage::is_known_to_caller))
            return run_beside(*taker);
        if (const split_storage* over_ranks = split())
            return run_split(*over_ranks);
        if (reads_a_target_as_another_type())
            return run_through_copies();
        if (!written_.empty() && interceptor::rehearsed_for() != nullptr) {
            taker->take(key(), bound());
        } else if (!written_.empty()) {
            const std::shared_ptr<engine>& on = runs_on();
            for (const std::optional<region>& fresh : reshaped_)
                if (fresh && fresh->memory != nullptr)
                    fresh->memory->owner = on;
            if (taker != nullptr)
                taker->take(key(), bound());
            else
                run_on(*on);
        }
        update_targets();
        for (const region* target : on_host_) // the caller has the results now, and may never read another
            target->memory->owner->check_indices_behind(*target->memory);
    }

    void update_targets() {
        for (std::size_t i = 0; i < statement_.size(); ++i) {
            region& target = *statement_[i].target;
            // An interceptor does not see a write of no elements.
            if (target.memory != nullptr &&
                (interceptor::current() == nullptr || element_count(target.shape) != 0)) {
                target.memory->count_write();
                if (reshaped_[i])
                    target.memory->left_behind = true;
            }
            if (reshaped_[i])
                target = std::move(*reshaped_[i]);
        }
    }

private:
    [[nodiscard]] const region& written_region(std::size_t i) const {
        return reshaped_[i] ? *reshaped_[i] : *statement_[i].target;
    }

    void run_on(engine& on) {
        refuse_lost_operands();
        on.submit(key(), bound(), {written_.data(), written_.size()}, {on_host_.data(), on_host_.size()});
        for (storage* memory : written_)
            memory->is_lost = false;
    }

    /// The caller's own memory is written at once, so that is a read by the host.
    void run_beside(interceptor& taker) {
        std::vector<assignment> at_once;
        std::vector<assignment> taken;
        for (std::size_t i = 0; i < statement_.size(); ++i) {
            const auto& [target, value, takes_shape] = statement_[i];
            if (const storage* memory = written_region(i).memory.get();
                memory != nullptr && memory->is_known_to_caller())
                at_once.push_back(
                    {target, taker.released(value, "a write to borrowed or exposed memory"), false});
            else
                taken.push_back({target, evaluate(value), takes_shape});
        }
        {
            const interceptor::pause outside;
            assign(at_once);
        }
        assign(taken);
    }

    void encode_call(const formula_call& call) {
        if (interceptor::current() != nullptr) // its graph may be another
            return encode_graphs();
        const region& target = written_region(0);
        if (encoded_statement* known = recall_statement(call, target)) {
            encoded_ = known;
            written_.push_back(target.memory.get());
            return;
        }
        const term keeps_call = statement_[0].value;
        encode_graphs();
        if (!written_.empty())
            remember_statement(call, target, own_);
    }

    void encode_graphs() {
        small_vector<output_request> outputs;
        std::forward_list<region> parts;
        for (std::size_t i = 0; i < statement_.size(); ++i) {
            const region& target = written_region(i);
            term& value = statement_[i].value;
            if (call_in(value) != nullptr)
                value = value.expanded();
            if (value.is_weak() || value.get()->type != target.type)
                value = cast(value, target.type);
            if (value.shape() != target.shape)
                value = broadcast_into(value, target.shape, "assignment");
            if (element_count(value.shape()) == 0)
                continue;
            if (value.get()->symbolic)
                throw error(
                    value.get()->depends_on(0)
                        ? "an argument of the op of a reduce, fold or scan has no value outside that op"
                        : "the state or the step of a loop has no value on the host, so a body cannot assign "
                          "it to an array or read it; keep it in an expr");
            written_.push_back(target.memory.get());
            if (is_on_host(target))
                on_host_.push_back(&target);
            if (!is_complex(target.type))
                outputs.push_back({value.get(), &target, replaceable_elements(target)});
            else
                for (const part which : {part::real, part::imaginary})
                    outputs.push_back(
                        {part_of(value, which).get(), &parts.emplace_front(part_of(target, which)), 0});
        }
        encode({outputs.data(), outputs.size()}, current_math_mode(), own_.key, own_.bound);
        for (const node* load : own_.bound.loads)
            refuse_stale(*load);
    }

    void run_split(const split_storage& over_ranks) {
        small_vector<std::shared_ptr<storage>> replaced;
        for (std::size_t i = 0; i < statement_.size(); ++i)
            if (reshaped_[i] && statement_[i].target->memory != nullptr)
                replaced.push_back(statement_[i].target->memory);
        over_ranks.assign(statement_, current_line());
        for (const std::shared_ptr<storage>& old : replaced)
            old->left_behind = true;
    }

    /// Only a write to all of an array brings it back.
    void refuse_lost_operands() const {
        if (std::ranges::none_of(bound().buffers, is_out_of_reach))
            return;
        for (const storage* memory : written_)
            if (memory->is_withheld_from_this_thread())
                refuse_lost(*memory);
        for (const node* load : bound().loads)
            if (load->memory != nullptr)
                refuse_lost(*load->memory);
        for (const assignment& each : statement_)
            if (const region& r = *each.target; !each.takes_shape && r.memory != nullptr &&
                                                element_count(r.shape) * size_of(r.type) != r.memory->bytes)
                refuse_lost(*r.memory);
    }

    /// The planner takes two storages for two buffers, so it cannot see this.
    [[nodiscard]] bool reads_a_target_as_another_type() const {
        for (const assignment& output : statement_)
            if (const storage* memory = output.target->memory.get();
                memory != nullptr && memory->exposed.load(std::memory_order_relaxed))
                for (const node* load : bound().loads)
                    if (const prim::load& at = *load->as<prim::load>();
                        load->memory.get() != memory &&
                        share_bytes(*output.target,
                                    {load->memory, load->type, load->shape, at.strides, at.offset}))
                        return true;
        return false;
    }

    void run_through_copies() {
        std::vector<region> copies(statement_.size());
        std::vector<assignment> copying;
        for (std::size_t i = 0; i < statement_.size(); ++i) {
            copies[i].type = statement_[i].target->type;
            copying.push_back({&copies[i], statement_[i].value, true});
        }
        assign(copying);
        for (std::size_t i = 0; i < statement_.size(); ++i)
            statement_[i].value = copies[i];
        assign(statement_);
    }

    std::span<assignment> statement_;
    small_vector<std::optional<region>, 2> reshaped_;
    small_vector<storage*> written_;
    small_vector<const region*, 2> on_host_;
    encoded_statement own_;
    encoded_statement* encoded_ = &own_;
};

} // namespace

term::term(const region& source) : term(load_of_region(source)) {}

void refuse_stale(const node& load) {
    if (load.memory == nullptr)
        return;
    if (rule_scope::is_after_call(load.memory->stamp.load(std::memory_order_relaxed)))
        fail<stale_error>(
            "with_gradient: a rule reads an array (as shape {}) that was written or swapped after its "
            "call{}; capture a copy of the array, or make it an argument",
            load.shape, in_statement_at());
    if (load.memory->version.load(std::memory_order_relaxed) != load.version)
        fail<stale_error>(
            "an expression reads an array (as shape {}) that was written after the expression was built{}; "
            "eval it before the write, declare an fl::array and not auto, or assign both at once with tie",
            load.shape, in_statement_at());
}

void refuse_lost(const storage& memory) {
    if (memory.is_withheld_from_this_thread())
        fail<error>("an array is used by one thread while a function that another is differentiating has "
                    "written it{}; do all of that function's work in its own thread",
                    in_statement_at());
    if (memory.is_lost)
        fail<device_error>(
            "an array has lost its elements, since the device failed to run a recorded statement that "
            "wrote them{}; assign to all of it first",
            in_statement_at());
}

region unallocated(dtype type, const dims& shape) {
    const std::int64_t bytes = element_count(shape) * size_of(type);
    region made{bytes == 0 ? nullptr : std::make_shared<storage>(bytes), type, shape,
                row_major_strides(shape)};
    if (made.memory != nullptr)
        made.memory->shape = shape;
    return made;
}

void assign(std::span<assignment> statement, const std::source_location& where) {
    const line_scope line(where);
    refuse_forked_child();
    prepared_statement(statement).run();
}

void assign(region& target, term value, bool takes_shape, const std::source_location& where) {
    assignment only{&target, std::move(value), takes_shape};
    assign({&only, 1}, where);
}

void submit(signature& key, const bindings& bound) {
    if (interceptor* const taker = interceptor::current())
        return taker->take(key, bound);
    small_vector<storage*> written;
    for (const access_site& site : bound.sites)
        if (storage* memory = bound.buffers[key.layout_at(site).buffer]; site.writes)
            written.push_back(memory);
        else
            refuse_lost(*memory);
    common_engine common;
    common.include(bound);
    common.get()->submit(key, bound, {written.data(), written.size()}, {});
}

region evaluate(const term& value, const std::source_location& where) {
    region result{nullptr, value.type()};
    assign(result, strong(value), true, where);
    return result;
}

signature signature_of(std::span<assignment> statement) {
    signature key = prepared_statement(statement).key();
    key.seal();
    return key;
}

void rehearse(std::span<assignment> statement, const std::function<void(signature&, const bindings&)>& take) {
    prepared_statement prepared(statement);
    if (!prepared.bound().buffers.empty())
        take(prepared.key(), prepared.bound());
    prepared.update_targets();
}

std::string describe(std::span<assignment> statement) {
    prepared_statement prepared(statement);
    prepared.key().seal();
    if (prepared.split() != nullptr)
        fail<error>(
            "dump: a statement over split arrays has no one plan; dump it over their mpi::local parts");
    return to_string(compile(prepared.key(), prepared.runs_on()->profile()));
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
