//! How often the gate is repeated, and how much a round must prove.

use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Every {
    /// Each minute behind a launcher, and never without one. Only a violated `deny` ends the agent or fails the run.
    #[default]
    Default,
    Never,
    /// A lasting UNKNOWN, a failing `allow` or a silent worker ends the agent too.
    Strictly(Duration),
}

impl Every {
    /// The interval, if one was asked for.
    pub(crate) fn asked(self) -> Option<Duration> {
        match self {
            Self::Strictly(interval) => Some(interval),
            Self::Default | Self::Never => None,
        }
    }

    pub(crate) fn behind_launcher(self) -> Option<Duration> {
        if self == Self::Default { Some(Duration::from_secs(60)) } else { self.asked() }
    }
}
