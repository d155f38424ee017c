#include "base/cgroup.h"
#include "support/test.h"

#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *membership;
    const char *files[3][2]; /* path and contents */
    uint64_t cores;
    uint64_t memory;
} layout;

#define NONE UINT64_MAX

static const layout layouts[] = {
    {"0::/\n", {{"cpu.max", "150000 100000\n"}}, 2, NONE},
    {"0::/\n", {{"cpu.max", "max 100000\n"}, {"memory.max", "max\n"}}, NONE, NONE},
    {"0::/\n", {{"cpu.max", "1000 100000\n"}, {"memory.max", "4096\n"}}, 1, 4096},
    {"0::/a/b\n", {{"a/cpu.max", "300000 100000"}, {"a/b/cpu.max", "800000 100000"}}, 3, NONE},
    {"0::/a/b\n", {{"a/cpu.max", "max 100000"}, {"a/b/cpu.max", "400000 100000"}}, 4, NONE},
    {"0::/seen/from/the/host\n", {{"cpu.max", "200000 100000"}}, 2, NONE},
    {"3:cpuset:/x\n2:cpu,cpuacct:/a\n",
     {{"cpu/a/cpu.cfs_quota_us", "150000\n"}, {"cpu/a/cpu.cfs_period_us", "100000\n"}},
     2,
     NONE},
    {"2:cpu:/\n4:memory:/a\n",
     {{"cpu/cpu.cfs_quota_us", "-1\n"},
      {"cpu/cpu.cfs_period_us", "100000\n"},
      {"memory/a/memory.limit_in_bytes", "8192\n"}},
     NONE,
     8192},
    {"0::/\n", {{"cpu.max", "15x 100000\n"}, {"memory.max", ""}}, NONE, NONE},
    {"0::/\n", {{"cpu.max", "150000 0\n"}}, NONE, NONE},
    {"0::/\n", {{"cpu.max", "150000\n"}}, NONE, NONE},
    {"garbage\n\n:\n", {{"cpu.max", "150000 100000\n"}}, NONE, NONE},
};

static void write_file(const char *path, const char *text) {
    char folder[64];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

TEST_EACH(limits_are_read_from_either_version, sizeof layouts / sizeof layouts[0]) {
    char folder[] = "/tmp/gears-cgroup-XXXXXX";
    REQUIRE(mkdtemp(folder) && chdir(folder) == 0);
    const layout *given = &layouts[_i];
    write_file("membership", given->membership);
    for (size_t index = 0; index < 3 && given->files[index][0]; index++) {
        write_file(given->files[index][0], given->files[index][1]);
    }
    cgroup_paths paths = {"membership", folder};
    uint64_t cores = gears_cgroup_cores(paths);
    uint64_t memory = gears_cgroup_memory(paths);
    nftw(folder, remove_entry, 8, FTW_DEPTH);
    ck_assert_uint_eq(cores, given->cores);
    ck_assert_uint_eq(memory, given->memory);
}

TEST(a_missing_file_sets_no_limit) {
    ck_assert_uint_eq(gears_cgroup_cores((cgroup_paths){"/nonexistent", "/nonexistent"}), NONE);
}

TEST(the_default_worker_count_follows_the_affinity) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    gears_runtime *runtime = NULL;
    REQUIRE_OK(gears_runtime_create(NULL, &runtime));
    ck_assert_uint_eq(gears_runtime_workers(runtime), 1);
    REQUIRE_OK(gears_runtime_destroy(runtime));
}
