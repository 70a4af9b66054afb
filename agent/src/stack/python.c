// Reads the calling thread's Python frames straight from the interpreter's memory.
//
// Hooks run under PyTorch's allocator lock, so taking the GIL could deadlock. It isn't needed: a thread's own
// frames hold still while it is here. A layout is trusted only after reads that can't fault have confirmed
// it.
#include "stack.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { NONE = -1, TYPE_AT = 8, LENGTH_AT = 16, STRING_STATE_AT = 32, FIRST_MINOR = 9 };
// A walk has this many steps for each frame that it may list, since some frames aren't listed.
enum { STEPS_PER_FRAME = 4 };

// Byte offsets in 64-bit CPython.
static const struct layout {
    int frame, then;                          // in the thread state, and in what that points to
    int previous, code, instruction, owner;   // in a frame
    int filename, name, first_line, bytecode; // in a code object
    int ascii;                                // in a string
} layouts[] = {
    {24, NONE, 24, 32, 104, NONE, 104, 112, 40, NONE, 48}, // 3.9
    {24, NONE, 24, 32, 96, NONE, 104, 112, 40, NONE, 48},  // 3.10
    {56, 8, 48, 32, 56, 69, 112, 120, 72, 184, 48},        // 3.11
    {56, 0, 8, 0, 56, 70, 112, 120, 68, 192, 40},          // 3.12
    {72, NONE, 8, 0, 56, 70, 112, 120, 68, 200, 40},       // 3.13
    {72, NONE, 8, 0, 56, 74, 112, 120, 68, 208, 40},       // 3.14
    {72, NONE, 8, 0, 56, 74, 112, 120, 68, 208, 40},       // 3.15
};

enum { UNSOUGHT, BUSY, UNCONFIRMED, CONFIRMED, UNUSABLE };
static _Atomic int trust;
static struct layout layout;
static int minor;
static const char *(*thread_state)(void);
static int (*line_at)(const void *, int), (*is_running)(void), (*is_finalizing)(void);
static word code_type, string_type;

static int give_up(const char *reason) {
    char text[160];
    snprintf(text, sizeof text, "Python 3.%d %s, so stacks are native only.", minor, reason);
    log_note(text);
    return UNUSABLE;
}

static OUT_OF_LINE int find_interpreter(void) {
    const char *(*version)(void) = find_symbol(RTLD_DEFAULT, "Py_GetVersion");
    if (!version)
        return UNUSABLE;
    thread_state = find_symbol(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    line_at = find_symbol(RTLD_DEFAULT, "PyCode_Addr2Line");
    is_running = find_symbol(RTLD_DEFAULT, "Py_IsInitialized");
    code_type = (word)find_symbol(RTLD_DEFAULT, "PyCode_Type");
    string_type = (word)find_symbol(RTLD_DEFAULT, "PyUnicode_Type");
    const char *text = version();
    minor = strncmp(text, "3.", 2) == 0 ? atoi(text + 2) : 0;
    is_finalizing = find_symbol(RTLD_DEFAULT, minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    if (minor < FIRST_MINOR || minor >= FIRST_MINOR + (int)COUNT(layouts) || strstr(text, "free-threading") ||
        !thread_state || !line_at || !is_running || !is_finalizing || !code_type || !string_type)
        return give_up("is a version or a build whose layout isn't known");
    layout = layouts[minor - FIRST_MINOR];
    return UNCONFIRMED;
}

typedef word reader(word address);

static word read_plainly(word address) {
    word value;
    memcpy(&value, (void *)address, sizeof value);
    return value;
}

// The kernel does the reading, so a bad address gives UNKNOWN, which is itself a bad address.
OUT_OF_LINE word read_safely(word address) {
    UNCANCELLABLE;
    word value = UNKNOWN;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) == 0) {
        if (write(ends[1], (void *)address, sizeof value) == sizeof value)
            (void)!read(ends[0], &value, sizeof value);
        close(ends[0]);
        close(ends[1]);
    }
    return value;
}

// What exec runs always has one name and one first line, and often the addresses of what it last ran. So it
// is known by its file name's length and the start of its table of lines.
static word module_digest(word code, word filename, reader *get) {
    enum { BYTES_DATA_AT = 32, DIGESTED = 64 };
    word lines = get(code + layout.name + (minor < 11 ? 8 : 16)), length = get(lines + LENGTH_AT);
    word digest = mix(get(filename + LENGTH_AT), length);
    for (word at = 0; at < length && at < DIGESTED; at += sizeof(word))
        digest = mix(digest, get(lines + BYTES_DATA_AT + at));
    return digest;
}

// A code object's address is reused after it goes, so more than that identifies a frame.
static inline word identity_of(word code, word instruction, reader *get) {
    word filename = get(code + layout.filename);
    uint32_t first_line = get(code + layout.first_line);
    word identity = mix(mix(code, filename), get(code + layout.name)) ^ (instruction << 32 | first_line);
    return first_line <= 1 ? mix(identity, module_digest(code, filename, get)) : identity;
}

static inline word innermost_frame(word thread, reader *get) {
    word frame = get(thread + layout.frame);
    return frame && layout.then != NONE ? get(frame + layout.then) : frame;
}

// The interpreter makes these for itself, each time that it is called from C.
static inline bool is_entry_frame(word frame, reader *get) {
    return minor >= 12 && (uint8_t)get(frame + layout.owner) >= 3;
}

// This checks what __init__ returned, and appears only once the interpreter has specialized the call.
static inline bool is_trampoline(word code, reader *get) {
    return get(code + layout.filename) == get(code + layout.name) && minor >= 13;
}

// Returns 0 if the layout doesn't hold.
static inline word code_of(word frame, reader *get) {
    word code = get(frame + layout.code) & ~7ull;
    return code && get(code + TYPE_AT) == code_type ? code : 0;
}

// Returns how many frames it listed, or NONE if the layout doesn't hold.
static int walk(word thread, python_frame *frames, int room, reader *get) {
    word frame = innermost_frame(thread, get);
    int count = 0;
    for (int steps = 0; frame && count < room && steps < STEPS_PER_FRAME * room;
         frame = get(frame + layout.previous), steps++) {
        if (frame == UNKNOWN)
            return NONE;
        if (is_entry_frame(frame, get))
            continue;
        word code = code_of(frame, get), instruction = get(frame + layout.instruction);
        if (!code)
            return NONE;
        word filename = get(code + layout.filename), name = get(code + layout.name);
        int64_t offset = layout.bytecode == NONE ? (int64_t)(int)instruction * (minor == 10 ? 2 : 1)
                                                 : (int64_t)(instruction - code - layout.bytecode);
        if (layout.bytecode != NONE && (offset < -2 || offset > 2 * (int64_t)get(code + LENGTH_AT)))
            return NONE;
        if (is_trampoline(code, get))
            continue;
        if (get == read_safely &&
            (get(filename + TYPE_AT) != string_type || get(name + TYPE_AT) != string_type))
            return NONE;
        frames[count++] =
            (python_frame){(const char *)code, offset, mix(0, identity_of(code, instruction, get))};
    }
    return count;
}

// Returns whether the layout can be trusted now.
static OUT_OF_LINE bool confirm(void) {
    if (trust == UNSOUGHT && atomic_compare_exchange_strong(&trust, &(int){UNSOUGHT}, BUSY))
        trust = find_interpreter();
    word thread = trust == UNCONFIRMED && is_running() && !is_finalizing() ? (word)thread_state() : 0;
    python_frame frames[8];
    int count = thread ? walk(thread, frames, COUNT(frames), read_safely) : 0;
    if (count != 0)
        trust = count > 0 ? CONFIRMED : give_up("doesn't have the expected layout");
    return trust == CONFIRMED;
}

// Returns the calling thread's state if it can be read, or else 0.
static inline word readable_thread(void) {
    bool trusted = trust == CONFIRMED || (trust != UNUSABLE && confirm());
    return trusted && !is_finalizing() ? (word)thread_state() : 0;
}

int python_minor(void) { return trust == CONFIRMED && !is_finalizing() ? minor : 0; }

size_t python_frames(python_frame frames[MAX_PYTHON]) {
    word thread = readable_thread();
    int count = thread ? walk(thread, frames, MAX_PYTHON, read_plainly) : 0;
    return count > 0 ? count : 0;
}

static OUT_OF_LINE word digest_afresh(void) {
    python_frame frames[MAX_PYTHON];
    word digest = 0;
    for (size_t i = python_frames(frames); i-- > 0;)
        digest = mix(digest, frames[i].identity);
    return digest;
}

// The last stack that was digested, outermost first. The next shares most of it, and so needn't read those
// frames' code objects, which lie far apart, and can fetch the frames themselves all at once. In
// BenchmarkTensorEvents this saves 300 ns. One thread at a time uses it.
static struct {
    _Atomic bool busy;
    int depth;
    word frames[MAX_PYTHON]; // innermost first
    struct level {
        word code, instruction; // code is 0 if the frame must be read again
        word digest;            // of this frame and those outside it
    } levels[MAX_PYTHON];
} last;

// Returns whether the frames all fitted.
static inline bool list_frames(word frame) {
    const word previous_at = layout.previous, instruction_at = layout.instruction;
    for (int i = 0, known = last.depth; i < known; i++) {
        __builtin_prefetch((void *)(last.frames[i] + previous_at));
        __builtin_prefetch((void *)(last.frames[i] + instruction_at));
        __builtin_prefetch(&last.levels[i]);
    }
    int depth = 0;
    for (; frame && depth < MAX_PYTHON; frame = read_plainly(frame + previous_at))
        last.frames[depth++] = frame;
    last.depth = depth;
    return !frame;
}

// It must take just the frames that walk lists, or one stack would get two numbers.
static inline word digest_listed(void) {
    reader *const get = read_plainly;
    const word *frame = last.frames + last.depth;
    struct level *l = last.levels;
    word digest = 0;
    for (; frame > last.frames; frame--, l++) {
        bool same = l->code == get(frame[-1] + layout.code) && l->code &&
                    l->instruction == get(frame[-1] + layout.instruction);
        if (!same)
            break;
        digest = l->digest;
    }
    for (; frame > last.frames; frame--, l++) {
        *l = (struct level){get(frame[-1] + layout.code), get(frame[-1] + layout.instruction), digest};
        if (is_entry_frame(frame[-1], get))
            continue;
        word code = code_of(frame[-1], get);
        if (!code) {
            l->code = 0;
            return 0;
        }
        if (is_trampoline(code, get))
            continue;
        // What exec runs often has the address of what it last ran. The outermost frame is the script's own.
        if (digest && (uint32_t)get(code + layout.first_line) <= 1)
            l->code = 0;
        l->digest = digest = mix(digest, mix(0, identity_of(code, l->instruction, get)));
    }
    if (l < last.levels + MAX_PYTHON)
        l->code = 0;
    return digest;
}

word python_digest(void) {
    word thread = readable_thread(), frame = thread ? innermost_frame(thread, read_plainly) : 0;
    if (!frame)
        return 0;
    if (atomic_exchange_explicit(&last.busy, true, memory_order_acquire))
        return digest_afresh();
    word digest = list_frames(frame) ? digest_listed() : digest_afresh();
    atomic_store_explicit(&last.busy, false, memory_order_release);
    return digest;
}

// Appends a str as UTF-8. The interpreter's own conversion would allocate, which needs the GIL.
static char *append_string(char *out, const char *end, const char *string) {
    enum { COMPACT = 1 << 5, ASCII = 1 << 6, UTF8_FIELDS = 16, WIDE_LENGTH = 8 };
    uint32_t bits = read_plainly((word)string + STRING_STATE_AT);
    size_t width = bits >> 2 & 7, length = bits & COMPACT ? read_plainly((word)string + LENGTH_AT) : 0;
    const char *data =
        string + layout.ascii + (bits & ASCII ? 0 : UTF8_FIELDS + (minor < 12 ? WIDE_LENGTH : 0));
    for (size_t i = 0; i < length && width <= 4; i++) {
        uint32_t point = 0;
        memcpy(&point, data + i * width, width);
        if (!append_utf8(&out, end, point))
            break;
    }
    return out;
}

void python_describe(python_frame frame, word id) {
    char text[2048];
    char *end = append_string(text, text + 1536, *(char **)(frame.code + layout.filename));
    *end++ = 0;
    const char *const *names = (const char *const *)(frame.code + layout.name);
    end = append_string(end, text + 1792, names[0]);
    if (minor >= 11 && names[1] != names[0]) { // co_qualname follows co_name
        *end++ = 0;
        end = append_string(end, text + sizeof text, names[1]);
    }
    log_locked(0, FIELDS(PYTHON_FRAME, .id = id, .line = line_at(frame.code, frame.offset)), text,
               end - text);
}
