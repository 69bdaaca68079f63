#include "format/llvm_names.h"

#include "base/digest.h"

#include <string.h>

enum { SEPARATOR = 1 };

/* Rust's names, the longest in real use, come to about four times their file's size. */
NameBudget llvm_name_budget(size_t file_size)
{
    return (NameBudget){(16 << 20) + 200 * (uint64_t)file_size, 10000 + (uint64_t)file_size};
}

static bool visit_run(const Cursor *run, Bytes names, NameBudget *budget, NameVisitor *visit,
                      void *context)
{
    for (size_t start = 0; start < names.size;) {
        const uint8_t *end = memchr(names.data + start, SEPARATOR, names.size - start);
        Bytes name = {names.data + start, (end ? (size_t)(end - names.data) : names.size) - start};

        if (!name.size || memchr(name.data, 0, name.size))
            return CURSOR_FAIL(run, "wanted names, found %s; the file is damaged",
                               name.size ? "a zero byte" : "an empty one");
        if (!budget->names--)
            return CURSOR_FAIL(run,
                               "wanted at most one name for each byte of the file, found more");
        if (!visit(context, digest_64(name), name))
            return FAIL_MEMORY(run->error);
        start += name.size + 1;
    }
    return true;
}

static bool visit_compressed(const Cursor *run, uint64_t size, NameBudget *budget,
                             NameVisitor *visit, void *context)
{
    Buffer plain = {0};
    bool ok = cursor_inflate(run, size, &budget->bytes, "names", &plain) &&
              visit_run(run, buffer_bytes(&plain), budget, visit, context);

    buffer_free(&plain);
    return ok;
}

bool llvm_read_names(Cursor section, NameBudget *budget, NameVisitor *visit, void *context)
{
    while (cursor_left(&section)) {
        uint64_t size, compressed_size;
        Cursor run;

        if (!cursor_uleb128(&section, "the size of names", &size))
            return false;
        if (!size)
            continue; /* padding */
        if (!cursor_uleb128(&section, "the compressed size of names", &compressed_size) ||
            !cursor_take(&section, compressed_size ? compressed_size : size, 1, "names", &run) ||
            !(compressed_size ? visit_compressed(&run, size, budget, visit, context)
                              : visit_run(&run, cursor_rest(&run), budget, visit, context)))
            return false;
    }
    return true;
}

static bool add_vtable(void *context, uint64_t id, Bytes name)
{
    Profile *head = context;

    profile_add_symbol(
        head, (Symbol){id, arena_text_n(&head->arena, (const char *)name.data, name.size), true});
    return !head->arena.exhausted;
}

bool llvm_read_vtable_names(Cursor section, NameBudget *budget, Profile *head)
{
    return llvm_read_names(section, budget, add_vtable, head);
}

/* Uncompressed, so that the bytes do not depend on zlib's release and any LLVM can read them. */
void llvm_write_vtable_names(const Profile *profile, Buffer *out)
{
    Buffer names = {0};

    for (size_t i = 0; i < profile->symbols.count; i++) {
        if (!profile->symbols.items[i].is_vtable)
            continue;
        if (names.size)
            buffer_integer(&names, SEPARATOR, 1);
        buffer_text(&names, profile->symbols.items[i].name);
    }
    if (names.size) {
        buffer_uleb128(out, names.size);
        buffer_uleb128(out, 0);
        buffer_add(out, names.data, names.size);
    }
    out->exhausted |= names.exhausted;
    buffer_free(&names);
}
