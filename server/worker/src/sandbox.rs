//! Confines a worker before it reads its first job.
//!
//! A module can make LLVM read files (`.incbin`), write without end or corrupt its own memory, so a
//! worker keeps only the descriptors that it already has. Seccomp admits a short list of system
//! calls, none of which takes a path. Landlock, where the kernel has it, is a second wall.

use std::collections::BTreeMap;
use std::io;

use landlock::{
    ABI, Access, AccessFs, AccessNet, LandlockStatus, RestrictSelfAttr, RestrictionStatus, Ruleset,
    RulesetAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Profile {
    /// Memory, clocks and the descriptors that are already open. No call that takes a path works,
    /// which includes `File::metadata` and glibc's `fstat`; `rustix::fs::fstat` does work.
    Compiler,
    /// A compiler that may also fork, wait for its children, make pipes and set timers.
    Prober,
    /// A compiler that may also start threads and make memfds.
    Linker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Address space, so libraries and thread stacks count.
    pub memory_bytes: u64,
    /// The size of any one file or memfd. Writing past it raises `SIGXFSZ`.
    pub file_bytes: u64,
}

/// Which layers are in force. One is missing only where the kernel lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enforcement {
    pub landlock: bool,
    pub seccomp: bool,
}

/// Confines the process for good. A forbidden call fails with `EPERM`.
///
/// Call it on the thread that runs the jobs: limits and seccomp bind every thread, but capabilities
/// (and Landlock, before its eighth ABI) only the caller. Only a linker can start threads later.
pub fn enter(profile: Profile, limits: &Limits) -> io::Result<Enforcement> {
    lower_limit(Resource::As, limits.memory_bytes)?;
    lower_limit(Resource::Fsize, limits.file_bytes)?;
    lower_limit(Resource::Core, 0)?;

    set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;

    let status = deny_files_and_network().map_err(io::Error::other)?;
    let landlock = status.ruleset != RulesetStatus::NotEnforced;
    let signals_scoped = landlock
        && matches!(status.landlock,
            LandlockStatus::Available { effective_abi, .. } if effective_abi >= ABI::V6);

    let filters = [without_clone3(), filter(profile, signals_scoped)];
    for filter in filters {
        match seccompiler::apply_filter_all_threads(&filter.map_err(io::Error::other)?) {
            Ok(()) => {}
            Err(seccompiler::Error::Seccomp(error))
                if matches!(error.raw_os_error(), Some(libc::ENOSYS | libc::EINVAL)) =>
            {
                return Ok(Enforcement { landlock, seccomp: false });
            }
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    Ok(Enforcement { landlock, seccomp: true })
}

fn lower_limit(resource: Resource, wanted: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).maximum.map_or(wanted, |hard| hard.min(wanted)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

/// A ruleset with no rules.
fn deny_files_and_network() -> Result<RestrictionStatus, RulesetError> {
    Ruleset::default()
        .handle_access(AccessFs::from_all(ABI::V6))?
        .handle_access(AccessNet::from_all(ABI::V6))?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .all_threads(true)?
        .restrict_self()
}

/// Calls that every profile may make with any arguments.
const ALWAYS: &[libc::c_long] = &[
    // Descriptors that are already open.
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_pread64,
    libc::SYS_recvfrom,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_pwrite64,
    libc::SYS_lseek,
    libc::SYS_ftruncate,
    libc::SYS_fstat,
    libc::SYS_dup,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_dup2,
    libc::SYS_dup3,
    libc::SYS_close,
    // Allocators.
    libc::SYS_brk,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_madvise,
    libc::SYS_getrandom,
    libc::SYS_getcpu,
    libc::SYS_getrusage,
    libc::SYS_sysinfo,
    libc::SYS_sched_getaffinity,
    // Time and locks.
    libc::SYS_clock_gettime,
    libc::SYS_clock_getres,
    libc::SYS_gettimeofday,
    libc::SYS_clock_nanosleep,
    libc::SYS_nanosleep,
    libc::SYS_futex,
    libc::SYS_sched_yield,
    // The process's own signals, and its end.
    libc::SYS_getpid,
    libc::SYS_getppid,
    libc::SYS_gettid,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
    libc::SYS_restart_syscall,
    libc::SYS_exit,
    libc::SYS_exit_group,
    // Left to `without_clone3` to refuse.
    libc::SYS_clone3,
];

const PROBER: &[libc::c_long] = &[
    libc::SYS_set_robust_list,
    libc::SYS_wait4,
    libc::SYS_pipe2,
    libc::SYS_setitimer,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_alarm,
];

const LINKER: &[libc::c_long] =
    &[libc::SYS_memfd_create, libc::SYS_set_robust_list, libc::SYS_rseq];

/// What `pthread_create` passes to `clone`.
const THREAD_FLAGS: libc::c_int = libc::CLONE_VM
    | libc::CLONE_FS
    | libc::CLONE_FILES
    | libc::CLONE_SIGHAND
    | libc::CLONE_THREAD
    | libc::CLONE_SYSVSEM
    | libc::CLONE_SETTLS
    | libc::CLONE_PARENT_SETTID
    | libc::CLONE_CHILD_CLEARTID;

/// A filter cannot see `clone3`'s flags, and only `ENOSYS` makes glibc use `clone` instead.
fn without_clone3() -> Result<BpfProgram, BackendError> {
    let calls = BTreeMap::from([(libc::SYS_clone3, Vec::new())]);
    let absent = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(calls, SeccompAction::Allow, absent, architecture)?.try_into()
}

fn filter(profile: Profile, signals_scoped: bool) -> Result<BpfProgram, BackendError> {
    let mut calls = AllowList::default();
    calls.allow(ALWAYS);
    calls.allow_if(libc::SYS_mmap, [lacks(2, libc::PROT_EXEC)?])?;
    calls.allow_if(libc::SYS_mprotect, [lacks(2, libc::PROT_EXEC)?])?;
    calls.allow_if(libc::SYS_sendto, [is_null(4)?])?;
    calls.allow_if(libc::SYS_prlimit64, [equals(0, 0)?, is_null(2)?])?;
    calls.allow_if(libc::SYS_tgkill, [equals(0, rustix::process::getpid().as_raw_pid())?])?;
    calls.allow_if(libc::SYS_prctl, [equals(0, libc::PR_SET_VMA)?])?;
    // Not `F_SETOWN`, which aims signals at any process.
    for command in [libc::F_GETFD, libc::F_SETFD, libc::F_GETFL, libc::F_DUPFD_CLOEXEC] {
        calls.allow_if(libc::SYS_fcntl, [equals(1, command)?])?;
    }

    match profile {
        Profile::Compiler => {}
        Profile::Prober => {
            calls.allow(PROBER);
            let fork = libc::CLONE_CHILD_SETTID | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
            calls.allow_if(libc::SYS_clone, [lacks(0, !fork)?])?;
            calls.allow_if(libc::SYS_prctl, [equals(0, libc::PR_SET_PDEATHSIG)?])?;
            // A filter cannot know a child's id, so `abort` there may signal only if Landlock keeps
            // signals inside the sandbox. Otherwise it falls back to a faulting instruction.
            if signals_scoped {
                calls.allow_if(libc::SYS_tgkill, [equals(2, libc::SIGABRT)?])?;
            }
        }
        Profile::Linker => {
            calls.allow(LINKER);
            calls.allow_if(libc::SYS_clone, [equals(0, THREAD_FLAGS)?])?;
        }
    }

    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(calls.0, refuse, SeccompAction::Allow, architecture)?.try_into()
}

/// A call passes if it has no rules, or meets all the conditions of one of them.
#[derive(Default)]
struct AllowList(BTreeMap<i64, Vec<SeccompRule>>);

impl AllowList {
    fn allow(&mut self, calls: &[libc::c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    fn allow_if(
        &mut self,
        call: libc::c_long,
        conditions: impl Into<Vec<SeccompCondition>>,
    ) -> Result<(), BackendError> {
        self.0.entry(call).or_default().push(SeccompRule::new(conditions.into())?);
        Ok(())
    }
}

fn equals(argument: u8, value: libc::c_int) -> Result<SeccompCondition, BackendError> {
    let value = value.cast_unsigned().into();
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value)
}

fn lacks(argument: u8, flags: libc::c_int) -> Result<SeccompCondition, BackendError> {
    let masked = SeccompCmpOp::MaskedEq(flags.cast_unsigned().into());
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, masked, 0)
}

fn is_null(argument: u8) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 0)
}
