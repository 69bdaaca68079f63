#include "profile/notices.h"

#include "base/text.h"

#include <stdlib.h>

void notices_add(Arena *arena, Notices *notices, Notice notice)
{
    Notice *known = NULL;

    for (size_t i = 0; i < notices->count; i++)
        if (text_equal(notices->items[i].text, notice.text))
            known = &notices->items[i];
    if (!known)
        known = ARRAY_ADD(arena, notices);
    if (!known)
        return;
    if (!known->inputs || text_compare(notice.example, known->example) < 0)
        known->example = notice.example ? arena_text(arena, notice.example) : NULL;
    known->text = notice.text;
    known->inputs += notice.inputs;
}

static int compare_notices(const void *left, const void *right)
{
    return text_compare(((const Notice *)left)->text, ((const Notice *)right)->text);
}

void notices_tell(Notices *notices, const Progress *progress)
{
    if (notices->count)
        qsort(notices->items, notices->count, sizeof(Notice), compare_notices);
    for (size_t i = 0; i < notices->count; i++) {
        const Notice *notice = &notices->items[i];

        if (notice->inputs == 1)
            progress_tell(progress, PROGRESS_WARNING, "%s: %s", notice->example, notice->text);
        else
            progress_tell(progress, PROGRESS_WARNING, "%s and %zu more: %s", notice->example,
                          notice->inputs - 1, notice->text);
    }
}
