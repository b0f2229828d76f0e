//! Where signing keys come from.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use boundary::{Error, files, refuse};
use boundary_signing::{PrivateKey, PublicKey, holds_private_key};

static FROM_ENVIRONMENT: OnceLock<String> = OnceLock::new();

/// Takes `BOUNDARY_KEY` out of the environment, so that no launcher or agent inherits it.
pub fn take_from_environment() {
    let Some(value) = std::env::var_os("BOUNDARY_KEY") else { return };
    // SAFETY: this is the first thing that `main` does, so there is no other thread. `getenv` points
    // into the block that `/proc/PID/environ` shows, which `remove_var` alone would leave as it is.
    unsafe {
        libc::getenv(c"BOUNDARY_KEY".as_ptr()).write_bytes(0, value.len());
        std::env::remove_var("BOUNDARY_KEY");
    }
    if !value.is_empty() {
        FROM_ENVIRONMENT.get_or_init(|| value.to_string_lossy().into_owned());
    }
}

pub enum Source {
    File(PathBuf),
    /// `BOUNDARY_KEY` holds the key itself.
    Text(&'static str),
    /// In the config directory, and made on first use.
    Default(PathBuf),
    Nowhere,
}

impl Source {
    pub fn find(flag: Option<&Path>) -> Self {
        match (flag, FROM_ENVIRONMENT.get()) {
            (Some(file), _) => Self::File(file.into()),
            // Anything that is not a file may be a mangled key, and must not be echoed as a path.
            (None, Some(value)) if !holds_private_key(value) && Path::new(value).exists() => Self::File(value.into()),
            (None, Some(value)) => Self::Text(value),
            (None, None) => {
                files::config_directory().map_or(Self::Nowhere, |directory| Self::Default(directory.join("key.pem")))
            }
        }
    }

    /// The key's file as it was named, and as it really is: `/dev/stdin` means another to a worker.
    pub fn files(&self) -> Vec<PathBuf> {
        let (Self::File(file) | Self::Default(file)) = self else { return Vec::new() };
        let named = if file == Path::new("-") { Path::new("/dev/stdin") } else { file };
        let is_descriptor = named.starts_with("/dev/stdin") || named.starts_with("/dev/fd");
        [named.into()].into_iter().chain(named.canonicalize().ok().filter(|_| is_descriptor)).collect()
    }

    pub fn load(&self) -> Result<PrivateKey, Error> {
        if let Self::Default(file) = self
            && !file.exists()
        {
            drop(files::make_private_directory(file.parent().unwrap_or(file)));
            match generate(file) {
                Ok(_) => note!("made a signing key; its public half is {}", public_path(file).display()),
                // Another run may have made it just now.
                Err(cause) if !file.exists() => refuse!("{cause}. Name a key with --key or BOUNDARY_KEY"),
                Err(_) => {}
            }
        }
        match self {
            Self::File(file) | Self::Default(file) => PrivateKey::from_pem(&files::read_text(file)?)
                .map_err(Error::because(format!("cannot sign with {}", file.display()))),
            // CI settings often keep a key on one line.
            Self::Text(text) => PrivateKey::from_pem(&text.replace("\\n", "\n"))
                .map_err(|error| Error::Setup(format!("BOUNDARY_KEY names no file, and {error}"))),
            Self::Nowhere => {
                refuse!("there is no home directory for a signing key; name one with --key or BOUNDARY_KEY")
            }
        }
    }
}

pub fn is_stdin(file: &Path) -> bool {
    let input = rustix::fs::fstat(rustix::stdio::stdin()).map(|found| (found.st_dev, found.st_ino));
    rustix::fs::stat(file).is_ok_and(|found| input == Ok((found.st_dev, found.st_ino)))
}

pub fn public_path(file: &Path) -> PathBuf {
    file.with_added_extension("pub")
}

pub fn generate(file: &Path) -> Result<PublicKey, Error> {
    let key = PrivateKey::from_seed(
        &boundary_host::random_bytes().map_err(Error::because("there is no randomness for a key"))?,
    );
    files::create(file, key.to_pem().as_bytes(), 0o600)?;
    files::create(&public_path(file), key.public().to_pem().as_bytes(), 0o644)
        .inspect_err(|_| drop(std::fs::remove_file(file)))?;
    Ok(key.public())
}

/// Each path is a key, or a directory in which every file that holds a public key counts.
pub fn public(paths: &[PathBuf]) -> Result<Vec<PublicKey>, Error> {
    let read = |file: &Path| {
        PublicKey::from_pem(&files::read_text(file)?)
            .map_err(Error::because(format!("cannot trust {}", file.display())))
    };
    let mut keys = Vec::new();
    for path in paths {
        if !path.is_dir() {
            keys.push(read(path)?);
            continue;
        }
        let found: Vec<PublicKey> =
            files::list(path)?.iter().filter(|file| file.is_file()).filter_map(|file| read(file).ok()).collect();
        if found.is_empty() {
            refuse!("{} holds no public key", path.display());
        }
        keys.extend(found);
    }
    Ok(keys)
}

fn from_environment() -> Vec<PathBuf> {
    let variable = std::env::var_os("BOUNDARY_TRUST").unwrap_or_default();
    std::env::split_paths(&variable).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// Holds the keys that are trusted for the bundle of this name alone.
fn directory_for(name: &str) -> Option<PathBuf> {
    Some(files::config_directory()?.join("trusted-for").join(name))
}

/// Where the keys are that may sign any bundle, or the one with this name. The first of these that names any key:
/// the flags, `BOUNDARY_TRUST`, the config directory.
pub fn trust_paths(flags: &[PathBuf], name: Option<&str>) -> Vec<PathBuf> {
    let for_all = files::config_directory().map(|directory| directory.join("trusted"));
    let mut from_config: Vec<PathBuf> = for_all.into_iter().chain(name.and_then(directory_for)).collect();
    from_config.retain(|directory| files::list(directory).is_ok_and(|entries| !entries.is_empty()));
    [flags.to_vec(), from_environment(), from_config].into_iter().find(|paths| !paths.is_empty()).unwrap_or_default()
}

/// Those that may sign any bundle.
pub fn trusted(flags: &[PathBuf]) -> Result<Vec<PublicKey>, Error> {
    let paths = trust_paths(flags, None);
    if paths.is_empty() {
        refuse!("no key is trusted to sign bundles; pass --trust PUB, or set BOUNDARY_TRUST");
    }
    public(&paths)
}

/// From now on this user trusts the key for the bundle of this name, and for no other. Returns where it is kept.
pub fn trust_for(name: &str, key: &PublicKey) -> Result<PathBuf, Error> {
    let Some(directory) = directory_for(name) else { refuse!("there is no home directory; set XDG_CONFIG_HOME") };
    let file = directory.join(key.id().replace([':', '/'], "_") + ".pub");
    files::replace(&file, key.to_pem().as_bytes())?;
    let overriding = from_environment();
    if !overriding.is_empty() && !public(&overriding).is_ok_and(|keys| keys.contains(key)) {
        note!("warning: while BOUNDARY_TRUST is set, only its keys count, and this is not one of them");
    }
    Ok(file)
}
