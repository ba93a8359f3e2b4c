#include "program/recording.hpp"

namespace fusel::detail {

form& recording::form_of(signature& key, const bindings& bound, const array_shapes& shape_of) {
    constexpr std::size_t most_serials = 4096;
    if (key.serial == 0)
        return form_by_words(key, bound, shape_of);
    if (const auto known = by_serial_.find(key.serial); known != by_serial_.end())
        return *known->second;
    if (by_serial_.size() == most_serials)
        by_serial_.clear();
    return *by_serial_.emplace(key.serial, &form_by_words(key, bound, shape_of)).first->second;
}

void recording::forget_forms() {
    forms_.clear();
    by_serial_.clear();
    last_ = nullptr;
}

form& recording::form_by_words(signature& key, const bindings& bound, const array_shapes& shape_of) {
    small_vector<std::uint64_t, 32> offsets(bound.sites.size());
    const auto exchange_offsets = [&] {
        for (std::size_t i = 0; i < offsets.size(); ++i)
            std::swap(offsets[i], key.words[bound.sites[i].word]);
    };
    exchange_offsets();
    known_form* found = last_ != nullptr ? last_->second.next : nullptr;
    if (found == nullptr || found->first != key) {
        key.seal();
        const auto place = forms_.find(key);
        found = place == forms_.end() ? nullptr : &*place;
    }
    if (found != nullptr) {
        exchange_offsets();
    } else {
        const signature bare = key;
        exchange_offsets();
        key.seal();
        std::vector<std::optional<dims>> arrays;
        for (const storage* memory : bound.buffers)
            arrays.push_back(shape_of(memory));
        found = &*forms_.try_emplace(bare, key, bound, arrays, plans_).first;
    }
    if (last_ != nullptr)
        last_->second.next = found;
    last_ = found;
    return found->second;
}

void recording::add(form& is, const signature& key, const bindings& bound, std::span<const array_id> arrays,
                    const std::source_location& where) {
    entries_.push_back({&is, arrays_.size(), offsets_.size(), scalars_.size(), where});
    arrays_.insert(arrays_.end(), arrays.begin(), arrays.end());
    for (const access_site& site : bound.sites)
        offsets_.push_back(static_cast<std::int64_t>(key.words[site.word]));
    scalars_.insert(scalars_.end(), bound.scalars.data(), bound.scalars.data() + bound.scalars.size());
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
