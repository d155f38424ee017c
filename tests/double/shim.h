/* The part of CUDA C++ that the double can run, for a host compiler. A file in sources/ is:
 *
 *     #include "double/shim.h"
 *
 *     #include "twice/twice.cu"
 *
 *     REGISTER_KERNEL(twice)
 *
 * Kernels are known by name alone, whatever their module, so no two may share one. A pointer is
 * translated if it is a parameter, and not inside a struct. There is no dynamic shared memory. */
#ifndef TESTS_DOUBLE_SHIM_H
#define TESTS_DOUBLE_SHIM_H

#include "double/threads.h"

#include <math.h>
#include <string.h>
#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __restrict__ /* the host's would let a value be kept across a barrier */

/* The section is filled with garbage before each block. AddressSanitizer does not guard variables
 * that have a section, so that build checks their bounds instead. GCC 12 neither places nor guards
 * the variables of a template, such as those of reduce.cuh; the clang preset fills them too. */
#if SHARED_IS_GUARDED
#define __shared__ __attribute__((used)) static
#else
#define __shared__ __attribute__((used, section("block_shared"))) static
#endif

/* ---- Types. */

#define VECTOR_OF_TWO(name, T)                                                                     \
    struct alignas(2 * sizeof(T)) name {                                                           \
        T x, y;                                                                                    \
    };                                                                                             \
    inline name make_##name(T x, T y) {                                                            \
        return {x, y};                                                                             \
    }

#define VECTOR_OF_FOUR(name, T)                                                                    \
    struct alignas(4 * sizeof(T)) name {                                                           \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    inline name make_##name(T x, T y, T z, T w) {                                                  \
        return {x, y, z, w};                                                                       \
    }

VECTOR_OF_TWO(int2, int)
VECTOR_OF_TWO(uint2, unsigned)
VECTOR_OF_TWO(longlong2, long long)
VECTOR_OF_TWO(ulonglong2, unsigned long long)
VECTOR_OF_FOUR(int4, int)
VECTOR_OF_FOUR(uint4, unsigned)

constexpr int warpSize = WARP_SIZE;

/* ---- Arithmetic and memory. */

template <class A, class B>
std::common_type_t<A, B> min(A a, B b) {
    return b < a ? b : a;
}

template <class A, class B>
std::common_type_t<A, B> max(A a, B b) {
    return a < b ? b : a;
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}

inline int __popcll(unsigned long long bits) {
    return __builtin_popcountll(bits);
}

inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}

inline int __ffsll(long long bits) {
    return __builtin_ffsll(bits);
}

template <class T>
T __ldg(const T *address) {
    return *address;
}

/* One thread runs at a time, so plain updates are atomic. */

template <class T>
T atomicAdd(T *address, std::common_type_t<T> value) {
    return std::exchange(*address, *address + value);
}

template <class T>
T atomicMin(T *address, std::common_type_t<T> value) {
    return std::exchange(*address, min(*address, value));
}

template <class T>
T atomicMax(T *address, std::common_type_t<T> value) {
    return std::exchange(*address, max(*address, value));
}

template <class T>
T atomicOr(T *address, std::common_type_t<T> value) {
    return std::exchange(*address, *address | value);
}

/* ---- Barriers and warps. */

inline void __syncthreads(int line = __builtin_LINE()) {
    meet_block(line);
}

inline void __threadfence() {
}

inline void __trap() {
    trap_kernel();
}

inline void __syncwarp(unsigned mask = ~0U) {
    meet_warp(mask, 0, 0);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
    return meet_warp(mask, static_cast<unsigned>(predicate), 0).ballot;
}

namespace shim {

inline unsigned lane() {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % WARP_SIZE;
}

template <class T>
T shuffle(unsigned mask, T value, unsigned from_lane) {
    static_assert(sizeof value <= sizeof(uint64_t));
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = meet_warp(mask, bits, from_lane).value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

} // namespace shim

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned from, unsigned width = WARP_SIZE) {
    return shim::shuffle(mask, value, shim::lane() / width * width + from % width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, unsigned width = WARP_SIZE) {
    unsigned lane = shim::lane();
    return shim::shuffle(mask, value, lane % width >= distance ? lane - distance : lane);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, unsigned width = WARP_SIZE) {
    unsigned lane = shim::lane();
    return shim::shuffle(mask, value, lane % width + distance < width ? lane + distance : lane);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned flipped, unsigned width = WARP_SIZE) {
    unsigned lane = shim::lane();
    unsigned other = lane ^ flipped;
    return shim::shuffle(mask, value, other / width <= lane / width ? other : lane);
}

/* ---- Registering a kernel. */

namespace shim {

template <class T>
constexpr size_t words_of = (sizeof(T) + sizeof(uint64_t) - 1) / sizeof(uint64_t);

template <class T>
T take_argument(const uint64_t *&words) {
    T value;
    memcpy(&value, words, sizeof value);
    words += words_of<T>;
    return value;
}

/* A constructor's arguments in braces are taken from left to right; a call's are not. */
template <auto kernel, class... Parameters>
struct call {
    explicit call(Parameters... arguments) {
        kernel(arguments...);
    }
};

template <auto kernel, class... Parameters>
void register_kernel(const char *name, void (*signature)(Parameters...)) {
    static_assert(sizeof...(Parameters) <= MAX_ARGUMENTS);
    static_assert((0 + ... + words_of<Parameters>) <= MAX_ARGUMENT_WORDS);
    (void)signature;
    auto run_thread = []([[maybe_unused]] const uint64_t *words) {
        (void)call<kernel, Parameters...>{take_argument<Parameters>(words)...};
    };
    static const kernel_source source = {
        name, run_thread, {sizeof(Parameters)...}, {std::is_pointer_v<Parameters>...}};
    register_source(&source);
}

} // namespace shim

#define REGISTER_KERNEL(kernel)                                                                    \
    __attribute__((constructor)) static void register_##kernel() {                                 \
        shim::register_kernel<kernel>(#kernel, kernel);                                            \
    }

#endif
