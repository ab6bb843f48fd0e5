// lld has no C API. The two C functions here are declared again in lld.rs.

#include <lld/Common/Driver.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/MemoryBuffer.h>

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

// The one file that lld can read, while it runs.
std::optional<llvm::MemoryBufferRef> input;

} // namespace

// lld takes its inputs only by path, and reads them all through this function. lld is linked
// statically, so it gets this definition in place of libLLVM's, and the sandbox can deny `open`.
llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>>
llvm::MemoryBuffer::getFile(const Twine &path, bool, bool needs_terminator, bool,
                            std::optional<Align>) {
  if (!input || needs_terminator || path.str() != input->getBufferIdentifier())
    return std::make_error_code(std::errc::no_such_file_or_directory);
  return getMemBuffer(*input, /*RequiresNullTerminator=*/false);
}

// The last argument is the path under which lld finds `archive`.
extern "C" int wavesmith_lld_main(const char *const *arguments, size_t count, const char *archive,
                                  size_t archive_size, Receiver receive, void *context,
                                  bool *can_run_again) {
  input.emplace(llvm::StringRef(archive, archive_size), arguments[count - 1]);
  MessageStream messages(receive, context);
  // Without recovery, a fatal error in lld ends the process and its message is lost.
  llvm::CrashRecoveryContext::Enable();
  lld::Result result =
      lld::lldMain({arguments, count}, messages, messages, {{lld::Gnu, &lld::elf::link}});
  llvm::CrashRecoveryContext::Disable();
  input.reset();
  *can_run_again = result.canRunAgain;
  return result.retCode;
}

extern "C" const char *wavesmith_lld_version() {
  static const std::string version = lld::getLLDVersion();
  return version.c_str();
}
