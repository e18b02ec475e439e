#include "source/stream.h"

#include "base/ledger.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <lz4frame.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define BUFFER_BYTES (256 * GD_KIB)
#define HOLE_BYTES (4 * GD_KIB)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

/* The sizes are what there is on entry, and what was used on return. No input means its end. */
struct step {
    const uint8_t *in;
    size_t in_size;
    uint8_t *out;
    size_t out_size;
};

enum outcome {
    GOES_ON,
    MAY_END, /* A file is any number of frames. */
    CORRUPT,
    TOO_LARGE
};

struct gd_stream {
    const struct gd_env *env;
    const char *name;
    int fd;
    const struct packing *packing; /* NULL for a plain file. */
    lzma_stream xz;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
    uint64_t offset, file_size;
    bool may_end, ended;
    size_t packed_at, packed_end, at, end;
    uint8_t packed[BUFFER_BYTES], plain[BUFFER_BYTES];
};

/* The dictionary is gone again before the walk needs its share. */
static uint64_t dictionary_limit(const struct gd_stream *stream)
{
    return gd_ledger_share(stream->env, GD_SHARE_DECOMPRESSOR);
}

static enum outcome run_xz(struct gd_stream *stream, struct step *step)
{
    lzma_stream *xz = &stream->xz;
    if (!xz->internal &&
        lzma_stream_decoder(xz, dictionary_limit(stream), LZMA_CONCATENATED) != LZMA_OK)
        return TOO_LARGE;
    xz->next_in = step->in;
    xz->avail_in = step->in_size;
    xz->next_out = step->out;
    xz->avail_out = step->out_size;
    lzma_ret result = lzma_code(xz, step->in_size ? LZMA_RUN : LZMA_FINISH);
    step->in_size -= xz->avail_in;
    step->out_size -= xz->avail_out;
    if (result == LZMA_MEMLIMIT_ERROR || result == LZMA_MEM_ERROR)
        return TOO_LARGE;
    if (result == LZMA_STREAM_END)
        return MAY_END;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? GOES_ON : CORRUPT;
}

static enum outcome run_gzip(struct gd_stream *stream, struct step *step)
{
    z_stream *gzip = &stream->gzip;
    if (!gzip->state && inflateInit2(gzip, GZIP_WINDOW_BITS) != Z_OK)
        return TOO_LARGE;
    gzip->next_in = (Bytef *)step->in;
    gzip->avail_in = (uInt)step->in_size;
    gzip->next_out = step->out;
    gzip->avail_out = (uInt)step->out_size;
    int result = inflate(gzip, Z_NO_FLUSH);
    step->in_size -= gzip->avail_in;
    step->out_size -= gzip->avail_out;
    if (result == Z_STREAM_END && inflateReset(gzip) == Z_OK)
        return MAY_END;
    return result == Z_OK || result == Z_BUF_ERROR ? GOES_ON : CORRUPT;
}

static enum outcome run_zstd(struct gd_stream *stream, struct step *step)
{
    if (!stream->zstd) {
        if (!(stream->zstd = ZSTD_createDCtx()))
            return TOO_LARGE;
        int bits = (int)g_bit_storage(MIN(dictionary_limit(stream), UINT32_MAX)) - 1;
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, bits);
    }
    ZSTD_inBuffer in = {step->in, step->in_size, 0};
    ZSTD_outBuffer out = {step->out, step->out_size, 0};
    size_t wanted = ZSTD_decompressStream(stream->zstd, &out, &in);
    step->in_size = in.pos;
    step->out_size = out.pos;
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_frameParameter_windowTooLarge)
        return TOO_LARGE;
    return ZSTD_isError(wanted) ? CORRUPT : wanted ? GOES_ON : MAY_END;
}

static enum outcome run_lz4(struct gd_stream *stream, struct step *step)
{
    if (!stream->lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&stream->lz4, LZ4F_VERSION)))
        return TOO_LARGE;
    size_t wanted =
        LZ4F_decompress(stream->lz4, step->out, &step->out_size, step->in, &step->in_size, NULL);
    return LZ4F_isError(wanted) ? CORRUPT : wanted ? GOES_ON : MAY_END;
}

static const struct packing {
    const char *tool, *magic;
    enum outcome (*run)(struct gd_stream *stream, struct step *step);
} packings[] = {
    {"xz", "\3757zXZ", run_xz},
    {"gzip", "\x1f\x8b", run_gzip},
    {"zstd", "\x28\xb5\x2f\xfd", run_zstd},
    {"lz4", "\x04\x22\x4d\x18", run_lz4},
};

static const struct packing *packing_of(const uint8_t *head, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(packings); i++) {
        size_t length = strlen(packings[i].magic);
        if (size >= length && memcmp(head, packings[i].magic, length) == 0)
            return &packings[i];
    }
    return NULL;
}

bool gd_is_compressed(const uint8_t *head, size_t size)
{
    return packing_of(head, size) != NULL;
}

static struct ghcdebug_error *cut_short(const struct gd_stream *stream)
{
    return gd_error(GHCDEBUG_ERR_BAD_FILE,
                    "%s is cut short: more should follow its %" PRIu64 " bytes; copy it again",
                    stream->name, stream->file_size);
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

static struct ghcdebug_error *decompress(struct gd_stream *stream)
{
    stream->ended = stream->may_end && !stream->packed_end;
    if (stream->ended)
        return NULL;
    struct step step = {stream->packed + stream->packed_at, stream->packed_end - stream->packed_at,
                        stream->plain + stream->end, BUFFER_BYTES - stream->end};
    enum outcome outcome = stream->packing->run(stream, &step);
    if (outcome == CORRUPT)
        return gd_error(GHCDEBUG_ERR_BAD_FILE,
                        "%s is corrupt: it cannot be decompressed; copy it again", stream->name);
    if (outcome == TOO_LARGE)
        return gd_error(GHCDEBUG_ERR_LIMIT,
                        "%s needs more memory to decompress; raise `memory_limit`, or unpack it "
                        "with %s first",
                        stream->name, stream->packing->tool);
    stream->packed_at += step.in_size;
    stream->end += step.out_size;
    stream->may_end = outcome == MAY_END;
    return stream->may_end || step.in_size || step.out_size ? NULL : cut_short(stream);
}

static struct ghcdebug_error *unpack_more(struct gd_stream *stream)
{
    GD_TRY(gd_progress(stream->env, "reading", stream->offset, stream->file_size));
    if (!stream->packing) {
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
    return decompress(stream);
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

static bool is_hole(const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[HOLE_BYTES];
    return memcmp(bytes, zeros, MIN(size, HOLE_BYTES)) == 0;
}

struct ghcdebug_error *gd_stream_save(struct gd_stream *stream, struct gd_temp *file)
{
    uint64_t offset = 0;
    GD_TRY(gd_temp_open(file));
    for (size_t size = BUFFER_BYTES; size == BUFFER_BYTES; offset += size, stream->at += size) {
        const uint8_t *bytes;
        GD_TRY(gd_stream_peek(stream, &bytes, &size));
        for (size_t start = 0, end = 0; start < size; start = end += HOLE_BYTES) {
            while (end < size && !is_hole(bytes + end, size - end))
                end += HOLE_BYTES;
            GD_TRY(gd_temp_write(file, offset + start, bytes + start, MIN(end, size) - start));
        }
    }
    return ftruncate(file->fd, (off_t)offset) == 0 ? NULL : gd_temp_error(file, errno);
}

struct gd_stream *gd_stream_new(const struct gd_env *env, const char *name, int fd)
{
    struct gd_stream *stream = g_new0(struct gd_stream, 1);
    off_t size = lseek(fd, 0, SEEK_END);
    stream->env = env;
    stream->name = name;
    stream->fd = fd;
    stream->file_size = (uint64_t)MAX(size, 0);
    uint8_t head[6];
    ssize_t got = gd_read_at(fd, 0, head, sizeof head);
    stream->packing = packing_of(head, (size_t)MAX(got, 0));
    return stream;
}

void gd_stream_free(struct gd_stream *stream)
{
    lzma_end(&stream->xz);
    inflateEnd(&stream->gzip);
    ZSTD_freeDCtx(stream->zstd);
    LZ4F_freeDecompressionContext(stream->lz4);
    g_free(stream);
}
