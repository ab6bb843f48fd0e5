//! Valkey Cluster.

use super::*;

/// Three nodes with a third of the slots each, and their URLs.
fn cluster() -> [(Service, String); 3] {
    let program = conda_tool("valkey/bin/valkey-server");
    let mut first_node: Option<[String; 3]> = None;
    let nodes = [("0", "5000"), ("5001", "11000"), ("11001", "16383")].map(|(first, last)| {
        let (address, bus) = (reserved_address(), reserved_address().port().to_string());
        let host = address.ip().to_string();
        let flags = [
            ["--requirepass", SECRET],
            ["--cluster-enabled", "yes"],
            ["--cluster-port", &bus],
            ["--cluster-announce-ip", &host],
        ];
        let node = Service::redis(&program, address, flags.as_flattened()).unwrap();
        let url = format!("redis://:{SECRET}@{address}");
        redis_command::<()>(&url, &["CLUSTER", "ADDSLOTSRANGE", first, last]);
        match &first_node {
            Some([host, port, bus]) => redis_command(&url, &["CLUSTER", "MEET", host, port, bus]),
            None => first_node = Some([host, address.port().to_string(), bus]),
        }
        (node, url)
    });
    for (_, url) in &nodes {
        let state = || redis_command::<String>(url, &["CLUSTER", "INFO"]);
        wait_until("the cluster has formed", || state().contains("cluster_state:ok"));
    }
    nodes
}

#[test]
fn replicas_share_entries_and_work_through_a_cluster_needs_conda() {
    let nodes = cluster();
    let replicas = nodes.each_ref().map(|(_, url)| replica(url));
    let [first, second, third] = &replicas;
    let cold = first.compile(&kernels(0..40)).accepted();
    let hit = second.compile(&kernels(0..40));
    assert!(hit.is_cached() && hit.output == cold.output);
    assert_eq!(units_compiled(&third.compile(&kernels(0..41)).accepted()), 1);
    for (_, url) in &nodes {
        assert!(!redis_command::<Vec<String>>(url, &["KEYS", "*.entry"]).is_empty());
    }
    leases::check_each_unit_is_compiled_once(&replicas);
    assert!(replicas.iter().all(|replica| !replica.has_logged("shared-cache-down")));

    Process(nodes[1].0.id()).kill();
    let expected = Server::shared().compile(&kernels(0..42)).accepted();
    assert!(first.compile(&kernels(0..42)).output == expected.output);
}
