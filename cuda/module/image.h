/* An *image* is the bytes of a module, before the driver has them: PTX, a cubin or a fatbin. For
 * any thread. */
#ifndef GEARS_CUDA_MODULE_IMAGE_H
#define GEARS_CUDA_MODULE_IMAGE_H

#include <gears/cuda.h>

enum {
    LARGEST_IMAGE = 1 << 30 /* bytes, of an image that Gears copies or reads */
};

/* What gears_embed_ptx gives in a build with no nvcc. */
static inline bool image_is_empty(const gears_cuda_task *launch) {
    return launch->image && *(const char *)launch->image == '\0';
}

static inline const char *image_name(const gears_cuda_task *launch) {
    return launch->file ? launch->file : "in memory";
}

/* Whether a binary's header promises more than `size` bytes. A NUL must follow those. The driver is
 * given no size, and would read on past the end. */
bool gears_image_is_cut_short(const char *image, size_t size);

/* Reads only as far as the image itself says that it goes, as the driver does. */
uint64_t gears_image_hash(const char *image);

/* Stores a file's bytes, with a NUL after them, for free(). */
int gears_image_read(const char *path, char **image);

/* Where the driver should start: after a byte-order mark, if an editor has left one. */
const char *gears_image_start(const char *image);

/* Finds the version of PTX text. */
bool gears_image_ptx_version(const char *image, char version[static 16]);

#endif
