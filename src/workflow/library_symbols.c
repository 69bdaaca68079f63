#include "workflow/library_symbols.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/table.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

/* A symbol's version is an index, and a bit that is set unless it is the default one. */
enum { VERSION_INDEX = 0x7fff, VERSION_HIDDEN = 0x8000 };

typedef struct {
    bool is_library;
    Words promised; /* such as name@@VERSION */
    Table all;      /* the digests of those, and of the incidental ones */
} Exports;

typedef struct {
    Elf *elf;
    Elf_Data *symbols, *versions, *definitions;
    size_t symbol_names, definition_names; /* the sections that hold them */
    bool is_program;
} Sections;

static bool is_marked_as_program(Elf_Data *dynamic)
{
    GElf_Dyn entry;

    for (int i = 0; gelf_getdyn(dynamic, i, &entry); i++)
        if (entry.d_tag == DT_DEBUG || (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE))
            return true;
    return false;
}

static Sections find_sections(Elf *elf)
{
    Sections found = {.elf = elf};
    GElf_Shdr header;

    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_DYNSYM) {
            found.symbols = elf_getdata(section, NULL);
            found.symbol_names = header.sh_link;
        } else if (header.sh_type == SHT_GNU_verdef) {
            found.definitions = elf_getdata(section, NULL);
            found.definition_names = header.sh_link;
        } else if (header.sh_type == SHT_GNU_versym) {
            found.versions = elf_getdata(section, NULL);
        } else if (header.sh_type == SHT_DYNAMIC) {
            found.is_program = is_marked_as_program(elf_getdata(section, NULL));
        }
    }
    return found;
}

/* NULL for a symbol that has no version. */
static const char *version_name(const Sections *sections, GElf_Versym version)
{
    GElf_Verdef definition;
    GElf_Verdaux name;

    for (size_t at = 0; (version & VERSION_INDEX) > VER_NDX_GLOBAL &&
                        gelf_getverdef(sections->definitions, (int)at, &definition);
         at += definition.vd_next) {
        if (definition.vd_ndx == (version & VERSION_INDEX) &&
            gelf_getverdaux(sections->definitions, (int)(at + definition.vd_aux), &name))
            return elf_strptr(sections->elf, sections->definition_names, name.vda_name);
        if (!definition.vd_next)
            break;
    }
    return NULL;
}

/* C++ leaves a weak copy of an inline function or a template only where it was not inlined, and
 * each user brings its own. The others are the linker's, BOLT's and the compilers' marks. */
static bool is_incidental(const char *name, const GElf_Sym *symbol)
{
    return (text_starts_with(name, "_Z") && GELF_ST_BIND(symbol->st_info) != STB_GLOBAL) ||
           text_matches(name, LIST("_init", "_fini", "_end", "_edata", "__bss_start", "__hot_start",
                                   "__hot_end", "__bolt_*", "__llvm_*", "__gnu_lto_*", "*.llvm.*",
                                   "*.lto_priv.*"));
}

static void read_symbols(Arena *arena, const Sections *sections, Exports *exports)
{
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(sections->symbols, i, &symbol); i++) {
        const char *name = elf_strptr(sections->elf, sections->symbol_names, symbol.st_name);
        int visibility = GELF_ST_VISIBILITY(symbol.st_other);
        GElf_Versym version = 0;

        if (!name || symbol.st_shndx == SHN_UNDEF || GELF_ST_BIND(symbol.st_info) == STB_LOCAL ||
            visibility == STV_HIDDEN || visibility == STV_INTERNAL)
            continue;
        gelf_getversym(sections->versions, i, &version);

        const char *tag = version_name(sections, version);
        const char *full =
            tag ? arena_format(arena, "%s%s%s", name, version & VERSION_HIDDEN ? "@" : "@@", tag)
                : arena_text(arena, name);
        table_add_once(arena, &exports->all, digest_name(full), 0);
        /* Some linkers give each version a symbol of its own name. */
        if (!is_incidental(name, &symbol) && !text_equal(name, tag))
            words_add(arena, &exports->promised, full);
    }
}

static bool read_exports(Arena *arena, const char *path, Exports *exports, Error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    GElf_Ehdr header;

    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    if (gelf_getehdr(elf, &header) && header.e_type == ET_DYN) {
        Sections sections = find_sections(elf);

        exports->is_library = sections.symbols && !sections.is_program;
        if (exports->is_library)
            read_symbols(arena, &sections, exports);
    }
    elf_end(elf);
    close(descriptor);
    words_sort(&exports->promised);
    return arena_check(arena, error);
}

/* Names what one library promises and the other lacks, or returns NULL. */
static const char *name_surplus(Arena *arena, const Exports *one, const Exports *other)
{
    const char *first = NULL;
    size_t count = 0;

    for (size_t i = 0; i < one->promised.count; i++)
        if (!table_has(&other->all, digest_name(one->promised.items[i])) && !count++)
            first = one->promised.items[i];
    return count > 1 ? arena_format(arena, "%s and %zu more", first, count - 1)
           : count   ? arena_text(arena, first)
                     : NULL;
}

static const char *describe_change(Arena *arena, const char *name, const Exports *plain,
                                   const Exports *other)
{
    const char *lost = name_surplus(arena, plain, other);
    const char *gained = name_surplus(arena, other, plain);

    return lost || gained
               ? arena_format(arena,
                              "its %s exports other symbols than the plain build's: it %s %s", name,
                              lost ? "lacks" : "adds", lost ? lost : gained)
               : NULL;
}

bool libraries_compare(Arena *arena, const char *directory, const Snapshot *plain,
                       const Snapshot *other, ComparedLibraries *compared, const char **difference,
                       Error *error)
{
    bool ok = true;

    *difference = NULL;
    for (size_t i = 0; ok && !*difference && i < plain->count; i++) {
        const SavedFile *file = &plain->items[i];
        const SavedFile *match = file->runnable ? snapshot_find(other, file->path) : NULL;
        Exports before = {0}, after = {0};
        Arena own = {0};

        ok = !match || (read_exports(&own, file->copy, &before, error) &&
                        read_exports(&own, match->copy, &after, error));

        ComparedLibrary *library = ok && before.is_library ? ARRAY_ADD(arena, compared) : NULL;
        if (library) {
            *library = (ComparedLibrary){arena_text(arena, path_shorten(directory, file->path)),
                                         before.promised.count};
            *difference = describe_change(arena, library->name, &before, &after);
        }
        arena_free(&own);
    }
    return ok && arena_check(arena, error);
}
