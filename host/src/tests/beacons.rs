//! The supervisor's beacons, on the real kernel. A test calls only the listener that it opened.

use std::io::Read;
use std::net::TcpStream;
use std::time::Duration;

use boundary_protocol::{Answer, Call, Side};

use crate::live::Live;
use crate::session::Session;

#[test]
fn a_beacon_answers_while_the_supervisor_is_busy_and_closes_with_it() {
    let session = Session::new(Duration::from_secs(1), false).unwrap();
    let supervisor = Live::new(Side::Outside, &session);
    let Some(Answer::Listen(port)) = supervisor.call(0, Call::Listen("127.0.0.1".into())) else { panic!() };

    // This thread is the supervisor's, and never gets round to waiting on the network.
    let mut caller = TcpStream::connect(("127.0.0.1", port)).unwrap();
    caller.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    let mut greeting = [0; 256];
    let length = caller.read(&mut greeting).expect("the beacon did not answer");
    assert!(String::from_utf8_lossy(&greeting[..length]).contains(&session.nonce));

    drop(supervisor);
    assert_eq!(caller.read(&mut greeting).unwrap(), 0);
}
