// What a subscriber to the session sees of the host's calls.
#include "device/session.h"
#include "device/state.h"
#include "unit.h"

#include <string.h>

enum { COUNT = 32, MOST_EVENTS = 32, STREAM = 5 };

typedef struct entry {
    sb_host_event event;
    sb_transfer transfer;
    uint64_t launch_number;
} entry;

typedef struct recorder {
    sb_session *session;
    entry entries[MOST_EVENTS];
    unsigned count, next;
    bool raises;
} recorder;

static void record(void *self, const sb_host_event *event)
{
    recorder *log = self;
    if (log->raises && event->kind == SB_HOST_TRANSFER)
        sb_raise(SB_UNSUPPORTED, "the recorder failed");
    assert_true(log->count < MOST_EVENTS);
    log->entries[log->count++] =
        (entry){*event, event->transfer ? *event->transfer : (sb_transfer){0}, event->info ? event->info->number : 0};
}

static void subscribe(void *context)
{
    recorder *log = context;
    sb_subscribe(log->session, (sb_host_observer){log, record});
}

static int open_session(void **state)
{
    static recorder log;
    log = (recorder){sb_session_open(&(sb_settings){.command = SB_COMMAND_WHY, .gpu = 90}, NULL)};
    *state = &log;
    return sb_protect(subscribe, &log, NULL);
}

static int close_session(void **state)
{
    sb_session_close(((recorder *)*state)->session);
    return 0;
}

static const entry *expect(recorder *log, sb_host_event_kind kind)
{
    assert_true(log->next < log->count);
    assert_int_equal(log->entries[log->next].event.kind, kind);
    return &log->entries[log->next++];
}

static const sb_allocation *allocate(recorder *log)
{
    const sb_allocation *array =
        sb_session_allocate(log->session, SB_MEMORY_DEVICE, COUNT * sizeof(float), NULL, (sb_place){"host.cu", 1});
    assert_ptr_equal(expect(log, SB_HOST_ALLOCATE)->event.allocation, array);
    return array;
}

static void launch_on(sb_session *session, const sb_allocation *array)
{
    static const char text[] = ".version 9.0\n.target sm_90\n.address_size 64\n.entry kernel(.param .u64 values) {\n"
                               ".reg .b32 %t; .reg .b64 %base, %own; ld.param.u64 %base, [values];\n"
                               "mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %base; st.global.u32 [%own], %t; ret;\n}";
    sb_slice module = {text, strlen(text)};
    sb_image *image = sb_session_load(session, &(sb_sources){&module, .ptx_count = 1}, NULL);
    sb_array_view view = {"values", array->address, SB_TYPE_F32, sizeof(float)};
    sb_request request = {sb_image_kernel(image, "kernel"), .grid = {1, 1, 1}, .block = {COUNT, 1, 1},
                          .parameters = &array->address,    .arrays = &view,   .array_count = 1};
    assert_int_equal(sb_session_launch(session, &request, NULL), SB_SUCCESS);
}

static void a_round_trip_gives_its_events_in_order(void **state)
{
    recorder *log = *state;
    float input[COUNT] = {0}, output[COUNT];
    const sb_allocation *array = allocate(log);

    sb_session_write(log->session, array->address, input, sizeof input, (sb_origin){{"host.cu", 2}, STREAM});
    const sb_transfer *upload = &expect(log, SB_HOST_TRANSFER)->transfer;
    assert_ptr_equal(upload->host_from, input);
    assert_ptr_equal(upload->to, array);
    assert_int_equal(upload->size, sizeof input);
    assert_int_equal(upload->timeline, STREAM);
    assert_int_equal(upload->place.line, 2);
    assert_int_equal(upload->type, SB_TYPE_NONE);

    sb_session_order(log->session, STREAM, SB_HOST_TIMELINE);
    const sb_host_event *wait = &expect(log, SB_HOST_ORDER)->event;
    assert_int_equal(wait->earlier, STREAM);
    assert_int_equal(wait->origin.timeline, SB_HOST_TIMELINE);

    launch_on(log->session, array);
    assert_int_equal(expect(log, SB_HOST_LAUNCH)->launch_number, 1);
    assert_ptr_equal(expect(log, SB_HOST_WRITE)->event.allocation, array);
    expect(log, SB_HOST_LAUNCH_END);

    sb_session_read(log->session, output, array->address + 8, 16, (sb_origin){0});
    const sb_transfer *download = &expect(log, SB_HOST_TRANSFER)->transfer;
    assert_ptr_equal(download->host_to, output);
    assert_ptr_equal(download->from, array);
    assert_int_equal(download->from_offset, 8);
    assert_int_equal(download->type, SB_TYPE_F32);

    sb_session_fill(log->session, array->address, 0, 4, COUNT, (sb_origin){0});
    assert_true(expect(log, SB_HOST_TRANSFER)->transfer.is_fill);

    sb_session_free(log->session, array->address, (sb_place){0});
    assert_ptr_equal(expect(log, SB_HOST_FREE)->event.allocation, array);
    sb_session_finish(log->session);
    expect(log, SB_HOST_EXIT);
    assert_int_equal(log->next, log->count);
}

static void calls_that_do_nothing_give_no_event(void **state)
{
    recorder *log = *state;
    float input[COUNT + 1] = {0};
    const sb_allocation *array = allocate(log);
    assert_int_equal(sb_session_write(log->session, array->address, input, 0, (sb_origin){0}), SB_SUCCESS);
    assert_int_equal(sb_session_write(log->session, array->address, input, sizeof input, (sb_origin){0}), SB_INVALID);
    assert_int_equal(sb_session_free(log->session, array->address + 4, (sb_place){0}), SB_INVALID);
    assert_int_equal(log->next, log->count);
}

static void a_subscribers_failure_is_reported_as_skipped_work(void **state)
{
    recorder *log = *state;
    const sb_allocation *array = allocate(log);
    log->raises = true;
    assert_int_equal(sb_session_fill(log->session, array->address, 0, 1, 4, (sb_origin){0}), SB_UNSUPPORTED);
    assert_false(expect(log, SB_HOST_SKIPPED)->event.may_recur);
    json_t *report = sb_report_json(log->session->report);
    assert_int_equal(json_array_size(json_object_get(report, "errors")), 1);
    json_decref(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_round_trip_gives_its_events_in_order, open_session, close_session),
        cmocka_unit_test_setup_teardown(calls_that_do_nothing_give_no_event, open_session, close_session),
        cmocka_unit_test_setup_teardown(a_subscribers_failure_is_reported_as_skipped_work, open_session, close_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
