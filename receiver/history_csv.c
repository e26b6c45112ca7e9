#include "receiver/history_csv.h"

#include "base/memory.h"
#include "model/prediction_csv.h"

#include <stdlib.h>
#include <string.h>

/* A cell as it stands in a line, quotes included. */
struct cell {
    const char *text;
    size_t size;
};

struct layout {
    const struct model *model;
    struct buffer header;
    size_t *places; /* of its cells in the table */
};

struct history_csv {
    bool served;
    struct layout *layouts;
    size_t layout_count;
    struct cell *cells; /* the table's header, and later each row */
    size_t cell_count;
    struct buffer line;
};

/* Takes the cell at *rest, which becomes NULL after the line's last. */
static struct cell next_cell(const char **rest)
{
    const char *start = *rest, *end = start;
    for (bool quoted = false; *end && (quoted || (*end != ',' && *end != '\n')); end++)
        quoted ^= *end == '"';
    *rest = *end == ',' ? end + 1 : NULL;
    return (struct cell){start, (size_t)(end - start)};
}

static size_t place_of(struct history_csv *csv, struct cell name)
{
    for (size_t i = 0; i < csv->cell_count; i++)
        if (csv->cells[i].size == name.size && !memcmp(csv->cells[i].text, name.text, name.size))
            return i;
    csv->cells = reallocate(csv->cells, csv->cell_count + 1, sizeof name);
    csv->cells[csv->cell_count] = name;
    return csv->cell_count++;
}

/* With `last`, the final cell of a model with times, so that `known_at` ends the table too; else the others.
 */
static void place_cells(struct history_csv *csv, struct layout *layout, bool last)
{
    const char *rest = buffer_text(&layout->header);
    for (size_t i = 0; rest; i++) {
        const struct cell name = next_cell(&rest);
        if (last == (!rest && layout->model->cadence_s))
            layout->places[i] = place_of(csv, name);
    }
}

static void append_cells(const struct history_csv *csv, struct buffer *out)
{
    for (size_t i = 0; i < csv->cell_count; i++) {
        buffer_append(out, csv->cells[i].text, csv->cells[i].size);
        buffer_append(out, i + 1 < csv->cell_count ? "," : "\n", 1);
    }
}

static void extend_line(struct buffer *out, const char *ending)
{
    buffer_truncate(out, out->size - 1);
    buffer_append_text(out, ending);
}

struct history_csv *history_csv_begin(const struct playback *playback, enum playback_view view,
                                      struct buffer *out)
{
    struct history_csv *csv = allocate(1, sizeof *csv);
    csv->served = view == PLAYBACK_SERVED;
    const struct model *const *models = playback_models(playback, &csv->layout_count);
    csv->layouts = allocate(csv->layout_count + 1, sizeof *csv->layouts);
    for (size_t i = 0; i < csv->layout_count; i++) {
        struct layout *layout = &csv->layouts[i];
        layout->model = models[i];
        prediction_csv_header(layout->model, true, &layout->header);
        layout->places = allocate(layout->header.size, sizeof *layout->places);
        place_cells(csv, layout, false);
    }
    for (size_t i = 0; i < csv->layout_count; i++)
        place_cells(csv, &csv->layouts[i], true);
    if (csv->layout_count == 1)
        buffer_append_text(out, buffer_text(&csv->layouts[0].header));
    else if (csv->layout_count)
        append_cells(csv, out);
    else
        buffer_append_text(out, "time,known_at\n");
    if (csv->served)
        extend_line(out, ",replayed\n");
    return csv;
}

static void append_spread(struct history_csv *csv, const struct model *model, struct buffer *out)
{
    const struct layout *layout = csv->layouts;
    while (layout->model != model)
        layout++;
    for (size_t i = 0; i < csv->cell_count; i++)
        csv->cells[i] = (struct cell){"", 0};
    const char *rest = buffer_text(&csv->line);
    for (size_t i = 0; rest; i++)
        csv->cells[layout->places[i]] = next_cell(&rest);
    append_cells(csv, out);
}

void history_csv_row(struct history_csv *csv, const struct playback_row *row, struct buffer *out)
{
    const bool mixed = csv->layout_count > 1;
    buffer_truncate(&csv->line, 0);
    prediction_csv_row(row->model, row->time_s, row->outputs, row->model->cadence_s ? &row->known_at_s : NULL,
                       mixed ? &csv->line : out);
    if (mixed)
        append_spread(csv, row->model, out);
    if (csv->served)
        extend_line(out, row->replayed ? ",true\n" : ",false\n");
}

void history_csv_free(struct history_csv *csv)
{
    if (!csv)
        return;
    for (size_t i = 0; i < csv->layout_count; i++) {
        buffer_free(&csv->layouts[i].header);
        free(csv->layouts[i].places);
    }
    free(csv->layouts);
    free(csv->cells);
    buffer_free(&csv->line);
    free(csv);
}
