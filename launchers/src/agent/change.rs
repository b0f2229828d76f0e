//! One edit of a settings file. The file keeps its other keys, their order and its comments.

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;
use toml_edit::{Decor, DocumentMut, Item, TableLike};

use crate::error::Error;

/// The ways to close a gap, the least drastic first.
pub type Ways = Vec<Vec<Change>>;

pub struct Change {
    pub file: String,
    keys: Vec<String>,
    action: Action,
}

enum Action {
    Set(Value),
    Unset,
    /// To a list, unless it is there.
    Add(Value),
    Remove(Value),
    /// For a file that is neither JSON nor TOML.
    Rewrite(String, String),
}

impl Change {
    fn new(file: &str, keys: &[&str], action: Action) -> Self {
        Self { file: file.into(), keys: keys.iter().map(|&key| key.into()).collect(), action }
    }

    pub(crate) fn set(file: &str, keys: &[&str], value: impl Into<Value>) -> Self {
        Self::new(file, keys, Action::Set(value.into()))
    }

    pub(crate) fn unset(file: &str, keys: &[&str]) -> Self {
        Self::new(file, keys, Action::Unset)
    }

    pub(crate) fn add(file: &str, keys: &[&str], item: impl Into<Value>) -> Self {
        Self::new(file, keys, Action::Add(item.into()))
    }

    pub(crate) fn remove(file: &str, keys: &[&str], item: impl Into<Value>) -> Self {
        Self::new(file, keys, Action::Remove(item.into()))
    }

    pub(crate) fn rewrite(file: &str, old: &str, new: String) -> Self {
        Self::new(file, &[], Action::Rewrite(old.into(), new))
    }

    /// The file's text with the change made.
    pub fn apply(&self, text: &str) -> Result<String, Error> {
        let changed = match &self.action {
            Action::Rewrite(old, new) => Some(text.replace(old, new)),
            _ if self.file.ends_with(".toml") => self.in_toml(text).map(|changed| with_line_ends_of(text, changed)),
            _ => self.in_json(text),
        };
        let (keys, file) = (self.keys.join("."), &self.file);
        changed.ok_or_else(|| Error(format!("cannot change `{keys}` in {file}: the file has something else there")))
    }

    fn takes_away(&self) -> bool {
        matches!(self.action, Action::Unset | Action::Remove(_))
    }

    fn in_json(&self, text: &str) -> Option<String> {
        let root = CstRootNode::parse(text, &Default::default()).ok()?;
        let (last, above) = self.keys.split_last()?;
        let mut object = root.object_value_or_create()?;
        for key in above {
            if object.get(key).is_none() && self.takes_away() {
                return Some(text.into());
            }
            object = object.object_value_or_create(key)?;
        }
        let is = |node: &dyn ToString, wanted: &Value| {
            let parsed = jsonc_parser::parse_to_serde_value::<Value>(&node.to_string(), &Default::default());
            parsed.is_ok_and(|value| value == *wanted)
        };
        match (&self.action, object.get(last)) {
            (Action::Set(value), Some(member)) if is(&member.value()?, value) => {}
            (Action::Set(value), Some(member)) => member.set_value(json_input(value)),
            (Action::Set(value), None) => drop(object.append(last, json_input(value))),
            (Action::Unset, Some(member)) => member.remove(),
            (Action::Add(item), _) => {
                let list = object.array_value_or_create(last)?;
                if !list.elements().iter().any(|known| is(known, item)) {
                    list.append(json_input(item));
                }
            }
            (Action::Remove(item), Some(member)) => {
                member.array_value()?.elements().into_iter().filter(|known| is(known, item)).for_each(|it| it.remove());
            }
            _ => return Some(text.into()),
        }
        Some(root.to_string())
    }

    fn in_toml(&self, text: &str) -> Option<String> {
        let mut document: DocumentMut = text.parse().ok()?;
        let (last, above) = self.keys.split_last()?;
        let mut table: &mut dyn TableLike = document.as_table_mut();
        for key in above {
            if !table.contains_key(key) {
                if self.takes_away() {
                    return Some(text.into());
                }
                let mut new = toml_edit::Table::new();
                new.set_implicit(true);
                table.insert(key, Item::Table(new));
            }
            table = table.get_mut(key)?.as_table_like_mut()?;
        }
        let is = |known: &toml_edit::Value, wanted: &Value| match known.as_bool() {
            Some(switch) => *wanted == switch,
            None => known.as_str().is_some_and(|known| *wanted == known),
        };
        match (&self.action, table.get_mut(last)) {
            (Action::Set(value), Some(Item::Value(known))) if !is(known, value) => {
                let comments = known.decor().clone();
                *known = toml_value(value)?;
                *known.decor_mut() = comments;
            }
            (Action::Set(value), None) => drop(table.insert(last, Item::Value(toml_value(value)?))),
            (Action::Unset, Some(_)) => {
                let comments = remove_key(table, last);
                return Some(comments + &document.to_string());
            }
            (Action::Add(item), Some(list)) if !list.as_array()?.iter().any(|known| is(known, item)) => {
                list.as_array_mut()?.push(toml_value(item)?);
            }
            (Action::Add(item), None) => {
                table.insert(last, toml_edit::value(toml_edit::Array::from_iter([toml_value(item)?])));
            }
            _ => return Some(text.into()),
        }
        Some(document.to_string())
    }
}

/// The comments above the key are often about more than it, so the next key gets them. Returns them if there is none.
fn remove_key(table: &mut dyn TableLike, key: &str) -> String {
    let above = |decor: &Decor| decor.prefix().and_then(|text| text.as_str()).unwrap_or_default().to_owned();
    let comments = table.key(key).map(|key| above(key.leaf_decor())).filter(|it| it.contains('#')).unwrap_or_default();
    let later = table.iter().skip_while(|(name, _)| *name != key).skip(1);
    let next = later.filter(|(_, item)| item.is_value()).map(|(name, _)| name.to_owned()).next();
    table.remove(key);
    let Some(mut next) = next.and_then(|next| table.key_mut(&next)) else { return comments };
    let own = above(next.leaf_decor());
    next.leaf_decor_mut().set_prefix(comments + &own);
    String::new()
}

/// TOML is written back with bare line feeds.
fn with_line_ends_of(old: &str, new: String) -> String {
    if new != old && old.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new }
}

fn toml_value(value: &Value) -> Option<toml_edit::Value> {
    value.as_bool().map(Into::into).or_else(|| value.as_str().map(Into::into))
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), json_input(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(text: &str, changes: &[Change]) -> String {
        changes.iter().fold(text.into(), |text, change| change.apply(&text).unwrap())
    }

    #[test]
    fn json_keeps_its_order_comments_and_line_ends() {
        let text = "{\r\n  // mine\r\n  \"z\": [\"a\", \"b\"],\r\n  \"a\": 1\r\n}\r\n";
        let changes = [Change::remove("f", &["z"], "b"), Change::add("f", &["z"], "a"), Change::set("f", &["n"], "\"")];
        let wanted = "{\r\n  // mine\r\n  \"z\": [\"a\"],\r\n  \"a\": 1,\r\n  \"n\": \"\\\"\"\r\n}\r\n";
        assert_eq!(applied(text, &changes), wanted);
    }

    #[test]
    fn toml_keeps_its_order_and_comments() {
        let text = "# mine\nold = 1\nz = \"a\" # why\n\n[t]\nk = 2\n";
        let file = "f.toml";
        let changes =
            [Change::unset(file, &["old"]), Change::set(file, &["z"], "b"), Change::set(file, &["p", "a.b"], true)];
        assert_eq!(applied(text, &changes), "# mine\nz = \"b\" # why\n\n[t]\nk = 2\n\n[p]\n\"a.b\" = true\n");
    }

    #[test]
    fn toml_keeps_its_line_ends_and_each_comment_in_its_place() {
        let text = "a = 1\r\n# why\r\nb = 2\r\nc = 3\r\n";
        assert_eq!(applied(text, &[Change::unset("f.toml", &["b"])]), "a = 1\r\n# why\r\nc = 3\r\n");
    }

    #[test]
    fn a_value_of_another_type_is_not_overwritten() {
        assert!(Change::add("f", &["z"], "a").apply(r#"{"z": 1}"#).is_err());
        assert!(Change::set("f.toml", &["z", "y"], true).apply("z = 1").is_err());
    }
}
