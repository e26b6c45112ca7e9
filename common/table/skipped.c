#include "table/skipped.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

void buffer_separate(struct buffer *out, size_t start)
{
    if (out->size > start)
        buffer_append_text(out, "; ");
}

static void append_count(struct buffer *out, size_t start, const char *verb, size_t count, const char *noun)
{
    buffer_separate(out, start);
    buffer_printf(out, "%s %s %s%s", verb, format_count((int64_t)count).text, noun, count == 1 ? "" : "s");
}

static void append_example(struct buffer *out, size_t count, const char *example)
{
    buffer_append_text(out, count > 1 ? " (first " : " (");
    text_append_printable(out, example);
    buffer_append_text(out, ")");
}

void skipped_describe(const struct skipped *skipped, struct buffer *out)
{
    size_t start = out->size;
    if (skipped->bad_lines > 0) {
        append_count(out, start, "skipped", skipped->bad_lines, "bad line");
        append_example(out, skipped->bad_lines, skipped->first_bad);
    }
    if (skipped->repeats > 0)
        append_count(out, start, "merged", skipped->repeats, "repeated time");
    if (skipped->conflicts > 0)
        buffer_printf(
            out,
            ", keeping the first values of %zu that disagreed (if the clocks went back, give --timezone)",
            skipped->conflicts);
    if (skipped->filtered > 0) {
        append_count(out, start, "left out", skipped->filtered, "row");
        buffer_append_text(out, " by --where");
    }
    if (skipped->unreadable > 0) {
        append_count(out, start, "took", skipped->unreadable, "unreadable cell");
        buffer_append_text(out, " as missing");
        append_example(out, skipped->unreadable, skipped->first_unreadable);
    }
    if (skipped->absent[0]) {
        buffer_separate(out, start);
        text_append_printable(out, skipped->absent);
    }
}

void skipped_add(struct skipped *skipped, const struct skipped *later)
{
    if (skipped->bad_lines == 0)
        memcpy(skipped->first_bad, later->first_bad, sizeof skipped->first_bad);
    if (skipped->unreadable == 0)
        memcpy(skipped->first_unreadable, later->first_unreadable, sizeof skipped->first_unreadable);
    skipped->bad_lines += later->bad_lines;
    skipped->unreadable += later->unreadable;
    skipped->filtered += later->filtered;
}
