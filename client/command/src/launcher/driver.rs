//! Asks clang's driver which programs it would run (`-###`), and runs them.

use std::{
    env,
    ffi::{OsStr, OsString},
    process::{Output, Stdio},
};

use serde::Serialize;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    declined::{Cause, Declined, unsupported_flag},
    words::{Words, is_hipcc, name_of},
};

const TUNABLES: &str = "GLIBC_TUNABLES";

/// Prefixes of flags that the driver acts on by itself, so that its jobs do not show them. A
/// response file that could not be read may hold any of them.
const DRIVERS_OWN: &[&str] = &[
    "@",
    "-###",
    "-MJ",
    "-ccc-",
    "-fdriver-only",
    "-fproc-stat-report",
    "-gen-",
    "-save-temps",
    "--save-temps",
    "-time",
];

/// How the lines under the version begin.
const BANNER: &[&str] = &[
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
];

pub struct Listing {
    pub clang: Clang,
    /// The driver's own warnings, as it printed them.
    pub warnings: String,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Clang {
    pub major: u32,
    /// Whether it is AMD's own build.
    pub is_rocm: bool,
    /// All that it says of its version.
    version: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Job {
    pub program: String,
    pub arguments: Vec<String>,
}

pub async fn ask(compiler: &OsStr, flags: &[OsString], words: &Words) -> Result<Listing, Declined> {
    // Another program may make anything of `-###`. hipcc passes it on to clang.
    if !name_of(compiler).contains("clang") && !is_hipcc(compiler) {
        return Cause::Compiler.decline("the compiler is neither clang nor hipcc");
    }
    let is_drivers = |word: &&String| DRIVERS_OWN.iter().any(|own| word.starts_with(own));
    if let Some(word) = words.0.iter().find(is_drivers) {
        return unsupported_flag(word, "");
    }

    let mut command = Command::new(compiler);
    let listed = command.arg("-###").args(flags).stdin(Stdio::null()).output().await;
    let Some(listed) = listed.ok().filter(|listed| listed.status.success()) else {
        return Cause::Compiler.decline("the driver does not accept the command");
    };
    // With HIPCC_VERBOSE, hipcc says what it runs.
    if !listed.stdout.is_empty() {
        return Cause::Compiler.decline("the compiler prints more than its jobs");
    }
    match str::from_utf8(&listed.stderr).ok().and_then(parse) {
        Some(listing) => Ok(listing),
        None => Cause::Compiler.decline("the driver's list of jobs cannot be read"),
    }
}

fn parse(text: &str) -> Option<Listing> {
    let (mut clang, mut warnings, mut jobs) = (None, String::new(), Vec::new());
    for line in text.split_terminator('\n') {
        if line.starts_with(" \"") {
            jobs.push(Job::parse(line)?);
        } else if line.contains("warning: ") || line.contains("note: ") {
            warnings.extend([line, "\n"]);
        } else if let (None, Some((vendor, version))) = (&clang, line.split_once("clang version "))
        {
            let major = version.split_once('.')?.0.parse().ok()?;
            clang = Some(Clang { major, is_rocm: vendor == "AMD ", version: line.to_owned() });
        } else if line != " (in-process)" && !BANNER.iter().any(|start| line.starts_with(start)) {
            return None;
        }
    }
    Some(Listing { clang: clang?, warnings, jobs })
}

impl Job {
    /// Every word follows a space and is quoted, with a backslash before `"`, `\` and `$`.
    fn parse(mut line: &str) -> Option<Self> {
        let mut words = Vec::new();
        while !line.is_empty() {
            let mut characters = line.strip_prefix(" \"")?.chars();
            let mut word = String::new();
            loop {
                match characters.next()? {
                    '"' => break,
                    '\\' => word.push(characters.next()?),
                    other => word.push(other),
                }
            }
            words.push(word);
            line = characters.as_str();
        }
        let (program, arguments) = words.split_first()?;
        Some(Self { program: program.clone(), arguments: arguments.to_vec() })
    }

    pub fn is(&self, program: &str) -> bool {
        name_of(self.program.as_ref()).starts_with(program)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    /// The word after the last `flag`.
    pub fn value(&self, flag: &str) -> Option<&str> {
        self.arguments.windows(2).rfind(|pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    /// Replaces the word after the last `flag`, and returns it.
    pub fn replace(&mut self, flag: &str, value: &str) -> Option<String> {
        let at = self.arguments.iter().rposition(|argument| argument == flag)?;
        Some(std::mem::replace(self.arguments.get_mut(at + 1)?, value.to_owned()))
    }

    /// With more flags, which win over its own.
    pub fn with(&self, flags: &[&str]) -> Self {
        let mut job = self.clone();
        job.arguments.extend(flags.iter().map(|&flag| flag.to_owned()));
        job
    }

    /// Runs it with an `input` that fits in a pipe. Dropping the future kills the program.
    pub async fn run(&self, input: &[u8]) -> Result<Output, Declined> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).kill_on_drop(true);
        // With huge pages for its heap, a front end takes 4% to 5% less time.
        let tunables = env::var_os(TUNABLES).unwrap_or_else(|| "glibc.malloc.hugetlb=1".into());
        command.env(TUNABLES, tunables);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let finished = async {
            let mut child = command.spawn()?;
            // A program that has gone without reading it has an exit status to tell why.
            _ = child.stdin.take().expect("it is piped").write_all(input).await;
            child.wait_with_output().await
        };
        finished.await.or_else(|error| {
            Cause::Compiler.decline(format!("cannot run {}: {error}", self.program))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_listing() {
        let text = "AMD clang version 19.0.0git (x)\nTarget: t\nclang: warning: unused\n \
                    \"/a b/clang\" \"-DX=\\\"\\$\\\\\\\" y\" \"\"\n";
        let listing = parse(text).unwrap();
        assert_eq!((listing.clang.major, listing.clang.is_rocm), (19, true));
        assert_eq!(listing.warnings, "clang: warning: unused\n");
        assert_eq!(listing.jobs[0].program, "/a b/clang");
        assert_eq!(listing.jobs[0].arguments, [r#"-DX="$\" y"#, ""]);
    }

    #[test]
    fn anything_else_is_no_listing() {
        for rest in [" \"clang\" \"-DX=a\nb\"\n", " \"clang\" bare\n", "a surprise\n"] {
            assert!(parse(&format!("clang version 22.1.0\n{rest}")).is_none(), "{rest}");
        }
        assert!(parse("gcc version 12.2.0\n").is_none());
    }
}
