/* Where a sampled build's functions go. Left among the code that runs, the copies and the functions
 * that no profile saw would spread it over several times as many pages. A large program pays for
 * that in misses of the TLB, and each forked child in page faults.
 *
 * GNU ld and gold gather the sections .text.sorted.* in the order of their names. */
#include "sampler.h"

static const char place_attribute[] = "hone-place";

void layout_choose(const Sampler *sampler, const Subject *subject)
{
    bool unseen = sampler->weight && !shim_has_counts(subject->function);

    if (unseen)
        add_text_attribute(subject->function, place_attribute, "sorted.3");
    add_text_attribute(subject->copy, place_attribute, unseen ? "sorted.2" : "sorted.1");
}

bool layout_place(LLVMModuleRef module)
{
    Arena arena = {0};
    bool any = false;

    EACH_FUNCTION (function, module) {
        const char *place = text_attribute(&arena, function, place_attribute);

        if (!place || LLVMIsDeclaration(function))
            continue;
        /* With it, the code generator would choose the section of cold code. */
        if (is_copy(function))
            remove_attribute(function, "cold");
        shim_set_section_prefix(function, place);
        any = true;
    }
    arena_free(&arena);
    return any;
}
