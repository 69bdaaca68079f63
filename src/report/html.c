/* No text of the user's becomes markup: it is all in one JSON value that has no "<", and the script
 * puts it into text nodes. Besides, the page's policy admits only that script and style, by their
 * hashes, and nothing from the network. */
#include "report/html.h"

#include "base/characters.h"
#include "report/page_files.h"

#include <sha2.h>

static void add_base64(Buffer *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;

        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_add(out, at + i <= size ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

static void add_hash(Buffer *out, const char *text)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA2_CTX context;

    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)text, strlen(text));
    SHA256Final(digest, &context);
    add_base64(out, digest, sizeof digest);
}

/* Copies the template up to a placeholder, and passes over that. */
static void copy_until(Buffer *out, const char **template, const char *placeholder)
{
    const char *found = strstr(*template, placeholder);

    buffer_add(out, *template, (size_t)(found - *template));
    *template = found + strlen(placeholder);
}

Bytes html_of_report(Arena *arena, json_t *data)
{
    const char *template = (const char *)page_html;
    const char *style = (const char *)page_css, *script = (const char *)page_js;
    Buffer out = {0};

    copy_until(&out, &template, "{{style hash}}");
    add_hash(&out, style);
    copy_until(&out, &template, "{{script hash}}");
    add_hash(&out, script);
    copy_until(&out, &template, "{{style}}");
    buffer_text(&out, style);
    copy_until(&out, &template, "{{data}}");
    buffer_inert_json(&out, json_encode(arena, data), "<");
    copy_until(&out, &template, "{{script}}");
    buffer_text(&out, script);
    buffer_text(&out, template);
    return buffer_into_bytes(&out, arena);
}
