#include "host.h"

host_program host;

void host_start(int gpu) {
    const size_t bytes = HOST_LENGTH * sizeof(int64_t);
    REQUIRE_OK(gears_driver_load(&host.driver));
    DRIVE(device_get(&host.gpu, gpu));
    DRIVE(context_retain(&host.context, host.gpu));
    DRIVE(context_push(host.context));
    DRIVE(stream_create(&host.stream, DRIVER_STREAM_NON_BLOCKING));
    DRIVE(module_load(&host.module, kernels_ptx, 0, NULL, NULL));
    DRIVE(module_function(&host.append, host.module, "append"));
    DRIVE(allocate_pinned((void **)&host.pinned, bytes, 0));
    DRIVE(allocate(&host.values, bytes));
    for (int64_t index = 0; index < HOST_LENGTH; index++) {
        host.pinned[index] = index;
    }
    DRIVE(upload(host.values, host.pinned, bytes, host.stream));
}

void host_free(void) {
    CUcontext current = NULL;
    host.driver.free(host.values);
    host.driver.free_pinned(host.pinned);
    host.driver.module_unload(host.module);
    host.driver.stream_destroy(host.stream);
    DRIVE(context_pop(&current));
    REQUIRE(current == host.context);
    DRIVE(context_release(host.gpu));
}

void host_stop(void) {
    DRIVE(stream_synchronize(host.stream));
    host_free();
}

void host_append(void *stream, gears_array array, append_frame frame) {
    size_t length = array.rows * array.columns;
    void *arguments[] = {&array.pointer, &length,      &array.columns,
                         &array.stride,  &frame.digit, &frame.cycles};
    DRIVE(launch(host.append, 1, 1, 1, (unsigned)length, 1, 1, 0, stream, arguments, NULL));
}

gears_array host_values(void) {
    return (gears_array){
        test_item(host.values), sizeof(int64_t), 1, HOST_LENGTH, HOST_LENGTH, GEARS_HOST};
}

const int64_t *host_read(void) {
    DRIVE(download(host.pinned, host.values, HOST_LENGTH * sizeof(int64_t), host.stream));
    DRIVE(stream_synchronize(host.stream));
    return host.pinned;
}
