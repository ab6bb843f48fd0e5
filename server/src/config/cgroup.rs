//! Finds the memory limit of the server's control group.

use std::path::{Path, PathBuf};

use procfs::process::Process;

/// Version 1 writes a number near 2^63 for no limit.
const UNLIMITED: u64 = 1 << 60;

/// The tightest limit on this process's group and the groups above it, in version 1 or 2.
pub fn memory_limit() -> Option<u64> {
    let process = Process::myself().ok()?;
    let groups = process.cgroups().ok()?.0;
    let limits = process.mountinfo().ok()?.into_iter().filter_map(|mount| {
        let (group, file) = match mount.fs_type.as_str() {
            "cgroup2" => (groups.iter().find(|group| group.hierarchy == 0)?, "memory.max"),
            "cgroup" if mount.super_options.contains_key("memory") => (
                groups
                    .iter()
                    .find(|group| group.controllers.iter().any(|name| name == "memory"))?,
                "memory.limit_in_bytes",
            ),
            _ => return None,
        };
        // A container sees its own group at the mount point.
        let below = Path::new(&group.pathname).strip_prefix(&mount.root).ok()?;
        tightest(&mount.mount_point, below, file)
    });
    limits.min()
}

fn tightest(mount: &Path, group: &Path, file: &str) -> Option<u64> {
    let read = |path: PathBuf| std::fs::read_to_string(path).ok()?.trim().parse().ok();
    let limits = group.ancestors().filter_map(|group| read(mount.join(group).join(file)));
    limits.filter(|&limit| limit < UNLIMITED).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_holds_for_the_groups_below_it() {
        let mount = tempfile::tempdir().unwrap();
        let limits = [("", "9223372036854771712"), ("a", "2048"), ("a/b", "max"), ("a/c", "1024")];
        for (group, limit) in limits {
            std::fs::create_dir_all(mount.path().join(group)).unwrap();
            std::fs::write(mount.path().join(group).join("limit"), format!("{limit}\n")).unwrap();
        }
        let limit = |group: &str| tightest(mount.path(), Path::new(group), "limit");
        assert_eq!(["", "a/b", "a/c"].map(limit), [None, Some(2048), Some(1024)]);
    }
}
