// Has the program's Python run questions.py, and logs the answers.
#include "frameworks.h"
#include <time.h>

SCRIPT(questions);

typedef struct {
    const char *expression;
    void (*log)(const char *lines);
} question;

// The thread that is being waited for. One that was given up on may still get the GIL, and must log nothing.
static _Atomic word awaited;

static void take_answer(const char *lines, void *asked) {
    word self = pthread_self();
    if (lines && atomic_compare_exchange_strong(&awaited, &self, 0))
        ((const question *)asked)->log(lines);
}

static void *put_question(void *asked) {
    awaited = pthread_self();
    if (python_api.is_running())
        call_script(&questions_script, ((const question *)asked)->expression, take_answer, asked);
    return NULL;
}

static bool ask(const question *q, int seconds) {
    pthread_t thread;
    if (!find_python_api() || !start_thread(&thread, put_question, (void *)q))
        return true;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += seconds;
    bool answered = pthread_timedjoin_np(thread, NULL, &until) == 0;
    awaited = 0;
    if (!answered)
        pthread_detach(thread);
    return answered;
}

static void log_segment(word address, word bytes, word device, word stream, word pool, bool is_page) {
    word id = is_page ? address | HANDLE_BIT : address, launches = launches_so_far();
    log_locked(0,
               FIELDS(ALLOC, .id = id, .bytes = bytes, .kind = is_page ? KIND_VIRTUAL : KIND_LINEAR,
                      .device = device, .context = 0, .launches = launches, .allocator = ALLOCATOR_PYTORCH),
               NO_TEXT);
    if (is_page) { // whose handle isn't known, so it lasts for as long as its mapping
        log_locked(0, FIELDS(MAP, .address = address, .bytes = bytes, .id = id), NO_TEXT);
        log_locked(0, FIELDS(FREE, .id = id, .launches = launches), NO_TEXT);
    }
    log_locked(
        0,
        FIELDS(SEGMENT, .address = address, .bytes = bytes, .device = device, .stream = stream, .pool = pool),
        NO_TEXT);
}

// The lock keeps the program's own events out of the list.
static void log_tensors(const char *line) {
    word allocated[MAX_DEVICES] = {0}, reserved[MAX_DEVICES] = {0};
    if (!*line || !log_lock())
        return;
    log_locked(0, FIELDS(EARLIER, .listed = false), NO_TEXT);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        if (*line == 'A') {
            log_locked(0, EVENT_SETTINGS, NULL, 0, line + 2, end - line - 2);
            continue;
        }
        char *at = (char *)line + 1;
        word address = strtoull(at, &at, 10), bytes = strtoull(at, &at, 10), device = strtoull(at, &at, 10);
        word stream = strtoull(at, &at, 10), pool = strtoull(at, &at, 10), requested = strtoull(at, &at, 10);
        if (device >= MAX_DEVICES)
            continue;
        if (*line != 'T') {
            reserved[device] += bytes;
            log_segment(address, bytes, device, stream, pool, *line == 'P');
        }
        word change = *line == 'T' ? bytes : 0; // a segment's has only the totals
        log_locked(0,
                   FIELDS(TENSOR, .address = change ? address : 0, .change = change,
                          .allocated_bytes = allocated[device] += change, .reserved_bytes = reserved[device],
                          .device = device, .launches = launches_so_far(), .allocator = ALLOCATOR_PYTORCH,
                          .requested_bytes = requested, .stream = stream, .pool = pool),
                   NO_TEXT);
    }
    log_locked(0, FIELDS(EARLIER, .listed = true), NO_TEXT);
    log_unlock();
}

void list_earlier_tensors(void) {
    static const question tensors = {"answer(tensors)", log_tensors};
    if (!ask(&tensors, 3))
        log_note("Python was busy, so the tensors from before gpumem attached weren't listed.");
}

static void log_cells(const char *line) {
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        char *file;
        word number = strtoull(line, &file, 10);
        if (*file++ == ' ')
            log_event(0, FIELDS(CELL, .number = number), file, end - file);
    }
}

void list_cells(void) {
    static const question cells = {"answer(cells)", log_cells};
    ask(&cells, 1);
}
