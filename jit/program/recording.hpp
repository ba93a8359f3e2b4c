// Statements that have been recorded and have not run. Arrays are numbers here.
#pragma once

#include "program/form.hpp"

#include <source_location>
#include <unordered_map>

namespace fusel::detail {

using array_id = std::uint32_t;

class recording {
public:
    struct entry {
        form* is;
        std::size_t first_array;
        std::size_t first_offset;
        std::size_t first_scalar;
        std::source_location where;
    };

    explicit recording(plan_cache& plans) : plans_(plans) {}

    /// Gives the row-major array that fills one of the statement's buffers.
    using array_shapes = std::function<std::optional<dims>(const storage*)>;
    /// `shape_of` is asked only if the form is new.
    form& form_of(signature& key, const bindings& bound, const array_shapes& shape_of);
    /// `arrays` has one for each buffer of the statement.
    void add(form& is, const signature& key, const bindings& bound, std::span<const array_id> arrays,
             const std::source_location& where);
    void forget_first(std::size_t count);
    /// Once there are no statements.
    void forget_forms();

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] std::size_t form_count() const { return forms_.size(); }
    [[nodiscard]] const entry& operator[](std::size_t i) const { return entries_[i]; }
    [[nodiscard]] std::span<const array_id> arrays_of(const entry& e) const {
        return std::span(arrays_).subspan(e.first_array, e.is->buffers);
    }
    [[nodiscard]] std::span<const std::int64_t> offsets_of(const entry& e) const {
        return std::span(offsets_).subspan(e.first_offset, e.is->accesses.size());
    }
    [[nodiscard]] std::span<const std::uint64_t> scalars_of(const entry& e) const {
        return std::span(scalars_).subspan(e.first_scalar, e.is->scalars);
    }

private:
    struct linked_form;
    using known_form = std::pair<const signature, linked_form>;
    struct linked_form : form {
        using form::form;
        /// What followed it last time. In a loop that follows again, and is found without a hash.
        known_form* next = nullptr;
    };

    form& form_by_words(signature& key, const bindings& bound, const array_shapes& shape_of);

    plan_cache& plans_;
    /// By the signature without its offsets.
    std::unordered_map<signature, linked_form, signature::hasher> forms_;
    known_form* last_ = nullptr;
    std::unordered_map<std::uint64_t, form*> by_serial_;
    std::vector<entry> entries_;
    std::vector<array_id> arrays_;
    std::vector<std::int64_t> offsets_;
    std::vector<std::uint64_t> scalars_;
};

} // namespace fusel::detail
