// The C library of Wavesmith, a compile server for AMD GPUs. It suits C99 and C++.
//
// - Strings end in NUL. All but the paths of files are UTF-8.
// - A function copies what it keeps, so its arguments may be freed once it has returned.
// - A `_new` function writes a handle to its last argument, or NULL if it fails. Give each handle
//   to its `_free` function, which also takes NULL.
// - NULL in place of a handle or a string gives WAVESMITH_STATUS_INVALID_ARGUMENT, unless the
//   function says what it means. A function without a status then gives NULL, 0 or false.
// - Threads may share a handle wherever it is `const`. A child of `fork` may use its parent's.
//
// cbindgen writes this file. To renew it: UPDATE_EXPECT=1 cargo test -p wavesmith-c

#ifndef WAVESMITH_H
#define WAVESMITH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a function ended. `wavesmith_last_error` has the words. Later releases may add values.
typedef enum wavesmith_status {
  WAVESMITH_STATUS_OK = 0,
  // The server refused the module or the request. There is a result, whose diagnostics say why.
  WAVESMITH_STATUS_REFUSED = 1,
  // An argument is NULL or malformed, or a file of credentials is unusable.
  WAVESMITH_STATUS_INVALID_ARGUMENT = 2,
  // No server could be reached or started, or it stopped answering.
  WAVESMITH_STATUS_UNAVAILABLE = 3,
  // A token or a certificate was not accepted, or the two sides speak different protocols.
  WAVESMITH_STATUS_DENIED = 4,
  // The time ran out.
  WAVESMITH_STATUS_DEADLINE = 5,
  // `wavesmith_cancel_trigger` ended the call.
  WAVESMITH_STATUS_CANCELLED = 6,
  // The server could not do the work.
  WAVESMITH_STATUS_SERVER_ERROR = 7,
  // A fault of this library's.
  WAVESMITH_STATUS_INTERNAL = 8,
} wavesmith_status;

// What a compile returns.
typedef enum wavesmith_emit {
  // A linked code object that the ROCm runtime loads.
  WAVESMITH_EMIT_HSACO = 1,
  // A relocatable ELF object.
  WAVESMITH_EMIT_OBJECT = 2,
  // Assembly text.
  WAVESMITH_EMIT_ASSEMBLY = 3,
  // The IR that the code generator is given, as text.
  WAVESMITH_EMIT_LLVM = 4,
} wavesmith_emit;

// What a client shows to a shared server, and whom it trusts.
typedef struct wavesmith_access wavesmith_access;

// A switch that ends the calls to which it is given. It cannot be switched back.
typedef struct wavesmith_cancel wavesmith_cancel;

// A server, and the connections to it. One client serves a whole program.
typedef struct wavesmith_client wavesmith_client;

// LLVM IR, as text or bitcode, with its digest. Make it once, and use it in every request.
typedef struct wavesmith_module wavesmith_module;

// The output of a compile, and its report. Every pointer that it gives lasts until it is freed.
typedef struct wavesmith_result wavesmith_result;

// A module, a target and options. It may be sent any number of times, and changed in between.
typedef struct wavesmith_request wavesmith_request;

// Gets the outcome of the request at `index`, as `wavesmith_compile` would give it, and must free
// `result`. It runs on the thread that called `wavesmith_compile_batch`, and may call the library.
// It must not throw or jump out.
typedef void (*wavesmith_callback)(void *context,
                                   size_t index,
                                   enum wavesmith_status status,
                                   struct wavesmith_result *result);

// What a kernel needs in order to run. Only the library makes one, and later releases may add
// fields at its end.
typedef struct wavesmith_kernel {
  // The size of this struct in the library that is running. A field beyond it is not there.
  size_t struct_size;
  // The name by which a runtime finds the kernel.
  const char *name;
  // Vector registers for each lane, with the AGPRs where they share the register file.
  uint32_t vgprs;
  // Accumulation registers for each lane.
  uint32_t agprs;
  // Scalar registers for each wave.
  uint32_t sgprs;
  // Vector registers that its own code spills.
  uint32_t vgpr_spills;
  // Scalar registers that its own code spills.
  uint32_t sgpr_spills;
  // LDS for each work-group, without what is added at launch.
  uint32_t lds_bytes;
  // Scratch memory for each lane.
  uint32_t scratch_bytes;
  // The size of its own machine code, without its callees.
  uint32_t code_bytes;
  // The most waves that fit on one SIMD.
  uint32_t occupancy;
  // The most waves that any kernel gets on this GPU.
  uint32_t max_occupancy;
  // 32 or 64.
  uint32_t wavefront_size;
  // The largest work-group that it may be launched with.
  uint32_t max_work_group_size;
  // Whether its stack can outgrow `scratch_bytes`.
  bool dynamic_stack;
  // Whether it uses LDS whose size is given at launch.
  bool dynamic_lds;
} wavesmith_kernel;

// One finding about a module or a request. Only the library makes one, and later releases may add
// fields at its end. A string that is unknown is empty. Any may quote the module.
typedef struct wavesmith_diagnostic {
  // The size of this struct in the library that is running. A field beyond it is not there.
  size_t struct_size;
  // "error", "warning" or "remark".
  const char *severity;
  // A stable name for this kind of finding, such as "undefined-symbol".
  const char *code;
  // The finding, in full.
  const char *message;
  // Details and advice, each on a line of its own.
  const char *notes;
  // The function that it concerns.
  const char *function;
  // The source file. It is empty for a place in the module's own text.
  const char *file;
  // Counted from 1; 0 if unknown.
  uint32_t line;
  // Counted from 1; 0 if unknown.
  uint32_t column;
  // Above 0 for a remark that says what to change. It ranks such remarks by their cost.
  uint32_t weight;
} wavesmith_diagnostic;

// One thing that has changed since the last request of the same name, and had kernels compiled
// again. Only the library makes one, and later releases may add fields at its end.
typedef struct wavesmith_miss {
  // The size of this struct in the library that is running. A field beyond it is not there.
  size_t struct_size;
  // Their names, each on a line of its own.
  const char *kernels;
  // A stable name for this kind of reason, such as "function" or "option".
  const char *kind;
  // The symbol, option or library that changed. It may be empty.
  const char *subject;
  // The reason, in words.
  const char *message;
} wavesmith_miss;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes credentials in which nothing is set.
enum wavesmith_status wavesmith_access_new(struct wavesmith_access **access);

// Sets "token" or "tenant"; or the path "token_file", "tls_ca", "client_cert" or "client_key"; or
// "allow_plaintext_token" to "1". What is not set comes from WAVESMITH_ and the name in capitals.
enum wavesmith_status wavesmith_access_set(struct wavesmith_access *access,
                                           const char *name,
                                           const char *value);

// Frees credentials. The clients that were made with them stay usable.
void wavesmith_access_free(struct wavesmith_access *access);

// Compiles a request, and waits for the answer. It retries after a lost connection, and waits for a
// busy server. `timeout_ms` limits the whole call, unless it is 0. `cancel` may be NULL.
//
// There is a result to free after WAVESMITH_STATUS_OK and WAVESMITH_STATUS_REFUSED. Otherwise
// `*result` is NULL.
enum wavesmith_status wavesmith_compile(const struct wavesmith_client *client,
                                        const struct wavesmith_request *request,
                                        uint32_t timeout_ms,
                                        const struct wavesmith_cancel *cancel,
                                        struct wavesmith_result **result);

// Compiles `count` requests, which share their uploads, and calls `callback` as each finishes.
// `timeout_ms` and `cancel` are for the whole batch, and `context` is only passed on.
//
// WAVESMITH_STATUS_OK means that each request had its one callback, whatever its own status.
// After any other status, some may have had none.
enum wavesmith_status wavesmith_compile_batch(const struct wavesmith_client *client,
                                              const struct wavesmith_request *const *requests,
                                              size_t count,
                                              uint32_t timeout_ms,
                                              const struct wavesmith_cancel *cancel,
                                              wavesmith_callback callback,
                                              void *context);

// Makes a switch that is off.
enum wavesmith_status wavesmith_cancel_new(struct wavesmith_cancel **cancel);

// Ends the switch's calls within about 50 ms, and later ones at once. The server stops their work.
// Any thread may call this, and so may a signal handler.
void wavesmith_cancel_trigger(const struct wavesmith_cancel *cancel);

// Frees a switch, once its calls have returned.
void wavesmith_cancel_free(struct wavesmith_cancel *cancel);

// Makes a client. It reads the files of its credentials now, and connects in its first call.
//
// `address` is "http://HOST:PORT", "https://HOST[:PORT]" or "unix:PATH". NULL means
// WAVESMITH_SERVER. If that is unset, or the address is "", calls go to the user's local server,
// and start it when need be. `access` may be NULL, which leaves all of it to the environment.
enum wavesmith_status wavesmith_client_new(const char *address,
                                           const struct wavesmith_access *access,
                                           struct wavesmith_client **client);

// Closes a client's connections and frees it. No call may be using it. Its results stay usable.
void wavesmith_client_free(struct wavesmith_client *client);

// Adds a kernel to those that the output is to have. With none, it has all. Here and below, a
// kernel is named by its symbol or its demangled name.
enum wavesmith_status wavesmith_request_add_kernel(struct wavesmith_request *request,
                                                   const char *kernel);

// States an argument's value, as the bytes that a launch passes. `argument` is its index from 0 in
// decimal, or its name. Stating a fact again replaces it. A launch that breaks any fact has
// undefined behaviour.
enum wavesmith_status wavesmith_request_set_argument_bytes(struct wavesmith_request *request,
                                                           const char *kernel,
                                                           const char *argument,
                                                           const void *data,
                                                           size_t size);

// States an argument's value as text, such as "-3", "0xff", "true", "1.5e-3" or "{1, {2.5, 3}}".
enum wavesmith_status wavesmith_request_set_argument_text(struct wavesmith_request *request,
                                                          const char *kernel,
                                                          const char *argument,
                                                          const char *value);

// States that a power of two divides a pointer argument's address, unless `alignment` is 0. With
// `no_alias`, the pointer is as if declared `restrict`.
enum wavesmith_status wavesmith_request_set_pointer(struct wavesmith_request *request,
                                                    const char *kernel,
                                                    const char *argument,
                                                    uint32_t alignment,
                                                    bool no_alias);

// States the work-items in a work-group. A `y` or `z` of 0 counts as 1.
enum wavesmith_status wavesmith_request_set_work_group_size(struct wavesmith_request *request,
                                                            const char *kernel,
                                                            uint32_t x,
                                                            uint32_t y,
                                                            uint32_t z);

// States the work-groups in the grid. A `y` or `z` of 0 counts as 1.
enum wavesmith_status wavesmith_request_set_group_count(struct wavesmith_request *request,
                                                        const char *kernel,
                                                        uint32_t x,
                                                        uint32_t y,
                                                        uint32_t z);

// States the bytes that a variable holds throughout a launch. `variable` is its symbol or its
// demangled name.
enum wavesmith_status wavesmith_request_set_variable_bytes(struct wavesmith_request *request,
                                                           const char *kernel,
                                                           const char *variable,
                                                           const void *data,
                                                           size_t size);

// States a variable's value as text, in the form of an argument's.
enum wavesmith_status wavesmith_request_set_variable_text(struct wavesmith_request *request,
                                                          const char *kernel,
                                                          const char *variable,
                                                          const char *value);

// Copies and hashes a module. `name` is what diagnostics call it.
enum wavesmith_status wavesmith_module_new(const char *name,
                                           const void *data,
                                           size_t size,
                                           struct wavesmith_module **module);

// Frees the handle. Requests share the bytes, and keep them for as long as they need them.
void wavesmith_module_free(struct wavesmith_module *module);

// The output, whose length goes to `*size` unless `size` is NULL. It has no particular alignment,
// and text does not end in NUL. After a refusal it is NULL, and its length is 0.
const void *wavesmith_result_output(const struct wavesmith_result *result, size_t *size);

// Whether the whole reply came from a cache, or from an identical request in flight.
bool wavesmith_result_cached(const struct wavesmith_result *result);

// How many kernels the output has.
size_t wavesmith_result_kernel_count(const struct wavesmith_result *result);

// One kernel's figures, in the module's order, or NULL past the last.
const struct wavesmith_kernel *wavesmith_result_kernel(const struct wavesmith_result *result,
                                                       size_t index);

// How many diagnostics the report has.
size_t wavesmith_result_diagnostic_count(const struct wavesmith_result *result);

// One diagnostic, or NULL past the last. Errors come first, then warnings, then remarks.
const struct wavesmith_diagnostic *wavesmith_result_diagnostic(const struct wavesmith_result *result,
                                                               size_t index);

// How many reasons there are for compiling kernels. It is 0 unless the option "why" was set.
size_t wavesmith_result_miss_count(const struct wavesmith_result *result);

// One reason for compiling some kernels, or NULL past the last.
const struct wavesmith_miss *wavesmith_result_miss(const struct wavesmith_result *result,
                                                   size_t index);

// The whole report, as `wavesmith compile --report` writes it.
const char *wavesmith_result_json(const struct wavesmith_result *result);

// Frees a result.
void wavesmith_result_free(struct wavesmith_result *result);

// Makes a request for a code object at -O3. `target` is an AMD target ID, such as "gfx942" or
// "gfx90a:xnack-". The server checks it, and the values of options, when the request is sent.
enum wavesmith_status wavesmith_request_new(const struct wavesmith_module *module,
                                            const char *target,
                                            struct wavesmith_request **request);

// Makes a request like another, with which it shares the bytes of the module and the libraries.
enum wavesmith_status wavesmith_request_copy(const struct wavesmith_request *request,
                                             struct wavesmith_request **copy);

// Frees a request.
void wavesmith_request_free(struct wavesmith_request *request);

// Changes the target.
enum wavesmith_status wavesmith_request_set_target(struct wavesmith_request *request,
                                                   const char *target);

// Adds a library, from which the definitions that the module needs are linked.
enum wavesmith_status wavesmith_request_add_library(struct wavesmith_request *request,
                                                    const struct wavesmith_module *library);

// Chooses the output. `emit` is a `wavesmith_emit`.
enum wavesmith_status wavesmith_request_set_emit(struct wavesmith_request *request, int32_t emit);

// Sets the level of the optimiser and the code generator, from 0 to 3.
enum wavesmith_status wavesmith_request_set_opt_level(struct wavesmith_request *request,
                                                      uint32_t level);

// Skips LLVM's optimiser, for IR that is already optimised.
enum wavesmith_status wavesmith_request_set_no_opt(struct wavesmith_request *request, bool no_opt);

// Removes debug information.
enum wavesmith_status wavesmith_request_set_strip_debug(struct wavesmith_request *request,
                                                        bool strip_debug);

// Sets the size of a wave to 32 or 64. With 0, the module decides, and then the GPU's default.
enum wavesmith_status wavesmith_request_set_wavefront_size(struct wavesmith_request *request,
                                                           uint32_t size);

// Sets the version of the code object to 4, 5 or 6. With 0, the module decides.
enum wavesmith_status wavesmith_request_set_code_object_version(struct wavesmith_request *request,
                                                                uint32_t version);

// Adds a subtarget feature, such as "+cumode".
enum wavesmith_status wavesmith_request_add_feature(struct wavesmith_request *request,
                                                    const char *feature);

// Replaces any field of `Options` in compiler.proto with a value in JSON: "fuse_fp" with "true",
// or "kernels" with "[]". An unknown name, or a value of the wrong type, changes nothing and fails.
enum wavesmith_status wavesmith_request_set_option(struct wavesmith_request *request,
                                                   const char *name,
                                                   const char *json);

// Why this thread's last failure happened. It is never NULL, and lasts until the thread's next call
// of a function that has a status.
const char *wavesmith_last_error(void);

// The library's version, such as "1.2.3".
const char *wavesmith_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WAVESMITH_H */
