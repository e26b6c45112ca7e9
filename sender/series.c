#include "sender/series.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define SECOND_NS INT64_C(1000000000)
#define COPYING_NS (60 * SECOND_NS) /* files copied together have times this close, in any order */
#define DIGITS "0123456789"

enum { COUNTER_MAX_DIGITS = 3 }; /* log.csv.2, as against log.csv-20240131 */

struct series_file series_describe(char *path, const struct stat *status)
{
    int64_t modified_s = CLAMP((int64_t)status->st_mtim.tv_sec, 0, INT64_MAX / SECOND_NS / 2);
    return (struct series_file){path, status->st_ino, status->st_size,
                                modified_s * SECOND_NS + status->st_mtim.tv_nsec};
}

static void add(struct series *series, const char *path)
{
    static const char *const compressed[] = {".gz", ".xz", ".bz2", ".zst", ".zip"};
    for (size_t i = 0; i < COUNT_OF(compressed); i++)
        if (text_ends_with(path, compressed[i]))
            return;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    if ((series->count & (series->count - 1)) == 0)
        series->files = reallocate(series->files, MAX(2 * series->count, 1), sizeof *series->files);
    series->files[series->count++] = series_describe(duplicate_text(path), &status);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const struct series_file *)a)->path, ((const struct series_file *)b)->path);
}

static bool ends_in_counter(const char *path)
{
    const char *dot = strrchr(path, '.');
    size_t digits = dot ? strspn(dot + 1, DIGITS) : 0;
    return digits > 0 && digits <= COUNTER_MAX_DIGITS && dot[1 + digits] == '\0';
}

static int compare_times(const void *a, const void *b)
{
    const struct series_file *one = a, *other = b;
    if (one->modified_ns != other->modified_ns)
        return one->modified_ns < other->modified_ns ? -1 : 1;
    /* logrotate's counters grow with age. */
    return ends_in_counter(one->path) || ends_in_counter(other->path) ? compare_names(b, a)
                                                                      : compare_names(a, b);
}

static void sort(struct series *series, int (*compare)(const void *, const void *))
{
    if (series->count > 1)
        qsort(series->files, series->count, sizeof *series->files, compare);
}

/* Names give the order, unless the last is plainly not the newest, as with names that put the day first. */
static void list_matches(struct series *series, const char *pattern)
{
    glob_t matches = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc; i++)
            add(series, matches.gl_pathv[i]);
    globfree(&matches);
    sort(series, compare_names);
    series->by_name = series->count == 0 || !ends_in_counter(series->files[series->count - 1].path) ||
                      !text_starts_with(series->files[series->count - 1].path, series->files[0].path);
    for (size_t i = 0; i < series->count; i++)
        if (series->files[i].modified_ns > series->files[series->count - 1].modified_ns + COPYING_NS)
            series->by_name = false;
    if (!series->by_name)
        sort(series, compare_times);
}

static void list_relatives(struct series *series, const char *input)
{
    const char *name = path_name(input), *dot = strrchr(name, '.');
    size_t stem = dot && dot > name ? (size_t)(dot - name) : strlen(name);
    char *prefix = text_printf("%.*s", (int)(name - input), input);
    DIR *folder = opendir(prefix[0] ? prefix : ".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *other = entry->d_name;
        if (strncmp(other, name, stem) != 0 || isalpha((unsigned char)other[stem]) ||
            strcmp(other, name) == 0)
            continue;
        char *path = text_printf("%s%s", prefix, other);
        add(series, path);
        free(path);
    }
    if (folder)
        closedir(folder);
    free(prefix);
    sort(series, compare_times);
    add(series, input);
}

struct series series_list(const char *input)
{
    struct series series = {.pattern = strpbrk(input, "*?[") && !file_exists(input)};
    if (series.pattern)
        list_matches(&series, input);
    else
        list_relatives(&series, input);
    return series;
}

void series_free(struct series *series)
{
    for (size_t i = 0; i < series->count; i++)
        free(series->files[i].path);
    free(series->files);
    *series = (struct series){0};
}

const struct series_file *series_first(const struct series *series, const char *input)
{
    if (series->count == 0)
        return NULL;
    const struct series_file *last = &series->files[series->count - 1];
    return series->pattern ? series->files : strcmp(last->path, input) == 0 ? last : NULL;
}

/* Whether two names differ only in their numbers. */
static bool same_shape(const char *one, const char *other)
{
    while (*one && *other) {
        size_t digits = strspn(one, DIGITS), other_digits = strspn(other, DIGITS);
        if (digits > 0 && other_digits > 0) {
            one += digits;
            other += other_digits;
        } else if (*one++ != *other++) {
            return false;
        }
    }
    return *one == *other;
}

/* A relative may be another station's file, so it is read only if it is named as rotation names them. */
static bool is_later_rotation(const char *input, const struct series_file *done,
                              const struct series_file *file)
{
    if (strcmp(done->path, input) != 0)
        return same_shape(done->path, file->path) && compare_times(done, file) < 0;
    const char *suffix = text_starts_with(file->path, input) ? file->path + strlen(input) : "";
    return suffix[0] && suffix[strspn(suffix, DIGITS ".-_")] == '\0' && file->modified_ns > done->modified_ns;
}

const struct series_file *series_after(const struct series *series, const char *input,
                                       const struct series_file *done)
{
    for (size_t i = 0; i < series->count; i++) {
        const struct series_file *file = &series->files[i];
        if (file->size == 0 || (file->inode == done->inode && strcmp(file->path, done->path) == 0))
            continue;
        if (series->pattern ? (series->by_name ? compare_names(done, file) : compare_times(done, file)) <= 0
                            : strcmp(file->path, input) == 0 || is_later_rotation(input, done, file))
            return file;
    }
    return NULL;
}
