//! What a change to an agent's settings is to achieve.

#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    NoSandbox,
    Read(Spot),
    Write(Spot),
    Variable(String),
    /// As `HOST:PORT`, or a bare name.
    Host {
        host: String,
        by_tool: bool,
    },
    Socket,
    /// One that runs outside the sandbox, by its first words.
    Command(String),
    Server(String),
    /// The opposite: something is closed that should not be.
    Need(Need),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub path: String,
    pub by_tool: bool,
    /// It is open only because nothing closes it, so there are probably more.
    pub is_stray: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Read(String),
    Write(String),
    Host(String),
    /// Git's directory, to commit to.
    Repository(String),
    TemporaryFiles,
    /// No command runs at all.
    Shell,
}
