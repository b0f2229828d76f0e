//! Text from `/proc`, in which a sandbox chooses the names, and the paths and globs made of them.
#![no_main]

use boundary_host::fuzzing::{MountTable, ProcessStatus, socket_table, status_numbers};
use boundary_protocol::{Endpoint, Url, path, pattern, userinfo};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = path::from_bytes(bytes);
    assert_eq!(path::to_bytes(&text), bytes);
    MountTable::parse(&text);
    ProcessStatus::parse(&text);
    status_numbers(&text, "Uid");
    socket_table(&text);
    userinfo::Parts::of(&text);
    userinfo::Parts::of_server(&text);
    userinfo::strip(&text);
    if let Ok(url) = Url::parse(&text) {
        assert_eq!(Url::parse(&url.to_string()), Ok(url));
    }
    if let Ok(endpoint) = Endpoint::parse(&text, Some(1)) {
        assert_eq!(Endpoint::parse(&endpoint.to_string(), None), Ok(endpoint));
    }
    if let Some((glob, name)) = text.split_once('\n') {
        pattern::base(glob);
        pattern::Pattern::new(glob).covers(name);
    }
});
