#include "factor.h"

#include <stdio.h>

factor_ptx ptx_with_factor(unsigned factor) {
    factor_ptx ptx;
    snprintf(ptx.text, sizeof ptx.text,
             ".version 7.0\n"
             ".target sm_75\n"
             ".address_size 64\n"
             ".global .align 4 .u32 factor = %u;\n"
             ".visible .entry multiply_by_factor(.param .u64 values, .param .u64 length) {\n"
             "    .reg .u32 block, width, thread;\n"
             "    .reg .u64 index, count, address, value, by;\n"
             "    .reg .pred is_beyond;\n"
             "    mov.u32 block, %%ctaid.x;\n"
             "    mov.u32 width, %%ntid.x;\n"
             "    mov.u32 thread, %%tid.x;\n"
             "    mad.lo.u32 thread, block, width, thread;\n"
             "    cvt.u64.u32 index, thread;\n"
             "    ld.param.u64 count, [length];\n"
             "    setp.ge.u64 is_beyond, index, count;\n"
             "    @is_beyond ret;\n"
             "    ld.param.u64 address, [values];\n"
             "    mad.lo.u64 address, index, 8, address;\n"
             "    ld.u64 value, [address];\n"
             "    ld.global.u32 by, [factor];\n"
             "    mul.lo.u64 value, value, by;\n"
             "    st.u64 [address], value;\n"
             "    ret;\n"
             "}\n",
             factor);
    return ptx;
}

gears_cuda_module *module_with_factor(unsigned factor) {
    factor_ptx ptx = ptx_with_factor(factor);
    gears_cuda_module *module = NULL;
    REQUIRE_OK(gears_cuda_module_create(runtime, ptx.text, strlen(ptx.text), &module));
    return module;
}

void submit_multiply(gears_cuda_module *module, gears_gear *gear, size_t device) {
    gears_cuda_task launch = {.kernel = "multiply_by_factor", .module = module};
    SUBMIT(.code = &launch_and_exit, .arguments = &launch, .device = device,
           GEARS_USES(gears_update(gear)));
}

gears_graph *record_launches(gears_code *code, gears_gear *gear, int count) {
    gears_scope *recorder = begin_recording();
    for (int index = 0; index < count; index++) {
        RECORD(recorder, .code = code, .on = GEARS_CUDA, GEARS_USES(gears_update(gear)));
    }
    return end_recording(recorder);
}
