#include "format/llvm_text.h"

#include "base/lines.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const Profile *profile;
    unsigned version;
    Buffer *out;
    const char *unwritable; /* a name that would read back as something else */
} Writer;

static void write_name(Writer *writer, const char *name, const char *forbidden)
{
    Bytes bytes = bytes_of_text(name);
    Bytes number = *name == '$' ? bytes_trim((Bytes){bytes.data + 1, bytes.size - 1}) : bytes;

    for (size_t i = 0; i < bytes.size; i++)
        if ((bytes.data[i] < ' ' && name[i] != '\t') || strchr(forbidden, name[i]))
            writer->unwritable = name;
    if (*name == '#' || *name == ':' || bytes_trim(bytes).size != bytes.size ||
        text_parse_number(number, &(uint64_t){0}))
        writer->unwritable = name;
    buffer_add(writer->out, bytes.data, bytes.size);
}

static void write_site(Writer *writer, unsigned kind, const ValueSite *site)
{
    buffer_format(writer->out, "%zu\n", llvm_values_kept(site));
    for (size_t i = 0; i < llvm_values_kept(site); i++) {
        if (kind == VALUES_MEMOP_SIZE) {
            buffer_format(writer->out, "%" PRIu64, site->items[i].value);
        } else {
            const char *name = profile_name_of(writer->profile, site->items[i].value);

            write_name(writer, name ? name : TEXT_UNKNOWN_TARGET, "");
        }
        buffer_format(writer->out, ":%" PRIu64 "\n", site->items[i].count);
    }
}

static void write_values(Writer *writer, const Function *function)
{
    static const char *const labels[] = {"IPVK_IndirectCallTarget", "IPVK_MemOPSize",
                                         "IPVK_VTableTarget"};
    unsigned known = llvm_value_kinds(writer->version), kinds = 0;

    for (unsigned kind = 0; kind < known; kind++)
        kinds += function->sites[kind].count > 0;
    if (kinds)
        buffer_format(writer->out, "# Num Value Kinds:\n%u\n", kinds);
    for (unsigned kind = 0; kind < known && kind < COUNT_OF(labels); kind++) {
        const ValueSites *sites = &function->sites[kind];

        if (sites->count)
            buffer_format(writer->out, "# ValueKind = %s:\n%u\n# NumValueSites:\n%zu\n",
                          labels[kind], kind, sites->count);
        for (size_t i = 0; i < sites->count; i++)
            write_site(writer, kind, &sites->items[i]);
    }
}

static void write_function(Writer *writer, const Function *function)
{
    const Counters *flow = &function->counters[COUNTERS_FLOW];
    Counters bitmap = llvm_bitmap(writer->profile, function, writer->version);
    Buffer *out = writer->out;

    write_name(writer, function->name, "");
    buffer_format(out, "\n# Func Hash:\n%" PRIu64 "\n# Num Counters:\n%zu\n# Counter Values:\n",
                  function->hash, flow->count);
    for (size_t i = 0; i < flow->count; i++)
        buffer_format(out, "%" PRIu64 "\n", flow->items[i]);
    if (bitmap.count)
        buffer_format(out, "# Num Bitmap Bytes:\n$%zu\n# Bitmap Byte Values:\n", bitmap.count);
    for (size_t i = 0; i < bitmap.count; i++)
        buffer_format(out, "0x%" PRIx64 "\n", bitmap.items[i]);
    write_values(writer, function);
    buffer_text(out, "\n");
}

static void write_traces(Writer *writer)
{
    const Profile *profile = writer->profile;

    buffer_format(writer->out,
                  "# Num Temporal Profile Traces:\n%zu\n"
                  "# Temporal Profile Trace Stream Size:\n%" PRIu64 "\n",
                  profile->traces.count, profile->traces_seen);
    for (size_t i = 0; i < profile->traces.count; i++) {
        const Trace *trace = &profile->traces.items[i];

        buffer_format(writer->out, "# Weight:\n%" PRIu64 "\n", trace->weight);
        for (size_t j = 0; j < trace->ids.count; j++) {
            const char *name = profile_name_of(profile, trace->ids.items[j]);

            if (name)
                write_name(writer, name, ",");
            buffer_text(writer->out, ",");
        }
        buffer_text(writer->out, "\n");
    }
    buffer_text(writer->out, "\n");
}

bool llvm_text_write(const Profile *profile, unsigned version, Buffer *out, Error *error)
{
    Writer writer = {profile, version, out, NULL};
    unsigned traits = profile->traits & ~(version < INDEXED_TRACES ? TRAIT_TEMPORAL : 0U);
    Arena scratch = {0};

    if (!(traits & TRAIT_CONTEXT_SENSITIVE))
        buffer_text(out, profile->kind == PROFILE_LLVM_IR ? ":ir\n" : ":fe\n");
    for (size_t i = 0; i < COUNT_OF(text_flags); i++)
        if (traits & text_flags[i].trait)
            buffer_format(out, "%s\n", text_flags[i].line);
    if (traits & TRAIT_TEMPORAL)
        write_traces(&writer);

    const char *note = llvm_write_note(&scratch, profile, 0);
    if (note)
        buffer_format(out, TEXT_NOTE_START "%s\n", note);
    for (size_t i = 0; i < profile->functions.count; i++)
        write_function(&writer, &profile->functions.items[i]);

    bool ok = !(scratch.exhausted || out->exhausted) || FAIL_MEMORY(error);
    arena_free(&scratch);
    return ok && (!writer.unwritable ||
                  FAIL(error, "a text profile cannot hold the name \"%s\"; write an indexed one",
                       writer.unwritable));
}
