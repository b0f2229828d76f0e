//! `boundary import`: what another tool's settings say that its sandbox enforces, as claims to test.

use std::path::Path;

use boundary::{Probes, Spec, files, refuse};
use boundary_compiler::write::Syntax;
use boundary_launchers::{Import, Tool};

use crate::exit::Exit;
use crate::output::text::plain;

pub fn perform(tool: &Tool, file: Option<&Path>) -> Exit {
    let host = boundary::this_machine()?;
    let translation = match (tool.import, file) {
        (Some(Import::Settings(translate)), None) => translate(&host)?,
        (Some(Import::File(translate)), Some(file)) => {
            translate(&host, &file.display().to_string(), &files::read_text(file)?)?
        }
        (_, None) => refuse!("name the file that holds the settings: boundary import {} FILE", tool.name),
        (_, Some(_)) => refuse!("`import {}` finds the settings by itself, and takes no file", tool.name),
    };
    let mut spec = translation.spec;
    for file in &translation.files {
        spec += &Syntax::Kdl.comment(&format!("Read from: {file}"));
    }
    for warning in &translation.warnings {
        note!("warning: {}", plain(warning));
        spec += &Syntax::Kdl.comment(&format!("Warning: {warning}"));
    }
    for setting in &translation.untranslated {
        note!("not translated: {}", plain(setting));
        spec += &Syntax::Kdl.comment(&format!("Not translated: {setting}"));
    }
    Spec::from_text("the imported spec", &spec, &Probes::builtin())?;
    super::done(&spec)
}
