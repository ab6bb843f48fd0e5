// Prints what LLVM knows of AMD's GPUs and its C API cannot tell. core/ir/src/gpu/table.rs reads it.

#include "llvm/Config/llvm-config.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace llvm;
using namespace llvm::AMDGPU;

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTargetMC();

static void printFeatures(const MCSubtargetInfo &Info, const FeatureBitArray &Bits) {
  for (const SubtargetFeatureKV &Feature : Info.getAllProcessorFeatures())
    if (Bits.getAsBitset().test(Feature.Value))
      outs() << ' ' << Feature.Key;
  outs() << '\n';
}

static void printSettings(StringRef Gpu) {
  unsigned Attributes = getArchAttrAMDGCN(parseArchAMDGCN(Gpu));
  if (Attributes & FEATURE_SRAMECC)
    outs() << "setting " << Gpu << " sramecc\n";
  if (Attributes & FEATURE_XNACK)
    outs() << "setting " << Gpu << " xnack\n";
}

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  Triple Platform("amdgcn-amd-amdhsa");
  std::string Error;
  const Target *Backend = TargetRegistry::lookupTarget(Platform, Error);
  if (!Backend) {
    errs() << Error << '\n';
    return 1;
  }
  std::unique_ptr<MCSubtargetInfo> Info(Backend->createMCSubtargetInfo(Platform, "", ""));

  outs() << "# Made from LLVM " << LLVM_VERSION_MAJOR << " by tools/gpu-facts/generate. Do not edit.\n"
         << "#   feature NAME IMPLIED...\n"
         << "#   gpu NAME MAJOR MINOR STEPPING FEATURE...   (and all that these imply)\n"
         << "#   setting GPU FEATURE                        (a target ID may turn it on or off)\n"
         << "#   alias GPU NAME\n"
         << "#   r600 NAME...\n";
  for (const SubtargetFeatureKV &Feature : Info->getAllProcessorFeatures()) {
    outs() << "feature " << Feature.Key;
    printFeatures(*Info, Feature.Implies);
  }

  SmallVector<StringRef> Names;
  fillValidArchListAMDGCN(Names);
  for (StringRef Name : Names) {
    StringRef Canonical = getArchNameAMDGCN(parseArchAMDGCN(Name));
    if (Name != Canonical) {
      outs() << "alias " << Canonical << ' ' << Name << '\n';
      continue;
    }
    for (const SubtargetSubTypeKV &Gpu : Info->getAllProcessorDescriptions()) {
      if (Name != Gpu.Key)
        continue;
      IsaVersion Isa = getIsaVersion(Name);
      outs() << "gpu " << Name << ' ' << Isa.Major << ' ' << Isa.Minor << ' ' << Isa.Stepping;
      printFeatures(*Info, Gpu.Implies);
      printSettings(Name);
    }
  }

  Names.clear();
  fillValidArchListR600(Names);
  outs() << "r600";
  for (StringRef Name : Names)
    outs() << ' ' << Name;
  outs() << '\n';
}
