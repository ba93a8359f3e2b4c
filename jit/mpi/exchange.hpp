// Bringing each rank the parts of split arrays that it reads but does not hold.
#pragma once

#include "mpi/survey.hpp"

#include <functional>

namespace fusel::detail::mpi {

class exchange {
public:
    /// Own rows of the `overwritten` arrays are copied too, before the work that `run` starts changes them.
    exchange(channel& over, const survey& graph, std::vector<const split_array*> overwritten = {});

    void want(const split_array& array, box place);

    /// Every rank calls this. `meanwhile` enqueues work for the device to do while the messages travel.
    void run(const std::string& purpose, const std::function<void()>& meanwhile = {});

    /// A part that covers a `place` that was wanted.
    [[nodiscard]] const held_part& find(const split_array& array, const box& place) const;

private:
    /// In its memory the split axis is the slowest, so that each rank's rows are one stretch of bytes.
    struct copy {
        const split_array* array;
        held_part held;
        host_buffer arrivals;

        [[nodiscard]] interval rows() const { return held.place[array->axis]; }
        [[nodiscard]] interval rows_of(int rank) const { return intersection(rows(), array->rows_of(rank)); }
        [[nodiscard]] std::int64_t byte_of(std::int64_t row) const;
    };

    [[nodiscard]] bool is_at_hand(const split_array& array, const box& place) const;
    std::vector<message> expect(std::vector<words>& requests);
    void copy_own_rows();
    void upload_arrivals() const;

    channel& over_;
    const survey& graph_;
    std::vector<const split_array*> overwritten_;
    std::vector<copy> copies_;
};

} // namespace fusel::detail::mpi
