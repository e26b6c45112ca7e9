#include "table/encoding.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

struct converter {
    iconv_t iconv;
    const char *encoding;
};

const char *encoding_for(const struct table_options *options, const struct schema *schema, struct cell sample)
{
    if (options->encoding || !schema || !schema->encoding)
        return options->encoding;
    while (sample.size > 0 && (int8_t)sample.text[sample.size - 1] < 0)
        sample.size--; /* perhaps half a character */
    char *bytes = cell_copy(sample), *repaired = text_to_utf8(bytes);
    bool is_utf8 = cells_equal(sample, cell_of(repaired));
    free(bytes);
    free(repaired);
    return is_utf8 ? NULL : schema->encoding;
}

struct converter *converter_open(const char *encoding, struct error *err)
{
    struct converter converter = {iconv_open("UTF-8", encoding), encoding};
    if ((intptr_t)converter.iconv == -1) {
        error_set(err, STATUS_USAGE, "unknown encoding '%s'; iconv -l lists those that --encoding takes",
                  encoding);
        return NULL;
    }
    return duplicate(&converter, 1, sizeof converter);
}

void converter_free(struct converter *converter)
{
    if (converter)
        iconv_close(converter->iconv);
    free(converter);
}

bool converter_run(struct converter *converter, struct cell *text, struct buffer *out, struct error *err)
{
    size_t room = 12 * text->size + 16;
    char *in = (char *)text->text, *next = (char *)buffer_extend(out, room);
    bool ok = iconv(converter->iconv, &in, &text->size, &next, &room) != (size_t)-1 || errno == EINVAL;
    text->text = in;
    buffer_truncate(out, out->size - room);
    return ok || FAIL(err, "the text is not %s; name its character set with --encoding", converter->encoding);
}
