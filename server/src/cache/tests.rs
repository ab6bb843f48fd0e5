use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use tempfile::tempdir;

use super::*;

const BLOCK: u64 = 4096;
const PLENTY: u64 = 1 << 20;

fn key(number: u32) -> Key {
    Key::of("test", &number)
}

fn value(number: u32) -> Bytes {
    format!("value {number}").into()
}

fn open(memory_bytes: u64, folder: &Path, disk_bytes: u64) -> Cache {
    Cache::open(memory_bytes, Some((folder.to_owned(), disk_bytes)))
}

fn path(folder: &Path, number: u32) -> PathBuf {
    let name = key(number).to_string();
    folder.join(&name[..2]).join(name + ".entry")
}

async fn fill(cache: &Cache, numbers: std::ops::Range<u32>) {
    numbers.for_each(|number| cache.put(key(number), value(number)));
    cache.flush().await;
}

fn on_disk(folder: &Path, numbers: std::ops::Range<u32>) -> Vec<u32> {
    numbers.filter(|&number| path(folder, number).exists()).collect()
}

/// Waits for a background sweep.
fn eventually(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("no sweep brought the folder to the expected state");
}

#[test]
fn memory_is_bounded_and_always_admits_a_newcomer() {
    let cache = Cache::open(100_000, None);
    let get = |number| cache.get(&key(number)).now_or_never().unwrap();
    for number in 0..1000 {
        cache.put(key(number), value(number));
        assert!(cache.memory_bytes() <= 100_000);
        assert_eq!(get(number), Some(value(number)));
        assert_eq!(get(0), Some(value(0)));
    }
    assert_eq!(get(1), None);
    cache.put(key(1), vec![0; 100_000].into());
    assert_eq!((get(1), get(999)), (None, Some(value(999))));
}

#[test]
fn a_stored_value_does_not_pin_its_buffer() {
    let cache = Cache::open(PLENTY, None);
    let buffer = Bytes::from(vec![0; 100_000]);
    cache.put(key(0), buffer.slice(..10));
    cache.put_in_memory(key(1), buffer.slice(..10));
    assert!(buffer.is_unique());
}

#[tokio::test]
async fn entries_survive_a_restart_and_are_promoted() {
    let parent = tempdir().unwrap();
    let folder = parent.path().join("cache");
    let cache = open(PLENTY, &folder, PLENTY);
    cache.put_in_memory(key(2), value(2));
    fill(&cache, 0..2).await;
    let file = path(&folder, 0);
    for private in file.ancestors().take(3) {
        assert_eq!(private.metadata().unwrap().permissions().mode() & 0o077, 0);
    }

    let cache = open(PLENTY, &folder, PLENTY);
    assert_eq!(cache.get(&key(1)).await, Some(value(1)));
    let found = cache.get_many("unit", &[2, 1, 0, 3].map(key)).await;
    assert_eq!(found, [None, Some(value(1)), Some(value(0)), None]);
    eventually(|| cache.disk_bytes() == 2 * BLOCK);
    fs::remove_dir_all(&folder).unwrap();
    assert_eq!(cache.get(&key(0)).now_or_never(), Some(Some(value(0))));
    assert_eq!(cache.flush().now_or_never(), Some(()));

    fill(&cache, 3..4).await;
    assert_eq!(on_disk(&folder, 0..4), [3]);
}

#[tokio::test]
async fn a_bad_entry_is_a_miss_until_it_is_replaced() {
    let folder = tempdir().unwrap();
    let path = |number| path(folder.path(), number);
    let resize = |number, length| {
        File::options().write(true).open(path(number)).unwrap().set_len(length).unwrap()
    };
    let cache = open(0, folder.path(), PLENTY);
    fill(&cache, 0..3).await;
    fs::copy(path(0), path(1)).unwrap();
    resize(0, 0);
    resize(2, entry::HEADER_BYTES as u64 + 1);
    let keys = [0, 1, 2].map(key);
    assert_eq!(cache.get_many("unit", &keys).await, [None, None, None]);
    fill(&cache, 0..3).await;
    assert_eq!(cache.get_many("unit", &keys).await, [0, 1, 2].map(|number| Some(value(number))));

    // Last, since the sweep at start-up may find the folder over its limit, and remove the others.
    resize(0, 2 * PLENTY);
    assert_eq!(cache.get(&key(0)).await, None);
}

#[tokio::test]
async fn a_disk_that_cannot_be_written_leaves_the_memory_tier() {
    let folder = tempdir().unwrap();
    let obstacle = path(folder.path(), 0).parent().unwrap().to_owned();
    fs::write(&obstacle, "a file").unwrap();
    for unusable in [&obstacle, folder.path()] {
        let cache = open(PLENTY, unusable, PLENTY);
        assert_eq!(cache.get(&key(0)).await, None);
        fill(&cache, 0..1).await;
        assert_eq!((cache.get(&key(0)).await, cache.disk_bytes()), (Some(value(0)), 0));
    }
}

#[tokio::test]
async fn the_disk_keeps_the_newest_entries_within_its_limit() {
    let folder = tempdir().unwrap();
    let cache = open(0, folder.path(), 32 * BLOCK);
    for end in (20..=200).step_by(20) {
        fill(&cache, end - 20..end).await;
        assert!(on_disk(folder.path(), 0..end).len() <= 32);
    }
    cache.put(key(200), vec![0; 32 * BLOCK as usize].into());
    cache.flush().await;
    assert_eq!(on_disk(folder.path(), 180..201), Vec::from_iter(180..200));
}

#[tokio::test(start_paused = true)]
async fn use_in_either_tier_is_remembered_across_a_restart() {
    let folder = tempdir().unwrap();
    let cache = open(PLENTY, folder.path(), PLENTY);
    fill(&cache, 0..20).await;
    tokio::time::advance(Duration::from_secs(memory::TOUCH_INTERVAL_SECONDS)).await;
    assert!(cache.get(&key(0)).await.is_some());
    cache.flush().await;
    assert!(open(0, folder.path(), PLENTY).get(&key(1)).await.is_some());

    let _smaller = open(0, folder.path(), 8 * BLOCK);
    eventually(|| on_disk(folder.path(), 0..20) == [0, 1, 15, 16, 17, 18, 19]);
}

#[tokio::test]
async fn only_entries_and_abandoned_writes_are_removed() {
    let folder = tempdir().unwrap();
    fill(&open(0, folder.path(), PLENTY), 0..1).await;
    let entry = path(folder.path(), 0);
    let abandoned = entry.with_extension("aaaaaa.partial");
    let others = [
        folder.path().join("notes.txt"),
        folder.path().join(entry.file_name().unwrap()),
        entry.with_file_name("other.entry"),
        entry.with_file_name("other.partial"),
        entry.with_extension("entry.bak"),
    ];
    for old in others.iter().chain([&abandoned]) {
        File::create(old).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let under_way = entry.with_extension("bbbbbb.partial");
    File::create(&under_way).unwrap();

    let _cache = open(0, folder.path(), 0);
    eventually(|| !entry.exists() && !abandoned.exists());
    assert!(others.iter().chain([&under_way]).all(|file| file.exists()));
}

#[tokio::test]
async fn two_servers_share_a_folder_and_its_limit() {
    let folder = tempdir().unwrap();
    let [one, other] = [(); 2].map(|()| open(0, folder.path(), 64 * BLOCK));
    for start in (0..200).step_by(10) {
        tokio::join!(fill(&one, start..start + 7), fill(&other, start + 3..start + 10));
        assert_eq!(other.get(&key(start)).await, Some(value(start)));
        assert_eq!(one.get(&key(start + 5)).await, Some(value(start + 5)));
    }
    eventually(|| on_disk(folder.path(), 0..200).len() <= 64);
}
