//! Settings files that lie over one another.

use serde_json::Value;

/// Tables merge key by key, and any other value is the stronger file's.
pub fn replacing_lists(weaker: &mut Value, stronger: Value) {
    merge(weaker, stronger, false);
}

/// The same, but lists add up.
pub fn adding_lists(weaker: &mut Value, stronger: Value) {
    merge(weaker, stronger, true);
}

fn merge(weaker: &mut Value, stronger: Value, adds_lists: bool) {
    match (weaker, stronger) {
        (Value::Object(table), Value::Object(others)) => {
            for (key, value) in others {
                merge(table.entry(key).or_insert(Value::Null), value, adds_lists);
            }
        }
        (Value::Array(items), Value::Array(others)) if adds_lists => items.extend(others),
        (weaker, stronger) => *weaker = stronger,
    }
}

/// The values at keys such as `sandbox.enabled`, and nothing else of the settings.
pub fn only(settings: &Value, wanted: &[&str]) -> Value {
    let mut kept = Value::Object(Default::default());
    for keys in wanted {
        let value = keys.split('.').fold(settings, |value, key| &value[key]);
        if !value.is_null() {
            *keys.split('.').fold(&mut kept, |place, key| &mut place[key]) = value.clone();
        }
    }
    kept
}
