// A CPU's sort: from the most significant end, so that all but the first pass run in the cache.
//
// A row is dealt into bins, and they into smaller bins, until one fits a block. A block is dealt into about
// as many bins as it has keys, and then comparing each key with a few neighbours finds its place. Every step
// is stable, and none branches on a comparison of keys.
#include "calls/sort_plan.hpp"
#include "ir/shapes.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

constexpr std::int64_t block_keys = 8192;
/// Writing to more places at once would miss the TLB.
constexpr std::int64_t most_bins = 512;

constexpr std::string_view block_source = R"(
// PoCL 7 breaks the loops of a long kernel as it rearranges them, but leaves those of a called function alone.
#define OUTLINED __attribute__((noinline))
#define WINDOW 32 // the most keys that are sorted by comparing them all

// Cuts a span of keys into bins that are equal in their keys or, if there is a scale, in their values.
typedef struct {
    key low;
    int shift, last;
    real origin, scale;
} binning;

binning by_key(key low, key high, int bins) {
    const int shift = max((int)clz((key)bins - 1) - (int)clz(high - low), 0);
    const binning b = {low, shift + ((high - low) >> shift >= bins), bins - 1, 0, 0};
    return b;
}

// Most data is spread more evenly over values than over the bits of floats.
binning by_value(key low, key high, int bins) {
    binning b = by_key(low, high, bins);
#if BY_VALUE
    b.origin = AS_REAL(element_of(low));
    const real scale = bins / (AS_REAL(element_of(high)) - b.origin);
    b.scale = scale > 0 && scale < INFINITY ? scale : 0;
#endif
    return b;
}

// Keys outside the span go to the bins at its ends.
void find_bins(const key* keys, int n, binning b, ushort* bins) {
#if BY_VALUE
    if (b.scale != 0) {
        for (int i = 0; i < n; ++i) {
            const real place = (AS_REAL(element_of(keys[i])) - b.origin) * b.scale;
            const real capped = place < b.last ? place : b.last;
            bins[i] = (int)(capped > 0 ? capped : 0);
        }
        return;
    }
#endif
    for (int i = 0; i < n; ++i) {
        const key place = (keys[i] > b.low ? keys[i] - b.low : 0) >> b.shift;
        bins[i] = place < b.last ? place : b.last;
    }
}

void widen_span(const key* keys, int n, key* low, key* high) {
    key least = *low, greatest = *high;
    for (int i = 0; i < n; ++i) {
        least = keys[i] < least ? keys[i] : least;
        greatest = keys[i] > greatest ? keys[i] : greatest;
    }
    *low = least, *high = greatest;
}

typedef struct {
    int first, end;
} range;

typedef struct {
    key keys[BLOCK];
    int origins[INDEXED ? BLOCK : 1];
    key dealt[WINDOW + BLOCK + WINDOW + 16];
    int dealt_origins[INDEXED ? BLOCK : 1];
    ushort bins[BLOCK];
} block;

// Moves the dealt keys back. None is as far as `window` from its place, except in the ranges that stay.
void place(block* b, range r, int window, const range* staying, int stay_count) {
    const int n = r.end - r.first;
    key* const dealt = b->dealt + WINDOW;
    for (int i = 0; i < WINDOW; ++i)
        b->dealt[i] = 0;
    for (int i = 0; i < WINDOW + 16; ++i)
        dealt[n + i] = ~(key)0;
    int16 moves[BLOCK / 16];
    for (int i = 0; i < n; i += 16) {
        const key16 mine = KEYS_AT(dealt + i);
        mask16 back = 0, ahead = 0;
        for (int d = 1; d < window; ++d) {
            back += KEYS_AT(dealt + i - d) > mine;
            ahead += KEYS_AT(dealt + i + d) < mine;
        }
        moves[i / 16] = convert_int16(back - ahead);
    }
    int* const move = (int*)moves;
    for (int s = 0; s < stay_count; ++s)
        for (int i = staying[s].first; i < staying[s].end; ++i)
            move[i - r.first] = 0;
#pragma unroll 4
    for (int i = 0; i < n; ++i) {
        const long to = (long)r.first + i + move[i];
        b->keys[to] = dealt[i];
        if (INDEXED)
            b->origins[to] = b->dealt_origins[i];
    }
}

// Returns the largest size.
int sizes_to_starts(int8* counts, int n) {
    int8 before = 0, largest = 0;
    for (int i = 0; i < n; ++i) {
        const int8 sizes = counts[i];
        int8 sums = sizes + (int8)(0, sizes.s012, 0, sizes.s456);
        sums += (int8)(0, 0, sums.s01, 0, 0, sums.s45);
        sums += (int8)((int4)0, sums.s3333);
        counts[i] = before + sums - sizes;
        before += sums.s7;
        largest = sizes > largest ? sizes : largest;
    }
    const int4 four = max(largest.lo, largest.hi);
    return max(max(four.x, four.y), max(four.z, four.w));
}

void sort_block(block* b, int count) {
    range pending[BLOCK / WINDOW];
    pending[0] = (range){0, count};
    key* const dealt = b->dealt + WINDOW;
    for (int top = 1; top > 0;) {
        const range r = pending[--top];
        const int n = r.end - r.first, below = top;
        const key* const keys = b->keys + r.first;
        const int* const origins = b->origins + (INDEXED ? r.first : 0);
        if (n <= WINDOW) {
            for (int i = 0; i < n; ++i) {
                dealt[i] = keys[i];
                if (INDEXED)
                    b->dealt_origins[i] = origins[i];
            }
            place(b, r, n, pending, 0);
            continue;
        }
        key low = ~(key)0, high = 0;
        widen_span(keys, n, &low, &high);
        if (low == high)
            continue;
        // Bins of keys come second, since they are sure to narrow the span quickly.
        const binning cut = n == count ? by_value(low, high, n) : by_key(low, high, n);
        find_bins(keys, n, cut, b->bins);
        int8 counts[BLOCK / 8];
        int* const next = (int*)counts;
        for (int bin = 0; bin < n; bin += 8)
            counts[bin / 8] = 0;
#pragma unroll 4
        for (int i = 0; i < n; ++i)
            ++next[b->bins[i]];
        int window = sizes_to_starts(counts, (n + 7) / 8);
#pragma unroll 4
        for (int i = 0; i < n; ++i) {
            const int to = next[b->bins[i]]++;
            dealt[to] = keys[i];
            if (INDEXED)
                b->dealt_origins[to] = origins[i];
        }
        if (window > WINDOW) {
            window = 0;
            for (int bin = 0, start = 0; bin < n; start = next[bin++])
                if (next[bin] - start > WINDOW)
                    pending[top++] = (range){r.first + start, r.first + next[bin]};
                else
                    window = max(window, next[bin] - start);
        }
        place(b, r, window, pending + below, top - below);
    }
}

void read_elements(block* b, global const element* row, int first, int n) {
    for (int i = 0; i < n; ++i) {
        b->keys[i] = key_of(row[first + i]);
        if (INDEXED)
            b->origins[i] = first + i;
    }
}

void write_outcomes(const block* b, global outcome* to, int n) {
    for (int i = 0; i < n; ++i)
        to[i] = INDEXED ? b->origins[i] : element_of(b->keys[i]);
}
)";

constexpr std::string_view short_rows_source = R"(
OUTLINED void sort_share(long item, global const element* input, long offset, global outcome* result,
                         int length, long rows, long share) {
    block b;
    const long first = item * share;
    for (long row = first; row < min(first + share, rows); ++row) {
        read_elements(&b, input + offset + row * length, 0, length);
        sort_block(&b, length);
        write_outcomes(&b, result + row * length, length);
    }
}

// sort rows that each fit a block
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void sort_rows(global const element* input, long offset, global outcome* result, int length, long rows,
                      long share) {
    sort_share(get_global_id(0), input, offset, result, length, rows, share);
}
)";

constexpr std::string_view long_rows_source = R"(
#define BATCH 512
#define FAN 256 // the bins of each later pass, which so takes a byte off the span; at most MOST_BINS
#define FOR_BATCHES(r) for (int at = r.first, n; n = min(BATCH, r.end - at), n > 0; at += BATCH)

range share_of(long item, int length, int parts) {
    const long part = item % parts;
    return (range){part * length / parts, (part + 1) * length / parts};
}

void tally(block* b, int n, binning cut, int* counts) {
    find_bins(b->keys, n, cut, b->bins);
    for (int i = 0; i < n; ++i)
        ++counts[b->bins[i]];
}

void deal(block* b, int n, binning cut, int* next, global key* keys, global int* origins) {
    find_bins(b->keys, n, cut, b->bins);
    for (int i = 0; i < n; ++i) {
        const int to = next[b->bins[i]]++;
        keys[to] = b->keys[i];
        FETCH(keys + to + 64 / sizeof(key));
        if (INDEXED) {
            origins[to] = b->origins[i];
            FETCH(origins + to + 16);
        }
    }
}

// How many pairs of the keys share a bin.
int crowding(block* b, int n, binning cut) {
    int counts[MOST_BINS], pairs = 0;
    for (int bin = 0; bin <= cut.last; ++bin)
        counts[bin] = 0;
    find_bins(b->keys, n, cut, b->bins);
    for (int i = 0; i < n; ++i)
        pairs += counts[b->bins[i]]++;
    return pairs;
}

// Every work-item of a row draws the same sample, and so finds the same bins.
binning first_cut(block* b, global const element* row, int length, int bins) {
    const int n = min(4 * bins, BATCH);
    for (uint i = 0; i < n; ++i)
        b->keys[i] = key_of(row[(ulong)(i * 0x9e3779b9) * length >> 32]);
    key low = ~(key)0, high = 0;
    widen_span(b->keys, n, &low, &high);
    const binning keys = by_key(low, high, bins), values = by_value(low, high, bins);
    return BY_VALUE && crowding(b, n, values) < crowding(b, n, keys) ? values : keys;
}

OUTLINED void count_part(long item, global const element* input, long offset, global int* all_counts,
                         int length, int parts, int bins) {
    block b;
    global const element* const row = input + offset + item / parts * length;
    const binning cut = first_cut(&b, row, length, bins);
    int counts[MOST_BINS];
    for (int bin = 0; bin < bins; ++bin)
        counts[bin] = 0;
    const range mine = share_of(item, length, parts);
    FOR_BATCHES(mine) {
        read_elements(&b, row, at, n);
        tally(&b, n, cut, counts);
    }
    for (int bin = 0; bin < bins; ++bin)
        all_counts[item * bins + bin] = counts[bin];
}

// count the keys of each bin, in a part of a row
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void count_bins(global const element* input, long offset, global int* all_counts, int length,
                       int parts, int bins) {
    count_part(get_global_id(0), input, offset, all_counts, length, parts, bins);
}

OUTLINED void deal_part(long item, global const element* input, long offset, global const int* all_counts,
                        global int* starts, global key* keys, global int* origins, int length, int parts,
                        int bins) {
    block b;
    const long row = item / parts, part = item % parts;
    int next[MOST_BINS], sizes[MOST_BINS];
    for (int bin = 0; bin < bins; ++bin)
        next[bin] = sizes[bin] = 0;
    for (int other = 0; other < parts; ++other)
        for (int bin = 0; bin < bins; ++bin) {
            const int count = all_counts[(row * parts + other) * bins + bin];
            sizes[bin] += count;
            next[bin] += other < part ? count : 0;
        }
    for (int bin = 0, start = 0; bin < bins; start += sizes[bin++])
        next[bin] += start;
    if (part == 0) {
        for (int bin = 0; bin < bins; ++bin)
            starts[row * (bins + 1) + bin] = next[bin];
        starts[row * (bins + 1) + bins] = length;
    }
    const binning cut = first_cut(&b, input + offset + row * length, length, bins);
    const range mine = share_of(item, length, parts);
    FOR_BATCHES(mine) {
        read_elements(&b, input + offset + row * length, at, n);
        deal(&b, n, cut, next, keys + row * length, origins + row * length);
    }
}

// deal a part of a row into the bins
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void fill_bins(global const element* input, long offset, global const int* all_counts,
                      global int* starts, global key* keys, global int* origins, int length, int parts,
                      int bins) {
    deal_part(get_global_id(0), input, offset, all_counts, starts, keys, origins, length, parts, bins);
}

typedef struct {
    range r;
    int side; // which of the two copies of the row holds it
} task;

// Stacks the bins, last first. Small neighbours go together.
int push_bins(task* stack, int top, const int* starts, int bins, int side) {
    while (bins > 0) {
        const int end = starts[bins--];
        while (bins > 0 && end - starts[bins - 1] <= BLOCK / 4)
            --bins;
        if (starts[bins] != end)
            stack[top++] = (task){{starts[bins], end}, side};
    }
    return top;
}

void read_keys(block* b, global const key* keys, global const int* origins, int first, int n) {
    for (int i = 0; i < n; ++i) {
        b->keys[i] = keys[first + i];
        if (INDEXED)
            b->origins[i] = origins[first + i];
    }
}

OUTLINED void sort_part(long item, global const int* all_starts, global key* keys, global int* origins,
                        global key* spare_keys, global int* spare_origins, global outcome* result, int length,
                        int parts, int bins) {
    block b;
    const long row = item / parts, base = row * length;
    const range mine = share_of(item, length, parts);
    global const int* const row_starts = all_starts + row * (bins + 1);
    int starts[MOST_BINS + 1], bin = 0, own = 0;
    while (row_starts[bin] < mine.first)
        ++bin;
    while ((starts[own] = row_starts[bin + own]) < mine.end)
        ++own;

    task stack[MOST_BINS + FAN * sizeof(key)];
    for (int top = push_bins(stack, 0, starts, own, 0); top > 0;) {
        const task t = stack[--top];
        global key* const from = (t.side ? spare_keys : keys) + base;
        global int* const from_origins = (t.side ? spare_origins : origins) + base;
        if (t.r.end - t.r.first <= BLOCK) {
            read_keys(&b, from, from_origins, t.r.first, t.r.end - t.r.first);
            sort_block(&b, t.r.end - t.r.first);
            write_outcomes(&b, result + base + t.r.first, t.r.end - t.r.first);
            continue;
        }
        key low = ~(key)0, high = 0;
        FOR_BATCHES(t.r) {
            read_keys(&b, from, from_origins, at, n);
            widen_span(b.keys, n, &low, &high);
        }
        if (low == high) {
            FOR_BATCHES(t.r) {
                read_keys(&b, from, from_origins, at, n);
                write_outcomes(&b, result + base + at, n);
            }
            continue;
        }
        const binning cut = by_key(low, high, FAN);
        int next[FAN] = {0};
        FOR_BATCHES(t.r) {
            read_keys(&b, from, from_origins, at, n);
            tally(&b, n, cut, next);
        }
        starts[0] = t.r.first;
        for (int i = 0; i < FAN; ++i) {
            starts[i + 1] = starts[i] + next[i];
            next[i] = starts[i];
        }
        FOR_BATCHES(t.r) {
            read_keys(&b, from, from_origins, at, n);
            deal(&b, n, cut, next, (t.side ? keys : spare_keys) + base, (t.side ? origins : spare_origins) + base);
        }
        top = push_bins(stack, top, starts, FAN, !t.side);
    }
}

// sort the bins that start in a part of a row
__attribute__((reqd_work_group_size(1, 1, 1)))
kernel void sort_bins(global const int* all_starts, global key* keys, global int* origins,
                      global key* spare_keys, global int* spare_origins, global outcome* result, int length,
                      int parts, int bins) {
    sort_part(get_global_id(0), all_starts, keys, origins, spare_keys, spare_origins, result, length, parts,
              bins);
}
)";

constexpr std::string_view portable_memory = R"(#define KEYS_AT(p) vload16(0, p)
#define FETCH(p)
)";

// PoCL builds vload from pairs of lanes, and its own prefetch() does nothing.
constexpr std::string_view pocl_memory = R"(typedef key16 __attribute__((aligned(4))) unaligned_key16;
#define KEYS_AT(p) (*(const unaligned_key16*)(p))
#define FETCH(p) __builtin_prefetch((const void*)(size_t)(p), 1)
)";

std::string block_definitions(const sort_job& job, const device_profile& profile) {
    const bool wide = job.key_type() == dtype::u64;
    const bool in_double = job.type == dtype::f64 && profile.has_double;
    return fmt::format(
        "\n{0}#define BY_VALUE {1:d}\n#define AS_REAL as_{2}\ntypedef {2} real;\n"
        "typedef u{3}16 key16;\ntypedef {3}16 mask16;\n#define BLOCK {4}\n#define MOST_BINS {5}\n",
        in_double ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "",
        in_double || job.type == dtype::f32, in_double ? "double" : "float", wide ? "long" : "int",
        block_keys, most_bins);
}

void sort_short_rows(sort_plan& steps, const sort_job& job, const device_profile& profile) {
    const std::int64_t share =
        std::max(ceil_div(profile.grain / 4, job.length), ceil_div(job.rows, 4 * profile.busy_threads));
    steps.add_source(short_rows_source, {"sort_rows"});
    steps.add_launch("sort_rows", ceil_div(job.rows, share), 1,
                     {sort_job::input, sort_plan::as_long(job.offset), sort_job::result,
                      sort_plan::as_int(job.length), sort_plan::as_long(job.rows), sort_plan::as_long(share)},
                     fmt::format("{} rows each", share));
    steps.add_traffic({sort_job::input}, {sort_job::result});
}

void sort_long_rows(sort_plan& steps, const sort_job& job, const device_profile& profile) {
    const std::int64_t bins = std::clamp<std::int64_t>(16 * job.length / block_keys, 16, most_bins);
    const auto parts_for = [&](std::int64_t items) {
        return std::clamp<std::int64_t>(job.length / profile.grain, 1, ceil_div(items, job.rows));
    };
    const std::int64_t parts = parts_for(profile.busy_threads);
    const std::int64_t sorters = parts_for(4 * profile.busy_threads);

    const dims all{job.rows, job.length};
    const auto counts =
        steps.add_temporary(dtype::i32, {job.rows, parts, bins}, "the size of each part's bins");
    const auto starts = steps.add_temporary(dtype::i32, {job.rows, bins + 1}, "where each bin starts");
    const auto keys = steps.add_temporary(job.key_type(), all, "the keys in their bins");
    // A range is written to the result only after its last use of the spare keys.
    const auto spare_keys = !job.indexed && size_of(job.type) >= 4
                                ? sort_job::result
                                : steps.add_temporary(job.key_type(), all, "a large bin is dealt again");
    const auto origins = job.indexed ? steps.add_temporary(dtype::i32, all, "the keys' indices") : keys;
    const auto spare_origins = job.indexed ? steps.add_temporary(dtype::i32, all, "likewise") : keys;

    const auto offset = sort_plan::as_long(job.offset);
    const auto length = sort_plan::as_int(job.length);
    const std::string summary = fmt::format("{} bins", bins);
    steps.add_source(long_rows_source, {"count_bins", "fill_bins", "sort_bins"});
    steps.add_launch(
        "count_bins", job.rows * parts, 1,
        {sort_job::input, offset, counts, length, sort_plan::as_int(parts), sort_plan::as_int(bins)},
        summary);
    steps.add_traffic({sort_job::input}, {counts});
    steps.add_launch("fill_bins", job.rows * parts, 1,
                     {sort_job::input, offset, counts, starts, keys, origins, length,
                      sort_plan::as_int(parts), sort_plan::as_int(bins)},
                     summary);
    steps.add_traffic({sort_job::input, counts}, {starts, keys, origins});
    steps.add_launch("sort_bins", job.rows * sorters, 1,
                     {starts, keys, origins, spare_keys, spare_origins, sort_job::result, length,
                      sort_plan::as_int(sorters), sort_plan::as_int(bins)},
                     summary);
    steps.add_traffic({starts, keys, origins}, {sort_job::result});
}

} // namespace

sort_plan cpu_sort_plan(const sort_job& job, const device_profile& profile) {
    sort_plan steps(job);
    steps.add_source(block_definitions(job, profile));
    steps.add_source(profile.pocl ? pocl_memory : portable_memory);
    steps.add_source(block_source);
    (job.length <= block_keys ? sort_short_rows : sort_long_rows)(steps, job, profile);
    return steps;
}

} // namespace fusel::detail
