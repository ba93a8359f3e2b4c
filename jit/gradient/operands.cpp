#include "gradient/operands.hpp"

#include "ir/per_thread.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

using routine_cache = std::unordered_map<signature, std::shared_ptr<routine>, signature::hasher>;

class operand_finder {
public:
    /// Without `takes_slices`, only an array that is used as it lies is whole.
    operand_finder(const signature& key, std::span<const access_site> sites,
                   std::span<const variable_slice> slices, std::span<const variable> variables,
                   bool takes_slices)
        : key_(key) {
        key_.serial = 0;
        for (std::size_t i = 0; i < sites.size(); ++i) {
            const auto& [id, place] = slices[i];
            if (!id) {
                key_.rebind(sites[i], 0, 0, 0);
                continue;
            }
            const variable& array = variables[*id];
            const window distinct = without_repeats(place);
            const std::int64_t count = element_count(distinct.shape);
            const std::int64_t all = element_count(array.shape);
            bool is_whole = takes_slices ? 2 * count > all
                                         : count == all && is_contiguous(distinct.shape, distinct.strides);
            for (std::size_t j = 0; is_whole && sites[i].writes && j < sites.size(); ++j)
                is_whole = j == i || !sites[j].writes || slices[j].variable != id;
            const std::size_t number =
                is_whole ? number_of({0, *id}, {array.type, {array.shape, row_major_strides(array.shape)}})
                         : number_of({place.offset, *id}, {array.type, distinct, true});
            key_.rebind(sites[i], static_cast<std::int64_t>(number), is_whole ? place.offset : 0, 0);
            std::ranges::copy(place.strides, key_.words.begin() + sites[i].word + 1);
        }
        find_meetings();
    }

    call_of_routine call() && {
        constexpr std::size_t most_routines = 4096;
        const std::size_t own_words = key_.words.size();
        for (const operand_form& form : forms_) {
            key_.words.push_back(form.place.shape.size() << 2U | (form.is_part ? 1U : 0U) |
                                 (form.meets_another ? 2U : 0U));
            key_.words.insert(key_.words.end(), form.place.shape.begin(), form.place.shape.end());
        }
        key_.words.push_back(own_words);
        key_.seal();
        routine_cache unkept;
        routine_cache* const kept = of_this_thread<routine_cache>();
        routine_cache& cache = kept != nullptr ? *kept : unkept;
        if (const auto known = cache.find(key_); known != cache.end())
            return {known->second, std::move(operands_)};
        signature code = key_;
        code.words.resize(own_words);
        std::shared_ptr<routine> made = routine::of(decode(code), {forms_.begin(), forms_.end()});
        if (cache.size() == most_routines)
            cache.clear();
        cache.emplace(key_, made);
        return {std::move(made), std::move(operands_)};
    }

private:
    std::size_t number_of(const step_operand& wanted, const operand_form& form) {
        for (std::size_t i = 0; i < operands_.size(); ++i)
            if (operands_[i].variable == wanted.variable && operands_[i].offset == wanted.offset &&
                forms_[i].is_part == form.is_part && forms_[i].place == form.place)
                return i;
        operands_.push_back(wanted);
        forms_.push_back(form);
        return forms_.size() - 1;
    }

    void find_meetings() {
        const auto elements = [&](std::size_t i) {
            return footprint_of(forms_[i].place.shape, forms_[i].place.strides, operands_[i].offset);
        };
        for (std::size_t i = 0; i < forms_.size(); ++i)
            for (std::size_t j = 0; forms_[i].is_part && !forms_[i].meets_another && j < forms_.size(); ++j)
                forms_[i].meets_another = j != i && operands_[j].variable == operands_[i].variable &&
                                          (!forms_[j].is_part || overlap(elements(i), elements(j)));
    }

    signature key_;
    small_vector<step_operand, 8> operands_;
    small_vector<operand_form, 8> forms_;
};

} // namespace

call_of_routine as_call(const signature& key, std::span<const access_site> sites,
                        std::span<const variable_slice> slices, std::span<const variable> variables) {
    call_of_routine found = operand_finder(key, sites, slices, variables, true).call();
    return found.does != nullptr ? found : operand_finder(key, sites, slices, variables, false).call();
}

} // namespace fusel::detail::calculus
