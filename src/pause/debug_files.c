#include "pause/debug_files.h"

#include "base/file.h"
#include "base/path.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

int open_regular(const char *path)
{
    struct stat status;

    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static Elf *begin_elf(int descriptor)
{
    elf_version(EV_CURRENT);
    return descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
}

/* Higher for a file that can say more. */
static int richness(Elf *elf)
{
    GElf_Shdr header;
    size_t names;
    int best = 0;

    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;

        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && text_ends_with(name, "debug_info") && header.sh_type != SHT_NOBITS)
            return 2;
        best |= header.sh_type == SHT_SYMTAB;
    }
    return best;
}

static int inspect(Arena *arena, const char *path, const char **build_id)
{
    int descriptor = open_regular(path);
    Elf *elf = begin_elf(descriptor);
    int result = richness(elf);

    *build_id = build_id_of(arena, elf);
    elf_end(elf);
    if (descriptor >= 0)
        close(descriptor);
    return result;
}

static bool add_file(SymbolFiles *files, const char *path)
{
    const char *id, *same;
    int offered = inspect(&files->arena, path, &id);

    for (size_t i = 0; *id && i < files->build_ids.count; i++) {
        if (text_equal(files->build_ids.items[i], id)) {
            if (offered > inspect(&files->arena, files->paths.items[i], &same))
                files->paths.items[i] = path;
            return true;
        }
    }
    if (*id) {
        words_add(&files->arena, &files->paths, path);
        words_add(&files->arena, &files->build_ids, id);
    }
    return *id;
}

bool symbol_files_add(SymbolFiles *files, const char *path, Error *error)
{
    Words found = {0};

    if (access(path, R_OK) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    if (!file_is_folder(path))
        return add_file(files, path) ||
               FAIL(error, "%s is not an ELF file with a build id; link with -Wl,--build-id", path);
    if (!folder_list(&files->arena, path, (FolderFilter){.lenient = true, .links = true}, &found,
                     error))
        return false;
    for (size_t i = 0; i < found.count; i++)
        add_file(files, found.items[i]);
    return arena_check(&files->arena, error);
}

const char *symbol_files_find(const SymbolFiles *files, const char *build_id)
{
    for (size_t i = 0; i < files->build_ids.count && !files->arena.exhausted; i++)
        if (text_equal(files->build_ids.items[i], build_id))
            return files->paths.items[i];
    return NULL;
}

static const char *path_by_id(Arena *arena, const char *root, const char *id)
{
    return strlen(id) > 2
               ? arena_format(arena, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id, id + 2)
               : NULL;
}

/* A file belongs by its build id, or for an image without one by the checksum in its link. */
static bool try_debug_file(Image *image, const char *path, GElf_Word checksum)
{
    int descriptor = open_regular(path);
    Elf *elf = begin_elf(descriptor);
    size_t size = 0;
    const char *bytes = elf && !*image->build_id ? elf_rawfile(elf, &size) : NULL;
    bool belongs =
        bytes ? crc32_z(0, (const Bytef *)bytes, size) == checksum
              : *image->build_id && text_equal(build_id_of(&image->arena, elf), image->build_id);
    bool better = belongs && richness(elf) > richness(image->elf);

    elf_end(elf);
    if (better)
        image->debug_descriptor = descriptor;
    else if (descriptor >= 0)
        close(descriptor);
    return better;
}

static bool search_below(Image *image, const char *root)
{
    Arena *arena = &image->arena;
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &checksum);
    const char *folder = path_folder(arena, image->path);

    return try_debug_file(image, path_by_id(arena, root, image->build_id), 0) ||
           (link &&
            (try_debug_file(image, arena_format(arena, "%s%s/%s", root, folder, link), checksum) ||
             try_debug_file(image, arena_format(arena, "%s%s/.debug/%s", root, folder, link),
                            checksum) ||
             try_debug_file(image,
                            arena_format(arena, "%s" DEBUG_FOLDER "%s/%s", root, folder, link),
                            checksum)));
}

void debug_file_attach(Image *image, const char *root, const SymbolFiles *files)
{
    if (try_debug_file(image, symbol_files_find(files, image->build_id), 0) ||
        (*root && search_below(image, root)) || search_below(image, ""))
        return;
    /* An image that was rebuilt from memory has lost its sections, which its file may still have.
     */
    try_debug_file(image, image->path, 0);
}

Image *debug_file_open(const char *build_id, const char *path, const SymbolFiles *files)
{
    Arena arena = {0};
    const char *candidates[] = {path, symbol_files_find(files, build_id),
                                path_by_id(&arena, "", build_id)};
    Image *image = NULL;

    for (size_t i = 0; *build_id && !image && i < COUNT_OF(candidates); i++) {
        int descriptor = open_regular(candidates[i]);

        image = descriptor < 0 ? NULL : image_open(descriptor, candidates[i]);
        if (image && !text_equal(image->build_id, build_id)) {
            image_close(image);
            image = NULL;
        }
    }
    if (image)
        debug_file_attach(image, "", files);
    arena_free(&arena);
    return image;
}
