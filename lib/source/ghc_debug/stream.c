#include "source/ghc_debug/stream.h"

#include "base/file.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#define BUFFER_BYTES (256 * GD_KIB)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

enum packing {
    PLAIN,
    XZ,
    GZIP
};

struct gd_stream {
    const struct gd_env *env;
    const char *name;
    int fd;
    enum packing packing;
    lzma_stream xz;
    z_stream gzip;
    uint64_t offset, file_size;
    bool member_ended, ended;
    size_t packed_at, packed_end, at, end;
    uint8_t packed[BUFFER_BYTES], plain[BUFFER_BYTES];
};

static enum packing packing_of(const uint8_t *head, size_t size)
{
    if (size >= 6 && memcmp(head,
                            "\xfd"
                            "7zXZ",
                            6) == 0)
        return XZ;
    return size >= 2 && memcmp(head, "\x1f\x8b", 2) == 0 ? GZIP : PLAIN;
}

bool gd_is_compressed(const uint8_t *head, size_t size)
{
    return packing_of(head, size) != PLAIN;
}

static struct ghcdebug_error *cut_short(const struct gd_stream *stream)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE,
                    "%s is cut short: more should follow its %" PRIu64 " bytes; copy it again",
                    stream->name, stream->file_size);
}

static struct ghcdebug_error *corrupt(const struct gd_stream *stream)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE,
                    "%s is corrupt: it cannot be decompressed; copy it again", stream->name);
}

static struct ghcdebug_error *read_file(struct gd_stream *stream, uint8_t *into, size_t room,
                                        size_t *got)
{
    ssize_t count = gd_read_at(stream->fd, stream->offset, into, room);
    if (count < 0)
        return gd_error_errno(errno, "cannot read %s", stream->name);
    *got = (size_t)count;
    stream->offset += *got;
    return NULL;
}

static struct ghcdebug_error *run_xz(struct gd_stream *stream)
{
    lzma_stream *xz = &stream->xz;
    xz->next_in = stream->packed + stream->packed_at;
    xz->avail_in = stream->packed_end - stream->packed_at;
    xz->next_out = stream->plain + stream->end;
    xz->avail_out = BUFFER_BYTES - stream->end;
    lzma_ret result = lzma_code(xz, stream->packed_end ? LZMA_RUN : LZMA_FINISH);
    stream->packed_at = stream->packed_end - xz->avail_in;
    stream->end = BUFFER_BYTES - xz->avail_out;
    stream->ended = result == LZMA_STREAM_END;
    if (result == LZMA_MEMLIMIT_ERROR || result == LZMA_MEM_ERROR)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "%s needs %" PRIu64
                        " MiB to decompress; raise --memory-limit, or unpack it "
                        "with xz first",
                        stream->name, lzma_memusage(xz) / GD_MIB + 1);
    if (result == LZMA_BUF_ERROR)
        return cut_short(stream);
    return result == LZMA_OK || stream->ended ? NULL : corrupt(stream);
}

static struct ghcdebug_error *run_gzip(struct gd_stream *stream)
{
    z_stream *gzip = &stream->gzip;
    if (stream->member_ended) {
        stream->ended = !stream->packed_end;
        stream->member_ended = false;
        return inflateReset(gzip) == Z_OK ? NULL : corrupt(stream);
    }
    gzip->next_in = stream->packed + stream->packed_at;
    gzip->avail_in = (uInt)(stream->packed_end - stream->packed_at);
    gzip->next_out = stream->plain + stream->end;
    gzip->avail_out = (uInt)(BUFFER_BYTES - stream->end);
    int result = inflate(gzip, Z_NO_FLUSH);
    stream->packed_at = stream->packed_end - gzip->avail_in;
    stream->end = BUFFER_BYTES - gzip->avail_out;
    stream->member_ended = result == Z_STREAM_END;
    if (result == Z_BUF_ERROR)
        return cut_short(stream);
    return result == Z_OK || stream->member_ended ? NULL : corrupt(stream);
}

static struct ghcdebug_error *unpack_more(struct gd_stream *stream)
{
    GD_TRY(gd_progress(stream->env, "reading", stream->offset, stream->file_size));
    if (stream->packing == PLAIN) {
        size_t got = 0;
        GD_TRY(read_file(stream, stream->plain + stream->end, BUFFER_BYTES - stream->end, &got));
        stream->end += got;
        stream->ended = !got;
        return NULL;
    }
    if (stream->packed_at == stream->packed_end) {
        stream->packed_at = 0;
        GD_TRY(read_file(stream, stream->packed, BUFFER_BYTES, &stream->packed_end));
    }
    return stream->packing == XZ ? run_xz(stream) : run_gzip(stream);
}

struct ghcdebug_error *gd_stream_peek(struct gd_stream *stream, const uint8_t **bytes, size_t *size)
{
    while (stream->end - stream->at < *size && !stream->ended) {
        stream->end -= stream->at;
        memmove(stream->plain, stream->plain + stream->at, stream->end);
        stream->at = 0;
        GD_TRY(unpack_more(stream));
    }
    *bytes = stream->plain + stream->at;
    *size = MIN(*size, stream->end - stream->at);
    return NULL;
}

struct ghcdebug_error *gd_stream_read(struct gd_stream *stream, void *into, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *bytes;
        part = 1;
        GD_TRY(gd_stream_peek(stream, &bytes, &part));
        if (!part)
            return cut_short(stream);
        part = MIN(size - done, stream->end - stream->at);
        memcpy((char *)into + done, bytes, part);
        stream->at += part;
    }
    return NULL;
}

struct ghcdebug_error *gd_stream_open(const struct gd_env *env, const char *name, int fd,
                                      struct gd_stream **out)
{
    struct gd_stream *stream = *out = g_new0(struct gd_stream, 1);
    off_t size = lseek(fd, 0, SEEK_END);
    stream->env = env;
    stream->name = name;
    stream->fd = fd;
    stream->file_size = (uint64_t)MAX(size, 0);
    uint8_t head[6];
    ssize_t got = gd_read_at(fd, 0, head, sizeof head);
    stream->packing = packing_of(head, (size_t)MAX(got, 0));
    /* The dictionary is gone again before the walk needs its share. */
    if ((stream->packing == XZ && lzma_stream_decoder(&stream->xz, env->memory_limit / 3 * 2,
                                                      LZMA_CONCATENATED) != LZMA_OK) ||
        (stream->packing == GZIP && inflateInit2(&stream->gzip, GZIP_WINDOW_BITS) != Z_OK))
        return gd_error_errno(ENOMEM, "cannot decompress %s", name);
    return NULL;
}

void gd_stream_free(struct gd_stream *stream)
{
    if (stream->packing == XZ)
        lzma_end(&stream->xz);
    if (stream->packing == GZIP)
        inflateEnd(&stream->gzip);
    g_free(stream);
}
