//! One value of a settings file, and the name by which to tell the user of it.

use std::fmt;

use serde_json::Value;

#[derive(Clone)]
pub struct Setting<'a> {
    pub value: &'a Value,
    key: String,
    /// Empty where the name of the file would tell nothing.
    file: &'a str,
}

impl<'a> Setting<'a> {
    pub fn root(value: &'a Value, file: &'a str) -> Self {
        Self { value, key: String::new(), file }
    }

    /// The value at keys such as `network.allowedDomains`, which is null if there is none.
    pub fn get(&self, keys: &str) -> Self {
        keys.split('.').fold(self.clone(), |setting, key| setting.child(key))
    }

    pub fn child(&self, key: &str) -> Self {
        // A key can be a URL with a password, where a domain was wanted.
        let is_plain = |character: char| character.is_alphanumeric() || "_-./*~: ".contains(character);
        let shown = if key.chars().all(is_plain) && !key.contains("://") { key } else { "..." };
        let shown = if shown.contains(['.', '/', ':', ' ']) { format!("'{shown}'") } else { shown.to_owned() };
        let name = if self.key.is_empty() { shown } else { format!("{}.{shown}", self.key) };
        Self { value: &self.value[key], key: name, file: self.file }
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.value.as_array().into_iter().flatten().enumerate();
        items.map(|(at, value)| Self { value, key: format!("{}[{at}]", self.key), file: self.file }).collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        let keys = self.value.as_object().into_iter().flat_map(|table| table.keys());
        keys.map(|key| (key.as_str(), self.child(key))).collect()
    }

    pub fn text(&self) -> Result<&'a str, &'static str> {
        self.value.as_str().ok_or("it is not a string")
    }

    pub fn is(&self, text: &str) -> bool {
        self.value.as_str() == Some(text)
    }

    pub fn is_on(&self) -> bool {
        self.value.as_bool() == Some(true)
    }

    pub fn is_off(&self) -> bool {
        self.value.as_bool() == Some(false)
    }

    pub fn is_missing(&self) -> bool {
        self.value.is_null()
    }

    /// Whether it is neither missing, false nor empty.
    pub fn asks_for_something(&self) -> bool {
        match self.value {
            Value::Null | Value::Bool(false) => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(table) => !table.is_empty(),
            _ => true,
        }
    }
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file {
            "" => formatter.write_str(&self.key),
            file => write!(formatter, "{} in {file}", self.key),
        }
    }
}

/// Whether it is a variable's name, and so may be printed.
pub fn is_variable(name: &str) -> bool {
    (1..256).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
