#pragma once

#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace fusel::detail {

/// A bounded map whose values are made once, however many threads ask at the same time, and without holding
/// up those that ask for other keys. The least recently used entry goes first. A failure is neither
/// remembered nor shared: each thread that waited for it tries for itself.
template <class Key, class Value, class Hash = std::hash<Key>>
class once_cache {
public:
    explicit once_cache(std::size_t capacity) : capacity_(capacity) {}

    /// A key of many `bytes` counts as several entries.
    template <class Make>
    std::shared_ptr<Value> get(const Key& key, std::size_t bytes, Make make) {
        std::unique_lock lock(mutex_);
        for (auto found = entries_.find(key); found != entries_.end(); found = entries_.find(key)) {
            by_use_.splice(by_use_.end(), by_use_, found->second.use);
            if (found->second.made != nullptr)
                return found->second.made;
            const result value = found->second.value;
            lock.unlock();
            if (value.get() != nullptr)
                return value.get();
            lock.lock();
        }
        const std::size_t weight = 1 + bytes / bytes_per_entry;
        while (!entries_.empty() && load_ + weight > capacity_)
            erase(*by_use_.front());
        std::promise<std::shared_ptr<Value>> promise;
        const auto added = entries_.emplace(key, entry{promise.get_future().share(), {}, weight}).first;
        load_ += weight;
        added->second.use = by_use_.insert(by_use_.end(), &added->first);
        lock.unlock();
        try {
            std::shared_ptr<Value> value = make();
            promise.set_value(value);
            lock.lock();
            if (const auto found = entries_.find(key); found != entries_.end())
                found->second.made = value;
            return value;
        } catch (...) {
            lock.lock();
            erase(key);
            promise.set_value(nullptr);
            throw;
        }
    }

    /// Null unless it has been made.
    std::shared_ptr<Value> find(const Key& key) {
        const std::scoped_lock lock(mutex_);
        const auto found = entries_.find(key);
        if (found == entries_.end())
            return nullptr;
        by_use_.splice(by_use_.end(), by_use_, found->second.use);
        return found->second.made;
    }

    void clear() {
        const std::scoped_lock lock(mutex_);
        entries_.clear();
        by_use_.clear();
        load_ = 0;
    }

private:
    static constexpr std::size_t bytes_per_entry = 16 << 10;

    using result = std::shared_future<std::shared_ptr<Value>>;
    struct entry {
        result value;
        typename std::list<const Key*>::iterator use;
        std::size_t weight;
        std::shared_ptr<Value> made{}; ///< once it is there, quicker to reach than through the future
    };

    void erase(const Key& key) {
        if (const auto found = entries_.find(key); found != entries_.end()) {
            by_use_.erase(found->second.use);
            load_ -= found->second.weight;
            entries_.erase(found);
        }
    }

    std::size_t capacity_;
    std::size_t load_ = 0;
    std::mutex mutex_;
    std::unordered_map<Key, entry, Hash> entries_;
    std::list<const Key*> by_use_;
};

} // namespace fusel::detail
