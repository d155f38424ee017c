/* The built-in operators' kernels, for builtin.c. The library is built with no nvcc, so these are
 * PTX. In each, the instructions `step` combine `a` with the later `b`. */
#ifndef GEARS_TASK_REDUCE_KERNELS_H
#define GEARS_TASK_REDUCE_KERNELS_H

/* clang-format off */

/* Each kernel of each operator is a module of its own, so that the driver compiles only those that
 * are used. */
#define MODULE(KERNEL, name, type, bytes, step)                                                    \
    ".version 6.3\n.target sm_50\n.address_size 64\n"                                              \
    "// " name " of " type "\n"                                                                    \
    KERNEL(type, bytes, step)

/* ---- Combining two arrays. In CUDA C it is:
 *
 *     width = columns * per_element;
 *     for (index = the thread's; index < rows * width; index += the threads)
 *         a = into[index / width * stride * per_element + index % width], b = from[index]; */

#define COMBINE_KERNEL(type, bytes, step)                                                          \
    ".visible .entry gears_combine(.param .u64 into, .param .u64 stride, .param .u64 from,\n"      \
    "    .param .u64 rows, .param .u64 columns, .param .u64 per_element) {\n"                      \
    "  .reg .pred %p; .reg .u32 %x, %y; .reg ." type " %a, %b;\n"                                  \
    "  .reg .u64 %into, %from, %stride, %width, %end, %index, %step, %at, %n;\n"                   \
    "  ld.param.u64 %into, [into]; ld.param.u64 %from, [from];\n"                                  \
    "  ld.param.u64 %n, [per_element];\n"                                                          \
    "  ld.param.u64 %stride, [stride]; mul.lo.u64 %stride, %stride, %n;\n"                         \
    "  ld.param.u64 %width, [columns]; mul.lo.u64 %width, %width, %n;\n"                           \
    "  ld.param.u64 %end, [rows]; mul.lo.u64 %end, %end, %width;\n"                                \
    "  mov.u32 %x, %ntid.x; mov.u32 %y, %nctaid.x; mul.wide.u32 %step, %x, %y;\n"                  \
    "  mov.u32 %y, %ctaid.x; mul.wide.u32 %index, %x, %y;\n"                                       \
    "  mov.u32 %x, %tid.x; cvt.u64.u32 %n, %x; add.u64 %index, %index, %n;\n"                      \
    "next:\n"                                                                                      \
    "  setp.ge.u64 %p, %index, %end; @%p ret;\n"                                                   \
    "  mad.lo.u64 %at, %index, " #bytes ", %from; ld." type " %b, [%at];\n"                        \
    "  div.u64 %at, %index, %width; rem.u64 %n, %index, %width;\n"                                 \
    "  mad.lo.u64 %at, %at, %stride, %n; mad.lo.u64 %at, %at, " #bytes ", %into;\n"                \
    "  ld." type " %a, [%at];\n  " step "\n  st." type " [%at], %a;\n"                             \
    "  add.u64 %index, %index, %step; bra next;\n"                                                 \
    "}\n"

/* ---- Finishing an accumulator (cuda/launch/accumulator.c), with a block for each value:
 *
 *     total = block_reduce(thread < threads ? thread_reduce_blocks(blocks) : identity);
 *     own = the value's counter is not 0 ? combine(the value, total) : the value;
 *     if (into)
 *         into[block] = combine(into[block], own), own = identity;
 *     the value = own, its counter = 0;
 *
 * A block has whole warps. The identity changes no bit, so the result is that of reduce.cuh in a
 * block of `threads`. */

#define FINISH_KERNEL(type, bytes, step)                                                           \
    ".visible .entry gears_finish(.param .u64 values, .param .u64 into, .param .u64 pitch,\n"      \
    "    .param .u64 blocks, .param .u64 threads, .param .u64 identity) .maxntid 1024 {\n"         \
    "  .shared ." type " of_warps[32]; .reg ." type " %a, %b, %v<4>, %own, %earlier, %identity;\n" \
    "  .reg .pred %p, %folds, %counts; .reg .u64 %value, %into, %at, %step;\n"                     \
    "  .reg .u32 %thread, %threads, %blocks, %pitch, %index, %counter, %x, %y, %low, %high;\n"     \
    "  ld.param.u64 %value, [values]; ld.param.u64 %into, [into]; ld.param.u32 %pitch, [pitch];\n" \
    "  ld.param.u32 %blocks, [blocks]; ld.param.u32 %threads, [threads];\n"                        \
    "  ld.param." type " %identity, [identity]; setp.ne.u64 %folds, %into, 0;\n"                   \
    "  mov.u32 %thread, %tid.x; mov.u32 %x, %ctaid.x;\n"                                           \
    "  mad.wide.u32 %value, %x, " #bytes ", %value; mad.wide.u32 %into, %x, " #bytes ", %into;\n"  \
    "  ld.global.u32 %counter, [%value+-128]; ld.global." type " %own, [%value];\n"                \
    "  @%folds ld.global." type " %earlier, [%into];\n"                                            \
    THREAD_REDUCE(type, step)                                                                      \
    BLOCK_REDUCE(type, bytes, step)                                                                \
    "  mov." type " %b, %a; mov." type " %a, %own; " step "\n"                                     \
    "  selp." type " %b, %a, %own, %counts; st.global.u32 [%value+-128], 0;\n"                     \
    "  @!%folds st.global." type " [%value], %b; @!%folds ret;\n"                                  \
    "  mov." type " %a, %earlier; " step "\n"                                                      \
    "  st.global." type " [%into], %a; st.global." type " [%value], %identity;\n"                  \
    "}\n"

/* It leaves the thread's share in `a`. Four loads are under way at once, and the first four do not
 * wait for the counter, which says whether they are needed. */
#define THREAD_REDUCE(type, step)                                                                  \
    "  setp.lt.u32 %p, %thread, %threads; selp.u32 %index, %thread, %blocks, %p;\n"                \
    "  add.u32 %x, %thread, 1; mul.wide.u32 %at, %x, %pitch; sub.u64 %at, %value, %at;\n"          \
    "  mul.wide.u32 %step, %threads, %pitch; mov." type " %a, %identity;\n"                        \
    "load:\n"                                                                                      \
    LOAD(type, "%v0") LOAD(type, "%v1") LOAD(type, "%v2") LOAD(type, "%v3")                        \
    "  mov." type " %b, %v0; " step " mov." type " %b, %v1; " step "\n"                            \
    "  mov." type " %b, %v2; " step " mov." type " %b, %v3; " step "\n"                            \
    "  setp.ne.u32 %counts, %counter, 0;\n"                                                        \
    "  setp.lt.and.u32 %p, %index, %blocks, %counts; @%p bra load;\n"

#define LOAD(type, into)                                                                           \
    "  setp.lt.u32 %p, %index, %blocks; mov." type " " into ", %identity;\n"                       \
    "  @%p ld.global." type " " into ", [%at+-128];\n"                                             \
    "  add.u32 %index, %index, %threads; sub.u64 %at, %at, %step;\n"

/* Only the first thread goes on, with the block's total in `a`. */
#define BLOCK_REDUCE(type, bytes, step)                                                            \
    WARP_REDUCE("own_warp", bytes, step)                                                           \
    "  mov.u32 %x, of_warps; shr.u32 %y, %thread, 5; mad.lo.u32 %y, %y, " #bytes ", %x;\n"         \
    "  and.b32 %index, %thread, 31; setp.eq.u32 %p, %index, 0; @%p st.shared." type " [%y], %a;\n" \
    "  bar.sync 0; setp.ge.u32 %p, %thread, 32; @%p ret;\n"                                        \
    "  shl.b32 %y, %thread, 5; setp.lt.u32 %p, %y, %threads; mov." type " %a, %identity;\n"        \
    "  mad.lo.u32 %x, %thread, " #bytes ", %x; @%p ld.shared." type " %a, [%x];\n"                 \
    WARP_REDUCE("all_warps", bytes, step)                                                          \
    "  setp.ne.u32 %p, %thread, 0; @%p ret;\n"

#define WARP_REDUCE(label, bytes, step)                                                            \
    "  mov.u32 %x, 16;\n"                                                                          \
    label ":\n"                                                                                    \
    "  " SHUFFLE_##bytes " " step "\n"                                                             \
    "  shr.u32 %x, %x, 1; setp.ne.u32 %p, %x, 0; @%p bra " label ";\n"

#define SHUFFLE_4 "shfl.sync.down.b32 %b, %a, %x, 31, -1;"
#define SHUFFLE_8                                                                                  \
    "mov.b64 {%low, %high}, %a; shfl.sync.down.b32 %low, %low, %x, 31, -1;\n"                      \
    "  shfl.sync.down.b32 %high, %high, %x, 31, -1; mov.b64 %b, {%low, %high};"

/* clang-format on */

#endif
