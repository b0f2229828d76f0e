//! The kinds of rule at hand. Trust in a bundle never comes from a spec or from a bundle.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use boundary_compiler::Catalog;
use boundary_report::BundleUse;
use boundary_runtime::bundle::{self, Bundle, Sealed};
use boundary_runtime::{Runtime, builtin_contents, released_bundle};
use boundary_signing::PublicKey;

use crate::error::Error;
use crate::{files, withdrawn};

/// The built-in kinds, and those of the bundles that were added.
pub struct Probes {
    catalog: Catalog,
    bundles: Vec<(PathBuf, Bundle)>,
    /// The built-in probes of an earlier release, if those stand in for this one's.
    released: Option<Bundle>,
    /// The files that decided which bundles these are.
    grounds: BTreeSet<PathBuf>,
}

/// Reads a bundle's file, and nothing of what it holds.
pub fn read_bundle(file: &Path) -> Result<Sealed, Error> {
    Sealed::parse(&files::read_up_to(file, bundle::FILE_BYTES)?).map_err(Error::bundle(file))
}

fn refusal<E: std::fmt::Display>(file: &Path) -> impl Fn(E) -> Error {
    Error::because(format!("the bundle {} is refused", file.display()))
}

impl Probes {
    pub fn builtin() -> Self {
        Self::of_release(None)
    }

    fn of_release(released: Option<Bundle>) -> Self {
        let contents = released.as_ref().map_or_else(builtin_contents, |bundle| bundle.contents.clone());
        Self { catalog: Catalog::new(contents), bundles: Vec::new(), released, grounds: BTreeSet::new() }
    }

    /// Adds a bundle that one of these keys has signed.
    pub fn load(&mut self, file: &Path, trusted: &[PublicKey]) -> Result<(), Error> {
        self.add(file, read_bundle(file)?.open(trusted).map_err(Error::bundle(file))?)
    }

    /// Adds a bundle on the caller's own word, unless it is withdrawn. `file` names it in messages.
    pub fn add(&mut self, file: &Path, bundle: Bundle) -> Result<(), Error> {
        withdrawn::check(&bundle.contents)?;
        if !self.bundles.iter().any(|(_, known)| known.contents.digests[0] == bundle.contents.digests[0]) {
            self.catalog.add(bundle.contents.clone()).map_err(refusal(file))?;
            self.bundles.push((file.into(), bundle));
            self.grounds.extend(withdrawn::directory());
        }
        Ok(())
    }

    /// Names files that chose the bundles, such as a lock file. `deny supervisor` guards them as it does the spec.
    pub fn rest_on(&mut self, files: Vec<PathBuf>) {
        self.grounds.extend(files);
    }

    /// The same, with another version in the place of the bundle of its name. It meets that one's pins.
    pub fn replacing(&self, file: &Path, other: &Bundle) -> Result<Self, Error> {
        let name = &other.contents.manifest.name;
        let mut bundles = self.bundles.clone();
        let Some(place) = bundles.iter_mut().find(|(_, known)| known.contents.manifest.name == *name) else {
            refuse!("{} is a version of the bundle `{name}`, which is not loaded", file.display());
        };
        let (_, replaced) = std::mem::replace(place, (file.into(), other.clone()));
        place.1.contents.digests.extend(replaced.contents.digests);
        let mut probes = Self::builtin();
        bundles.into_iter().try_for_each(|(file, bundle)| probes.add(&file, bundle))?;
        Ok(probes)
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Compiles the bundles' components, and refuses any that does not fit its manifest.
    pub fn runtime(&self) -> Result<Runtime, Error> {
        let mut runtime = self.released.as_ref().map_or_else(Runtime::new, Runtime::of_release)?;
        for (file, bundle) in &self.bundles {
            runtime.add(bundle).map_err(refusal(file))?;
        }
        Ok(runtime)
    }

    /// The same bundles, beside the built-in probes that have this digest, if an earlier release had them.
    pub(crate) fn as_of_release(&self, digest: &str) -> Result<Option<Self>, Error> {
        let Some(released) = released_bundle(digest) else { return Ok(None) };
        let mut probes = Self::of_release(Some(released));
        self.bundles.iter().try_for_each(|(file, bundle)| probes.add(file, bundle.clone()))?;
        Ok(Some(probes))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.bundles.iter().map(|(file, _)| file).chain(&self.grounds).map(PathBuf::as_path)
    }

    pub(crate) fn builtin_digest(&self) -> &str {
        &self.catalog.builtin().digests[0]
    }

    pub(crate) fn uses(&self) -> Vec<BundleUse> {
        let describe = |(_, Bundle { contents, signers, .. }): &(PathBuf, Bundle)| BundleUse {
            name: contents.manifest.name.clone(),
            version: contents.manifest.version.clone(),
            digest: contents.digests[0].clone(),
            signers: signers.clone(),
        };
        self.bundles.iter().map(describe).collect()
    }
}
