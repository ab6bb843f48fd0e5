//! Clang offload bundles: code objects for several GPUs in one file, as the HIP runtime loads them.

use std::collections::BTreeSet;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// The bundler insists on a host entry. Clang's HIP driver gives it this empty one on every host.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
const DEVICE_PREFIX: &str = "hipv4-amdgcn-amd-amdhsa--";
/// Each entry starts on a page, so that a runtime can map it in place.
const ALIGNMENT: usize = 4096;

/// Two targets that one bundle cannot hold, because one GPU could match both.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "one bundle cannot hold both {0:?} and {1:?}: targets of one processor must name the same \
     features, with different settings"
)]
pub struct Conflict(String, String);

/// Bundles code objects, in this order. Each comes with its target ID in canonical form, which is
/// its report's `target`.
pub fn write(entries: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<Vec<u8>, Conflict> {
    check_targets(&entries.iter().map(|(target, _)| target).collect::<Vec<_>>())?;
    let named =
        entries.iter().map(|(it, code)| (format!("{DEVICE_PREFIX}{}", it.as_ref()), code.as_ref()));
    Ok(with_ids(named))
}

/// The same for entries that have their whole IDs, such as `hipv4-amdgcn-amd-amdhsa--gfx942`.
pub fn with_ids<'a>(entries: impl IntoIterator<Item = (String, &'a [u8])>) -> Vec<u8> {
    let all: Vec<_> = [(HOST_ID.to_owned(), &[][..])].into_iter().chain(entries).collect();
    let number = |value: usize| (value as u64).to_le_bytes();
    let mut bundle = [MAGIC, &number(all.len())].concat();
    let mut end = bundle.len() + all.iter().map(|(id, _)| 3 * 8 + id.len()).sum::<usize>();
    for (id, code) in &all {
        let offset = end.next_multiple_of(ALIGNMENT);
        end = offset + code.len();
        bundle.extend([offset, code.len(), id.len()].into_iter().flat_map(number));
        bundle.extend(id.as_bytes());
    }
    bundle.reserve(end - bundle.len());
    for (_, code) in all {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        bundle.extend(code);
    }
    bundle
}

/// Whether these target IDs can share a bundle. [`write`] checks this too.
pub fn check_targets(targets: &[impl AsRef<str>]) -> Result<(), Conflict> {
    for (index, second) in targets.iter().map(AsRef::as_ref).enumerate() {
        let mut earlier = targets[..index].iter().map(AsRef::as_ref);
        if let Some(first) = earlier.find(|first| overlap(first, second)) {
            return Err(Conflict(first.to_owned(), second.to_owned()));
        }
    }
    Ok(())
}

fn overlap(first: &str, second: &str) -> bool {
    fn settings(target: &str) -> BTreeSet<&str> {
        target.split(':').collect()
    }
    fn names(target: &str) -> BTreeSet<&str> {
        target.split(':').map(|part| part.trim_end_matches(['+', '-'])).collect()
    }
    first.split(':').next() == second.split(':').next()
        && (names(first) != names(second) || settings(first) == settings(second))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_gpu_may_match_two_entries() {
        assert_eq!(check_targets(&["gfx90a:xnack+", "gfx942", "gfx90a:xnack-"]), Ok(()));
        for pair in [
            ["gfx942", "gfx942"],
            ["gfx90a", "gfx90a:xnack-"],
            ["gfx90a:sramecc+", "gfx90a:xnack-"],
            ["gfx90a:sramecc+:xnack-", "gfx90a:xnack-:sramecc+"],
        ] {
            assert!(check_targets(&pair).is_err(), "{pair:?}");
        }
    }
}
