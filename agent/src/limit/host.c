// Bounds what a job spills. GPUMEM_SPILL is BYTES:FILE, and the job's processes count what they hold in that
// file.
#include "limit.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct spills {
    _Atomic word announced; // gpumem trace reads this
    struct share {
        _Atomic int pid;
        _Atomic word bytes;
    } shares[(TALLY_BYTES - sizeof(word)) / (2 * sizeof(word))];
} own_spills, *spills = &own_spills;

bool spilling;
static word most_bytes;
static struct share *_Atomic own;

void spill_configure(void) {
    const char *setting = getenv("GPUMEM_SPILL");
    char *rest = NULL;
    most_bytes = setting ? strtoull(setting, &rest, 10) : 0;
    spilling = most_bytes > 0 && *rest == ':';
    int fd = spilling ? open(rest + 1, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (fd < 0)
        return;
    struct stat file;
    if (fstat(fd, &file) == 0 && file.st_size == TALLY_BYTES) {
        void *shared = mmap(NULL, TALLY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        spills = shared == MAP_FAILED ? spills : shared;
    }
    close(fd);
}

void describe_spill(void) { log_locked(0, FIELDS(SPILL, .bytes = most_bytes), NO_TEXT); }

void spill_forked(void) { own = NULL; }

static bool has_ended(int pid) { return pid == 0 || (kill(pid, 0) != 0 && errno == ESRCH); }

static word held(void) {
    word bytes = 0;
    for (struct share *s = spills->shares; s < spills->shares + COUNT(spills->shares); s++)
        if (s->bytes && !has_ended(s->pid))
            bytes += s->bytes;
    return bytes;
}

bool spill_has_room(word bytes) { return bytes <= most_bytes && held() <= most_bytes - bytes; }

// A share under this process's own number is from before an exec.
static void join(void) {
    static pthread_mutex_t joining = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&joining);
    for (struct share *s = spills->shares; !own && s < spills->shares + COUNT(spills->shares); s++) {
        int pid = s->pid;
        if ((pid == getpid() || has_ended(pid)) && atomic_compare_exchange_strong(&s->pid, &pid, getpid())) {
            s->bytes = 0;
            own = s;
        }
    }
    pthread_mutex_unlock(&joining);
}

bool spill_take(word bytes) {
    if (!own)
        join();
    if (!own || bytes > most_bytes)
        return false;
    own->bytes += bytes;
    if (spill_has_room(0))
        return true;
    own->bytes -= bytes;
    return false;
}

void spill_give_back(word bytes) {
    if (own)
        own->bytes -= bytes;
}

void spill_announce(void) { spills->announced = 1; }
