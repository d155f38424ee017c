/* Reading a module's image from a file, and what its headers tell: its size and its PTX version. */
#include "cuda/module/image.h"

#include "base/compiler.h"
#include "base/error.h"
#include "base/hash.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char magic[4];
    uint16_t version;
    uint16_t header_size;
    uint64_t body_size;
} fatbin_header;

#define FATBIN_MAGIC "\x50\xed\x55\xba"

static bool starts_with(const char *image, const char *start) {
    return strncmp(image, start, strlen(start)) == 0;
}

static bool lies_in(size_t size, uint64_t offset, uint64_t length) {
    return offset <= size && length <= size - offset;
}

bool gears_image_is_cut_short(const char *image, size_t size) {
    if (starts_with(image, ELFMAG)) {
        const Elf64_Ehdr *header = (const void *)image;
        return size < sizeof *header ||
               !lies_in(size, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize) ||
               !lies_in(size, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize);
    }
    if (starts_with(image, FATBIN_MAGIC)) {
        const fatbin_header *header = (const void *)image;
        return size < sizeof *header || !lies_in(size, header->header_size, header->body_size);
    }
    return false;
}

/* A cubin ends in its two tables. The headers are copied, since an image need not be aligned. */
static size_t size_of(const char *image) {
    if (starts_with(image, ELFMAG)) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        return greater(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
                       header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
    }
    if (starts_with(image, FATBIN_MAGIC)) {
        fatbin_header header;
        memcpy(&header, image, sizeof header);
        return header.header_size + header.body_size;
    }
    return strlen(image);
}

uint64_t gears_image_hash(const char *image) {
    size_t size = size_of(image);
    return gears_hash_bytes(size, image, size);
}

static int read_all(int file, char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = read(file, bytes + done, size - done);
        if (count <= 0) {
            return REFUSE(GEARS_ERROR_INVALID, "cannot read it: %s",
                          count < 0 ? strerror(errno) : "it has shrunk");
        }
        done += (size_t)count;
    }
    bytes[size] = '\0';
    return gears_image_is_cut_short(bytes, size)
               ? REFUSE(GEARS_ERROR_INVALID, "the file is cut short")
               : GEARS_OK;
}

static int read_open_file(int file, char **image) {
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0) {
        return REFUSE(GEARS_ERROR_INVALID, "it is empty, or no ordinary file");
    }
    if (facts.st_size > LARGEST_IMAGE) {
        return REFUSE(GEARS_ERROR_LIMIT, "the file has more than %d bytes", LARGEST_IMAGE);
    }
    *image = malloc((size_t)facts.st_size + 1);
    return *image ? read_all(file, *image, (size_t)facts.st_size) : no_memory_for("the file");
}

int gears_image_read(const char *path, char **image) {
    *image = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* or a named pipe would block */
    if (file < 0) {
        return REFUSE(GEARS_ERROR_INVALID, "cannot open it: %s", strerror(errno));
    }
    int status = read_open_file(file, image);
    close(file);
    if (status != GEARS_OK) {
        free(*image);
        *image = NULL;
    }
    return status;
}

const char *gears_image_start(const char *image) {
    return starts_with(image, "\xef\xbb\xbf") ? image + 3 : image;
}

bool gears_image_ptx_version(const char *image, char version[static 16]) {
    const char *directive = strstr(image, ".version");
    return directive && sscanf(directive, ".version %15[0-9.]", version) == 1;
}
