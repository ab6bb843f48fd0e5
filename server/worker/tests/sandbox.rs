//! Each test runs itself again as a child process, which enters the sandbox and tries its walls.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::{env, thread};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, Rlimit, getppid, getrlimit, setrlimit, test_kill_process};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use wavesmith_worker::sandbox::{Enforcement, Limits, Profile, enter};

const LIMITS: Limits = Limits { memory_bytes: 2 << 30, file_bytes: 1 << 20 };
const IN_CHILD: &str = "WAVESMITH_TEST_SANDBOX_CHILD";
/// Tells a child that ran to its end from one that found no test to run.
const FINISHED: i32 = 42;

/// Runs `body` in a child whose descriptor 0 is a socket holding `ping`, and whose working folder
/// holds the file `secret`. Returns how it ended and what it sent back.
fn in_child(body: impl FnOnce()) -> (ExitStatus, String) {
    if env::var_os(IN_CHILD).is_some() {
        body();
        std::process::exit(FINISHED);
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("secret"), "secret").unwrap();
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.write_all(b"ping").unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(IN_CHILD, "1")
        .current_dir(folder.path())
        .stdin(OwnedFd::from(theirs))
        .output()
        .unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(fs::read(folder.path().join("secret")).unwrap(), b"secret");
    let mut reply = String::new();
    // A child that leaves `ping` unread resets the connection.
    let _ = ours.read_to_string(&mut reply);
    (output.status, reply)
}

fn finishes(body: impl FnOnce()) -> String {
    let (status, reply) = in_child(body);
    assert_eq!(status.code(), Some(FINISHED), "{status}");
    reply
}

#[track_caller]
fn denied<T, E: Into<io::Error>>(result: Result<T, E>) {
    assert_eq!(result.err().map(|error| error.into().kind()), Some(ErrorKind::PermissionDenied));
}

/// Enters the sandbox and checks what holds under every profile.
fn confine(profile: Profile) -> Enforcement {
    let program = env::current_exe().unwrap();
    let enforcement = enter(profile, &LIMITS).unwrap();
    assert!(enforcement.seccomp);
    denied(File::open("secret"));
    denied(fs::metadata("secret"));
    denied(File::create("new"));
    denied(File::create("secret"));
    denied(fs::remove_file("secret"));
    denied(TcpListener::bind("127.0.0.1:0"));
    denied(UnixStream::pair());
    denied(Err::<(), _>(Command::new(program).arg("--list").exec()));
    denied(test_kill_process(getppid().unwrap()));
    denied(setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }));
    let thread = thread::Builder::new().spawn(|| File::open("secret").is_err());
    let confined_thread = thread.ok().map(|thread| thread.join().unwrap());
    assert_eq!(confined_thread, (profile == Profile::Linker).then_some(true));
    assert!(Vec::<u8>::new().try_reserve(3 << 30).is_err());
    assert!(Vec::<u8>::new().try_reserve(64 << 20).is_ok());
    assert_eq!(getrlimit(Resource::Core).maximum, Some(0));
    enforcement
}

fn fork_and_wait(child: impl FnOnce()) -> io::Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: the only other thread is parked and holds no lock, the child never returns, and
    // `status` outlives the call that writes it.
    unsafe {
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => {
                child();
                libc::_exit(FINISHED)
            }
            id => assert_eq!(libc::waitpid(id, &mut status, 0), id),
        }
    }
    Ok(ExitStatus::from_raw(status))
}

#[test]
fn a_compiler_has_only_its_socket() {
    let reply = finishes(|| {
        confine(Profile::Compiler);
        denied(memfd_create("scratch", MemfdFlags::CLOEXEC));
        denied(fork_and_wait(|| ()));

        let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().unwrap());
        let mut request = [0; 4];
        socket.read_exact(&mut request).unwrap();
        assert_eq!(&request, b"ping");
        socket.write_all(b"pong").unwrap();
    });
    assert_eq!(reply, "pong");
}

#[test]
fn a_prober_forks_children_that_are_confined_too() {
    finishes(|| {
        confine(Profile::Prober);
        let status = fork_and_wait(|| {
            denied(File::open("secret"));
            let signal = Some(rustix::process::Signal::KILL);
            rustix::process::set_parent_process_death_signal(signal).unwrap();
        });
        assert_eq!(status.unwrap().code(), Some(FINISHED));

        let status = fork_and_wait(|| std::process::abort());
        assert!(status.unwrap().signal().is_some());

        let status = fork_and_wait(|| {
            // SAFETY: takes no pointer.
            unsafe { libc::alarm(1) };
            thread::sleep(std::time::Duration::from_secs(60));
        });
        assert_eq!(status.unwrap().signal(), Some(libc::SIGALRM));
    });
}

#[test]
fn a_linker_has_memfds_and_opens_nothing_even_without_landlock() {
    finishes(|| {
        let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
        let absent = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
        let architecture = env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, absent, architecture);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        assert_eq!(fs::read("secret").unwrap(), b"secret");

        assert!(!confine(Profile::Linker).landlock);
        denied(fork_and_wait(|| ()));

        let mut file = File::from(memfd_create("output", MemfdFlags::CLOEXEC).unwrap());
        file.write_all(b"object").unwrap();
        let mut written = [0; 6];
        file.read_exact_at(&mut written, 0).unwrap();
        assert_eq!(&written, b"object");
        denied(File::open(format!("/proc/self/fd/{}", file.as_raw_fd())));
    });
}

#[test]
fn abort_raises_its_signal() {
    let (status, _) = in_child(|| {
        confine(Profile::Compiler);
        std::process::abort();
    });
    assert_eq!(status.signal(), Some(libc::SIGABRT));
}

#[test]
fn writing_past_the_file_limit_ends_the_worker() {
    let (status, _) = in_child(|| {
        let mut log = File::from(memfd_create("log", MemfdFlags::CLOEXEC).unwrap());
        confine(Profile::Compiler);
        log.write_all(&vec![0; 2 << 20]).unwrap();
    });
    assert_eq!(status.signal(), Some(libc::SIGXFSZ));
}

#[test]
fn a_lower_hard_limit_stays() {
    finishes(|| {
        setrlimit(Resource::Fsize, Rlimit { current: Some(4096), maximum: Some(4096) }).unwrap();
        confine(Profile::Compiler);
        assert_eq!(getrlimit(Resource::Fsize).maximum, Some(4096));
    });
}

#[test]
fn threads_that_already_run_are_filtered() {
    finishes(|| {
        thread::spawn(|| confine(Profile::Compiler)).join().unwrap();
        denied(fs::metadata("secret"));
    });
}
