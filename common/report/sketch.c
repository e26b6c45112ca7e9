#include "report/sketch.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, GREATEST_HEIGHT = 4000, GREATEST_TILE_SIDE = 1024 };

/* Reading goes on after a fault, with harmless values, and the first fault is kept. */
struct reading {
    struct error *err;
    bool failed;
    void **blocks; /* freed after each part */
    size_t block_count;
};

#define REFUSE(reading, ...) ((reading)->failed = (reading)->failed || !FAIL((reading)->err, __VA_ARGS__))

/* json_unpack() that refuses unknown keys. */
static bool unpack(struct reading *reading, json_t *value, const char *format, ...)
{
    json_error_t fault;
    va_list arguments;
    va_start(arguments, format);
    if (json_vunpack_ex(value, &fault, JSON_STRICT, format, arguments) != 0)
        REFUSE(reading, "%s", fault.text);
    va_end(arguments);
    return !reading->failed;
}

static void *reserve(struct reading *reading, size_t count, size_t size)
{
    reading->blocks = (void **)reallocate((void *)reading->blocks, reading->block_count + 1, sizeof(void *));
    return reading->blocks[reading->block_count++] = allocate(count, size);
}

static void release(struct reading *reading)
{
    while (reading->block_count > 0)
        free(reading->blocks[--reading->block_count]);
}

/* NULL gives the first. */
static int choose(struct reading *reading, const char *word, const char *choices)
{
    int index = 0;
    for (const char *choice = choices; word && choice; index++) {
        const size_t length = strcspn(choice, "|");
        if (length == strlen(word) && strncmp(choice, word, length) == 0)
            return index;
        choice = choice[length] ? choice + length + 1 : NULL;
    }
    if (word)
        REFUSE(reading, "'%s' is not one of %s", word, choices);
    return 0;
}

/* False for a list that is absent or faulty. */
static bool has_length(struct reading *reading, const char *key, json_t *list, size_t count)
{
    if (list && !json_is_array(list))
        REFUSE(reading, "'%s' must be a list", key);
    else if (list && json_array_size(list) != count)
        REFUSE(reading, "'%s' has %zu values where %zu belong", key, json_array_size(list), count);
    return list && !reading->failed;
}

static const double *read_numbers(struct reading *reading, const char *key, json_t *list, size_t count)
{
    if (!has_length(reading, key, list, count))
        return NULL;
    double *numbers = reserve(reading, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_array_get(list, i);
        if (!json_is_number(item) && !json_is_null(item))
            REFUSE(reading, "'%s' may hold only numbers and null", key);
        numbers[i] = json_is_number(item) ? json_number_value(item) : NAN;
    }
    return numbers;
}

static const char *const *read_texts(struct reading *reading, const char *key, json_t *list, size_t count)
{
    if (!has_length(reading, key, list, count))
        return NULL;
    const char **texts = (const char **)reserve(reading, count, sizeof *texts);
    for (size_t i = 0; i < count; i++)
        if (!(texts[i] = json_string_value(json_array_get(list, i))))
            REFUSE(reading, "'%s' may hold only texts", key);
    return reading->failed ? NULL : texts;
}

static const int *read_classes(struct reading *reading, json_t *list, size_t count, size_t class_count)
{
    const double *numbers = read_numbers(reading, "classes", list, count);
    int *classes = numbers ? reserve(reading, count, sizeof *classes) : NULL;
    for (size_t i = 0; numbers && i < count; i++) {
        if (numbers[i] >= 0 && numbers[i] < (double)class_count)
            classes[i] = (int)numbers[i];
        else
            REFUSE(reading, "'classes' must be positions in the chart's 'class_names'");
    }
    return classes;
}

static struct chart_axis read_axis(struct reading *reading, json_t *object)
{
    struct chart_axis axis = {0};
    const char *scale = NULL;
    int from_zero = 0;
    if (object)
        unpack(reading, object, "{s?s, s?s, s?F, s?F, s?b}", "label", &axis.label, "scale", &scale, "min",
               &axis.min, "max", &axis.max, "from_zero", &from_zero);
    axis.scale = (enum chart_scale)choose(reading, scale, "linear|log|time");
    axis.from_zero = from_zero;
    if (axis.min > axis.max || (axis.scale == CHART_LOG && axis.min != axis.max && axis.min <= 0))
        REFUSE(reading, "an axis needs 'min' below 'max', and above 0 if it is logarithmic");
    return axis;
}

static struct chart_series read_series(struct reading *reading, json_t *object, size_t class_count)
{
    struct chart_series series = {0};
    const char *mark = NULL, *colour = NULL;
    json_t *x = NULL, *y = NULL, *low = NULL, *high = NULL, *classes = NULL, *shades = NULL, *tips = NULL;
    int dashed = 0, markers = 0;
    unpack(reading, object, "{s?s, s?s, s?o, s?o, s?o, s?o, s?F, s?s, s?b, s?b, s?o, s?o, s?o}", "mark",
           &mark, "name", &series.name, "x", &x, "y", &y, "low", &low, "high", &high, "at", &series.at,
           "colour", &colour, "dashed", &dashed, "markers", &markers, "classes", &classes, "shades", &shades,
           "tips", &tips);
    static const enum chart_mark marks[] = {CHART_LINE,  CHART_POINTS, CHART_BAND,  CHART_AREA,
                                            CHART_CELLS, CHART_RULE_X, CHART_RULE_Y};
    series.mark = marks[choose(reading, mark, "line|points|band|area|cells|rule-x|rule-y")];
    series.colour = (enum chart_colour)choose(
        reading, colour, "automatic|blue|orange|green|red|purple|teal|pink|yellow|brown|grey");
    series.dashed = dashed;
    series.markers = markers;
    if (series.mark == CHART_RULE_X || series.mark == CHART_RULE_Y)
        return series;
    if (!x || (series.mark == CHART_BAND ? !low : !y) || !low != !high)
        REFUSE(reading, "a series needs 'x' and 'y', a band 'x', 'low' and 'high'; 'low' goes with 'high'");
    series.count = json_array_size(x);
    series.x = read_numbers(reading, "x", x, series.count);
    series.y = read_numbers(reading, "y", y, series.count);
    series.low = read_numbers(reading, "low", low, series.count);
    series.high = read_numbers(reading, "high", high, series.count);
    series.shades = read_numbers(reading, "shades", shades, series.count);
    series.classes = read_classes(reading, classes, series.count, class_count);
    series.tips = read_texts(reading, "tips", tips, series.count);
    return series;
}

static void draw_chart(struct page *page, struct reading *reading, json_t *object)
{
    struct chart chart = {0};
    json_t *x = NULL, *y = NULL, *shade = NULL, *list = NULL, *names = NULL;
    int wide = 0;
    unpack(reading, object, "{s?s, s?s, s?o, s?o, s?o, s:o, s?o, s?b, s?i}", "title", &chart.title, "caption",
           &chart.caption, "x", &x, "y", &y, "shade", &shade, "series", &list, "class_names", &names, "wide",
           &wide, "height", &chart.height);
    chart.x = read_axis(reading, x);
    chart.y = read_axis(reading, y);
    chart.shade = read_axis(reading, shade);
    chart.wide = wide;
    chart.height = CLAMP(chart.height, 0, GREATEST_HEIGHT);
    chart.class_count = json_array_size(names);
    chart.class_names = read_texts(reading, "class_names", names, chart.class_count);
    chart.series_count = json_array_size(list);
    struct chart_series *series = reserve(reading, chart.series_count, sizeof *series);
    has_length(reading, "series", list, chart.series_count);
    for (size_t i = 0; i < chart.series_count; i++)
        series[i] = read_series(reading, json_array_get(list, i), chart.class_count);
    chart.series = series;
    if (!reading->failed)
        page_chart(page, &chart);
}

static void draw_tiles(struct page *page, struct reading *reading, json_t *object)
{
    struct chart_tiles tiles = {0};
    json_t *images = NULL, *labels = NULL;
    int width = 0, height = 0;
    double white = 0, black = 0;
    unpack(reading, object, "{s?s, s?s, s:i, s:i, s:o, s?o, s?F, s?F}", "title", &tiles.title, "caption",
           &tiles.caption, "width", &width, "height", &height, "images", &images, "labels", &labels, "white",
           &white, "black", &black);
    if (MIN(width, height) < 1 || MAX(width, height) > GREATEST_TILE_SIDE)
        REFUSE(reading, "'width' and 'height' run from 1 to %d", GREATEST_TILE_SIDE);
    tiles.count = json_array_size(images);
    tiles.width = (size_t)width;
    tiles.height = (size_t)height;
    tiles.white = (float)white;
    tiles.black = (float)black;
    tiles.labels = read_texts(reading, "labels", labels, tiles.count);
    has_length(reading, "images", images, tiles.count);
    const size_t size = tiles.width * tiles.height;
    const double **values = (const double **)reserve(reading, tiles.count, sizeof *values);
    for (size_t i = 0; i < tiles.count; i++)
        values[i] = read_numbers(reading, "images", json_array_get(images, i), size);
    if (reading->failed)
        return;
    float *pixels = reserve(reading, tiles.count * size, sizeof *pixels);
    for (size_t i = 0; i < tiles.count * size; i++)
        pixels[i] = (float)values[i / size][i % size];
    tiles.pixels = pixels;
    page_tiles(page, &tiles);
}

/* Rows of texts, the headings first. */
static void draw_table(struct page *page, struct reading *reading, json_t *rows)
{
    const size_t columns = json_array_size(json_array_get(rows, 0));
    if (columns == 0)
        REFUSE(reading, "a table is a list of rows, the headings first");
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const char *const *cells = read_texts(reading, "table", json_array_get(rows, row), columns);
        if (!cells)
            return;
        if (row == 0)
            page_table_begin(page, cells, columns);
        for (size_t i = 0; row > 0 && i < columns; i++)
            page_cell(page, "%s", cells[i]);
    }
    if (!reading->failed)
        page_table_end(page);
}

/* Only to a file beside the page, so that a description cannot plant a script. */
static void draw_link(struct page *page, struct reading *reading, json_t *object)
{
    const char *text = NULL, *file = NULL;
    if (!unpack(reading, object, "{s:s, s:s}", "text", &text, "file", &file))
        return;
    if (strpbrk(file, ":/\\"))
        REFUSE(reading, "a link's 'file' is the name of a file beside the page");
    buffer_append_text(&page->html, "<p><a href='");
    text_append_html(&page->html, file);
    buffer_append_text(&page->html, "'>");
    text_append_html(&page->html, text);
    buffer_append_text(&page->html, "</a></p>\n");
}

enum part { PART_HEADING, PART_TEXT, PART_NOTICE, PART_CODE, PART_LINK, PART_TABLE, PART_CHART, PART_TILES };

static void draw_text(struct page *page, struct reading *reading, enum part kind, json_t *value)
{
    const char *text = NULL;
    if (!unpack(reading, value, "s", &text))
        return;
    if (kind == PART_HEADING)
        page_heading(page, "%s", text);
    else if (kind == PART_TEXT)
        page_text(page, "%s", text);
    else if (kind == PART_NOTICE)
        page_notice(page, "%s", text);
    else
        page_code(page, text);
}

/* Figures that follow each other share a grid. */
static void draw_part(struct page *page, struct reading *reading, json_t *part, bool *in_grid)
{
    if (json_object_size(part) != 1) {
        REFUSE(reading, "a part is an object with one key, such as {\"text\": \"...\"}");
        return;
    }
    const char *key = json_object_iter_key(json_object_iter(part));
    json_t *value = json_object_get(part, key);
    const enum part kind = (enum part)choose(reading, key, "heading|text|notice|code|link|table|chart|tiles");
    if (*in_grid != (kind >= PART_CHART))
        (*in_grid ? page_grid_end : page_grid_begin)(page);
    *in_grid = kind >= PART_CHART;
    if (kind == PART_CHART)
        draw_chart(page, reading, value);
    else if (kind == PART_TILES)
        draw_tiles(page, reading, value);
    else if (kind == PART_LINK)
        draw_link(page, reading, value);
    else if (kind == PART_TABLE)
        draw_table(page, reading, value);
    else
        draw_text(page, reading, kind, value);
}

bool sketch_draw(struct page *page, json_t *description, struct error *err)
{
    if (json_number_value(json_object_get(description, "version")) > VERSION)
        return FAIL(err, "the description is of a version later than %d; use a newer slipcast", VERSION);
    struct reading reading = {.err = err};
    const char *title = NULL, *subtitle = NULL;
    json_t *parts = NULL;
    int version = VERSION;
    unpack(&reading, description, "{s?i, s:s, s?s, s:o}", "version", &version, "title", &title, "subtitle",
           &subtitle, "parts", &parts);
    if (!has_length(&reading, "parts", parts, json_array_size(parts)))
        return false;
    page_begin(page, title, subtitle);
    bool in_grid = false;
    for (size_t i = 0; i < json_array_size(parts) && !reading.failed; i++) {
        draw_part(page, &reading, json_array_get(parts, i), &in_grid);
        release(&reading);
        if (reading.failed)
            error_prefix(err, "part %zu", i + 1);
    }
    if (in_grid)
        page_grid_end(page);
    free((void *)reading.blocks);
    return !reading.failed;
}
