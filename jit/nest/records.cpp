#include "nest/records.hpp"

namespace fusel::detail::nest {
namespace {

int pieces_of(const frame& f, const step::exchange& record) {
    return static_cast<int>(record.fields.size()) * f.lanes.width / record.piece;
}

/// The threads whose records adjoin are this far apart.
int spacing_of(const frame& f, const step::exchange& record) {
    return record.crosswise ? static_cast<int>(f.s.find<step::tile>()->size) : 1;
}

/// Where the pieces of a thread's record begin. The gaps spread both the writers and the readers over the
/// banks.
val slot_of(const frame& f, const step::exchange& record, const val& thread) {
    const int pieces = pieces_of(f, record);
    return thread * (pieces | 1) + (record.crosswise ? thread / spacing_of(f, record) * pieces : 0);
}

/// The pieces of the group's records are numbered as they lie in memory. Writes one.
void write_piece(frame& f, const waiting_record& record, const val& number) {
    const int pieces = pieces_of(f, record.of);
    const int spacing = spacing_of(f, record.of);
    const int adjoining = f.s.group / spacing;
    const val place = f.out.let("place", number / pieces);
    const val owner =
        f.out.let("owner", spacing == 1 ? place : place % adjoining * spacing + place / adjoining);
    const val within = f.out.let("within", number - place * pieces);
    const val start = f.out.let("start", record.starts[owner]);
    const val piece = f.out.let("value", record.values[slot_of(f, record.of, owner) + within]);
    const val where = f.parameters.buffer(f.k.stores[record.of.fields[0]].buffer,
                                          piece->type)[start + within * piece->width];
    f.when(start >= 0, [&] {
        piece->width == 1 ? f.out.assign(where, piece) : f.out.run(builtin::store_aligned, {where, piece});
    });
}

} // namespace

void with_records(frame& f, const action& body) {
    const val& thread = f.thread.row;
    for (const step::exchange& each : f.s.all<step::exchange>()) {
        const dtype type = f.k.values[f.k.stores[each.fields[0]].value].type;
        const auto size = static_cast<std::int64_t>(slot_of(f, each, f.s.group)->code);
        f.records.push_back({each, f.out.array("records", loops::space::group, type, each.piece, size),
                             f.out.array("starts", loops::space::group, f.index, 1, f.s.group)});
        f.out.assign(f.records.back().starts[thread], -1);
    }
    body();
    if (!f.records.empty())
        f.out.add(loops::statement::kind::barrier);
    for (const waiting_record& record : f.records)
        f.loop("turn", dtype::i32, {0, pieces_of(f, record.of), 1, loops::wholly}, [&](const val& turn) {
            write_piece(f, record, f.out.let("number", turn * f.s.group + (thread & (f.s.group - 1))));
        });
}

void leave_record(frame& f, const waiting_record& record, const val& at, const vals& values) {
    const int pieces = pieces_of(f, record.of);
    const auto fields = static_cast<int>(values.size());
    f.out.assign(record.starts[f.thread.row], at);
    for (int piece = 0, next = 0; piece < pieces; ++piece) {
        vals parts;
        for (; std::ssize(parts) < record.of.piece; ++next)
            parts.push_back(lanes_of(values[next % fields], next / fields));
        f.out.assign(record.values[slot_of(f, record.of, f.thread.row) + piece], vector_of(parts));
    }
}

} // namespace fusel::detail::nest
