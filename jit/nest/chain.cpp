// A scan in one pass: each group takes one tile and learns what precedes it from the groups before (the
// decoupled look-back of Merrill and Garland, 2016).
//
// Tiles are handed out by a counter, so a group waits only for groups that are running already. A group
// publishes its tile's total, and later the total of everything up to its end. It finds the nearest of the
// latter behind it and folds the former onto that from left to right, which gives the same bits wherever the
// search happened to stop.
//
// Word 0 of the table is the counter. Then each tile has a word for every 32 bits of its states, tagged in
// the upper half, so one atomic access carries both a value and its meaning and no fence is needed.
#include "nest/scans.hpp"
#include "nest/values.hpp"

namespace fusel::detail::nest {
namespace {

enum tag : std::uint8_t { nothing_yet, own_total, running_total };

class chain_reader {
public:
    chain_reader(frame& f, const loop& l)
        : f_(f), l_(l), member_(f.thread.member), widens_(l.is_floating_sum() && f.profile.has_double),
          table_(f.parameters.buffer(*l.chain_table, dtype::u64)),
          nearest_(f.out.array("nearest", loops::space::group, dtype::i32, 1, 1)[0]) {
        for (const value_id start : l.start) {
            window_.push_back(f.out.array("window", loops::space::group,
                                          widens_ ? dtype::f64 : f.k.values[start].type, 1, f.team));
            words_ += words_in(window_.back());
        }
    }

    vals run(const vals& totals) {
        f_.when(equal(member_, 0), [&] {
            publish_tile(own_total, totals);
            f_.out.assign(nearest_, f_.team);
        });
        f_.barrier();
        const val found = f_.out.variable("found", convert(val(f_.team), dtype::i32));
        f_.out.repeat([&] {
            watch_earlier_tile();
            f_.barrier();
            f_.out.assign(found, nearest_);
            f_.barrier();
            f_.when(found < f_.team, [&] { f_.out.add(loops::statement::kind::stop); });
        });
        f_.when(equal(member_, 0), [&] {
            const vals prefix = variables(f_, "prefix", elements_at(window_, found));
            f_.loop("other", dtype::i32, {0, found, 1, 8}, [&](const val& other) {
                f_.out.assign(prefix, merged(prefix, elements_at(window_, found - 1 - other)));
            });
            publish_tile(running_total, merged(prefix, totals));
            f_.out.assign(elements_at(window_, 0), prefix);
        });
        f_.barrier();
        return named(f_, "earlier", elements_at(window_, 0));
    }

private:
    static int words_in(const val& state) { return size_of(state->type) == 8 ? 2 : 1; }

    vals merged(const vals& left, const vals& right) {
        return widens_ ? vals{left[0] + right[0]} : combine(f_, l_.merge, left, right);
    }

    val word_of(const val& tile, int word) { return table_[convert(tile, dtype::i64) * words_ + (1 + word)]; }

    void publish_tile(tag meaning, const vals& states) {
        int word = 0;
        for (std::size_t i = 0; i < states.size(); ++i) {
            const val state = convert(states[i], window_[i]->type);
            const val bits = f_.out.let(
                "bits",
                convert(reinterpret(state, words_in(state) == 2 ? dtype::u64 : dtype::u32, 1), dtype::u64));
            for (int half = 0; half < words_in(state); ++half)
                f_.out.run(builtin::store_shared,
                           {word_of(f_.thread.ticket, word++),
                            (bits >> 32 * half & 0xffffffff) | std::int64_t{meaning} << 32});
        }
    }

    /// Each member watches one earlier tile. Before the first tile of a row stands the identity.
    void watch_earlier_tile() {
        const val part = value_of(f_, f_.k.part);
        const action is_complete = [&] { f_.out.run(builtin::atomic_min, {nearest_, member_}); };
        f_.when(equal(member_, part), [&] {
            f_.out.assign(elements_at(window_, member_), values_of(f_, l_.start, 1));
            is_complete();
        });
        f_.when(member_ < part, [&] {
            const vals words = variables(f_, "word", vals(words_, convert(val(0), dtype::u64)));
            const val meaning = words[0] >> 32;
            f_.out.repeat([&] {
                val settled = unequal(meaning, int{nothing_yet});
                for (int w = 0; w < words_; ++w) {
                    f_.out.assign(words[w], call(builtin::load_shared, dtype::u64, 1,
                                                 {word_of(f_.thread.ticket - 1 - member_, w)}));
                    settled = w == 0 ? settled : settled && equal(words[w] >> 32, meaning);
                }
                f_.when(settled, [&] { f_.out.add(loops::statement::kind::stop); });
            });
            auto word = words.begin();
            for (const val& array : window_) {
                val bits = convert(*word++, dtype::u32);
                if (words_in(array) == 2)
                    bits = bits | *word++ << 32;
                f_.out.assign(array[member_], reinterpret(bits, array->type, 1));
            }
            f_.when(equal(meaning, int{running_total}), is_complete);
        });
    }

    frame& f_;
    const loop& l_;
    val member_;
    bool widens_;
    val table_;
    val nearest_;
    vals window_; ///< for each state, what each member found
    int words_ = 0;
};

} // namespace

val take_ticket(frame& f, const loop& l) {
    const val ticket = f.out.array("ticket", loops::space::group, dtype::i32, 1, 1)[0];
    f.when(equal(f.thread.member, 0), [&] {
        f.out.assign(ticket, call(builtin::take_ticket, dtype::u32, 1,
                                  {f.parameters.buffer(*l.chain_table, dtype::u64)[0]}));
    });
    f.barrier();
    return f.thread.ticket = f.out.let("tile", convert(ticket, f.index));
}

vals look_back(frame& f, const loop& l, const vals& totals) {
    return chain_reader(f, l).run(totals);
}

} // namespace fusel::detail::nest
