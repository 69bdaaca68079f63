/* What LLVM makes of the calls that matter. A call's tag passes to the direct calls that are split
 * off it, and lasts into the link. */
#include "sends.h"

#include "abi/calls.h"
#include "passes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static const char site_tag[] = "hone.site", first_tag[] = "hone.first",
                  module_mark[] = "hone.followed";

/* These are attributes, which unlike metadata outlast inlining into a `try`. */
static const char *get_tag(Value call, const char *kind)
{
    LLVMAttributeRef attribute = LLVMGetCallSiteStringAttribute(
        call, (unsigned)LLVMAttributeFunctionIndex, kind, (unsigned)strlen(kind));

    return attribute ? LLVMGetStringAttributeValue(attribute, &(unsigned){0}) : NULL;
}

static void set_tag(Value call, const char *kind, const char *text)
{
    LLVMAddCallSiteAttribute(call, (unsigned)LLVMAttributeFunctionIndex,
                             LLVMCreateStringAttribute(context_of(call), kind,
                                                       (unsigned)strlen(kind), text,
                                                       (unsigned)strlen(text)));
}

/* In one piece, since a link has threads. */
static void tell(CallFate fate, const char *site)
{
    Buffer line = {0};

    buffer_format(&line, CALL_MARK "%d %s\n", (int)fate, site);
    while (write(STDERR_FILENO, allocated(line.data), line.size) < 0 && errno == EINTR)
        continue;
    buffer_free(&line);
}

void outcomes_follow(Value call, int fate, const uint64_t keys[2], const char *function)
{
    Buffer site = {0};

    buffer_format(&site, "%" PRIu64 " %" PRIu64 " %s", keys[0], keys[1], function);
    set_tag(call, site_tag, allocated(site.data));
    LLVMGetOrInsertNamedMetadata(LLVMGetGlobalParent(function_of(call)), module_mark,
                                 strlen(module_mark));
    tell((CallFate)fate, (const char *)site.data);
    buffer_free(&site);
}

static Values followed_calls(Arena *arena, LLVMModuleRef module)
{
    Values calls = {0};

    if (LLVMGetNamedMetadata(module, module_mark, strlen(module_mark)))
        EACH_FUNCTION (function, module)
            EACH_BLOCK (block, function)
                EACH_INSTRUCTION (call, block)
                    if (is_call(call) && get_tag(call, site_tag))
                        APPEND(arena, &calls) = call;
    return calls;
}

/* Equal tags are one string. The first direct call of a site is to its commonest target; it and the
 * call that remains are marked. */
void outcomes_after_promotion(LLVMModuleRef module, bool in_link)
{
    Arena arena = {0};
    Values calls = followed_calls(&arena, module);
    Table promoted = {0};

    for (size_t i = 0, ignored; i < calls.count; i++) {
        Value call = calls.items[i];
        const char *site = get_tag(call, site_tag);
        bool seen = index_find(&promoted, site, &ignored), direct = !is_indirect_call(call);

        if (direct && !seen && !get_tag(call, first_tag)) {
            index_add(&arena, &promoted, site, 0);
            tell(CALL_PROMOTED, site);
        } else if (in_link && !seen && !direct) {
            tell(CALL_OFFERED, site);
        }
        if (!get_tag(call, first_tag) && (direct || seen))
            set_tag(call, first_tag, direct && seen ? "no" : "yes");
    }
    arena_free(&arena);
}

bool outcomes_finish(LLVMModuleRef module)
{
    Arena arena = {0};
    Values calls = followed_calls(&arena, module);
    Table told = {0};

    for (int direct = 1; direct >= 0; direct--) {
        for (size_t i = 0, ignored; i < calls.count; i++) {
            const char *site = get_tag(calls.items[i], site_tag);

            if (!text_equal(get_tag(calls.items[i], first_tag), "yes") ||
                is_indirect_call(calls.items[i]) == direct || index_find(&told, site, &ignored))
                continue;
            index_add(&arena, &told, site, 0);
            if (!direct)
                tell(CALL_INLINED, site);
        }
    }
    arena_free(&arena);
    return false;
}
