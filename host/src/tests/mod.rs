//! The whole crate, on a made-up machine.

mod aliases;
mod beacons;
mod faults;
mod gate;
mod samples;
mod sides;
