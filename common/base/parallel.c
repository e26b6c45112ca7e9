/* The caller posts a round of jobs and takes them itself, one after another, beside whichever workers turn
 * up. It waits only for jobs that have been started, so a busy machine or a forked child just runs serially.
 */
#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* Training posts a round every few tens of microseconds, and waking a thread takes about as long. */
enum { SPIN_NS = 100000, IDLE_YIELDS = 300, MAX_THREADS = 16, CACHE_LINE = 64 };

struct pool {
    _Alignas(CACHE_LINE) atomic_long unstarted; /* taking one grants the right to read the round */
    /* The caller takes jobs from the front and the workers from the back, so that round after round a job
     * tends to find its data in the same core's cache. */
    size_t front;
    atomic_size_t back;
    void (*job)(void *context, size_t index);
    void *context;
    _Alignas(CACHE_LINE) atomic_long unfinished;
    _Alignas(CACHE_LINE) atomic_bool taken;
    atomic_int sleepers;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool started;
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool has_jobs(struct pool *pool)
{
    return pool->unstarted > 0;
}

static bool is_finished(struct pool *pool)
{
    return pool->unfinished == 0;
}

static void sleep_until(struct pool *pool, bool (*ready)(struct pool *))
{
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (!ready(pool))
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

static void wake_sleepers(struct pool *pool)
{
    if (pool->sleepers == 0)
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static void take_jobs(struct pool *pool, bool is_caller)
{
    for (long left = pool->unstarted; left > 0;) {
        if (!atomic_compare_exchange_weak(&pool->unstarted, &left, left - 1))
            continue;
        pool->job(pool->context, is_caller ? pool->front++ : --pool->back);
        if (--pool->unfinished == 0)
            wake_sleepers(pool);
        left = pool->unstarted;
    }
}

/* An idle worker yields, so it holds up neither other programs nor a caller that shares its core. */
static void *work(void *pool)
{
    for (;;) {
        for (int i = 0; i < IDLE_YIELDS && !has_jobs(pool); i++)
            sched_yield();
        if (!has_jobs(pool))
            sleep_until(pool, has_jobs);
        take_jobs(pool, false);
    }
    return NULL;
}

static void await_workers(struct pool *pool)
{
    for (const int64_t start_ns = now_ns(); now_ns() - start_ns < SPIN_NS;)
        if (is_finished(pool))
            return;
    sleep_until(pool, is_finished);
}

/* Workers block all signals, which are the main thread's business. One that fails to start is not missed. */
static void start_workers(struct pool *pool)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (size_t i = parallel_threads(); i > 1; i--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, pool) == 0)
            pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pool->started = true;
}

void parallel_run(size_t count, void (*job)(void *context, size_t index), void *context)
{
    /* One for the process, as the cores are. */
    static struct pool pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (count < 2 || pool.taken || atomic_exchange(&pool.taken, true)) {
        for (size_t i = 0; i < count; i++)
            job(context, i);
        return;
    }
    if (!pool.started)
        start_workers(&pool);
    pool.job = job;
    pool.context = context;
    pool.front = 0;
    pool.back = count;
    pool.unfinished = (long)count;
    pool.unstarted = (long)count;
    wake_sleepers(&pool);
    take_jobs(&pool, true);
    await_workers(&pool);
    pool.taken = false;
}

size_t parallel_threads(void)
{
    cpu_set_t allowed;
    const long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    const char *cap_text = getenv("SLIPCAST_THREADS");
    const long cap = cap_text ? strtol(cap_text, NULL, 10) : 0;
    return (size_t)MIN(cores, cap > 0 ? cap : MAX_THREADS);
}

struct span parallel_span(size_t total, size_t parts, size_t index)
{
    const size_t size = total / parts, longer = total % parts;
    return (struct span){index * size + MIN(index, longer), size + (index < longer)};
}
