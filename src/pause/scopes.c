#include "pause/scopes.h"

#include <dwarf.h>
#include <stdlib.h>

typedef struct Range {
    uint64_t start, end;
    Dwarf_Die die;
    struct Unit *unit;
} Range;

typedef ARRAY(Range) Ranges;

typedef struct Unit {
    Dwarf_Die entries; /* in another file under -gsplit-dwarf */
    bool indexed;
    Ranges functions;
} Unit;

typedef struct ScopeIndex {
    Ranges units;
} ScopeIndex;

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;

    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number)
{
    Dwarf_Attribute found;

    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), number) == 0;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;

    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target);
}

/* The linker leaves the ranges of discarded code at address 0. */
static void add_ranges(Arena *arena, Dwarf_Die *die, Unit *unit, Ranges *ranges)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        Range *range = start && start < end ? ARRAY_ADD(arena, ranges) : NULL;

        if (range)
            *range = (Range){start, end, *die, unit};
    }
}

static int compare_ranges(const void *left, const void *right)
{
    return COMPARE(((const Range *)left)->start, ((const Range *)right)->start);
}

static void sort_ranges(Ranges *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof(Range), compare_ranges);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const Range *range = item;

    return address < range->start ? -1 : address >= range->end;
}

static Range *find_range(const Ranges *ranges, uint64_t address)
{
    return ranges->count
               ? bsearch(&address, ranges->items, ranges->count, sizeof(Range), compare_address)
               : NULL;
}

void scopes_prepare(Image *image)
{
    if (image->scopes)
        return;

    Dwarf *dwarf = image_dwarf(image);
    Dwarf_Die die, split;
    uint8_t type;

    image->scopes = arena_alloc(&image->arena, 1, sizeof *image->scopes);
    if (!dwarf || !image->scopes)
        return;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(dwarf, next, &next, NULL, &type, &die, &split) == 0;) {
        Unit *unit = arena_alloc(&image->arena, 1, sizeof *unit);

        if (!unit)
            return;
        unit->entries = type == DW_UT_skeleton && split.cu ? split : die;
        add_ranges(&image->arena, &die, unit, &image->scopes->units);
    }
    sort_ranges(&image->scopes->units);
}

static void index_functions(Arena *arena, Dwarf_Die *parent, Unit *unit, int depth)
{
    Dwarf_Die child;

    EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_subprogram)
            add_ranges(arena, &child, unit, &unit->functions);
        if (tag != DW_TAG_inlined_subroutine && depth < DEEPEST_INLINING &&
            dwarf_haschildren(&child) > 0)
            index_functions(arena, &child, unit, depth + 1);
    }
}

static bool find_inlined(Dwarf_Die *parent, uint64_t address, int depth, Dwarf_Die *found)
{
    Dwarf_Die child;

    EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
        if (tag == DW_TAG_lexical_block && depth < DEEPEST_INLINING &&
            find_inlined(&child, address, depth + 1, found))
            return true;
    }
    return false;
}

bool scopes_find(Image *image, uint64_t address, Scopes *scopes)
{
    scopes_prepare(image);

    Range *range = image->scopes ? find_range(&image->scopes->units, address) : NULL;
    scopes->count = 0;
    if (!range)
        return false;

    Unit *unit = range->unit;
    if (!unit->indexed) {
        index_functions(&image->arena, &unit->entries, unit, 0);
        sort_ranges(&unit->functions);
        unit->indexed = true;
    }
    scopes->unit = range->die;
    range = find_range(&unit->functions, address);
    if (!range)
        return true;
    scopes->functions[scopes->count++] = range->die;
    while (scopes->count < DEEPEST_INLINING &&
           find_inlined(&scopes->functions[scopes->count - 1], address, 0,
                        &scopes->functions[scopes->count]))
        scopes->count++;
    return true;
}
