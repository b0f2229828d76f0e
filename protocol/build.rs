//! Generates the Rust types and the table of host functions from the WIT, so that each is declared once.

// The crate is pure, and its build is not.
#![allow(clippy::disallowed_methods)]

use std::fmt::Write;

use heck::{ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Docs, Function, Resolve, Type, TypeDef, TypeDefKind};

type Done<T = ()> = Result<T, Box<dyn std::error::Error>>;

const WIT: &str = "../probes-wasm/wit";
/// The types that a report holds, and its JSON Schema describes.
const IN_REPORTS: [&str; 3] = ["found-file", "file-access", "through"];
/// The records that mean something when they are empty.
const WITH_DEFAULT: [&str; 4] = ["access", "found", "origin", "search"];
/// The code that `wit-bindgen` generates calls this. A panic in it would put a path of the build into the probes.
const LIFT: &str = "#[doc(hidden)] pub fn _lift(discriminant: u8) -> Self {
    Self::ALL.get(usize::from(discriminant)).copied().unwrap_or(const { Self::ALL[0] })
}";

fn main() -> Done {
    println!("cargo::rerun-if-changed={WIT}");
    let mut wit = Resolve::default();
    wit.push_dir(WIT)?;
    let mut types = String::new();
    for (_, definition) in &wit.types {
        write_type(&mut types, &wit, definition)?;
    }
    let mut calls = String::new();
    for (_, interface) in &wit.interfaces {
        for function in interface.functions.values() {
            write_call(&mut calls, &wit, interface.name.as_deref().unwrap_or_default(), function)?;
        }
    }
    let table = format!("#[macro_export] macro_rules! for_each_call {{ ($with:ident) => {{ $with! {{ {calls} }} }} }}");
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("types.rs"), types)?;
    Ok(std::fs::write(out.join("calls.rs"), table)?)
}

/// What a type is, through any `use`.
fn definition(wit: &Resolve, of: Type) -> Option<&TypeDef> {
    let Type::Id(id) = of else { return None };
    match wit.types[id].kind {
        TypeDefKind::Type(used) => definition(wit, used),
        _ => Some(&wit.types[id]),
    }
}

/// `module` is the path to the generated types.
fn rust_type(wit: &Resolve, of: Type, module: &str) -> String {
    match definition(wit, of).map(|found| (&found.kind, &found.name)) {
        Some((TypeDefKind::List(item), _)) => format!("Vec<{}>", rust_type(wit, *item, module)),
        Some((TypeDefKind::Option(value), _)) => format!("Option<{}>", rust_type(wit, *value, module)),
        Some((_, name)) => format!("{module}{}", name.as_deref().unwrap_or_default().to_upper_camel_case()),
        None if of == Type::String => "String".into(),
        None => format!("{of:?}").to_lowercase(),
    }
}

/// The attributes of a field or a case.
fn member(name: &str, docs: &Docs) -> String {
    format!("{} #[cfg_attr(feature = \"wasmtime\", component(name = {name:?}))]", doc(docs))
}

fn doc(docs: &Docs) -> String {
    docs.contents.iter().map(|text| format!("#[doc = {text:?}]")).collect()
}

fn case(name: &str, docs: &Docs) -> String {
    format!("{} #[serde(rename = {name:?})] {}", member(name, docs), name.to_upper_camel_case())
}

fn write_type(out: &mut String, wit: &Resolve, definition: &TypeDef) -> Done {
    let Some(wit_name) = definition.name.as_deref() else { return Ok(()) };
    let name = wit_name.to_upper_camel_case();
    let mut body = String::new();
    let (shape, head) = match &definition.kind {
        TypeDefKind::Record(record) => {
            for field in &record.fields {
                let (attributes, of) = (member(&field.name, &field.docs), rust_type(wit, field.ty, ""));
                writeln!(body, "{attributes} pub {}: {of},", field.name.to_snake_case())?;
            }
            ("record", "pub struct")
        }
        TypeDefKind::Variant(variant) => {
            for each in &variant.cases {
                let payload = each.ty.map(|of| format!("({})", rust_type(wit, of, ""))).unwrap_or_default();
                writeln!(body, "{}{payload},", case(&each.name, &each.docs))?;
            }
            ("variant", "pub enum")
        }
        TypeDefKind::Enum(choice) => {
            let mut words = String::new();
            for each in &choice.cases {
                writeln!(body, "{},", case(&each.name, &each.docs))?;
                write!(words, "{} = {:?},", each.name.to_upper_camel_case(), each.name)?;
            }
            writeln!(out, "enum_methods! {{ {name} {{ {words} }} }}")?;
            writeln!(out, "impl {name} {{ {LIFT} }}")?;
            ("enum", "#[derive(Copy, PartialOrd, Ord)] #[repr(u8)] pub enum")
        }
        _ => return Ok(()),
    };
    if IN_REPORTS.contains(&wit_name) {
        writeln!(out, "#[cfg_attr(feature = \"schema\", derive(schemars::JsonSchema))]")?;
    }
    if WITH_DEFAULT.contains(&wit_name) {
        writeln!(out, "#[derive(Default)]")?;
    }
    writeln!(out, "{}", doc(&definition.docs))?;
    writeln!(out, "#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]")?;
    writeln!(out, "#[cfg_attr(feature = \"wasmtime\", derive(ComponentType, Lift, Lower), component({shape}))]")?;
    Ok(writeln!(out, "{head} {name} {{ {body} }}")?)
}

/// Every function takes a side and at most one argument, and returns `tuple<u32, result<ANSWER, fault>>`.
fn answer(wit: &Resolve, function: &Function) -> Option<Type> {
    let TypeDefKind::Tuple(pair) = &definition(wit, function.result?)?.kind else { return None };
    let TypeDefKind::Result(result) = &definition(wit, *pair.types.get(1)?)?.kind else { return None };
    result.ok
}

fn write_call(out: &mut String, wit: &Resolve, interface: &str, function: &Function) -> Done {
    let name = &function.name;
    let docs = function.docs.contents.as_deref().unwrap_or_default();
    let (_, verbs) = docs.split_once("Grant: ").ok_or(format!("`{name}` has no Grant line"))?;
    let verbs: Vec<&str> = verbs.trim_end_matches('.').split(", ").collect();
    let argument = function.params.get(1).map(|parameter| {
        let owned = rust_type(wit, parameter.ty, "$crate::");
        let borrowed = match definition(wit, parameter.ty).map(|found| &found.kind) {
            None => "&str".into(),
            Some(TypeDefKind::Enum(_)) => owned.clone(),
            Some(TypeDefKind::List(item)) => format!("&[{}]", rust_type(wit, *item, "$crate::")),
            Some(_) => format!("&{owned}"),
        };
        format!("{}: {owned}, {borrowed}", parameter.name)
    });
    let answer = rust_type(wit, answer(wit, function).ok_or(format!("`{name}` has no answer"))?, "$crate::");
    let (case, function, argument) = (name.to_upper_camel_case(), name.to_snake_case(), argument.unwrap_or_default());
    Ok(writeln!(out, "{interface} {name:?} {verbs:?} {case} {function}({argument}) -> {answer};")?)
}
