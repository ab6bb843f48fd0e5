//! What the launcher knows of the flags of `clang -cc1`.

use super::driver::Job;

/// Those that take the next word as their value.
const WITH_VALUE: &str = "
    -D -U -I -F -MT -x -aux-target-cpu -aux-target-feature -aux-triple -c-isystem -cxx-isystem
    -ferror-limit -ftabstop -idirafter -imacros -include -include-pch -internal-externc-isystem
    -internal-isystem -iprefix -iquote -isysroot -isystem -ivfsoverlay -iwithprefix
    -iwithprefixbefore -main-file-name -mlink-builtin-bitcode -pic-level -resource-dir
    -stack-protector -stack-protector-buffer-size -mrelocation-model
    -o -dependency-file -triple -target-cpu -target-feature -tune-cpu -mllvm
    -fcuda-include-gpubinary";

/// A `*` at the end stands for any text. Those that begin with `-f` stand for their `-fno-` too.
const PLAIN: &str = "
    -cc1 -D* -U* -I* -W* -w -pedantic -pedantic-errors -std=* -pthread -nostdinc++ -nostdsysteminc
    -nobuiltininc -undef -sys-header-deps -MP -MV -module-file-deps
    -clear-ast-before-backend -disable-free -disable-llvm-verifier -discard-value-names
    -fansi-escape-codes -fcaret-diagnostics -fcolor-diagnostics -fdiagnostics-absolute-paths
    -fdiagnostics-show-option -fdiagnostics-show-template-tree -felide-type -fmessage-length=*
    -fmacro-backtrace-limit=* -fshow-column -fspell-checking -ftemplate-backtrace-limit=*

    --offload-new-driver -cuid=* -fcuda-allow-variadic-functions -fcuda-host-device-constexpr
    -fcuda-is-device -fgpu-approx-transcendentals -fgpu-default-stream=* -fgpu-defer-diag
    -fgpu-exclude-wrong-side-overloads --gpu-max-threads-per-block=* -fhip-kernel-arg-name
    -fhip-fp32-correctly-rounded-divide-sqrt -fhip-new-launch-api -foffload-uniform-block
    -fatomic-fine-grained-memory -fatomic-ignore-denormal-mode -fatomic-remote-memory
    --no-offloadlib -nogpulib -munsafe-fp-atomics -mno-amdgpu-ieee -mprintf-kind=*

    -faccess-control -faligned-allocation -fautolink -fbracket-depth=* -fbuiltin -fbuiltin-*
    -fchar8_t -fconstexpr-* -fconvergent-functions -fcoroutines -fcxx-exceptions -fdeclspec
    -fdelete-null-pointer-checks -fdeprecated-macro -fexceptions -fextend-variable-liveness=*
    -ffinite-loops -fgnu-keywords -fgnuc-version=* -fimplicit-modules -finline -finline-functions
    -fms-extensions -frtti -fshort-enums -fsigned-char -fsized-deallocation
    -fskip-odr-check-in-gmf -fstrict-enums -ftemplate-depth=* -fthreadsafe-statics
    -ftrivial-auto-var-init=* -fwrapv -fwrapv-pointer -mconstructor-aliases
    -relaxed-aliasing -fclang-abi-compat=* -funwind-tables=*

    -complex-range=* -fapprox-func -fdenormal-fp-math* -ffast-math -ffp-exception-behavior=* -ffinite-math-only -fmath-errno
    -freciprocal-math -frounding-math -fsigned-zeros -funsafe-math-optimizations
    -menable-no-infs -menable-no-nans -mreassociate

    -faddrsig -fapply-global-visibility-to-externs -fcf-protection=* -fdata-sections
    -ffunction-sections -fhalf-no-semantic-interposition -fvisibility=*
    -fvisibility-inlines-hidden -mframe-pointer=* -pic-is-pie

    -debug-info-kind=* -debugger-tuning=gdb -dwarf-version=* -fcoverage-compilation-dir=*
    -fcoverage-prefix-map=* -fdebug-compilation-dir=* -fdebug-prefix-map=* -fdwarf2-cfi-asm
    -fmacro-prefix-map=* -gkey-instructions -gno-column-info -gheterogeneous-dwarf*";

/// The others that change nothing but the object file, in the same notation.
const FOR_BACK_END: &str = "
    -emit-obj -O* -vectorize-loops -vectorize-slp -funroll-loops -ffp-contract=*
    -mcode-object-version=* --compress-debug-sections=*";

const FOR_DEPENDENCIES: &[&str] =
    &["-dependency-file", "-MT", "-MP", "-MV", "-sys-header-deps", "-module-file-deps"];

/// Each flag with its value. The source is one of them.
pub fn of(job: &Job) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut words = job.arguments.iter().map(String::as_str);
    std::iter::from_fn(move || {
        let flag = words.next()?;
        let takes_value = WITH_VALUE.split_whitespace().any(|known| known == flag);
        Some((flag, takes_value.then(|| words.next()).flatten()))
    })
}

pub fn without(job: &Job, is_dropped: impl Fn(&str) -> bool) -> Job {
    let kept = of(job).filter(|(flag, _)| !is_dropped(flag));
    let words = kept.flat_map(|(flag, value)| [flag].into_iter().chain(value));
    Job { program: job.program.clone(), arguments: words.map(str::to_owned).collect() }
}

pub fn is_for_dependencies(flag: &str) -> bool {
    FOR_DEPENDENCIES.contains(&flag)
}

/// Whether its whole effect is in the IR that the front end writes.
pub fn is_plain(flag: &str) -> bool {
    is_listed(flag, PLAIN)
}

/// Whether a job reads only its sources, and writes only its object and its dependency file.
/// `llvm_flags` are values of `-mllvm` of which that is known.
pub fn is_self_contained(job: &Job, source: &str, llvm_flags: &[&str]) -> bool {
    of(job).all(|pair| match pair {
        ("-mllvm", Some(value)) => llvm_flags.contains(&value),
        (_, Some(_)) => true,
        (flag, None) => flag == source || is_plain(flag) || is_listed(flag, FOR_BACK_END),
    })
}

fn is_listed(flag: &str, list: &str) -> bool {
    let positive = flag.strip_prefix("-fno-").map(|name| format!("-f{name}"));
    let matches = |flag: &str| {
        list.split_whitespace().any(|known| match known.strip_suffix('*') {
            Some(start) => flag.starts_with(start),
            None => flag == known,
        })
    };
    matches(flag) || positive.is_some_and(|flag| matches(&flag))
}
