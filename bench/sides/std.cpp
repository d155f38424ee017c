/* The ordered map's workloads on std::map, which has no snapshots. */
#include "cpu/bodies.h"
#include "cpu/side.h"

#include <map>

namespace {

std::map<uint64_t, uint64_t> map;

void fill_map(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        map.insert_or_assign(map_key(index), index);
    }
}

void empty_map(const bench_job * /*job*/) {
    for (const auto &[key, value] : map) {
        map_note(key, value);
    }
    map.clear();
}

void look_up(const bench_job *job) {
    for (uint64_t index = 0; index < job->tasks; index++) {
        tally(map.at(map_key(map_wanted(index, job->tasks))));
    }
}

const bench_method methods[] = {
    {"map-insert", nullptr, fill_map, empty_map}, {"map-lookup", fill_map, look_up, nullptr}, {}};

} // namespace

const bench_side side = {"gears-bench-std", nullptr, nullptr, methods};
