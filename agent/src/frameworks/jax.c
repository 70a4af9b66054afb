// JAX's arrays. JAX reaches its GPU plug-in through a table of functions, and is given a copy that leads
// here.
//
// Asking for a buffer's address may wait for the device, so an array is known by its handle.
#include "frameworks.h"
#include "pjrt_abi.h"

static const pjrt_table *real;

// A plug-in may write more than is known here, and takes a struct that is larger than its own.
typedef struct {
    word at[64];
} answer;

static void destroy_error(void *error) {
    if (error)
        real->slots[ERROR_DESTROY]((answer){{sizeof(answer), 0, (word)error}}.at);
}

static bool ask(enum pjrt_slot slot, word subject, answer *a) {
    *a = (answer){{sizeof *a, 0, subject}};
    void *error = real->slots[slot](a->at);
    destroy_error(error);
    return !error;
}

// PJRT's devices, by CUDA's ordinal, and the highest total that has been logged for each.
static _Atomic word handles[MAX_DEVICES], peaks[MAX_DEVICES];

// Returns NO_DEVICE for the host's memory, and where there is no pool, as with the platform allocator.
static int look_up_device(word buffer, word memory) {
    answer kind, device, id, stats;
    bool pooled = ask(MEMORY_KIND, memory, &kind) && kind.at[TEXT_BYTES] == strlen("device") &&
                  memcmp((char *)kind.at[ANSWER], "device", strlen("device")) == 0 &&
                  ask(BUFFER_DEVICE, buffer, &device) && ask(DEVICE_HARDWARE_ID, device.at[ANSWER], &id) &&
                  (unsigned)id.at[ANSWER] < MAX_DEVICES &&
                  ask(DEVICE_MEMORY_STATS, device.at[ANSWER], &stats);
    if (!pooled)
        return NO_DEVICE;
    int ordinal = id.at[ANSWER];
    if (atomic_exchange(&handles[ordinal], device.at[ANSWER]) != device.at[ANSWER] &&
        (uint8_t)stats.at[STATS_LIMIT + 1])
        LOG(POOL_LIMIT, 0, .device = ordinal, .allocator = ALLOCATOR_JAX, .bytes = stats.at[STATS_LIMIT]);
    return ordinal;
}

// The latest memory is remembered only within one call, because its client may go.
typedef struct {
    word memory;
    int device;
} place;

static void log_buffer(word buffer, uint32_t stack, place *latest) {
    answer a;
    if (!buffer || !ask(BUFFER_MEMORY, buffer, &a))
        return;
    if (a.at[ANSWER] != latest->memory)
        *latest = (place){a.at[ANSWER], look_up_device(buffer, a.at[ANSWER])};
    if (latest->device != NO_DEVICE && ask(BUFFER_BYTES, buffer, &a))
        array_made(ALLOCATOR_JAX, latest->device, buffer, buffer | HANDLE_BIT, a.at[ANSWER], stack);
}

// Reads "30.85GiB" or "1024 bytes", whatever the locale.
static word size_after(const char *text, const char *lead) {
    const char *at = strstr(text, lead);
    if (!at)
        return UNKNOWN;
    char *end;
    double number = strtoull(at + strlen(lead), &end, 10), place_value = 1;
    for (end += *end == '.'; *end >= '0' && *end <= '9'; end++)
        number += (*end - '0') * (place_value /= 10);
    const char *units = "KMGT", *unit = *end ? strchr(units, *end) : NULL;
    number *= unit ? 1ull << 10 * (unit - units + 1) : 1;
    return number >= 1 && number < 1e18 ? (word)number : UNKNOWN;
}

static bool is_out_of_memory(void *error) {
    answer a;
    return error && ask(ERROR_GET_CODE, (word)error, &a) && (int)a.at[ANSWER] == PJRT_RESOURCE_EXHAUSTED;
}

// The error doesn't name its device, so the fullest is taken.
static void log_error(void *error) {
    if (!is_out_of_memory(error))
        return;
    char text[512] = "";
    answer a = {{sizeof a, 0, (word)error}};
    real->slots[ERROR_MESSAGE](a.at); // which returns nothing
    if (a.at[ANSWER])
        memcpy(text, (char *)a.at[ANSWER],
               a.at[TEXT_BYTES] < sizeof text ? a.at[TEXT_BYTES] : sizeof text - 1);
    int device = 0;
    for (int other = 0; other < MAX_DEVICES; other++)
        if (array_bytes(ALLOCATOR_JAX, other) > array_bytes(ALLOCATOR_JAX, device))
            device = other;
    word bytes = size_after(text, "to allocate ");
    bytes = bytes != UNKNOWN ? bytes : size_after(text, "request for ");
    log_failure(
        (failure){"JAX", "", CUDA_OUT_OF_MEMORY, device, CAUSE_TENSOR, bytes, UNKNOWN, UNKNOWN, UNKNOWN, 0});
}

static void *make(enum pjrt_slot slot, word *arguments, int made_at) {
    void *error = real->slots[slot](arguments);
    UNCANCELLABLE;
    int error_number;
    if (enter(&error_number)) {
        if (error)
            log_error(error);
        else if (arguments[0] > made_at * sizeof(word))
            log_buffer(arguments[made_at], array_stack(), &(place){0, NO_DEVICE});
        leave(error_number);
    }
    return error;
}

static void *from_host(word *a) { return make(BUFFER_FROM_HOST, a, MADE_FROM_HOST); }
static void *copy_to_device(word *a) { return make(BUFFER_COPY_TO_DEVICE, a, MADE_BY_COPY); }
static void *copy_to_memory(word *a) { return make(BUFFER_COPY_TO_MEMORY, a, MADE_BY_COPY); }
static void *retrieve(word *a) { return make(TRANSFER_RETRIEVE_BUFFER, a, MADE_BY_COPY); }
static void *uninitialized(word *a) { return make(BUFFER_UNINITIALIZED, a, MADE_UNINITIALIZED); }

static void *unmake(enum pjrt_slot slot, word *arguments) {
    int error_number;
    if (arguments[SUBJECT] && enter(&error_number)) {
        array_freed(ALLOCATOR_JAX, arguments[SUBJECT]);
        leave(error_number);
    }
    return real->slots[slot](arguments);
}

static void *destroy_buffer(word *a) { return unmake(BUFFER_DESTROY, a); }
static void *delete_buffer(word *a) { return unmake(BUFFER_DELETE, a); }

// What is known of a compiled function, packed in a word that is never 0.
typedef union {
    word packed;
    struct {
        word known : 1, donates : 1, outputs : 20, temporary_kib : 42;
    };
} compiled;

static pthread_mutex_t functions_lock = PTHREAD_MUTEX_INITIALIZER;
static table functions;

static compiled compiled_of(word loaded) {
    pthread_mutex_lock(&functions_lock);
    compiled c = {table_get(&functions, loaded)};
    pthread_mutex_unlock(&functions_lock);
    answer a;
    if (c.known || !ask(LOADED_GET_EXECUTABLE, loaded, &a))
        return c;
    word executable = a.at[ANSWER];
    c.known = true;
    c.outputs = ask(EXECUTABLE_OUTPUTS, executable, &a) && a.at[ANSWER] >> 20 == 0 ? a.at[ANSWER] : 0;
    bool has_stats = ask(EXECUTABLE_MEMORY_STATS, executable, &a);
    c.donates = !has_stats || a.at[COMPILED_ALIASED] > 0;
    c.temporary_kib = has_stats ? a.at[COMPILED_TEMPORARY] >> 10 : 0;
    ask(EXECUTABLE_DESTROY, executable, &a);
    pthread_mutex_lock(&functions_lock);
    table_put(&functions, loaded, c.packed);
    pthread_mutex_unlock(&functions_lock);
    return c;
}

static void *destroy_function(word *arguments) {
    int error_number;
    if (arguments[SUBJECT] && enter(&error_number)) {
        pthread_mutex_lock(&functions_lock);
        table_remove(&functions, arguments[SUBJECT]);
        pthread_mutex_unlock(&functions_lock);
        leave(error_number);
    }
    return real->slots[LOADED_DESTROY](arguments);
}

// Temporaries live only within a call. If the pool's own peak has gone higher still, the rest is logged too.
static void log_temporaries(int device, word bytes, uint32_t stack) {
    const word temporaries = HANDLE_BIT | HANDLE_TEMPORARIES | device << 8,
               overhead = HANDLE_BIT | HANDLE_OVERHEAD | device << 8;
    array_made(ALLOCATOR_JAX, device, temporaries, temporaries, bytes, stack);
    word total = array_bytes(ALLOCATOR_JAX, device);
    answer a;
    word peak =
        ask(DEVICE_MEMORY_STATS, handles[device], &a) && (uint8_t)a.at[STATS_PEAK + 1] ? a.at[STATS_PEAK] : 0;
    if (peak > peaks[device] && peak > total)
        array_made(ALLOCATOR_JAX, device, overhead, overhead, peak - total, stack);
    peaks[device] = peak;
    array_freed(ALLOCATOR_JAX, overhead);
    array_freed(ALLOCATOR_JAX, temporaries);
}

// Returns the error that a buffer has in place of a value, to be destroyed, or NULL. It never waits.
static void *error_in(word buffer) {
    answer a;
    if (!buffer || !ask(BUFFER_READY_EVENT, buffer, &a))
        return NULL;
    word event = a.at[ANSWER];
    bool ready = ask(EVENT_IS_READY, event, &a) && (uint8_t)a.at[ANSWER];
    void *error = ready ? real->slots[EVENT_ERROR](a.at) : NULL;
    ask(EVENT_DESTROY, event, &a);
    return error;
}

// A call that runs out may still succeed, and leave the error in its outputs. All that is computed from them
// inherits it, so it is logged only where no input had it.
static bool failed_late(word output, const word *inputs, word count) {
    void *error = error_in(output);
    bool failed = is_out_of_memory(error), inherited = false;
    for (word i = 0; failed && !inherited && i < count; i++) {
        void *earlier = error_in(inputs[i]);
        inherited = is_out_of_memory(earlier);
        destroy_error(earlier);
    }
    if (failed && !inherited)
        log_error(error);
    destroy_error(error);
    return failed;
}

static void log_execution(const word *arguments) {
    compiled c = compiled_of(arguments[SUBJECT]);
    word *const *inputs = (void *)arguments[EXECUTE_ARGUMENTS], *const *outputs =
                                                                    (void *)arguments[EXECUTE_OUTPUTS];
    uint32_t stack = array_stack();
    for (word d = 0; d < arguments[EXECUTE_DEVICES]; d++) {
        answer a;
        bool failed = c.outputs && failed_late(outputs[d][0], inputs[d], arguments[EXECUTE_ARGUMENT_COUNT]);
        for (word i = 0; c.donates && i < arguments[EXECUTE_ARGUMENT_COUNT]; i++)
            if (ask(BUFFER_IS_DELETED, inputs[d][i], &a) && (uint8_t)a.at[ANSWER])
                array_freed(ALLOCATOR_JAX, inputs[d][i]);
        place latest = {0, NO_DEVICE};
        for (word i = 0; !failed && i < c.outputs; i++)
            log_buffer(outputs[d][i], stack, &latest);
        if (latest.device != NO_DEVICE)
            log_temporaries(latest.device, (word)c.temporary_kib << 10, stack);
    }
}

static void *execute(word *arguments) {
    void *error = real->slots[LOADED_EXECUTE](arguments);
    UNCANCELLABLE;
    int error_number;
    if (enter(&error_number)) {
        if (error)
            log_error(error);
        else
            log_execution(arguments);
        leave(error_number);
    }
    return error;
}

static bool has_slot(const pjrt_table *t, enum pjrt_slot slot) {
    return t->bytes >= sizeof *t + (slot + 1) * sizeof *t->slots && t->slots[slot];
}

// Returns NULL for a version that isn't known.
static const pjrt_table *wrap(const pjrt_table *given) {
    static pjrt_function *const wrappers[] = {
        [BUFFER_FROM_HOST] = from_host,
        [BUFFER_COPY_TO_DEVICE] = copy_to_device,
        [BUFFER_COPY_TO_MEMORY] = copy_to_memory,
        [TRANSFER_RETRIEVE_BUFFER] = retrieve,
        [BUFFER_UNINITIALIZED] = uninitialized,
        [BUFFER_DESTROY] = destroy_buffer,
        [BUFFER_DELETE] = delete_buffer,
        [LOADED_DESTROY] = destroy_function,
        [LOADED_EXECUTE] = execute,
    };
    bool known =
        given->major == 0 && given->minor >= PJRT_FIRST_MINOR && has_slot(given, EXECUTABLE_MEMORY_STATS);
    pjrt_table *copy = known ? map_memory(given->bytes) : NULL;
    if (!copy)
        return NULL;
    real = given;
    memcpy(copy, given, given->bytes);
    for (size_t slot = 0; slot < COUNT(wrappers); slot++)
        if (wrappers[slot] && has_slot(given, slot))
            copy->slots[slot] = wrappers[slot];
    return copy;
}

static const pjrt_table *get_table(void);
static hook jax_hooks[] = {{"", "GetPjrtApi", get_table, .library = &jax_library}};
library jax_library = {"xla_cuda_plugin", "GetPjrtApi", .most_copies = 1, .hooks = jax_hooks,
                       .hook_count = 1};

static const pjrt_table *get_table(void) {
    static const pjrt_table *_Atomic wrapped;
    const pjrt_table *given = ((typeof(get_table) *)jax_hooks[0].real)();
    int error_number;
    if (given && !wrapped && !tensors_left_out && enter(&error_number)) {
        wrapped = log_wanted() && !attached ? wrap(given) : NULL;
        leave(error_number);
    }
    return wrapped && given == real ? wrapped : given;
}

void jax_forked(void) {
    functions_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    functions = (table){0};
}
