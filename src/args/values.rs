//! Parsers for the values of flags.

use std::time::Duration;

use boundary::Every;
use boundary_launchers::{TOOLS, Tool};
use clap::builder::{PossibleValuesParser, TypedValueParser};

pub fn any_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration.as_secs() > 1 << 32 => Err("that is too long".into()),
        parsed => parsed.map_err(|_| "write a duration such as 500ms, 2s or 1h".into()),
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    any_duration(text)
        .and_then(|duration| if duration.is_zero() { Err("it must be more than zero".into()) } else { Ok(duration) })
}

pub fn every(text: &str) -> Result<Every, String> {
    if text == "never" {
        return Ok(Every::Never);
    }
    duration(text).map(Every::Strictly).map_err(|advice| format!("{advice}, or write `never`"))
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write NAME=VALUE")?;
    Ok((key.into(), value.into()))
}

/// The name of a sandbox or an agent that `fits`.
pub fn tool(fits: fn(&Tool) -> bool) -> impl TypedValueParser<Value = &'static Tool> {
    let names = PossibleValuesParser::new(TOOLS.iter().filter(|tool| fits(tool)).map(|tool| tool.name));
    names.map(|name| *TOOLS.iter().find(|tool| tool.name == name).expect("it is one of their names"))
}
