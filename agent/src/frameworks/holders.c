// trace --holders: now and then, has the program's Python run holders.py, and logs what that finds.
//
// A hook can't call Python, so it asks for a pending call. That stops the main thread between two bytecodes.
// The script runs on another thread while that one waits, because signal handlers, debuggers' hooks,
// torch.compile and PyTorch's modes all belong to the main thread, and would otherwise act on it.
#include "frameworks.h"

SCRIPT(holders);

bool holders_wanted;

static void log_holders(const char *lines) {
    while (*lines) {
        char *at, text[512];
        word address = strtoull(lines, &at, 10), nodes = strtoull(at, &at, 10), cycle = strtoull(at, &at, 10);
        lines = strchr(++at, '\n') + 1;
        size_t length = lines - 1 - at < (long)sizeof text ? (size_t)(lines - 1 - at) : sizeof text;
        memcpy(text, at, length);
        char *tab = memchr(text, '\t', length);
        if (tab)
            *tab = 0;
        log_event(0, FIELDS(HOLDER, .address = address, .graph_nodes = nodes, .cycle = cycle), text, length);
    }
}

static word started_ns, spent_ns;
static _Atomic bool asked;

static void log_survey(const char *text, void *start) {
    word nanos = now_ns() - *(word *)start;
    spent_ns += nanos;
    LOG(SURVEY, 0, .finished = text && text[0] == '1', .nanos = nanos);
    if (text) {
        log_holders(text + 2);
    } else {
        holders_wanted = false;
        log_note("--holders couldn't read this Python's objects, and has stopped.");
    }
}

static void *survey(void *whole_heap) {
    call_script(&holders_script, whole_heap ? "survey(True)" : "survey(False)", log_survey,
                &(word){now_ns()});
    return NULL;
}

static int pending_call(void *whole_heap) {
    UNCANCELLABLE;
    int error_number = errno;
    if (python_minor()) {
        pthread_t thread;
        void *state = python_api.save_thread();
        if (start_thread(&thread, survey, whole_heap))
            pthread_join(thread, NULL);
        python_api.restore_thread(state);
    }
    asked = false;
    errno = error_number;
    return 0;
}

// Surveys may take this long in all, and a two-hundredth of the run beside. One more may run over it.
static bool has_time(word allowance_ns) { return spent_ns < allowance_ns + (now_ns() - started_ns) / 200; }

static bool ask(word allowance_ns, bool whole_heap) {
    if (!python_minor() || !has_time(allowance_ns) || atomic_exchange(&asked, true))
        return false;
    asked = find_python_api() && python_api.add_pending_call(pending_call, (void *)whole_heap) == 0;
    return asked;
}

enum {
    EARLY_SEARCH_NS = 150000000,
    SEARCH_NS = 700000000,
    ALLOWANCE_NS = 1000000000,
    FAILURE_ALLOWANCE_NS = 1100000000,
};

// What holds a leak is often a function's local, which is gone by the end. So a survey comes at a new high,
// each time that the run has got a good deal longer, or the tensors a good deal larger.
// Searching the whole heap takes ten times as long as following the program's names. So that waits until the
// program repeats itself, as one that leaks does. A model's layers repeat too, but briefly, and must not use
// up the time before the loop has begun.
void holders_after_tensor(word allocated, bool new_stack) {
    enum { FIRST_COUNT = 32, LEAST_BETWEEN = 16, LONG_REPEAT = 1024 };
    static _Atomic word count, high, last_count, last_bytes, last_new;
    word number = ++count;
    if (new_stack)
        last_new = number;
    if (allocated <= high)
        return;
    high = allocated;
    bool due = number >= 3 * last_count || allocated >= 2 * last_bytes;
    if (!due || number < FIRST_COUNT || number < last_count + LEAST_BETWEEN)
        return;
    bool whole_heap = number >= last_new + LONG_REPEAT ? has_time(SEARCH_NS)
                                                       : number >= 2 * last_new && has_time(EARLY_SEARCH_NS);
    if (ask(ALLOWANCE_NS, whole_heap)) {
        last_count = number;
        last_bytes = allocated;
    }
}

void holders_after_failure(void) { ask(FAILURE_ALLOWANCE_NS, true); }

void holders_configure(void) {
    const char *setting = getenv("GPUMEM_HOLDERS");
    holders_wanted = setting && *setting == '1';
    if (holders_wanted)
        started_ns = now_ns();
}
