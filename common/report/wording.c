#include "report/wording.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

static const struct short_text unknown = {"-"};

const char *error_name(const struct model *model)
{
    return model->class_count ? "cross-entropy" : "RMSE";
}

char *error_title(const struct model *model)
{
    if (model->class_count)
        return duplicate_text("cross-entropy (bits)");
    if (model->target_count > 1)
        return duplicate_text("weighted RMSE");
    const char *name = model->targets[0].name, *unit = target_unit(&model->targets[0], model->schema);
    bool named = !*unit || text_ends_with(name, ")") || text_ends_with(name, "]");
    return named ? text_printf("RMSE of %s", name) : text_printf("RMSE of %s (%s)", name, unit);
}

struct short_text rule_title(const struct rule *rule)
{
    struct short_text title;
    if (rule->block)
        snprintf(title.text, sizeof title.text, "blocks of %.20s", format_count((int64_t)rule->block).text);
    else
        snprintf(title.text, sizeof title.text, "%.20s/month", format_bytes(rule->cap_bytes).text);
    return title;
}

struct short_text format_figure(double value, int digits)
{
    if (!isfinite(value))
        return unknown;
    struct short_text text;
    double magnitude = value == 0 ? 0 : floor(log10(fabs(value)));
    if (magnitude < -5 || magnitude > 8)
        snprintf(text.text, sizeof text.text, "%.*e", digits - 1, value);
    else
        snprintf(text.text, sizeof text.text, "%.*f", MAX(digits - 1 - (int)magnitude, 0), value);
    return text;
}

struct short_text format_share(double share)
{
    struct short_text text = unknown;
    if (isfinite(share))
        snprintf(text.text, sizeof text.text, "%.1f%%", 100 * share);
    return text;
}

struct short_text format_size(double bytes)
{
    return isfinite(bytes) ? format_bytes(bytes) : unknown;
}

struct short_text format_excess(double value, double reference)
{
    struct short_text text = unknown;
    if (isfinite(value / reference))
        snprintf(text.text, sizeof text.text, "%+.1f%%", 100 * (value / reference - 1));
    return text;
}

void append_row(struct buffer *out, const char *label, size_t label_width, const struct short_text *cells,
                size_t count, size_t cell_width)
{
    size_t start = out->size;
    text_append_printable(out, label);
    size_t width = text_width(buffer_text(out) + start);
    if (count > 0 && width < label_width)
        buffer_printf(out, "%*s", (int)(label_width - width), "");
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, " %*s", (int)cell_width, cells[i].text);
    buffer_append_text(out, "\n");
}

void append_paragraph(struct buffer *out, const char *text)
{
    const size_t width = 100;
    size_t line = out->size, space = 0;
    text_append_printable(out, text);
    for (size_t at = line; at < out->size; at++) {
        space = out->bytes[at] == ' ' ? at : space;
        if (at - line >= width && space > line) {
            out->bytes[space] = '\n';
            line = space + 1;
        }
    }
    buffer_append_text(out, "\n");
}
