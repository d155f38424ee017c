/* The registry of the user's modules, and their reference counts. */
#include "cuda/module/user_module.h"

#include "base/error.h"
#include "cuda/core/deferred.h"
#include "cuda/module/image.h"
#include "cuda/module/module.h"

#include <stdlib.h>

/* For the whole process, so that no runtime takes another's module for its own. Relaxed: it only
 * gives out numbers. */
static atomic_uintptr_t modules_created;

static int refuse_unknown_module(void) {
    return REFUSE(GEARS_ERROR_INVALID, "the module has been destroyed, or is of another runtime");
}

/* With the registry's lock. */
static user_module *find(device_engine *engine, const gears_cuda_module *handle) {
    hash_entry *entry = gears_hash_table_find(&engine->registry, (uintptr_t)handle);
    return entry ? CONTAINER_OF(entry, user_module, entry) : NULL;
}

int gears_user_module_make(const void *image, size_t size, user_module **copy) {
    if (!image || size == 0 || *(const char *)image == '\0') {
        return REFUSE(GEARS_ERROR_INVALID, "the image is NULL or empty");
    }
    if (size > LARGEST_IMAGE) {
        return REFUSE(GEARS_ERROR_LIMIT, "the image has more than %d bytes", LARGEST_IMAGE);
    }
    user_module *module = calloc(1, sizeof *module + size + 1);
    if (!module) {
        return no_memory_for("a module");
    }
    memcpy(module->image, image, size);
    if (gears_image_is_cut_short(module->image, size)) {
        free(module);
        return REFUSE(GEARS_ERROR_INVALID, "the image is cut short");
    }
    *copy = module;
    return GEARS_OK;
}

int gears_user_module_borrow(CUfunction kernel, user_module **made) {
    if (!kernel) {
        return refuse_null("the kernel");
    }
    *made = calloc(1, sizeof **made);
    if (!*made) {
        return no_memory_for("a module");
    }
    (*made)->borrowed_kernel = kernel;
    return GEARS_OK;
}

gears_cuda_module *gears_user_module_register(device_engine *engine, user_module *module) {
    uintptr_t number = atomic_fetch_add_explicit(&modules_created, 1, memory_order_relaxed) + 1;
    module->entry.key = number;
    module->engine = engine;
    atomic_init(&module->references, 1);
    pthread_mutex_lock(&engine->registry_lock);
    gears_hash_table_add(&engine->registry, &module->entry);
    pthread_mutex_unlock(&engine->registry_lock);
    return (gears_cuda_module *)number; /* NOLINT(performance-no-int-to-ptr): never followed */
}

/* Returns NULL if the registry has no such module. */
static user_module *take_from_registry(device_engine *engine, const gears_cuda_module *handle) {
    pthread_mutex_lock(&engine->registry_lock);
    user_module *module = find(engine, handle);
    if (module) {
        gears_hash_table_remove(&engine->registry, &module->entry);
    }
    pthread_mutex_unlock(&engine->registry_lock);
    return module;
}

int gears_user_module_unregister(device_engine *engine, const gears_cuda_module *handle) {
    user_module *taken = engine ? take_from_registry(engine, handle) : NULL;
    if (!taken) {
        return refuse_unknown_module();
    }
    atomic_store_explicit(&taken->is_destroyed, true, memory_order_relaxed);
    gears_user_module_release(taken);
    return GEARS_OK;
}

int gears_user_module_hold(device_engine *engine, const gears_cuda_module *handle,
                           user_module **module) {
    pthread_mutex_lock(&engine->registry_lock);
    *module = find(engine, handle);
    if (*module) {
        /* Relaxed: the registry's own reference stays while we have its lock. */
        atomic_fetch_add_explicit(&(*module)->references, 1, memory_order_relaxed);
    }
    pthread_mutex_unlock(&engine->registry_lock);
    return *module ? GEARS_OK : refuse_unknown_module();
}

static bool is_loaded(const user_module *module) {
    for (size_t index = 0; index < module->engine->device_count; index++) {
        if (module->loaded[index]) {
            return true;
        }
    }
    return false;
}

static void post_module(device_engine *engine, user_module *module) {
    engine_inbox *inbox = lock_inbox(engine);
    module->next_unused = inbox->unused_modules;
    inbox->unused_modules = module;
    signal_and_unlock_inbox(engine);
}

/* Only the engine's thread may unload. A module that was never loaded is freed here, so that such
 * modules cannot pile up in the inbox while the engine is busy. */
void gears_user_module_release(user_module *module) {
    GEARS_ASSERT(PEEK(module->references) > 0);
    /* Each release publishes a holder's use, and its stores to `loaded`, to the acquire of the
     * last. */
    if (atomic_fetch_sub_explicit(&module->references, 1, memory_order_acq_rel) != 1) {
        return;
    }
    if (is_loaded(module)) {
        post_module(module->engine, module);
    } else {
        free(module);
    }
}

void gears_user_module_free(user_module *module) {
    device_engine *engine = module->engine;
    gears_deferred_send_all(engine);
    for (size_t index = 0; index < engine->device_count; index++) {
        if (module->loaded[index]) {
            if (module->was_deferred) {
                gears_templates_free(&engine->devices[index]);
            }
            gears_module_unload(gears_device_driver(&engine->devices[index]),
                                module->loaded[index]);
        }
    }
    free(module);
}

void gears_user_modules_free(device_engine *engine) {
    pthread_mutex_lock(&engine->registry_lock);
    hash_entry *rest = gears_hash_table_take_all(&engine->registry);
    pthread_mutex_unlock(&engine->registry_lock);
    while (rest) {
        user_module *module = CONTAINER_OF(rest, user_module, entry);
        rest = rest->next;
        GEARS_ASSERT(PEEK(module->references) == 1);
        gears_user_module_free(module);
    }
}
