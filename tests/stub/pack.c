/* The stub's msgpack, against msgpack-c. */
#include "stub/pack.h"
#include "transport/fields.h"
#include "units.h"

#include <glib.h>

static const uint64_t numbers[] = {0,     1,     127,        128,        255,       256,
                                   65535, 65536, UINT32_MAX, 1ull << 32, INT64_MAX, UINT64_MAX};
static const size_t lengths[] = {0, 1, 31, 32, 255, 256, 65535, 65536};

static struct gds_unpacker reader_of(const char *bytes, size_t size)
{
    return (struct gds_unpacker){(const uint8_t *)bytes, (const uint8_t *)bytes + size, false};
}

START_TEST(msgpack_c_reads_what_the_stub_writes)
{
    static uint8_t bytes[1 << 18];
    struct gds_packer out = {bytes, bytes + sizeof bytes, false};
    g_autofree char *text = g_strnfill(lengths[_i], 'x');
    struct gds_group map = gds_pack_map(&out);
    gds_pack_bool(gds_field(map, "yes"), true);
    gds_pack_string(gds_field(map, "text"), text);
    struct gds_group array = gds_pack_array(gds_field(map, "numbers"));
    for (size_t i = 0; i < 300; i++)
        gds_pack_uint(gds_item(array), numbers[i % G_N_ELEMENTS(numbers)]);

    msgpack_unpacked result;
    msgpack_unpacked_init(&result);
    ck_assert_int_eq(msgpack_unpack_next(&result, (char *)bytes, (size_t)(out.at - bytes), NULL),
                     MSGPACK_UNPACK_SUCCESS);
    bool bad = out.failed;
    struct gd_value read = {&result.data, &bad}, list = gd_value_field(read, "numbers");
    g_autofree char *read_text = gd_value_string(gd_value_field(read, "text"));
    ck_assert(gd_value_flag(gd_value_field(read, "yes")) && strcmp(read_text, text) == 0);
    ck_assert_uint_eq(gd_value_count(list), 300);
    for (size_t i = 0; i < 300; i++)
        ck_assert_uint_eq(gd_value_uint(gd_value_item(list, i)),
                          numbers[i % G_N_ELEMENTS(numbers)]);
    ck_assert(!bad);
    msgpack_unpacked_destroy(&result);
}
END_TEST

START_TEST(a_full_buffer_is_not_overrun)
{
    uint8_t bytes[16] = {0};
    struct gds_packer out = {bytes, bytes + _i, false};
    gds_pack_uint(gds_field(gds_pack_map(&out), "key"), UINT32_MAX);
    ck_assert(out.failed == (_i < 12));
    ck_assert_uint_eq(bytes[_i], 0);
}
END_TEST

START_TEST(the_stub_reads_what_msgpack_c_writes)
{
    msgpack_sbuffer bytes;
    msgpack_packer out;
    msgpack_sbuffer_init(&bytes);
    msgpack_packer_init(&out, &bytes, msgpack_sbuffer_write);
    g_autofree char *text = g_strnfill(lengths[_i], 'x');
    msgpack_pack_map(&out, lengths[_i]);
    msgpack_pack_array(&out, lengths[_i]);
    gd_put_bool(&out, text, true);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        msgpack_pack_uint64(&out, numbers[i]);
    msgpack_pack_fix_int32(&out, 7);
    msgpack_pack_fix_int32(&out, -7);

    struct gds_unpacker in = reader_of(bytes.data, bytes.size);
    ck_assert_uint_eq(gds_unpack_map(&in), lengths[_i]);
    ck_assert_uint_eq(gds_unpack_array(&in), lengths[_i]);
    ck_assert(gds_text_is(gds_unpack_string(&in), text));
    ck_assert(gds_unpack_bool(&in));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        ck_assert_uint_eq(gds_unpack_uint(&in), numbers[i]);
    ck_assert(gds_unpack_uint(&in) == 7 && !in.failed);
    ck_assert(gds_unpack_uint(&in) == 0 && in.failed);
    msgpack_sbuffer_destroy(&bytes);
}
END_TEST

/* Every type byte, followed by small numbers, so that lengths and counts mostly fit. */
START_TEST(skipping_ends_where_msgpack_c_does)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t whole = 0;
    for (int round = 0; round < 256 * 40; round++) {
        char bytes[48] = {(char)round};
        size_t size = (size_t)g_rand_int_range(random, 1, sizeof bytes), used = 0;
        for (size_t i = 1; i < size; i++)
            bytes[i] = (char)(i < 4 && round / 256 % 2 ? 0 : g_rand_int_range(random, 0, 3));
        /* msgpack-c would allocate for millions of entries. */
        if (bytes[0] == '\xdd' || bytes[0] == '\xdf')
            bytes[1] = bytes[2] = 0;
        struct gds_unpacker in = reader_of(bytes, size);
        gds_unpack_skip(&in);
        msgpack_unpacked result;
        msgpack_unpacked_init(&result);
        bool ok = msgpack_unpack_next(&result, bytes, size, &used) == MSGPACK_UNPACK_SUCCESS;
        msgpack_unpacked_destroy(&result);
        if (ok == in.failed || (ok && (const char *)in.at != bytes + used))
            ck_abort_msg("they differ on type 0x%02x", round % 256);
        whole += ok;
    }
    ck_assert_uint_gt(whole, 5000);
}
END_TEST

void add_pack_tests(TCase *tests)
{
    tcase_add_loop_test(tests, msgpack_c_reads_what_the_stub_writes, 0, G_N_ELEMENTS(lengths));
    tcase_add_loop_test(tests, the_stub_reads_what_msgpack_c_writes, 0, G_N_ELEMENTS(lengths));
    tcase_add_loop_test(tests, a_full_buffer_is_not_overrun, 0, 14);
    tcase_add_test(tests, skipping_ends_where_msgpack_c_does);
}
