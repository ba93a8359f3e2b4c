#include "program/recording.hpp"

namespace fusel::detail {

form& recording::form_of(signature& key, const bindings& bound,
                         const std::function<std::optional<dims>(const storage*)>& shape_of) {
    small_vector<std::uint64_t, 32> offsets;
    for (const access_site& site : bound.sites)
        offsets.push_back(std::exchange(key.words[site.word], 0));
    key.seal();
    const auto found = forms_.find(key);
    const std::optional<signature> bare = found == forms_.end() ? std::optional(key) : std::nullopt;
    for (std::size_t i = 0; i < offsets.size(); ++i)
        key.words[bound.sites[i].word] = offsets[i];
    if (!bare)
        return found->second;
    key.seal();
    std::vector<std::optional<dims>> arrays;
    for (const storage* memory : bound.buffers)
        arrays.push_back(shape_of(memory));
    return forms_.try_emplace(*bare, key, bound, arrays, plans_).first->second;
}

void recording::add(form& is, const signature& key, const bindings& bound, std::span<const array_id> arrays,
                    const std::source_location& where) {
    entries_.push_back({&is, arrays_.size(), offsets_.size(), scalars_.size(), where});
    arrays_.insert(arrays_.end(), arrays.begin(), arrays.end());
    for (const access_site& site : bound.sites)
        offsets_.push_back(static_cast<std::int64_t>(key.words[site.word]));
    for (const scalar& each : bound.scalars)
        scalars_.push_back(each.bits);
    is.note(offsets_of(entries_.back()));
}

void recording::forget_first(std::size_t count) {
    const entry next = count < size() ? entries_[count]
                                      : entry{nullptr, arrays_.size(), offsets_.size(), scalars_.size(), {}};
    const auto erase_first = [](auto& list, std::size_t n) {
        list.erase(list.begin(), list.begin() + static_cast<std::ptrdiff_t>(n));
    };
    erase_first(entries_, count);
    erase_first(arrays_, next.first_array);
    erase_first(offsets_, next.first_offset);
    erase_first(scalars_, next.first_scalar);
    for (entry& e : entries_) {
        e.first_array -= next.first_array;
        e.first_offset -= next.first_offset;
        e.first_scalar -= next.first_scalar;
    }
}

} // namespace fusel::detail
