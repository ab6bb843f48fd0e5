//! A real control group with a limit of memory, in version 1 or 2.

use std::{fs, path::PathBuf, process::Command};

use anyhow::{Context, Result};

/// Drop it after its processes have ended.
pub struct ControlGroup(PathBuf);

impl ControlGroup {
    pub fn with_memory(bytes: u64) -> Result<Self> {
        let (root, limit) = match fs::exists("/sys/fs/cgroup/cgroup.controllers")? {
            true => ("/sys/fs/cgroup", "memory.max"),
            false => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        };
        let group = Self(format!("{root}/wavesmith-bench-{}", std::process::id()).into());
        fs::create_dir_all(&group.0)
            .and_then(|()| fs::write(group.0.join(limit), bytes.to_string()))
            .with_context(|| format!("this section needs the right to make a group in {root}"))?;
        Ok(group)
    }

    /// A command that runs `program` in the group.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"echo $$ >"$0/cgroup.procs" && exec "$@""#])
            .arg(&self.0)
            .arg(program);
        command
    }
}

impl Drop for ControlGroup {
    fn drop(&mut self) {
        // A server's workers outlive it by a moment.
        for _ in 0..100 {
            if fs::remove_dir(&self.0).is_ok() || !self.0.exists() {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}
