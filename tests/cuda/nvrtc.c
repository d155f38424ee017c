/* It needs NVRTC and no GPU. Where there is a GPU, reduce.c runs the same kernels. */
#include "reduce_by_nvrtc.h"
#include "support/test.h"

TEST(the_reductions_compile_under_nvrtc_with_no_other_header_and_no_warning) {
    char *ptx = compile_reduce_kernels();
    REQUIRE(ptx);
    REQUIRE(strstr(ptx, ".entry reduce_int32_t") && strstr(ptx, ".entry reduce_double"));
    REQUIRE(strstr(ptx, ".entry finish_arg_min") && strstr(ptx, "shfl.sync.down"));
    free(ptx);
}
