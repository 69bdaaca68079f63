/* The names of sampled functions. They are not loaded with the image, so that stripping its map
 * removes them; while the file has them, they are copied into the spool (abi/notes.h). */
#include "collector.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool slice(Bytes whole, uint64_t offset, uint64_t size, Bytes *part)
{
    return bytes_take(&whole, offset, part) && bytes_take(&whole, size, part);
}

static bool read_struct(Bytes whole, uint64_t offset, void *room, size_t size)
{
    Bytes part;

    return slice(whole, offset, size, &part) && memcpy(room, part.data, size);
}

static bool read_section(Bytes file, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return read_struct(file, header->e_shoff + index * sizeof *section, section, sizeof *section);
}

static Bytes find_map(Bytes file)
{
    Elf64_Ehdr header;
    Elf64_Shdr strings, section;
    Bytes name, map;

    if (!read_struct(file, 0, &header, sizeof header) ||
        !read_section(file, &header, header.e_shstrndx, &strings))
        return (Bytes){0};
    for (size_t i = 0; i < header.e_shnum && read_section(file, &header, i, &section); i++)
        if (slice(file, strings.sh_offset + section.sh_name, sizeof MAP_SECTION, &name) &&
            bytes_equal(name.data, MAP_SECTION, name.size) &&
            slice(file, section.sh_offset, section.sh_size, &map))
            return map;
    return (Bytes){0};
}

static bool take_piece(Bytes *rest, Bytes *piece, Bytes *contents)
{
    const uint8_t *start = rest->data;
    uint64_t ignored, size;
    bool ok = bytes_take(rest, sizeof NAMES_MAGIC - 1, piece) &&
              bytes_read_uleb128(rest, &ignored) && bytes_read_uleb128(rest, &ignored) &&
              bytes_read_uleb128(rest, &size) && bytes_take(rest, size, contents);

    *piece = (Bytes){start, (size_t)(rest->data - start)};
    return ok;
}

static void read_names(Build *build)
{
    struct stat status = {0};

    SYSTEM(fstat, build->image_file, &status);

    size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    const uint8_t *file = system_map(NULL, size, PROT_READ, MAP_PRIVATE, build->image_file, 0);
    if (file) {
        for (Bytes rest = find_map((Bytes){file, size}), piece, contents;
             take_piece(&rest, &piece, &contents);)
            if (bytes_equal(piece.data, NAMES_MAGIC, sizeof NAMES_MAGIC - 1))
                buffer_add(&build->names, piece.data, piece.size);
        SYSTEM(munmap, file, size);
    }
    system_close(build->image_file);
    build->image_file = -1;
}

static bool has_any(Bytes contents, const Tally *ids)
{
    uint32_t count = 0;
    uint64_t id;

    read_struct(contents, 0, &count, sizeof count);
    for (size_t i = 0;
         i < count && read_struct(contents, sizeof count + i * sizeof id, &id, sizeof id); i++)
        if (tally_has(ids, NAMED, id))
            return true;
    return false;
}

void names_add(Build *build, const Tally *ids, Buffer *file)
{
    if (!ids->count)
        return;
    if (build->image_file >= 0)
        read_names(build);
    for (Bytes rest = buffer_bytes(&build->names), piece, contents;
         take_piece(&rest, &piece, &contents);)
        if (has_any(contents, ids))
            buffer_add(file, piece.data, piece.size);
}
