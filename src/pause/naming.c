#include "pause/naming.h"

#include "analysis/symbols.h"
#include "base/path.h"
#include "pause/scopes.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>

static bool is_mangled(const char *name)
{
    return name && (text_starts_with(name, "_Z") || text_starts_with(name, "_R"));
}

/* Without its version, or a suffix such as ".cold" that marks a part or a copy of a function. */
static const char *symbol_name(Arena *arena, const char *symbol)
{
    size_t length = strcspn(symbol, "@");
    const char *dot = memchr(symbol + 1, '.', length ? length - 1 : 0);

    /* Rust's older names hold pairs of dots. */
    if (dot && dot[1] != '.')
        length = (size_t)(dot - symbol);
    symbol = arena_text_n(arena, symbol, length);
    return is_mangled(symbol) ? readable_name(arena, symbol) : symbol;
}

static bool is_cpp(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 ||
           language == DW_LANG_C_plus_plus_14;
}

/* GCC gives no linkage name to what is local to a file, and a bare "operator()" says little. */
static const char *qualified_name(Arena *arena, Dwarf_Die declaration, const char *name)
{
    Dwarf_Attribute link;
    Dwarf_Die *around = NULL;

    for (int links = 0; links < 4 && (dwarf_attr(&declaration, DW_AT_abstract_origin, &link) ||
                                      dwarf_attr(&declaration, DW_AT_specification, &link));
         links++)
        dwarf_formref_die(&link, &declaration);

    int count = is_cpp(&declaration) ? dwarf_getscopes_die(&declaration, &around) : 0;
    for (int i = 1; i < count - 1; i++) {
        const char *outer = dwarf_diename(&around[i]);
        int tag = dwarf_tag(&around[i]);

        if (outer || (tag != DW_TAG_namespace && tag != DW_TAG_lexical_block))
            name = arena_format(arena, "%s::%s", outer ? outer : "{unnamed}", name);
    }
    free(around);
    return name;
}

/* `symbol` is NULL for an inlined function. */
static const char *function_name(Arena *arena, Dwarf_Die *function, const ImageSymbol *symbol)
{
    const char *linkage = die_text(function, DW_AT_linkage_name);
    const char *name = die_text(function, DW_AT_name);

    if (!linkage)
        linkage = die_text(function, DW_AT_MIPS_linkage_name);
    if (is_mangled(linkage))
        return symbol_name(arena, linkage);
    /* libc defines its functions under inner names, and exports the known ones. */
    if (symbol && (!name || (*name == '_' && *symbol->name != '_')))
        return symbol_name(arena, symbol->name);
    return name ? qualified_name(arena, *function, name) : "{unnamed}";
}

static const char *source_path(Arena *arena, Dwarf_Die *unit, const char *file)
{
    const char *folder = die_text(unit, DW_AT_comp_dir);

    if (!file)
        return "";
    return folder && *folder == '/' ? path_absolute(arena, folder, file) : path_clean(arena, file);
}

/* dwarf_decl_file() takes file 0 for none, which since DWARF 5 is the unit's own. */
static const char *file_attribute(Arena *arena, Dwarf_Die *die, unsigned name,
                                  Dwarf_Die *lines_unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Files *files;
    Dwarf_Die unit;
    size_t count;
    uint8_t type;

    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0 ||
        dwarf_cu_info(attribute.cu, NULL, &type, &unit, NULL, NULL, NULL, NULL) != 0)
        return "";
    if (type == DW_UT_split_compile)
        unit = *lines_unit;
    if (dwarf_getsrcfiles(&unit, &files, &count) != 0)
        return "";
    return source_path(arena, &unit, dwarf_filesrc(files, number, NULL, NULL));
}

static void add_place(Recording *recording, Site *site, SourcePlace place)
{
    SourcePlace *added = ARRAY_ADD(&recording->arena, &site->places);

    if (added)
        *added = (SourcePlace){recording_text(recording, place.function),
                               recording_text(recording, place.home),
                               recording_text(recording, place.file), place.line};
}

static const char *name_without_debug_data(Arena *arena, const char *path, Image *image,
                                           uint64_t address)
{
    const ImageSymbol *symbol = image ? image_symbol(image, address) : NULL;

    if (symbol)
        return symbol_name(arena, symbol->name);
    if (!image)
        return path_name(path);
    image_function_start(image, address, &address);
    return arena_format(arena, "%s+0x%" PRIx64, path_name(path), address);
}

static void name_site(Recording *recording, Site *site, Image *image)
{
    Arena arena = {0};
    Scopes scopes = {0};
    SourcePlace place = {.home = "", .file = ""};
    Dwarf_Line *row = image && scopes_find(image, site->address, &scopes)
                          ? dwarf_getsrc_die(&scopes.unit, site->address)
                          : NULL;
    int line;

    site->places = (SourcePlaces){0};
    if (row && dwarf_lineno(row, &line) == 0) {
        place.file = source_path(&arena, &scopes.unit, dwarf_linesrc(row, NULL, NULL));
        place.line = (uint32_t)line;
    }
    if (site->jumped) {
        place.line = 0;
        scopes.count = scopes.count > 0;
    }
    if (!scopes.count) {
        place.function = name_without_debug_data(
            &arena, recording->modules.items[site->module].path, image, site->address);
        add_place(recording, site, place);
    }
    for (size_t i = scopes.count; i--;) {
        Dwarf_Die *function = &scopes.functions[i];
        uint64_t call_line = 0;

        place.function =
            function_name(&arena, function, i ? NULL : image_symbol(image, site->address));
        place.home = file_attribute(&arena, function, DW_AT_decl_file, &scopes.unit);
        add_place(recording, site, place);
        die_number(function, DW_AT_call_line, &call_line);
        place.file = file_attribute(&arena, function, DW_AT_call_file, &scopes.unit);
        place.line = (uint32_t)call_line;
    }
    recording->arena.exhausted |= arena.exhausted || (image && image->arena.exhausted);
    arena_free(&arena);
}

static Detail detail_of(Image *image)
{
    if (!image)
        return DETAIL_NONE;
    return image_dwarf(image)              ? DETAIL_LINES
           : image_has_symbol_table(image) ? DETAIL_NAMES
                                           : DETAIL_NONE;
}

void name_new_sites(Recording *recording, const Modules *modules)
{
    for (size_t i = 0; i < recording->sites.count && !recording->arena.exhausted; i++) {
        Site *site = &recording->sites.items[i];
        Image *image = modules->list.items[site->module].image;

        if (site->places.count)
            continue;
        if (image && !image_is_intact(image))
            image = NULL;
        recording->modules.items[site->module].detail = detail_of(image);
        name_site(recording, site, image);
    }
}

bool name_from_this_machine(Recording *recording, const SymbolFiles *files,
                            const Progress *progress, Error *error)
{
    bool any_fits = !files->paths.count;

    for (size_t i = 0; i < recording->modules.count; i++) {
        RecordedModule *module = &recording->modules.items[i];

        any_fits |= symbol_files_find(files, module->build_id) != NULL;
        if (module->detail == DETAIL_LINES || !recording_uses_module(recording, i))
            continue;

        Image *image = debug_file_open(module->build_id, module->path, files);
        if (detail_of(image) > module->detail) {
            module->detail = detail_of(image);
            for (size_t j = 0; j < recording->sites.count; j++)
                if (recording->sites.items[j].module == i)
                    name_site(recording, &recording->sites.items[j], image);
        }
        image_close(image);
    }
    if (!any_fits)
        progress_tell(progress, PROGRESS_WARNING,
                      "no file of --symbols has the build id of anything that was sampled; "
                      "they must come from the very same build");
    return arena_check(&recording->arena, error);
}
