//! S3's refusals, and credentials that expire.

use std::ffi::OsStr;

use rustix::process::Signal;

use super::*;

#[test]
fn a_bucket_that_says_slow_down_gets_every_write_and_is_still_read() {
    let bucket = MockAws::start();
    bucket.account().slow_downs = 3;
    let mut writer = replica(&bucket.url());
    writer.compile(&version(3)).accepted();
    assert!(writer.stop(Signal::TERM));
    assert_eq!(bucket.account().objects.len(), 5);

    bucket.account().slow_downs = 6;
    let reader = replica(&bucket.url());
    assert_eq!(units_compiled(&reader.compile(&version(4)).accepted()), 1);
    assert!(!writer.has_logged("shared-cache") && !reader.has_logged("shared-cache-down"));
}

#[test]
fn a_bucket_that_only_says_slow_down_is_not_given_up() {
    let bucket = MockAws::start();
    bucket.account().slow_downs = u32::MAX;
    let server = replica(&bucket.url());
    server.compile(&version(3)).accepted();
    bucket.account().slow_downs = 0;
    wait_until("the writes arrive", || bucket.account().objects.len() == 5);
    assert!(!server.has_logged("shared-cache-down"));
}

#[test]
fn a_key_that_may_not_list_the_bucket_shares() {
    let bucket = MockAws::start();
    bucket.account().hides_missing_objects = true;
    let writer = replica(&bucket.url());
    writer.compile(&version(3)).accepted();
    assert!(replica(&bucket.url()).compile(&version(3)).is_cached());
    assert!(!writer.has_logged("shared-cache"));
}

/// `variables` name the mock's service, and `token_variable` is for the file with the identity.
fn check_renewal(aws: &MockAws, source: &str, token_variable: &str, variables: &[(&str, &str)]) {
    let token_file = tempfile::NamedTempFile::new().unwrap();
    let rotate = |token: &str| {
        fs::write(&token_file, token).unwrap();
        aws.account().identity_token = token.into();
    };
    let mut variables = Vec::from_iter(variables.iter().map(|&(name, text)| (name, text.as_ref())));
    variables.push((token_variable, token_file.path().as_os_str()));
    // They are no fallback, and do not come first.
    variables
        .extend(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| (name, OsStr::new("x"))));
    let url = format!("s3://cache/farm?endpoint=http://{}&credentials={source}", aws.address);
    let start = || Server::with_variables(["--shared-cache", &url, "--workers", "1"], &variables);
    let share = |server: &Server, number| {
        let before = aws.account().objects.len();
        server.compile(&request(storing_module(number), "gfx942")).accepted();
        wait_until("a reply and its unit arrive", || aws.account().objects.len() == before + 2);
    };

    // Credentials are renewed two minutes before their end, so these last for four seconds.
    let soon = Command::new("date").args(["-u", "-d", "+124 seconds", "+%FT%TZ"]).output().unwrap();
    aws.account().expiry = String::from_utf8(soon.stdout).unwrap().trim().into();
    rotate("first-identity");
    let server = start();
    share(&server, 0);
    aws.account().expiry = "2999-01-01T00:00:00Z".into();
    let first = aws.account().issued;
    rotate("second-identity");
    let mut number = 0;
    wait_until("the credentials are renewed", || {
        number += 1;
        share(&server, number);
        aws.account().issued > first
    });
    share(&server, number + 1);
    assert_eq!(aws.account().issued, first + 1);
    assert_eq!(aws.account().last_used, first + 1);
    assert!(!server.has_logged("shared-cache"));

    aws.account().identity_token = "third-identity".into();
    let refused = start();
    refused.compile(&version(3)).accepted();
    assert!(
        refused.has_logged("shared-cache-no-credentials")
            && refused.has_logged("shared-cache-down")
    );
    assert!(!refused.log().contains("second-identity"));
    rotate("third-identity");
    wait_until("it recovers", || refused.has_logged("shared-cache-up"));
    assert!(refused.compile(&request(storing_module(0), "gfx942")).is_cached());
}

#[test]
fn web_identity_credentials_are_renewed() {
    let aws = MockAws::start();
    let variables = [
        ("AWS_ENDPOINT_URL_STS", &*format!("http://{}/sts", aws.address)),
        ("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/tests"),
    ];
    check_renewal(&aws, "web-identity", "AWS_WEB_IDENTITY_TOKEN_FILE", &variables);
}

#[test]
fn container_credentials_are_renewed() {
    let aws = MockAws::start();
    let agent = format!("http://{}/container", aws.address);
    let variables = [("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*agent)];
    check_renewal(&aws, "container", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &variables);
}
