//! The directories that package managers fill.

use boundary_protocol::path;

use crate::secret::is_among;

const NAMES: &str = "node_modules bower_components site-packages dist-packages __pycache__ .pnpm-store .rustup";
/// These are known only by the end of their paths.
const ENDS: &str = "/.yarn/cache /.yarn/unplugged /.npm/_cacache /.bun/install /.cargo/registry /.cargo/git /pkg/mod \
    /.m2/repository /.gradle/caches /.nuget/packages /.cache/pip /.cache/uv /vendor/bundle /.terraform/providers";

pub fn is_named_for_packages(name: &str) -> bool {
    is_among(NAMES, name)
}

pub fn holds_packages(directory: &str) -> bool {
    is_named_for_packages(path::file_name(directory))
        || ENDS.split_ascii_whitespace().any(|end| directory.ends_with(end))
}
