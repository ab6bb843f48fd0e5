//! A store that is far away, or whose connections break.

use std::time::Duration;

use rustix::process::Signal;

use super::*;

/// More than one second's worth of look-ups, where each call takes a connection for a round trip.
const UNITS: u32 = 1000;

/// The same store through a proxy.
pub fn by_proxy(url: &str) -> (Proxy, String) {
    let address = url.rsplit(['@', '/']).next().unwrap();
    let proxy = Proxy::to(address.parse().unwrap());
    let url = url.replace(address, &proxy.address.to_string());
    (proxy, url)
}

fn check_distance(url: &str) {
    let (proxy, url) = by_proxy(url);
    proxy.set_round_trip(Duration::from_millis(80));
    let mut writer = replica(&url);
    assert_eq!(units_compiled(&writer.compile(&kernels(0..UNITS)).accepted()), UNITS);
    assert!(writer.stop(Signal::TERM));

    let reader = replica(&url);
    assert_eq!(units_compiled(&reader.compile(&kernels(0..UNITS + 1)).accepted()), 1);
    assert!(!writer.has_logged("shared-cache") && !reader.has_logged("shared-cache"));
}

#[test]
fn redis_80_ms_away_gives_every_stored_unit() {
    let (_store, url) = redis("redis-server");
    check_distance(&url);
}

#[test]
fn a_bucket_80_ms_away_gives_every_stored_unit() {
    check_distance(&MockAws::start().url());
}

#[test]
fn a_dropped_connection_loses_nothing() {
    let ((_store, url), bucket) = (redis("redis-server"), MockAws::start());
    for url in [url, bucket.url()] {
        let (proxy, url) = by_proxy(&url);
        let (writer, reader) = (replica(&url), replica(&url));
        for number in 3..6 {
            proxy.drop_connections();
            writer.compile(&version(number)).accepted();
            proxy.drop_connections();
            assert!(reader.compile(&version(number)).is_cached());
        }
        assert!(!writer.has_logged("shared-cache-down") && !reader.has_logged("shared-cache-down"));
    }
}

#[test]
fn a_flaky_store_changes_no_reply() {
    let (_store, url) = redis("redis-server");
    let (proxy, url) = by_proxy(&url);
    let (replicas, alone) = ([replica(&url), replica(&url)], Server::shared());
    proxy.set_drop_chance(0.1);
    for start in 0..5 {
        let request = kernels(start * 4..start * 4 + 8);
        let expected = alone.compile(&request).accepted();
        for call in replicas.each_ref().map(|replica| replica.begin(&request)) {
            assert!(call.reply().output == expected.output);
        }
    }
}
