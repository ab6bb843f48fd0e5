// lld has no C API. These two functions are declared again in lld.rs.

#include <lld/Common/Driver.h>
#include <llvm/Support/CrashRecoveryContext.h>

LLD_HAS_DRIVER(elf)

// From lld/Common/Version.h, which includes a generated file that Debian does not ship.
namespace lld {
std::string getLLDVersion();
}

namespace {

using Receiver = void (*)(void *context, const char *text, size_t size);

// lld writes each message in one piece, so without a buffer they stay apart whatever they hold.
class MessageStream : public llvm::raw_ostream {
public:
  MessageStream(Receiver receive, void *context)
      : raw_ostream(/*unbuffered=*/true), receive(receive), context(context) {}

private:
  void write_impl(const char *text, size_t size) override { receive(context, text, size); }
  uint64_t current_pos() const override { return 0; }

  Receiver receive;
  void *context;
};

} // namespace

extern "C" int wavesmith_lld_main(const char *const *arguments, size_t count, Receiver receive,
                                  void *context, bool *can_run_again) {
  MessageStream messages(receive, context);
  // Without recovery, a fatal error in lld ends the process and its message is lost.
  llvm::CrashRecoveryContext::Enable();
  lld::Result result =
      lld::lldMain({arguments, count}, messages, messages, {{lld::Gnu, &lld::elf::link}});
  llvm::CrashRecoveryContext::Disable();
  *can_run_again = result.canRunAgain;
  return result.retCode;
}

extern "C" const char *wavesmith_lld_version() {
  static const std::string version = lld::getLLDVersion();
  return version.c_str();
}
