/* The modules that a user creates and destroys.
 *
 * A gears_cuda_module is not an address. It is a number that the process uses once, and that a
 * launch looks up in its runtime's registry. So a module that was destroyed, or that belongs to
 * another runtime, is an error and never a use after free; and a submission pays nothing for that.
 *
 * Invariant: a module is unloaded only when it has no references. The registry has one until the
 * user destroys it. A launch has one from the look-up until its kernel has ended, and a group has
 * one for each kernel in its CUDA graph. */
#ifndef GEARS_CUDA_MODULE_USER_MODULE_H
#define GEARS_CUDA_MODULE_USER_MODULE_H

#include "cuda/core/engine.h"

struct user_module {
    hash_entry entry; /* in the registry, by its number */
    device_engine *engine;
    atomic_size_t references;
    /* Relaxed: it publishes nothing, and a replay that follows the destruction is ordered after it
     * by its submission. */
    atomic_bool is_destroyed;
    bool was_deferred;                        /* a kernel of it, so a template may have that */
    user_module *next_unused;                 /* in the engine's inbox */
    CUfunction borrowed_kernel;               /* in place of an image, or NULL */
    device_module *loaded[GEARS_MAX_DEVICES]; /* NULL for a GPU that has not loaded it */
    alignas(max_align_t) char image[];        /* with a NUL after it */
};

/* For any thread: checks an image, and copies it into a new module, which is for free() until it is
 * registered. */
int gears_user_module_make(const void *image, size_t size, user_module **copy);

/* The same, for a kernel that the user has loaded. */
int gears_user_module_borrow(CUfunction kernel, user_module **made);

/* For any thread: gives the registry the module's first reference, and returns the handle. */
gears_cuda_module *gears_user_module_register(device_engine *engine, user_module *module);

/* For any thread: marks a module destroyed, and gives up the registry's reference. `engine` is NULL
 * if the runtime has none. */
int gears_user_module_unregister(device_engine *engine, const gears_cuda_module *handle);

/* Finds a module, and takes a reference. */
int gears_user_module_hold(device_engine *engine, const gears_cuda_module *handle,
                           user_module **module);

/* For any thread: gives up a reference, without blocking. */
void gears_user_module_release(user_module *module);

static inline bool user_module_is_destroyed(const user_module *module) {
    return atomic_load_explicit(&module->is_destroyed, memory_order_relaxed);
}

/* Unloads and frees a module that has no references. */
void gears_user_module_free(user_module *module);

/* Unloads and frees every module in the registry, when no task or graph is left. Once the engine's
 * thread has done so, another thread may. */
void gears_user_modules_free(device_engine *engine);

#endif
