#include "model/features.h"
#include "support/check.h"
#include "support/models.h"

enum { VERSION_AT = 17 };

static int set_up(void **state)
{
    *state = small_model(SMALL_EVENT, 1);
    return 0;
}

static int tear_down(void **state)
{
    model_free(*state);
    return 0;
}

TEST(a_model_comes_back_as_it_was)
{
    struct model *model = *state;
    struct buffer file = {0}, again = {0};
    struct error err;
    model_pack(model, &file);
    struct model *read = model_unpack(file.bytes, file.size, &err);
    assert_ok(read, &err);
    assert_int_equal(read->id, model->id);
    assert_string_equal(read->outputs[3].name, "rain>0+3h=true");
    model_pack(read, &again);
    assert_int_equal(again.size, file.size);
    assert_memory_equal(again.bytes, file.bytes, file.size);
    model_free(read);
    buffer_free(&file);
    buffer_free(&again);
}

TEST(damage_and_later_versions_are_named)
{
    struct buffer file = {0};
    struct error err;
    model_pack(*state, &file);
    assert_fails(model_unpack((const uint8_t *)"time,temp\n", 10, &err), &err, "not a Slipcast model");
    for (size_t size = VERSION_AT; size < file.size; size += 1 + size / 3)
        assert_fails(model_unpack(file.bytes, size, &err), &err, "cut short");
    file.bytes[file.size / 2] ^= 1;
    assert_fails(model_unpack(file.bytes, file.size, &err), &err, "damaged");
    file.bytes[VERSION_AT] = 2;
    assert_fails(model_unpack(file.bytes, file.size, &err), &err, "later format");
    buffer_free(&file);
}

static void assert_refused(struct model *model, const char *part)
{
    struct buffer file = {0};
    struct error err;
    model_pack(model, &file);
    assert_fails(model_unpack(file.bytes, file.size, &err), &err, part);
    assert_int_equal(err.status, STATUS_FAILED);
    buffer_free(&file);
}

TEST(a_right_checksum_vouches_for_nothing_else)
{
    struct model *model = *state;
    model->features->taps[0].plus += 100000;
    assert_refused(model, "features");
    model->features->taps[0].plus -= 100000;
    model->targets[0].column += 50;
    assert_refused(model, "target");
    model->targets[0].column -= 50;
    model->horizons_s[1] += 1;
    assert_refused(model, "horizons");
    model->horizons_s[1] -= 1;
    model->horizon_count--;
    assert_refused(model, "networks");
    model->horizon_count++;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_comes_back_as_it_was),
        cmocka_unit_test(damage_and_later_versions_are_named),
        cmocka_unit_test(a_right_checksum_vouches_for_nothing_else),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
