/* Tells AddressSanitizer which bytes of the memory that we hold are not in use. The word "poison"
 * is AddressSanitizer's here, and has nothing to do with a poisoned gear. */
#ifndef GEARS_ALLOCATOR_POISON_H
#define GEARS_ALLOCATOR_POISON_H

#include <stddef.h>

#if defined(__SANITIZE_ADDRESS__)
#define POISONING 1
#elif defined(__has_feature)
#define POISONING __has_feature(address_sanitizer)
#else
#define POISONING 0
#endif

#if POISONING
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)(memory), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)(memory), (void)(size))
#endif

#endif
