// Prints the size of saxpy's code: first as it is, then for the values of one launch.
//   specialize <saxpy.ll
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <string>
#include <wavesmith.h>

static void check(wavesmith_status status) {
    if (status == WAVESMITH_STATUS_OK) return;
    std::cerr << wavesmith_last_error() << '\n';
    std::exit(1);
}

static void print_size(const wavesmith_client *client, const wavesmith_request *request) {
    wavesmith_result *result;
    check(wavesmith_compile(client, request, 0, nullptr, &result));
    std::cout << wavesmith_result_kernel(result, 0)->code_bytes << '\n';
    wavesmith_result_free(result);
}

int main() {
    const std::string ir(std::istreambuf_iterator<char>(std::cin), {});
    wavesmith_client *client;
    wavesmith_module *module;
    wavesmith_request *request;
    check(wavesmith_client_new(nullptr, nullptr, &client));
    check(wavesmith_module_new("saxpy.ll", ir.data(), ir.size(), &module));
    check(wavesmith_request_new(module, "gfx942", &request));
    print_size(client, request);

    // These groups cover n exactly, so the test of the bound goes.
    const int32_t n = 1024;
    check(wavesmith_request_add_kernel(request, "saxpy"));
    check(wavesmith_request_set_argument_bytes(request, "saxpy", "0", &n, sizeof n));
    check(wavesmith_request_set_argument_text(request, "saxpy", "1", "2.0"));
    check(wavesmith_request_set_pointer(request, "saxpy", "2", 16, true));
    check(wavesmith_request_set_work_group_size(request, "saxpy", 256, 1, 1));
    check(wavesmith_request_set_group_count(request, "saxpy", n / 256, 1, 1));
    print_size(client, request);

    wavesmith_request_free(request);
    wavesmith_module_free(module);
    wavesmith_client_free(client);
}
