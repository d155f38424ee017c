/** @file
 * Reductions for kernels: minimum, maximum, sum and arg-min, of 32- and 64-bit integers, float and
 * double. It is CUDA C++17, for nvcc or NVRTC, and needs no other header of Gears or of CUDA.
 *
 *     *result = gears::block_reduce<gears::minimum>(values, length);
 *
 * Every thread of a block makes the call, and each gets the result. A block may have any size and
 * shape, and calls may follow one another with no barrier between them.
 *
 * - If any value is NaN, the minimum, maximum and sum are NaN, and arg-min finds the first NaN.
 * - Otherwise arg-min finds the first of the least. Of 0.0 and -0.0, either may be the result.
 * - A sum has the type of its values. Integer sums wrap. Other sums are the same from run to run
 *   for one geometry and alignment.
 * - Of no values, the minimum is infinity or the largest integer, the maximum the opposite, the sum
 *   0, and the arg-min's index SIZE_MAX. */
#ifndef GEARS_REDUCE_CUH
#define GEARS_REDUCE_CUH

/* NVRTC has no standard headers, and knows size_t and memcpy by itself. */
#ifndef __CUDACC_RTC__
#include <stdint.h>
#include <string.h>
#endif

namespace gears {

/** The result of arg_min. In C it is `struct { _Alignas(16) T value; size_t index; }`. */
template <class T>
struct alignas(16) indexed {
    T value;      /**< the least */
    size_t index; /**< where it is */
};

namespace detail {

/* These stand in for <type_traits> and <limits>. */

template <class T, class Other>
constexpr bool is_same = false;
template <class T>
constexpr bool is_same<T, T> = true;

template <class T, class... Listed>
constexpr bool is_one_of = (is_same<T, Listed> || ...);

template <class T>
constexpr bool is_signed_integer = is_one_of<T, int, long, long long>;
template <class T>
constexpr bool is_unsigned_integer = is_one_of<T, unsigned, unsigned long, unsigned long long>;
template <class T>
constexpr bool is_integer = is_signed_integer<T> || is_unsigned_integer<T>;

template <class T>
constexpr bool is_pointer = false;
template <class T>
constexpr bool is_pointer<T *> = true;

template <class T>
__device__ T greatest() {
    if constexpr (is_integer<T>) {
        constexpr size_t value_bits = 8 * sizeof(T) - is_signed_integer<T>;
        return T(~0ULL >> (64 - value_bits));
    } else {
        const unsigned bits_of_infinity = 0x7f800000U;
        float infinity;
        memcpy(&infinity, &bits_of_infinity, sizeof infinity);
        return infinity;
    }
}

template <class T>
__device__ T least() {
    if constexpr (is_integer<T>) {
        return ~greatest<T>();
    } else {
        return -greatest<T>();
    }
}

struct of_plain_values {
    template <class T>
    static __device__ T result_of(T value, size_t) {
        static_assert(is_integer<T> || is_one_of<T, float, double>,
                      "the values are numbers of 32 or 64 bits");
        return value;
    }
};

} // namespace detail

/* The four operations. Each makes a result of an element, and combines two results; those members
 * are not for users. */

/** The least value. */
struct minimum : detail::of_plain_values {
    template <class T>
    static __device__ T of_nothing(T) {
        return detail::greatest<T>();
    }
    template <class T>
    static __device__ T combine(T a, T b) {
        return a < b || a != a ? a : b;
    }
};

/** The greatest value. */
struct maximum : detail::of_plain_values {
    template <class T>
    static __device__ T of_nothing(T) {
        return detail::least<T>();
    }
    template <class T>
    static __device__ T combine(T a, T b) {
        return a > b || a != a ? a : b;
    }
};

/** The sum of the values. */
struct sum : detail::of_plain_values {
    template <class T>
    static __device__ T of_nothing(T) {
        return 0;
    }
    template <class T>
    static __device__ T combine(T a, T b) {
        if constexpr (detail::is_integer<T>) {
            return T((unsigned long long)a + (unsigned long long)b); /* which wraps */
        } else {
            return a + b;
        }
    }
};

/** The least value and its index, as an `indexed<T>`. Elements that are such results keep their own
 * indices. */
struct arg_min {
    template <class T>
    static __device__ indexed<T> result_of(T value, size_t index) {
        return {value, index};
    }
    template <class T>
    static __device__ indexed<T> result_of(indexed<T> element, size_t) {
        return element;
    }
    template <class T>
    static __device__ indexed<T> of_nothing(indexed<T>) {
        return {minimum::of_nothing(T()), ~size_t(0)};
    }
    template <class T>
    static __device__ indexed<T> combine(indexed<T> a, indexed<T> b) {
        bool a_is_nan = a.value != a.value;
        bool are_alike = a.value == b.value || (a_is_nan && b.value != b.value);
        return (are_alike ? a.index < b.index : a_is_nan || a.value < b.value) ? a : b;
    }
};

namespace detail {

constexpr unsigned warp_size = 32;

inline __device__ unsigned block_size() {
    return blockDim.x * blockDim.y * blockDim.z;
}

inline __device__ unsigned thread_in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

inline __device__ size_t grid_size() {
    return size_t(gridDim.x) * gridDim.y * gridDim.z;
}

inline __device__ size_t block_in_grid() {
    return blockIdx.x + gridDim.x * (blockIdx.y + size_t(gridDim.y) * blockIdx.z);
}

/* The number that the library has for the built-in operator of this operation and type. */
template <class Operation, class T>
__device__ constexpr unsigned operator_number() {
    constexpr unsigned operation = is_same<Operation, sum>       ? 0
                                   : is_same<Operation, minimum> ? 1
                                                                 : 2;
    constexpr unsigned kind = !is_integer<T> ? 2 : is_unsigned_integer<T> && operation != 0;
    constexpr bool is_built_in = is_one_of<Operation, sum, minimum, maximum> &&
                                 (is_integer<T> || is_one_of<T, float, double>);
    return is_built_in ? 1 + 6 * kind + 3 * (sizeof(T) == 8) + operation : ~0U;
}

/* What the library puts before an accumulator, as one of its values sees it. */
struct workspace {
    struct alignas(16) description {
        unsigned most_blocks;
        unsigned short bytes_per_block;
        unsigned short finisher; /* the operator with which the library combines the blocks; or 0 */
        size_t accumulator;
    };

    size_t offset; /* of the value in its accumulator, which starts at a multiple of 256 */
    char *header;
    description given;

    explicit __device__ workspace(void *value)
        : offset((size_t)value % 256), header(static_cast<char *>(value) - offset - 128),
          given(*reinterpret_cast<const description *>(header + 64)) {
    }
    __device__ unsigned *counter() const {
        return reinterpret_cast<unsigned *>(header + offset);
    }
    /* For a value beyond the first 256 bytes, `header` points at other values. Those do not hold
     * the address that follows them, as a real header does. */
    __device__ size_t most_blocks() const {
        return given.accumulator == (size_t)header + 128 ? given.most_blocks : 0;
    }
    __device__ unsigned *of_block(size_t block) const {
        return counter() - (block + 1) * (given.bytes_per_block / sizeof(unsigned));
    }
};

/* A thread of the last block combines its share of the blocks' results. The rest of the GPU is idle
 * meanwhile, so it has several loads under way at once. They are volatile, to pass this
 * multiprocessor's cache. */
template <class Operation, class T>
__device__ T thread_reduce_blocks(const workspace &room, unsigned blocks) {
    constexpr unsigned at_once = 4;
    const unsigned *place = room.of_block(thread_in_block());
    unsigned step = unsigned(room.of_block(0) - room.of_block(block_size()));
    T total = Operation::of_nothing(T());
#pragma unroll 1
    for (unsigned first = thread_in_block(); first < blocks; first += at_once * block_size()) {
        T loaded[at_once];
        for (unsigned turn = 0; turn < at_once; turn++, place -= step) {
            loaded[turn] = first + turn * block_size() < blocks
                               ? *reinterpret_cast<const volatile T *>(place)
                               : Operation::of_nothing(T());
        }
        for (T result : loaded) {
            total = Operation::combine(total, result);
        }
    }
    return total;
}

/* The first `lanes` lanes of a warp call this, and lane 0 gets the result. */
template <class Operation, class Result>
__device__ Result warp_reduce(Result own, unsigned lane, unsigned lanes) {
    unsigned mask = 0xffffffffU >> (warp_size - lanes);
    for (unsigned distance = warp_size / 2; distance > 0; distance /= 2) {
        unsigned words[sizeof(Result) / sizeof(unsigned)];
        memcpy(words, &own, sizeof own);
        for (unsigned &word : words) {
            word = __shfl_down_sync(mask, word, distance);
        }
        Result other;
        memcpy(&other, words, sizeof other);
        own = lane + distance < lanes ? Operation::combine(own, other) : own;
    }
    return own;
}

/* What one load brings. */
template <class T>
struct alignas(16) packet {
    static_assert(16 % sizeof(T) == 0, "whole elements fill a load");
    static constexpr size_t length = 16 / sizeof(T);
    T elements[length];
};

/* One of `threads` threads reduces its share. The first ones also take the elements on each side of
 * the aligned part. */
template <class Operation, class T>
__device__ auto thread_reduce(const T *values, size_t length, size_t thread, size_t threads) {
    auto result = Operation::of_nothing(Operation::result_of(T(), 0));
    size_t head = (0 - (size_t)values) % sizeof(packet<T>) / sizeof(T);
    head = head < length ? head : length;
    size_t packet_count = (length - head) / packet<T>::length;
    const packet<T> *packets = reinterpret_cast<const packet<T> *>(values + head);
    auto take = [&](T element, size_t index) {
        result = Operation::combine(result, Operation::result_of(element, index));
    };
    for (size_t index = thread; index < head; index += threads) {
        take(values[index], index);
    }
#pragma unroll 4
    for (size_t index = thread; index < packet_count; index += threads) {
        packet<T> loaded = packets[index];
        for (size_t place = 0; place < packet<T>::length; place++) {
            take(loaded.elements[place], head + index * packet<T>::length + place);
        }
    }
    for (size_t index = head + packet_count * packet<T>::length + thread; index < length;
         index += threads) {
        take(values[index], index);
    }
    return result;
}

} // namespace detail

/** Reduces one value from each thread. For arg_min that is an `indexed<T>`. */
template <class Operation, class Result>
__device__ Result block_reduce(Result own) {
    static_assert(sizeof(Result) % sizeof(unsigned) == 0, "values have 32 or 64 bits");
    static_assert(!detail::is_pointer<Result>, "an array needs its length");
    using detail::warp_size;
    __shared__ Result of_warps[warp_size];
    __shared__ Result of_block;
    unsigned thread = detail::thread_in_block();
    unsigned lane = thread % warp_size;
    unsigned rest = detail::block_size() - (thread - lane);
    own = detail::warp_reduce<Operation>(own, lane, rest < warp_size ? rest : warp_size);
    if (lane == 0) {
        of_warps[thread / warp_size] = own;
    }
    __syncthreads();
    unsigned warps = (detail::block_size() + warp_size - 1) / warp_size;
    if (thread < warps) {
        own = detail::warp_reduce<Operation>(of_warps[thread], thread, warps);
    }
    if (thread == 0) {
        of_block = own;
    }
    __syncthreads(); /* the next call's first barrier keeps `of_block` until all have read it */
    return of_block;
}

/** Reduces a whole array in one block. */
template <class Operation, class T>
__device__ auto block_reduce(const T *values, size_t length) {
    return block_reduce<Operation>(detail::thread_reduce<Operation>(
        values, length, detail::thread_in_block(), detail::block_size()));
}

/** Reduces this block's share of an array that the whole grid works on. Store each block's result,
 * and reduce those in a second kernel. */
template <class Operation, class T>
__device__ auto block_reduce_share(const T *values, size_t length) {
    size_t thread = detail::block_in_grid() * detail::block_size() + detail::thread_in_block();
    return block_reduce<Operation>(detail::thread_reduce<Operation>(
        values, length, thread, detail::grid_size() * detail::block_size()));
}

namespace detail {

/* Each block calls this once it has stored its result. The last to do so combines them all. The
 * library's finishing kernel must do that in the same order. */
template <class Operation, class T>
__device__ void finish_in_last_block(T *value, const workspace &room, unsigned blocks) {
    __shared__ bool is_last;
    if (thread_in_block() == 0) {
        __threadfence(); /* the count publishes the block's result */
        is_last = atomicAdd(room.counter(), 1U) == blocks - 1;
        if (is_last) {
            __threadfence(); /* and takes in those of the others */
        }
    }
    __syncthreads();
    if (!is_last) {
        return;
    }
    T total = block_reduce<Operation>(thread_reduce_blocks<Operation, T>(room, blocks));
    if (thread_in_block() == 0) {
        *value = Operation::combine(*value, total);
        *room.counter() = 0; /* for the next kernel of a host function */
    }
}

} // namespace detail

/** Combines a value from each thread of the grid into `*value`, which lies in the accumulator of a
 * gears_reduce access (reduce.h):
 *
 *     gears::contribute<gears::sum>(rr, i < rows ? r[i] * r[i] : 0);
 *
 * For each such value, every thread of a launch makes the call once, or no thread does. Otherwise
 * the result is undefined, with no error: so combine a thread's values first, and give the identity
 * for a thread that has none. No thread reads the value afterwards. For one geometry the result
 * always has the same bits. `Operation` is `sum`, `minimum` or `maximum`.
 *
 * It traps if the accumulator has over 64 bytes: update such a one directly. A kernel that a host
 * function launches traps if it has over 4,096 blocks, and more than that function's `geometry`
 * tells. */
template <class Operation, class T>
__device__ void contribute(T *value, T own) {
    detail::workspace room(value); /* first, so that its load overlaps the block's reduction */
    size_t blocks = detail::grid_size();
    own = block_reduce<Operation>(own);
    if (detail::thread_in_block() == 0) {
        if (blocks > room.most_blocks()) {
            __trap();
        }
        *reinterpret_cast<T *>(room.of_block(detail::block_in_grid())) = own;
    }
    if (room.given.finisher != detail::operator_number<Operation, T>()) {
        detail::finish_in_last_block<Operation>(value, room, unsigned(blocks));
    } else if (detail::thread_in_block() == 0 && detail::block_in_grid() == 0) {
        *room.counter() = 1; /* it tells the library's kernel that there are results */
    }
}

} // namespace gears

#endif
