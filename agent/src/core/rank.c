// The process's rank, from the variables that launchers set.
#include "core.h"
#include <sys/utsname.h>

// One launcher may start another, so the innermost come first. A batch script has SLURM_PROCID too, but only
// a step has its count.
static const char *const variables[][3] = {
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
};

static word number_in(const char *variable) {
    const char *text = getenv(variable);
    bool is_number = text && *text && strlen(text) < 10 && text[strspn(text, "0123456789")] == 0;
    return is_number ? strtoull(text, NULL, 10) : UNKNOWN;
}

void describe_rank(void) {
    word rank = UNKNOWN, ranks = UNKNOWN, local = UNKNOWN;
    for (size_t i = 0; i < COUNT(variables) && rank == UNKNOWN; i++) {
        word number = number_in(variables[i][0]), count = number_in(variables[i][1]);
        if (count != UNKNOWN && number < count)
            rank = number, ranks = count, local = number_in(variables[i][2]);
    }
    struct utsname host = {0};
    uname(&host);
    log_locked(0, FIELDS(RANK, .rank = rank, .ranks = ranks, .local_ranks = local), TEXT(host.nodename));
}
