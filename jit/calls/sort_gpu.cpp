// A GPU's sort. Short rows go through a bitonic network in local memory, several to a work-group. Long rows
// take a pass for each byte, from the least significant. A work-group puts a tile in order before it writes
// it, so that neighbouring threads write neighbouring elements.
#include "calls/sort_plan.hpp"
#include "ir/shapes.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace fusel::detail {
namespace {

constexpr std::int64_t keys_per_thread = 8;
constexpr std::int64_t digits = 256;

constexpr std::string_view network_source = R"(
// sort the rows of a tile, each padded to a power of two, by a bitonic network
__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void sort_rows(global const element* input, long offset, global outcome* result, int length, long rows,
                      int padded_bits) {
    local key keys[TILE];
    local ushort origins[INDEXED ? TILE : 1];
    const int me = get_local_id(0), padded = 1 << padded_bits;
    const long first_row = (long)get_group_id(0) * (TILE >> padded_bits);
    for (int i = me; i < TILE; i += GROUP) {
        const long row = first_row + (i >> padded_bits);
        const int column = i & (padded - 1);
        keys[i] = row < rows && column < length ? key_of(input[offset + row * length + column]) : ~(key)0;
        if (INDEXED)
            origins[i] = column;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    // The first step of each merge mirrors one half, so that every comparison has the same direction.
    for (int merged = 1, gap = 1; merged < padded; gap = gap == 1 ? merged *= 2 : gap / 2) {
        for (int pair = me; pair < TILE / 2; pair += GROUP) {
            const int low = 2 * pair - (pair & (gap - 1)), high = low ^ (gap == merged ? 2 * gap - 1 : gap);
            const key a = keys[low], b = keys[high];
            if (a > b || (INDEXED && a == b && origins[low] > origins[high])) {
                keys[low] = b, keys[high] = a;
                if (INDEXED) {
                    const ushort origin = origins[low];
                    origins[low] = origins[high], origins[high] = origin;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = me; i < TILE; i += GROUP) {
        const long row = first_row + (i >> padded_bits);
        const int column = i & (padded - 1);
        if (row < rows && column < length)
            result[row * length + column] = INDEXED ? origins[i] : element_of(keys[i]);
    }
}
)";

// PoCL 3.1 takes a branch that directly follows a barrier in a loop for one that all threads take alike. So
// here what follows a barrier begins with a load.
constexpr std::string_view radix_source = R"(
#define DIGITS 256
#define COPIES (GROUP < 128 ? 2 : 8)    // of each count, so that threads seldom contend for one
#define COLUMNS (GROUP < 16 ? GROUP : 16) // the digits that one group adds up
#define PADDED(i) ((i) + (i) / 32)      // threads that each take a run of words then use different banks
#define EACH_KEY UNROLL for (int k = 0; k < 8; ++k)

int digit_of(element bits, int shift) { return key_of(bits) >> shift & (DIGITS - 1); }

// The sum of the earlier threads' values. `sums` is left with the running sums, this thread's included.
uint sum_before(uint value, local uint* sums) {
    const int me = get_local_id(0);
    uint sum = sums[me] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int by = 1; by < GROUP; by *= 4) {
        for (int step = 1; step < 4; ++step)
            sum += sums[max(me - step * by, 0)] * (me >= step * by);
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sum - value;
}

// Sorts the words stably by four of their bits. Each thread counts its own run of 8 words in 16 counters, two to
// a word, and one scan of all the counters gives the places.
void sort_by_nibble(local uint* words, local uint* sums, int shift) {
    const int me = get_local_id(0);
    uint mine[8], ranks[8], run[8], total = 0;
    EACH_KEY mine[k] = words[PADDED(8 * me + k)];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY words[PADDED(k * GROUP + me)] = 0;
    EACH_KEY {
        const uint nibble = mine[k] >> shift & 15, counter = PADDED(nibble % 8 * GROUP + me);
        ranks[k] = words[counter];
        words[counter] = ranks[k] + (nibble < 8 ? 1 : 1 << 16);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY run[k] = total, total += words[PADDED(8 * me + k)];
    uint before = sum_before(total, sums);
    before += sums[GROUP - 1] << 16;
    EACH_KEY words[PADDED(8 * me + k)] = before + run[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY {
        const uint nibble = mine[k] >> shift & 15;
        ranks[k] = (ranks[k] + words[PADDED(nibble % 8 * GROUP + me)]) >> (nibble < 8 ? 0 : 16) & 0xffff;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_KEY words[PADDED(ranks[k])] = mine[k];
    barrier(CLK_LOCAL_MEM_FENCE);
}

// count each digit in a part of a row
__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void count_digits(global const element* input, long offset, global int* all_counts, int length, int parts,
                         int share, int shift) {
    local int counts[DIGITS * COPIES];
    const int me = get_local_id(0), first = get_group_id(0) % parts * share, n = min(share, length - first);
    input += offset + (long)(get_group_id(0) / parts) * length + first;
    for (int i = me; i < DIGITS * COPIES; i += GROUP)
        counts[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int tile = 0; tile < n; tile += TILE) {
        element mine[8];
        EACH_KEY mine[k] = input[min(tile + k * GROUP + me, n - 1)];
        EACH_KEY if (tile + k * GROUP + me < n)
            atomic_inc(counts + digit_of(mine[k], shift) * COPIES + me % COPIES);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int digit = me; digit < DIGITS; digit += GROUP) {
        int count = 0;
        for (int copy = 0; copy < COPIES; ++copy)
            count += counts[digit * COPIES + copy];
        all_counts[(long)get_group_id(0) * DIGITS + digit] = count;
    }
}

// add to each count those of the earlier parts of the row
__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void add_up_digits(global int* counts, int parts) {
    local int sums[GROUP];
    const int me = get_local_id(0), stretch = (parts + GROUP / COLUMNS - 1) / (GROUP / COLUMNS);
    const int first = me / COLUMNS * stretch, end = min(first + stretch, parts);
    const long column = (long)get_group_id(0) * COLUMNS + me % COLUMNS;
    counts += column / DIGITS * parts * DIGITS + column % DIGITS;
    int sum = 0;
    for (int part = first; part < end; ++part)
        sum += counts[part * DIGITS];
    sums[me] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int other = 0; other < GROUP / COLUMNS; ++other)
        sum += sums[other * COLUMNS + me % COLUMNS] * (other < me / COLUMNS);
    for (int part = first; part < end; ++part)
        counts[part * DIGITS] = sum += counts[part * DIGITS];
}

// move a part of a row to its places in the order of one digit
__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void move_by_digit(global const element* input, long offset, global const int* origins, global const int* counts,
                          global element* output, global int* new_origins, global long* indices, int length, int parts,
                          int share, int shift) {
    local key staged[TILE];
    local uint words[PADDED(TILE)], sums[GROUP]; // a word is a digit and a place in the tile
    local int next[DIGITS], offsets[DIGITS];
    const int me = get_local_id(0), part = get_group_id(0) % parts;
    const long row = get_group_id(0) / parts, base = row * length;
    const bool gives_indices = INDEXED && shift == 8 * sizeof(element) - 8;

    counts += row * parts * DIGITS;
    const int first_digit = me * (DIGITS / GROUP), end_digit = first_digit + DIGITS / GROUP;
    int total = 0;
    for (int digit = first_digit; digit < end_digit; ++digit)
        total += counts[(parts - 1) * DIGITS + digit];
    int start = sum_before(total, sums);
    for (int digit = first_digit; digit < end_digit; ++digit) {
        next[digit] = start + (part == 0 ? 0 : counts[(part - 1) * DIGITS + digit]);
        start += counts[(parts - 1) * DIGITS + digit];
    }

    const int end = part * share + min(share, length - part * share);
    for (int tile = part * share; tile < end; tile += TILE) {
        const int n = min(TILE, end - tile);
        EACH_KEY {
            const int i = k * GROUP + me;
            const element bits = staged[i] = input[offset + base + tile + min(i, n - 1)];
            words[PADDED(i)] = (i < n ? digit_of(bits, shift) : DIGITS - 1) << 16 | i;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        sort_by_nibble(words, sums, 16);
        sort_by_nibble(words, sums, 20);

        // The first and the last word of each digit's run keep the books for it. Threads past the end repeat
        // the last word.
        int at[8], slots[8], places[8];
        EACH_KEY {
            const int i = at[k] = min(k * GROUP + me, n - 1), digit = words[PADDED(i)] >> 16;
            if ((words[PADDED(max(i - 1, 0))] >> 16 != digit) | (i == 0))
                offsets[digit] = next[digit] - i;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_KEY {
            const int i = at[k], word = words[PADDED(i)], digit = word >> 16;
            slots[k] = word & 0xffff, places[k] = offsets[digit] + i;
            if ((words[PADDED(min(i + 1, n - 1))] >> 16 != digit) | (i == n - 1))
                next[digit] = places[k] + 1;
        }
        if (!gives_indices)
            EACH_KEY output[base + places[k]] = staged[slots[k]];
        barrier(CLK_LOCAL_MEM_FENCE);
#if INDEXED
        EACH_KEY staged[k * GROUP + me] = shift == 0 ? tile + at[k] : origins[base + tile + at[k]];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (gives_indices)
            EACH_KEY indices[base + places[k]] = staged[slots[k]];
        else
            EACH_KEY new_origins[base + places[k]] = staged[slots[k]];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
}
)";

void sort_by_network(sort_plan& steps, const sort_job& job, std::int64_t group) {
    const int padded_bits = 64 - std::countl_zero(static_cast<std::uint64_t>(job.length - 1));
    const std::int64_t share = group * keys_per_thread >> padded_bits;
    steps.add_source(network_source, {"sort_rows"});
    steps.add_launch("sort_rows", ceil_div(job.rows, share), group,
                     {sort_job::input, sort_plan::as_long(job.offset), sort_job::result,
                      sort_plan::as_int(job.length), sort_plan::as_long(job.rows),
                      sort_plan::as_int(padded_bits)},
                     fmt::format("{} rows each", share));
    steps.add_traffic({sort_job::input}, {sort_job::result});
}

void sort_by_digits(sort_plan& steps, const sort_job& job, std::int64_t group,
                    const device_profile& profile) {
    const std::int64_t wanted_parts =
        ceil_div(std::max<std::int64_t>(profile.busy_threads / group, 1), job.rows);
    const std::int64_t share = round_up(ceil_div(job.length, wanted_parts), group * keys_per_thread);
    const std::int64_t parts = ceil_div(job.length, share);

    // The passes write to two sides in turn, and the last one to side 0.
    const dims all{job.rows, job.length};
    const auto side = [&](bool is_needed, dtype type) {
        return is_needed ? steps.add_temporary(type, all, "a pass reads one copy and writes another")
                         : sort_job::result;
    };
    const int passes = size_of(job.type);
    const std::array elements{side(job.indexed && passes > 2, job.type), side(passes > 1, job.type)};
    const std::array origins{side(job.indexed && passes > 2, dtype::i32),
                             side(job.indexed && passes > 1, dtype::i32)};
    const auto counts = steps.add_temporary(dtype::i32, {job.rows, parts, digits}, "each part's digits");

    const auto number = sort_plan::as_int;
    // Unrolling keeps a thread's keys in registers, but PoCL 7 builds it into a kernel that crashes.
    steps.add_source(fmt::format("#define UNROLL _Pragma(\"{}unroll\")\n", profile.pocl ? "no" : ""));
    steps.add_source(radix_source, {"count_digits", "add_up_digits", "move_by_digit"});
    for (std::int64_t pass = 0; pass < passes; ++pass) {
        const std::size_t to = (passes - 1 - pass) % 2;
        const auto input = pass == 0 ? sort_job::input : elements[1 - to];
        const auto offset = sort_plan::as_long(pass == 0 ? job.offset : 0);
        const std::string summary = fmt::format("byte {}", pass);
        steps.add_launch(
            "count_digits", job.rows * parts, group,
            {input, offset, counts, number(job.length), number(parts), number(share), number(8 * pass)},
            summary);
        steps.add_traffic({input}, {counts});
        if (parts > 1) {
            steps.add_launch("add_up_digits", job.rows * digits / std::min<std::int64_t>(group, 16), group,
                             {counts, number(parts)}, summary);
            steps.add_traffic({counts}, {counts});
        }
        steps.add_launch("move_by_digit", job.rows * parts, group,
                         {input, offset, origins[1 - to], counts, elements[to], origins[to], sort_job::result,
                          number(job.length), number(parts), number(share), number(8 * pass)},
                         summary);
        const bool gives_indices = job.indexed && pass + 1 == passes;
        const auto moved = gives_indices ? sort_job::result : elements[to];
        steps.add_traffic({input, counts, job.indexed && pass > 0 ? origins[1 - to] : input},
                          {moved, job.indexed && !gives_indices ? origins[to] : moved});
    }
}

} // namespace

sort_plan gpu_sort_plan(const sort_job& job, const device_profile& profile) {
    // Of local memory, move_by_digit needs the most: two ints for each digit, and this much for each thread.
    const std::int64_t thread_bytes = keys_per_thread * size_of(job.key_type()) + 40;
    const auto group =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::clamp<std::int64_t>(
            (profile.local_bytes - 8 * digits) / thread_bytes, 1, std::min(profile.max_group, 256)))));
    sort_plan steps(job);
    steps.add_source(fmt::format("\n#define GROUP {}\n#define TILE {}\n", group, group * keys_per_thread));
    if (job.length <= group * keys_per_thread)
        sort_by_network(steps, job, group);
    else
        sort_by_digits(steps, job, group, profile);
    return steps;
}

} // namespace fusel::detail
