// Puts the wrappers between the program and the libraries that the agent watches.
//
// The agent exports none of the drivers' names, because an export would also capture a variable, a stub or a
// weak reference of that name. Instead, as such a library is loaded, the loader is given a copy of its symbol
// table that leads to the wrappers, and what is already bound to it is bound again. So a reference reaches a
// wrapper exactly when it would have reached that library's function.
#include "module.h"
#include <dlfcn.h>
#include <sys/mman.h>

#if defined(__x86_64__)
enum { ABSOLUTE = R_X86_64_64, DATA_SLOT = R_X86_64_GLOB_DAT, CALL_SLOT = R_X86_64_JUMP_SLOT };
#else
enum { ABSOLUTE = R_AARCH64_ABS64, DATA_SLOT = R_AARCH64_GLOB_DAT, CALL_SLOT = R_AARCH64_JUMP_SLOT };
#endif

enum { MAX_COPIES = 4 };

// The loaded copies of each of agent.libraries. The hooks lead to the first.
static struct watched {
    struct copy {
        module module; // with its own symbols
        Elf64_Sym *redirected;
        size_t symbol_count;
        word entry; // what its dynamic section now holds, and a reloaded one doesn't
        bool present;
    } copies[MAX_COPIES];
    _Atomic size_t count;
} libraries[LIBRARY_COUNT];

static library *library_of(const struct watched *w) { return agent.libraries[w - libraries]; }

static const module *first_copy(const library *l) {
    for (const struct watched *w = libraries; w < libraries + COUNT(libraries); w++)
        if (library_of(w) == l && w->count > 0)
            return &w->copies[0].module;
    return NULL;
}

void *library_function(const library *l, const char *symbol) {
    const module *m = first_copy(l);
    return m ? module_function(m, symbol) : NULL;
}

hook *hook_for(const char *symbol) {
    for (size_t i = 0; symbol && i < LIBRARY_COUNT; i++) {
        const library *l = agent.libraries[i];
        if (strncmp(symbol, l->hooks->symbol, 2) != 0)
            continue; // a library's names all start alike
        for (hook *h = l->hooks; h < l->hooks + l->hook_count; h++)
            if (strcmp(symbol, h->symbol) == 0)
                return h;
    }
    return NULL;
}

static hook *hook_in(const struct watched *w, const char *symbol) {
    hook *h = hook_for(symbol);
    return h && h->library == library_of(w) && h->real ? h : NULL;
}

static void bind_hooks(const struct watched *w) {
    const library *l = library_of(w);
    for (hook *h = l->hooks; h < l->hooks + l->hook_count; h++)
        h->real = library_function(l, h->symbol);
}

static struct copy *copy_in(const module *m) {
    for (struct watched *w = libraries; w < libraries + COUNT(libraries); w++)
        for (struct copy *c = w->copies; c < w->copies + w->count; c++)
            if (c->module.symbols_entry == m->symbols_entry && c->entry == m->symbols_entry->d_un.d_ptr)
                return c;
    return NULL;
}

static _Atomic bool failed;

// One that hasn't is a watched library, whose calls to itself are its own affair.
static bool has_own_symbols(const module *m) {
    return (word)m->symbols >= m->start && (word)m->symbols < m->end;
}

typedef struct {
    const struct watched *library;
    const module *to;
} binding;

static int rebind(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    const binding *b = argument;
    module m;
    if (!module_read(&m, info) || !has_own_symbols(&m))
        return 0;
    for (size_t table = 0; table < COUNT(m.relocations); table++)
        for (size_t i = 0; i < m.relocations[table].count; i++) {
            const Elf64_Rela *r = &m.relocations[table].first[i];
            word type = ELF64_R_TYPE(r->r_info), *slot = (word *)(m.bias + r->r_offset);
            if ((type != ABSOLUTE && type != DATA_SLOT && type != CALL_SLOT) || (word)slot % sizeof *slot ||
                *slot < b->to->start || *slot >= b->to->end)
                continue;
            hook *h = hook_in(b->library, m.strings + m.symbols[ELF64_R_SYM(r->r_info)].st_name);
            if (h && *slot == (word)module_function(b->to, h->symbol))
                failed |= !module_write(&m, slot, (word)h->wrapper);
        }
    return 0;
}

static void redirect(struct watched *w, const module *m) {
    size_t count = module_symbol_count(m);
    Elf64_Sym *symbols = map_memory(count * sizeof *symbols);
    if (!symbols) {
        failed = true;
        return;
    }
    memcpy(symbols, m->symbols, count * sizeof *symbols);
    word *entry = &m->symbols_entry->d_un.d_ptr, moved = *entry + (word)symbols - (word)m->symbols;
    w->copies[w->count] = (struct copy){*m, symbols, count, moved, true};
    w->count++;
    bind_hooks(w);
    for (Elf64_Sym *s = symbols; s < symbols + count; s++) {
        hook *h = is_function(s) ? hook_in(w, m->strings + s->st_name) : NULL;
        if (h)
            s->st_value = (word)h->wrapper - m->bias;
    }
    failed |= !module_write(m, entry, moved);
    dl_iterate_phdr(rebind, &(binding){w, m});
}

static int mark_present(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    module m;
    struct copy *c = module_read(&m, info) ? copy_in(&m) : NULL;
    if (c)
        c->present = true;
    return 0;
}

static void forget_unloaded(void) {
    for (struct watched *w = libraries; w < libraries + COUNT(libraries); w++)
        for (size_t i = 0; i < w->count; i++)
            w->copies[i].present = false;
    dl_iterate_phdr(mark_present, NULL);
    for (struct watched *w = libraries; w < libraries + COUNT(libraries); w++)
        for (size_t i = w->count; i-- > 0;) {
            struct copy gone = w->copies[i];
            if (gone.present)
                continue;
            w->copies[i] = w->copies[--w->count];
            bind_hooks(w);
            munmap(gone.redirected, gone.symbol_count * sizeof *gone.redirected);
        }
}

static bool wants(const struct watched *w, const module *m, bool by_name) {
    const library *l = library_of(w);
    // One that serves without the name may be a stub, which would call the named one's wrappers for ever.
    bool has_room =
        w->count == 0 || (by_name && w->count < l->most_copies && module_is(first_copy(l), l->name));
    return has_room && (by_name ? module_is(m, l->name) : l->any_name) &&
           (!l->folder || strstr(m->path, l->folder)) && (!l->key || module_function(m, l->key));
}

static bool is_agent(const module *m) { return (word)libraries >= m->start && (word)libraries < m->end; }

static int adopt(struct dl_phdr_info *info, size_t size, void *by_name) {
    (void)size;
    module m;
    if (!info->dlpi_name[0] || !module_read(&m, info) || !has_own_symbols(&m) || is_agent(&m))
        return 0;
    if (*(bool *)by_name)
        agent.visit(&m);
    for (struct watched *w = libraries; w < libraries + COUNT(libraries); w++)
        if (wants(w, &m, *(bool *)by_name)) {
            redirect(w, &m);
            break;
        }
    return 0;
}

// How often the loader has added a module, and taken one away.
typedef struct {
    word adds, subs;
} changes;

static int count_changes(struct dl_phdr_info *info, size_t size, void *now) {
    (void)size;
    *(changes *)now = (changes){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

static _Atomic word adds_handled, subs_handled;

// It runs as one callback, so that the loader's lock keeps the list still and other threads out.
static int update(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    const changes *finished = argument;
    if (info->dlpi_adds != finished->adds)
        return 1; // another thread is loading one
    if (info->dlpi_subs != subs_handled)
        forget_unloaded();
    if (info->dlpi_adds != adds_handled) {
        dl_iterate_phdr(adopt, &(bool){true});
        dl_iterate_phdr(adopt, &(bool){false});
    }
    adds_handled = info->dlpi_adds;
    subs_handled = info->dlpi_subs;
    return 1;
}

bool modules_are_known(void) {
    changes now;
    return each_module(count_changes, &now) && now.adds == adds_handled && now.subs == subs_handled;
}

void interpose(void) {
    enum { MAX_TRIES = 100 };
    int error_number = errno;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        changes now;
        if (!each_module(count_changes, &now) || (now.adds == adds_handled && now.subs == subs_handled))
            break;
        await_loading();
        each_module(update, &now);
    }
    for (const struct watched *w = libraries; w < libraries + COUNT(libraries); w++)
        if (w->count > 0 && library_of(w)->is_driver)
            log_status(STATUS_DRIVER);
    if (failed)
        log_status(STATUS_LOST);
    errno = error_number;
}

static int visit(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    module m;
    if (module_read(&m, info) && has_own_symbols(&m))
        agent.visit(&m);
    return 0;
}

void revisit(void) { each_module(visit, NULL); }

void hold_library(library *l) {
    if (l->held)
        return;
    interpose(); // the copy whose functions the hooks lead to may have gone
    if (first_copy(l))
        open_library(first_copy(l)->path, RTLD_NOLOAD);
    l->held = true;
}

// Each library's start-up code calls this if it is defined, before any constructor, and once all that is
// being loaded has been relocated. A program built for gprof has its own, which leaves the constructor and
// dlsym.
EXPORT void __gmon_start__(void) {
    loader_is_sound();
    interpose();
}
