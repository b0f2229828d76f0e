//! A JSON Schema for YAML specs, so that editors can complete and check them.

use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::kind::Kind;
use crate::vocabulary::{OptionType, Severity, Surface, TargetType};

pub fn yaml_schema(catalog: &Catalog) -> Value {
    let import = json!({
        "spec": {"type": "string"},
        "sha256": {"type": "string"},
        "locked": {"type": "boolean", "description": "Locks the rules that it brings"},
    });
    let import = json!({"anyOf": [{"type": "string"}, object(import, "spec")]});
    let mut properties = json!({
        "$schema": {"type": "string"},
        "boundary": {"type": "string", "description": "The spec's name"},
        "version": {"const": 1},
        "max-waiver": {"type": "string", "description": "How far ahead another spec's waiver of these rules may end, such as 90d"},
        "use": {"anyOf": [import, {"type": "array", "items": import}]},
        "vars": {"type": "object", "additionalProperties": {"type": ["string", "number", "null"]}},
    });
    for &surface in Surface::ALL {
        let mut rules: Vec<Value> = catalog.kinds().filter(|kind| kind.surface == surface).map(rule).collect();
        if surface == Surface::Network {
            for name in ["silence", "rejection"] {
                rules.push(object(json!({name: {"const": "deny"}, "reason": {"type": "string"}}), name));
            }
        }
        properties[surface.name()] = json!({"type": "array", "items": {"anyOf": rules}});
    }
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "boundary spec",
        "type": "object",
        "properties": properties,
        "patternProperties": {"^x-": {}},
        "required": ["boundary"],
        "additionalProperties": false,
    })
}

fn object(properties: Value, required: &str) -> Value {
    json!({"type": "object", "properties": properties, "required": [required], "additionalProperties": false})
}

fn rule(kind: &Kind) -> Value {
    let name = json!({"const": kind.name, "description": kind.explanation});
    let mut properties = json!({
        "allow": name,
        "deny": name,
        "waive": name,
        "reason": {"type": "string"},
        "severity": {"enum": Severity::ALL},
        "locked": {"type": "boolean"},
        "proof": {"enum": ["witnessed", "some", "any"]},
        "without-via": {"enum": ["skip", "unknown"]},
        "until": {"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"},
    });
    if kind.target != TargetType::None {
        let target = json!({"type": ["string", "integer"]});
        properties["targets"] = json!({"anyOf": [target, {"type": "array", "items": target, "minItems": 1}]});
    }
    for (name, option) in &kind.options {
        properties[name] = match option.of {
            OptionType::Claim => json!({"enum": ["allow", "deny"], "description": option.help}),
            _ => json!({"type": "string", "description": option.help}),
        };
    }
    let needs_target = kind.target != TargetType::None && kind.defaults.is_empty() && kind.always.is_empty();
    let needed = kind.options.iter().filter(|(_, option)| option.required).map(|(name, _)| name.as_str());
    let needed: Vec<&str> = needed.chain(needs_target.then_some("targets")).collect();
    let claim = |keyword: &str| json!({"required": ([&[keyword][..], &needed[..]].concat())});
    json!({
        "type": "object",
        "properties": properties,
        "oneOf": [claim("allow"), claim("deny"), {"required": ["waive", "reason", "until"]}],
        "additionalProperties": false,
    })
}
