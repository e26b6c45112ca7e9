#include "table/source.h"

#include "base/file.h"
#include "base/memory.h"
#include "table/encoding.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16 };

static int open_temporary(struct error *err)
{
    const char *folder = getenv("TMPDIR");
    char *path = path_join(folder && *folder ? folder : "/tmp", "slipcast-XXXXXX");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        error_set(err, STATUS_FAILED, "cannot make %s: %s; set TMPDIR to a writable folder", path,
                  strerror(errno));
    else
        unlink(path);
    free(path);
    return fd;
}

static bool write_all(int fd, struct cell text, struct error *err)
{
    while (text.size > 0) {
        ssize_t written = write(fd, text.text, text.size);
        if (written < 0)
            return FAIL(err, "cannot write a temporary copy: %s; set TMPDIR to a folder with room",
                        strerror(errno));
        text = (struct cell){text.text + written, text.size - (size_t)written};
    }
    return true;
}

static bool line_too_long(size_t line, struct error *err)
{
    return FAIL(err, "line %zu is longer than the limit of %d bytes; is this a table?", line,
                TABLE_MAX_LINE_BYTES);
}

/* The converter may be NULL. */
static bool copy_text(int from, int to, struct converter *converter, struct error *err)
{
    char *chunk = allocate(CHUNK_BYTES, 1);
    struct buffer converted = {0};
    size_t held = 0, unbroken = 0;
    bool ok = true;
    for (ssize_t got; ok && (got = read(from, chunk + held, CHUNK_BYTES - held)) != 0;) {
        if (got < 0) {
            ok = errno == EINTR || FAIL(err, "%s", strerror(errno));
            continue;
        }
        struct cell text = {chunk, held + (size_t)got};
        /* An endless device must not fill the disk. */
        unbroken =
            memchr(chunk, '\n', text.size) || memchr(chunk, '\r', text.size) ? 0 : unbroken + text.size;
        if (unbroken > (size_t)16 * TABLE_MAX_LINE_BYTES) {
            ok = FAIL(err, "a line is longer than the limit of %d bytes; is this a table?",
                      TABLE_MAX_LINE_BYTES);
        } else if (converter) {
            buffer_truncate(&converted, 0);
            ok = converter_run(converter, &text, &converted, err) &&
                 write_all(to, (struct cell){buffer_text(&converted), converted.size}, err);
            held = text.size;
            memmove(chunk, text.text, held);
        } else {
            ok = write_all(to, text, err);
        }
    }
    free(chunk);
    buffer_free(&converted);
    return ok;
}

static bool replace_by_copy(struct source *source, struct converter *converter, struct error *err)
{
    int copy = open_temporary(err);
    if (copy < 0)
        return false;
    bool ok = copy_text(source->fd, copy, converter, err);
    close(source->fd);
    source->fd = copy;
    source->size = lseek(copy, 0, SEEK_CUR);
    lseek(copy, 0, SEEK_SET);
    return ok;
}

static struct cell read_head(const struct source *source, char head[CHUNK_BYTES])
{
    ssize_t got = pread(source->fd, head, CHUNK_BYTES, 0);
    return (struct cell){head, got > 0 ? (size_t)got : 0};
}

static bool check_is_text(struct cell head, struct error *err)
{
    static const char *const others[][2] = {
        {"\x1f\x8b", "it is compressed; unpack it, or pipe it in with zcat"},
        {"PK\x03\x04", "it is a zip archive or a spreadsheet; unpack it, or save it as CSV"},
        {"\xd0\xcf\x11\xe0", "it is a spreadsheet; save it as CSV"},
        {"\xff\xfe", "it starts with the byte-order mark of UTF-16; give --encoding UTF-16"},
        {"\xfe\xff", "it starts with the byte-order mark of UTF-16; give --encoding UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (head.size >= strlen(others[i][0]) && memcmp(head.text, others[i][0], strlen(others[i][0])) == 0)
            return FAIL(err, "%s", others[i][1]);
    return head.size > 0 || FAIL(err, "it is empty");
}

static bool prepare_text(struct source *source, const struct table_options *options,
                         const struct schema *schema, struct error *err)
{
    char *bytes = allocate(CHUNK_BYTES, 1);
    struct cell head = read_head(source, bytes);
    const char *encoding = encoding_for(options, schema, head);
    bool ok = true;
    if (encoding) {
        struct converter *converter = converter_open(encoding, err);
        ok = converter && replace_by_copy(source, converter, err);
        converter_free(converter);
        head = read_head(source, bytes);
    }
    ok = ok && check_is_text(head, err);
    source->line_end =
        !memchr(head.text, '\n', head.size) && memchr(head.text, '\r', head.size) ? '\r' : '\n';
    free(bytes);
    return ok;
}

bool source_open(struct source *source, const char *path, const struct table_options *options,
                 const struct schema *schema, struct error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *source = (struct source){
        .name = is_stdin ? "standard input" : path,
        .fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC),
    };
    struct stat status;
    bool ok = (source->fd >= 0 && fstat(source->fd, &status) == 0) || FAIL(err, "%s", strerror(errno));
    if (ok && S_ISREG(status.st_mode) && status.st_size > 0 && lseek(source->fd, 0, SEEK_CUR) == 0)
        source->size = status.st_size;
    else
        ok = ok && replace_by_copy(source, NULL, err);
    ok = ok && prepare_text(source, options, schema, err);
    if (!ok)
        source_close(source);
    return ok;
}

void source_close(struct source *source)
{
    if (source->fd >= 0)
        close(source->fd);
    source->fd = -1;
}

struct lines lines_start(const struct source *source, struct place from, int64_t end_offset)
{
    return (struct lines){.source = source,
                          .next = from,
                          .end_offset = MIN(end_offset, source->size),
                          .bytes = reallocate(NULL, CHUNK_BYTES, 1),
                          .capacity = CHUNK_BYTES};
}

static void consume(struct lines *lines, size_t size)
{
    lines->start += size;
    lines->next.offset += (int64_t)size;
}

/* Reads more behind the unfinished line. */
static bool refill(struct lines *lines, struct error *err)
{
    /* A run of NULs may be of any length, and only what follows it counts. */
    const char *nul = memrchr(lines->bytes + lines->start, '\0', lines->filled - lines->start);
    if (nul)
        consume(lines, (size_t)(nul - lines->bytes) - lines->start);
    size_t held = lines->filled - lines->start;
    if (held > TABLE_MAX_LINE_BYTES)
        return line_too_long(lines->next.line, err);
    memmove(lines->bytes, lines->bytes + lines->start, held);
    if (held > lines->capacity / 2) {
        lines->capacity *= 2;
        lines->bytes = reallocate(lines->bytes, lines->capacity, 1);
    }
    int64_t offset = lines->next.offset + (int64_t)held;
    size_t wanted = (size_t)MIN((int64_t)(lines->capacity - held), lines->source->size - offset);
    ssize_t got = pread(lines->source->fd, lines->bytes + held, wanted, offset);
    if (got <= 0)
        return FAIL(err, "%s", got < 0 ? strerror(errno) : "it shrank while it was being read");
    lines->start = 0;
    lines->filled = held + (size_t)got;
    return true;
}

bool lines_next(struct lines *lines, struct cell *line, struct error *err)
{
    while (!lines->failed && lines->next.offset < lines->end_offset) {
        const char *start = lines->bytes + lines->start;
        size_t held = lines->filled - lines->start;
        const char *end = memchr(start, lines->source->line_end, held);
        if (!end && lines->next.offset + (int64_t)held < lines->source->size) {
            lines->failed = !refill(lines, err);
            continue;
        }
        *line = (struct cell){start, end ? (size_t)(end - start) : held};
        if (line->size > TABLE_MAX_LINE_BYTES) {
            lines->failed = !line_too_long(lines->next.line, err);
            continue;
        }
        consume(lines, line->size + (end != NULL));
        lines->next.line++;
        return true;
    }
    return false;
}

bool lines_finish(struct lines *lines)
{
    free(lines->bytes);
    lines->bytes = NULL;
    return !lines->failed;
}
