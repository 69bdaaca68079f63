#include "pause/value_text.h"

#include "base/text.h"
#include "pause/scopes.h"

#include <dwarf.h>
#include <inttypes.h>

enum { LONGEST_TEXT = 80, LONGEST_VALUE = 160, DEEPEST_MEMBER = 2 };

typedef struct {
    Buffer *out;
    const Memory *memory;
    const Value *value;
    size_t offset;
    int depth;
} Part;

static void describe(Part part, Dwarf_Die *declared);

static size_t room_for(size_t offset, size_t size)
{
    return offset >= VALUE_BYTES ? 0 : size < VALUE_BYTES - offset ? size : VALUE_BYTES - offset;
}

void value_put(Value *value, size_t offset, const void *bytes, size_t size)
{
    for (size_t i = 0; i < room_for(offset, size); i++) {
        value->bytes[offset + i] = ((const uint8_t *)bytes)[i];
        value->known[offset + i] = true;
    }
}

void value_load(Value *value, size_t offset, const Memory *memory, uint64_t address, size_t size)
{
    uint8_t bytes[VALUE_BYTES];

    if (memory_read(memory, address, bytes, room_for(offset, size)))
        value_put(value, offset, bytes, size);
}

static bool get_bits(const Part *part, size_t size, uint64_t *bits)
{
    *bits = 0;
    if (!size || size > sizeof *bits || room_for(part->offset, size) < size ||
        memchr(part->value->known + part->offset, false, size))
        return false;
    memcpy(bits, part->value->bytes + part->offset, size);
    return true;
}

static void add_quoted(Buffer *out, const char *text, size_t length)
{
    buffer_text(out, "\"");
    for (size_t i = 0; i < length && i < LONGEST_TEXT; i++) {
        unsigned char byte = (unsigned char)text[i];

        if (byte == '\n' || byte == '"' || byte == '\\')
            buffer_format(out, "\\%c", byte == '\n' ? 'n' : byte);
        else if (byte < ' ' || byte >= 0x7f)
            buffer_format(out, "\\x%02x", byte);
        else
            buffer_add(out, &byte, 1);
    }
    buffer_text(out, length > LONGEST_TEXT ? "\"..." : "\"");
}

static void describe_number(Buffer *out, uint64_t encoding, uint64_t bits, size_t size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    double wide;
    float narrow;

    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    if (encoding == DW_ATE_float)
        buffer_format(out, "%g", size == sizeof narrow ? narrow : wide);
    else if (encoding == DW_ATE_boolean)
        buffer_text(out, bits & 0xff ? "true" : "false");
    else if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
        buffer_format(out, "%" PRId64, (int64_t)((bits ^ sign) - sign));
    else
        buffer_format(out, "%" PRIu64, bits);
}

static void describe_enumerator(Buffer *out, Dwarf_Die *type, uint64_t bits, size_t size)
{
    Dwarf_Die enumerator;
    uint64_t number;

    EACH_CHILD (enumerator, type) {
        if (die_number(&enumerator, DW_AT_const_value, &number) && dwarf_diename(&enumerator) &&
            memcmp(&number, &bits, size) == 0) {
            buffer_text(out, dwarf_diename(&enumerator));
            return;
        }
    }
    describe_number(out, DW_ATE_signed, bits, size);
}

static bool target_of(Dwarf_Die *type, Dwarf_Die *target)
{
    return die_reference(type, DW_AT_type, target) && dwarf_peel_type(target, target) == 0;
}

static bool is_character(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_base_type && text_equal(dwarf_diename(type), "char");
}

static bool is_record(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

/* libstdc++'s string starts with its address and length, and its view with the two reversed. */
static bool describe_string(Part part, Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    bool is_view = name && text_starts_with(name, "basic_string_view<char,");
    Dwarf_Die member;
    char text[LONGEST_TEXT];
    uint64_t words[2];

    if (!is_view && !(name && text_starts_with(name, "basic_string<char,")))
        return false;
    if (!get_bits(&part, 8, &words[is_view]))
        return false;
    part.offset += 8;
    if (!get_bits(&part, 8, &words[!is_view]) ||
        !memory_read(part.memory, words[0], text, words[1] < sizeof text ? words[1] : sizeof text))
        return false;
    /* Clang leaves the class's members out unless asked for them. */
    bool fits = dwarf_hasattr(type, DW_AT_declaration);
    EACH_CHILD (member, type)
        fits |= text_equal(dwarf_diename(&member), is_view ? "_M_len" : "_M_string_length");
    if (fits)
        add_quoted(part.out, text, words[1]);
    return fits;
}

static void describe_members(Part part, Dwarf_Die *type)
{
    const char *separator = "";
    Dwarf_Die member, member_type;
    Part inner = part;

    inner.depth++;
    buffer_text(part.out, "{");
    EACH_CHILD (member, type) {
        if (dwarf_tag(&member) != DW_TAG_member || dwarf_hasattr(&member, DW_AT_bit_size) ||
            dwarf_hasattr(&member, DW_AT_artificial) || !dwarf_diename(&member) ||
            !die_number(&member, DW_AT_data_member_location, &inner.offset) ||
            !die_reference(&member, DW_AT_type, &member_type))
            continue;
        buffer_text(part.out, separator);
        separator = ", ";
        if (part.depth >= DEEPEST_MEMBER || part.out->size > LONGEST_VALUE) {
            buffer_text(part.out, "...");
            break;
        }
        buffer_format(part.out, "%s = ", dwarf_diename(&member));
        inner.offset += part.offset;
        describe(inner, &member_type);
    }
    buffer_text(part.out, *separator ? "}" : "...}");
}

/* Only an argument itself is followed, not the pointers within it, unless they lead to text. */
static void describe_pointer(Part part, Dwarf_Die *type, uint64_t address)
{
    bool is_reference = dwarf_tag(type) != DW_TAG_pointer_type;
    char text[LONGEST_TEXT + 2];
    Dwarf_Die target;
    Dwarf_Word size;
    Value pointed = {0};
    bool typed = address && target_of(type, &target);

    if (typed && !is_reference && is_character(&target) &&
        memory_text(part.memory, address, text, sizeof text)) {
        add_quoted(part.out, text, strlen(text));
        return;
    }
    if (typed && !part.depth && (is_reference || is_record(&target)))
        value_load(&pointed, 0, part.memory, address,
                   dwarf_aggregate_size(&target, &size) == 0 ? size : 16);
    if (!address)
        buffer_text(part.out, "NULL");
    else if (!is_reference || !pointed.known[0])
        buffer_format(part.out, "0x%" PRIx64 "%s", address, pointed.known[0] ? " " : "");
    if (pointed.known[0])
        describe((Part){part.out, part.memory, &pointed, 0, 1}, &target);
}

static void describe_array(Part part, Dwarf_Die *type, size_t size)
{
    size_t room = room_for(part.offset, size);
    Dwarf_Die element;

    if (room && target_of(type, &element) && is_character(&element) &&
        !memchr(part.value->known + part.offset, false, room)) {
        const char *text = (const char *)part.value->bytes + part.offset;

        add_quoted(part.out, text, strnlen(text, room));
    } else {
        buffer_text(part.out, "{...}");
    }
}

static void describe(Part part, Dwarf_Die *declared)
{
    Dwarf_Die type = *declared;
    Dwarf_Word size;
    uint64_t bits, encoding = 0;
    int tag = dwarf_peel_type(declared, &type) == 0 ? dwarf_tag(&type) : 0;
    bool points = tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                  tag == DW_TAG_rvalue_reference_type;

    if (dwarf_aggregate_size(&type, &size) != 0)
        size = 0;
    if (is_record(&type) && memchr(part.value->known, true, VALUE_BYTES)) {
        if (!describe_string(part, &type))
            describe_members(part, &type);
    } else if (tag == DW_TAG_array_type) {
        describe_array(part, &type, size);
    } else if (!get_bits(&part, size, &bits)) {
        buffer_text(part.out, "?");
    } else if (points) {
        describe_pointer(part, &type, bits);
    } else if (tag == DW_TAG_enumeration_type) {
        describe_enumerator(part.out, &type, bits, size);
    } else if (die_number(&type, DW_AT_encoding, &encoding)) {
        describe_number(part.out, encoding, bits, size);
    } else {
        buffer_format(part.out, "0x%" PRIx64, bits);
    }
}

void value_describe(Buffer *out, const Memory *memory, Dwarf_Die *type, const Value *value)
{
    describe((Part){out, memory, value, 0, 0}, type);
}
