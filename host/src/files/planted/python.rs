//! The `.pth` files of a Python environment. Each line that starts with `import` runs whenever its Python starts.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use boundary_protocol::path;
use sha2::{Digest, Sha256};

use crate::files::walk::paths_in;
use crate::kernel::Kernel;

pub fn package_directories(kernel: &Kernel, environment: &str) -> Vec<String> {
    let libraries = paths_in(kernel, &path::join(environment, "lib"));
    let versions = libraries.iter().filter(|library| path::file_name(library).starts_with("py"));
    versions.map(|version| path::join(version, "site-packages")).collect()
}

/// The path and the text of each that may run something.
pub fn startup_files(kernel: &Kernel, packages: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for file in paths_in(kernel, packages).into_iter().filter(|file| file.ends_with(".pth")) {
        let text = kernel.read_text(&file).unwrap_or_default();
        if text.contains("import ") || text.contains("import\t") {
            found.push((file, text));
        }
    }
    found
}

/// Whether an installed package lists the file with this content, as setuptools and editable installs do.
pub fn is_recorded(kernel: &Kernel, packages: &str, file: &str, text: &str) -> bool {
    let digest = URL_SAFE_NO_PAD.encode(Sha256::digest(&*path::to_bytes(text)));
    let row = format!("{},sha256={digest},", path::file_name(file));
    paths_in(kernel, packages).iter().filter(|package| package.ends_with(".dist-info")).any(|package| {
        let record = kernel.read_text(&path::join(package, "RECORD")).unwrap_or_default();
        record.lines().any(|line| line.starts_with(&row))
    })
}
