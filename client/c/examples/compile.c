// Compiles a small module from standard input, and writes the code object to standard output:
//   compile gfx942 <saxpy.ll >saxpy.hsaco
#include <stdio.h>
#include <wavesmith.h>

int main(int argc, char **argv) {
    static char ir[1 << 20];
    if (argc != 2) return 2;
    size_t size = fread(ir, 1, sizeof ir, stdin);

    wavesmith_client *client = NULL;
    wavesmith_module *module = NULL;
    wavesmith_request *request = NULL;
    wavesmith_result *result = NULL;
    int failed = wavesmith_client_new(NULL, NULL, &client) ||
                 wavesmith_module_new("input", ir, size, &module) ||
                 wavesmith_request_new(module, argv[1], &request) ||
                 wavesmith_compile(client, request, 0, NULL, &result);
    if (failed) fprintf(stderr, "%s\n", wavesmith_last_error());

    const wavesmith_diagnostic *said;
    for (size_t i = 0; (said = wavesmith_result_diagnostic(result, i)); i++)
        fprintf(stderr, "%s[%s]: %s\n", said->severity, said->code, said->message);
    const wavesmith_kernel *kernel;
    for (size_t i = 0; (kernel = wavesmith_result_kernel(result, i)); i++)
        fprintf(stderr, "%s: %u VGPRs, %u waves\n", kernel->name, kernel->vgprs, kernel->occupancy);
    const void *code = wavesmith_result_output(result, &size);
    if (code && fwrite(code, 1, size, stdout) != size) failed = 1;

    wavesmith_result_free(result);
    wavesmith_request_free(request);
    wavesmith_module_free(module);
    wavesmith_client_free(client);
    return failed;
}
