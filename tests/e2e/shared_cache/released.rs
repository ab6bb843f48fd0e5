//! Stores in the released format. Its entries and their names are spelt out here, so that a change
//! to the server's own cannot go unnoticed.
//!
//! A compile's key covers the compiler's source, so key and payload must be today's for a hit.

use rustix::process::Signal;

use super::*;

/// The path and the bytes of an entry in format 1.
fn released_entry(key: [u8; 32], payload: &[u8]) -> (String, Vec<u8>) {
    let name = blake3::Hash::from_bytes(key).to_hex();
    let digest = blake3::hash(payload);
    let entry = [b"WAVSMITH\x01\0\0\0", &key[..], digest.as_bytes(), payload];
    (format!("{}/{name}.entry", &name[..2]), entry.concat())
}

#[test]
fn the_cache_folder_and_the_shared_stores_of_the_release_still_open() {
    let mut source = Server::start();
    let cold = source.compile(&version(3)).accepted();
    assert!(source.stop(Signal::TERM));
    let rewrite = |path: String| {
        let stored = fs::read(source.cache_folder().join(&path)).unwrap();
        let key = blake3::Hash::from_hex(&path[3..67]).unwrap();
        released_entry(key.into(), &stored[76..])
    };
    let stale = released_entry([7; 32], b"what another compiler made");

    let ((_store, redis_url), bucket) = (redis("redis-server"), MockAws::start());
    let [local, shared] = [(); 2].map(|()| tempdir().unwrap());
    for (path, entry) in entries(&source).into_iter().map(rewrite).chain([stale]) {
        for file in [local.path().join(&path), shared.path().join(&path)] {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, &entry).unwrap();
        }
        let mut client = redis::Client::open(&*redis_url).unwrap();
        redis::cmd("SET").arg(format!("wavesmith/{path}")).arg(&entry).exec(&mut client).unwrap();
        bucket.account().objects.insert(format!("farm/{path}"), entry.into());
    }
    for flag in [
        format!("--cache-dir={}", local.path().display()),
        format!("--shared-cache=file://{}", shared.path().display()),
        format!("--shared-cache={redis_url}"),
        format!("--shared-cache={}", bucket.url()),
    ] {
        let server = Server::with([&flag]);
        let hit = server.compile(&version(3));
        assert!(hit.is_cached() && hit.output == cold.output, "{flag}");
        assert_eq!(units_compiled(&server.compile(&version(4)).accepted()), 1, "{flag}");
        assert!(!server.has_logged("disk-cache") && !server.has_logged("shared-cache"), "{flag}");
    }
}
