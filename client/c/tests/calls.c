// Uses the library as a runtime does. tests/e2e/c_library.rs runs it: calls GOOD_IR ENDLESS_IR
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wavesmith.h>

#define CHECK(fact) \
    ((fact) ? (void)0 : (fprintf(stderr, "%s: %s\n", #fact, wavesmith_last_error()), exit(1)))
#define GIVES(status, call) CHECK((call) == WAVESMITH_STATUS_##status)

static wavesmith_client *client;
static wavesmith_request *good, *bad, *endless;
static wavesmith_cancel *cancel;

static wavesmith_request *request_for(const char *ir) {
    wavesmith_module *module;
    wavesmith_request *request;
    GIVES(OK, wavesmith_module_new("test.ll", ir, strlen(ir), &module));
    GIVES(OK, wavesmith_request_new(module, "gfx942", &request));
    wavesmith_module_free(module);
    return request;
}

static void *repeat(void *unused) {
    for (int i = 0; i < 5; i++) {
        wavesmith_result *result;
        GIVES(OK, wavesmith_compile(client, good, 0, NULL, &result));
        CHECK(i == 0 || wavesmith_result_cached(result));
        CHECK(!memcmp(wavesmith_result_output(result, NULL), "\177ELF", 4));
        CHECK(wavesmith_result_kernel(result, 0)->wavefront_size == 64);
        CHECK(strstr(wavesmith_result_json(result), "\"refused\": false"));
        wavesmith_result_free(result);
    }
    return unused;
}

static void *wait_for_ever(void *unused) {
    wavesmith_result *result;
    GIVES(CANCELLED, wavesmith_compile(client, endless, 0, cancel, &result));
    CHECK(!result);
    return unused;
}

static void note(void *statuses, size_t index, wavesmith_status status, wavesmith_result *result) {
    ((wavesmith_status *)statuses)[index] = status;
    if (status) CHECK(!strcmp(wavesmith_result_diagnostic(result, 0)->severity, "error"));
    wavesmith_result_free(result);
    repeat(NULL);
}

static void bad_arguments(void) {
    wavesmith_result *result;
    wavesmith_module *module;
    wavesmith_client *other;
    GIVES(INVALID_ARGUMENT, wavesmith_compile(NULL, good, 0, NULL, &result));
    GIVES(INVALID_ARGUMENT, wavesmith_compile(client, good, 0, NULL, NULL));
    GIVES(INVALID_ARGUMENT, wavesmith_compile_batch(client, NULL, 1, 0, NULL, note, NULL));
    GIVES(INVALID_ARGUMENT, wavesmith_module_new("a", NULL, 1, &module));
    GIVES(INVALID_ARGUMENT, wavesmith_request_add_kernel(good, NULL));
    GIVES(INVALID_ARGUMENT, wavesmith_request_set_emit(good, 99));
    GIVES(INVALID_ARGUMENT, wavesmith_request_set_option(good, "absent", "1"));
    GIVES(INVALID_ARGUMENT, wavesmith_client_new("no address", NULL, &other));
    CHECK(!result && !module && !other && !wavesmith_result_json(NULL));
}

static void bad_access(void) {
    wavesmith_access *access;
    wavesmith_client *other;
    wavesmith_result *result;
    GIVES(OK, wavesmith_access_new(&access));
    GIVES(INVALID_ARGUMENT, wavesmith_access_set(access, "absent", "1"));
    GIVES(OK, wavesmith_access_set(access, "token_file", "/absent/token"));
    GIVES(INVALID_ARGUMENT, wavesmith_client_new(NULL, access, &other));
    GIVES(OK, wavesmith_access_set(access, "token", "0123456789abcdef"));
    GIVES(OK, wavesmith_client_new("unix:/absent/socket", access, &other));
    wavesmith_access_free(access);
    GIVES(UNAVAILABLE, wavesmith_compile(other, good, 0, NULL, &result));
    wavesmith_client_free(other);
}

static void why(const char *ir) {
    wavesmith_request *request = request_for(ir);
    wavesmith_result *result;
    GIVES(OK, wavesmith_request_set_option(request, "why", "true"));
    GIVES(OK, wavesmith_request_set_option(request, "opt_level", "1"));
    GIVES(OK, wavesmith_compile(client, request, 0, NULL, &result));
    CHECK(wavesmith_result_miss_count(result) == 1 && !wavesmith_result_miss(result, 1));
    const wavesmith_miss *miss = wavesmith_result_miss(result, 0);
    CHECK(!strcmp(miss->kernels, wavesmith_result_kernel(result, 0)->name));
    CHECK(!strcmp(miss->kind, "option") && !strcmp(miss->subject, "opt_level"));
    wavesmith_result_free(result);
    wavesmith_request_free(request);
}

static wavesmith_client *lasting;
static wavesmith_request *last_request;

/* By now the main thread's local variables are gone. */
static void at_exit(void) {
    wavesmith_result *result;
    if (wavesmith_compile(lasting, last_request, 0, NULL, &result) != WAVESMITH_STATUS_UNAVAILABLE) _exit(1);
    wavesmith_request_free(last_request);
    wavesmith_client_free(lasting);
}

int main(int argc, char **argv) {
    pthread_t threads[4];
    wavesmith_result *result;
    int status;
    CHECK(argc == 3);
    good = request_for(argv[1]), endless = request_for(argv[2]), bad = request_for("not IR");
    GIVES(OK, wavesmith_client_new(NULL, NULL, &client));
    GIVES(OK, wavesmith_cancel_new(&cancel));
    bad_arguments();
    bad_access();

    for (int i = 0; i < 4; i++) CHECK(!pthread_create(&threads[i], NULL, repeat, NULL));
    for (int i = 0; i < 4; i++) CHECK(!pthread_join(threads[i], NULL));
    why(argv[1]);

    pid_t child = fork();
    repeat(NULL);
    if (!child) wavesmith_client_free(client), _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    repeat(NULL);

    last_request = request_for(argv[1]);
    GIVES(OK, wavesmith_client_new(NULL, NULL, &lasting));
    GIVES(OK, wavesmith_compile(lasting, last_request, 0, NULL, &result));
    wavesmith_result_free(result);
    CHECK(!atexit(at_exit));

    const wavesmith_request *batch[] = {good, bad};
    wavesmith_status statuses[] = {WAVESMITH_STATUS_INTERNAL, WAVESMITH_STATUS_INTERNAL};
    GIVES(OK, wavesmith_compile_batch(client, batch, 2, 0, NULL, note, statuses));
    CHECK(statuses[0] == WAVESMITH_STATUS_OK && statuses[1] == WAVESMITH_STATUS_REFUSED);

    CHECK(!pthread_create(threads, NULL, wait_for_ever, NULL));
    GIVES(DEADLINE, wavesmith_compile(client, endless, 200, NULL, &result));
    wavesmith_cancel_trigger(cancel);
    CHECK(!pthread_join(threads[0], NULL));
    repeat(NULL);

    wavesmith_cancel_free(cancel);
    wavesmith_request_free(good), wavesmith_request_free(bad), wavesmith_request_free(endless);
    wavesmith_client_free(client);
    return 0;
}
