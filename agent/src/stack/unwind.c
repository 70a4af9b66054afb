// Walks the native stack by cached unwinding rules. Libraries have no frame pointers, libgcc's unwinder is
// ten times too slow, and libunwind would replace the program's exception handling.
//
// Only this thread's own stack is ever read, so a wrong rule gives a wrong frame and never a crash.
#include "stack.h"
#include <limits.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

// Without these, a walk in BenchmarkTensorEvents takes 30 µs and not 1.
// They are shared without a lock: a torn entry fails its check, which is the address xor the rule.
static struct entry {
    _Atomic word check, rule;
} rules[1 << 15];
static _Atomic word unloads;
static table modules_logged;
static _Atomic bool cached;

_Static_assert(sizeof(frame_rule) == sizeof(word), "a rule is stored in one word");

static void forget_rules(void) {
    for (size_t i = atomic_exchange(&cached, false) ? COUNT(rules) : 0; i-- > 0;)
        rules[i].check = rules[i].rule = 0;
}

void unwind_forked(void) {
    modules_logged = (table){0};
    forget_modules();
}

void forget_modules(void) {
    forget_rules();
    table_clear(&modules_logged);
}

typedef struct {
    word address, bias, start, end, unloads;
    const char *name;
    const uint8_t *eh_frame_header;
} search;

static int visit_module(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    search *s = argument;
    *s = (search){s->address, module->dlpi_addr, UINT64_MAX, 0, module->dlpi_subs, module->dlpi_name, NULL};
    for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
        word start = s->bias + p->p_vaddr;
        if (p->p_type == PT_GNU_EH_FRAME)
            s->eh_frame_header = (const uint8_t *)start;
        if (p->p_type == PT_LOAD) {
            s->start = start < s->start ? start : s->start;
            s->end = start + p->p_memsz > s->end ? start + p->p_memsz : s->end;
        }
    }
    return s->address >= s->start && s->address < s->end;
}

static bool is_logged(word key) {
    if (!log_lock())
        return true;
    bool logged = table_get(&modules_logged, key);
    log_unlock();
    return logged;
}

static void log_module(const search *s) {
    word key = mix(mix(s->start, s->end), (word)s->name) | 1;
    if (is_logged(key))
        return;
    const char *name = s->name[0] ? s->name : "/proc/self/exe";
    char path[PATH_MAX];
    struct stat file = {0};
    name = realpath(name, path) ? path : name; // it may call malloc, so not under the lock
    stat(name, &file);
    if (!log_lock())
        return;
    if (!table_get(&modules_logged, key) && table_put(&modules_logged, key, 1))
        log_locked(0,
                   FIELDS(MODULE, .bias = s->bias, .start = s->start, .end = s->end,
                          .file_bytes = file.st_size, .modified = file.st_mtime),
                   TEXT(name));
    log_unlock();
}

static frame_rule learn_rule(word address) {
    search s = {.address = address};
    if (!each_module(visit_module, &s))
        return (frame_rule){0};
    if (atomic_exchange(&unloads, s.unloads) != s.unloads)
        forget_rules(); // another library may now lie where one was
    log_module(&s);
    cached = true;
    return s.eh_frame_header ? cfi_rule(s.eh_frame_header, address) : (frame_rule){0};
}

static frame_rule rule_for(word address) {
    union {
        frame_rule rule;
        word bits;
    } found;
    struct entry *pair = &rules[mix(0, address) % COUNT(rules) & ~1ull];
    for (struct entry *e = pair; e < pair + 2; e++) {
        found.bits = atomic_load_explicit(&e->rule, memory_order_relaxed);
        if ((atomic_load_explicit(&e->check, memory_order_relaxed) ^ found.bits) == address)
            return found.rule;
    }
    found.rule = learn_rule(address);
    pair += pair[0].check != 0 && (pair[1].check == 0 || now_ns() >> 6 & 1);
    pair->rule = found.bits;
    pair->check = found.bits ^ address;
    return found.rule;
}

static THREAD_LOCAL word stack_low, stack_high;

static OUT_OF_LINE void find_stack(void) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t bytes = 1; // if unknown, a range that holds nothing
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &bytes);
        pthread_attr_destroy(&attributes);
    }
    stack_low = (word)low, stack_high = stack_low + bytes;
}

word stack_above(const word *frame) {
    if (!stack_high)
        find_stack();
    return (word)frame >= stack_low && (word)frame < stack_high ? stack_high - (word)frame : 0;
}

static bool load(word address, word above, word *value) {
    bool mine = address >= above && address <= stack_high - sizeof(word) && address % sizeof(word) == 0;
    *value = mine ? *(word *)address : 0;
    return mine;
}

OUT_OF_LINE size_t unwind(word addresses[MAX_NATIVE], const word *places[MAX_NATIVE]) {
    word pc, sp, fp;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %2\nmov %%rsp, %1\nlea 0(%%rip), %0" : "=a"(pc), "=c"(sp), "=d"(fp));
#else
    __asm__ volatile("mov %2, x29\nmov %1, sp\nadr %0, ." : "=&r"(pc), "=&r"(sp), "=&r"(fp));
#endif
    if (!stack_above((word *)sp))
        return 0; // a fiber's stack, whose end isn't known
    size_t count = 0;
    for (frame_rule rule = rule_for(pc); rule.known && count < MAX_NATIVE;) {
        word cfa = (rule.from_frame_pointer ? fp : sp) + rule.cfa_offset;
        if (cfa <= sp || !load(cfa + rule.return_at * 8, sp, &pc) ||
            (rule.frame_pointer_at && !load(cfa + rule.frame_pointer_at * 8, sp, &fp)))
            break;
#if defined(__aarch64__)
        pc &= (1ull << 48) - 1; // pointer authentication signs the high bits
#endif
        if (pc == 0)
            break;
        sp = cfa;
        places[count] = (word *)(cfa + rule.return_at * 8);
        addresses[count++] = pc - 1; // within the call, which may be its function's last instruction
        rule = rule_for(pc - 1);
    }
    return count;
}
