//! One file of `apply/`, with the commands that apply it and take it back.

use serde_json::{Map, Value};

use super::ApplyFile;
use crate::error::printable;

pub(in crate::platforms) struct Instruction {
    pub(super) file: ApplyFile,
    /// What the file is.
    pub(super) title: String,
    /// What to know or do first.
    pub(super) notes: Vec<String>,
    pub(super) commands: Vec<String>,
    pub(super) way_back: Option<String>,
    pub(super) commands_back: Vec<String>,
}

impl Instruction {
    pub(in crate::platforms) fn new(file: ApplyFile, title: impl Into<String>) -> Self {
        Self {
            file,
            title: title.into(),
            notes: Vec::new(),
            commands: Vec::new(),
            way_back: None,
            commands_back: Vec::new(),
        }
    }

    pub(in crate::platforms) fn note(self, note: impl Into<String>) -> Self {
        self.notes([note.into()])
    }

    pub(in crate::platforms) fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub(in crate::platforms) fn run(mut self, command: String) -> Self {
        self.commands.push(command);
        self
    }

    pub(in crate::platforms) fn back(mut self, command: String) -> Self {
        self.commands_back.push(command);
        self
    }

    pub(in crate::platforms) fn back_in_words(self, words: impl Into<String>) -> Self {
        Self { way_back: Some(words.into()), ..self }
    }

    /// Of a Kubernetes object that exists, and whose `body` is to become `wanted`.
    /// None if they are the same.
    pub(in crate::platforms) fn merge_patch(
        file: String,
        name: &str,
        body: &Value,
        wanted: &Value,
    ) -> Option<Self> {
        let spec = difference(&body["spec"], &wanted["spec"])?;
        let reverse = serde_json::json!({"spec": difference(&wanted["spec"], &body["spec"])});
        let kind = body["kind"].as_str().unwrap_or_default();
        let version = body["apiVersion"].as_str().unwrap_or_default();
        let mut patch = serde_json::json!({
            "apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec,
        });
        let group = version.split('/').next().unwrap_or_default();
        let resource = format!("{}s.{group}", kind.to_lowercase());
        let mut command = format!("kubectl patch {} {}", shell(&resource), shell(name));
        if let Some(namespace) = body["metadata"]["namespace"].as_str() {
            patch["metadata"]["namespace"] = namespace.into();
            command += &format!(" --namespace {}", shell(namespace));
        }
        let apply = format!("{command} --type merge --patch-file {file}");
        let title = format!("A merge patch for your {kind} {}", crate::error::quoted(name));
        let back = format!("{command} --type merge --patch {}", shell(&reverse.to_string()));
        Some(Self::new((file, yaml(&patch)), title).run(apply).back(back))
    }

    /// Of Kubernetes objects that the user's files do not have.
    pub(in crate::platforms) fn created(file: String, title: String, objects: &[Value]) -> Self {
        let text = Vec::from_iter(objects.iter().map(yaml)).join("---\n");
        let namespace = match objects[0]["kind"].as_str() {
            Some("NodePool") => "",
            _ if objects[0]["metadata"]["namespace"].is_string() => "",
            _ => " --namespace \"$NAMESPACE\"",
        };
        // `apply` would overwrite an object of the same name that poolsim was not shown.
        let [create, delete] =
            ["create", "delete"].map(|verb| format!("kubectl {verb}{namespace} --filename {file}"));
        Self::new((file, text), title).run(create).back(delete)
    }
}

/// The merge patch that turns `old` into `new`; none if they are the same.
pub(in crate::platforms) fn difference(old: &Value, new: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (old, new) else {
        return (old != new).then(|| new.clone());
    };
    let changed = new.iter().filter_map(|(key, value)| {
        Some((key.clone(), difference(old.get(key).unwrap_or(&Value::Null), value)?))
    });
    let gone = old.iter().filter(|(key, value)| !value.is_null() && !new.contains_key(*key));
    let patch = Map::from_iter(changed.chain(gone.map(|(key, _)| (key.clone(), Value::Null))));
    (!patch.is_empty()).then_some(Value::Object(patch))
}

pub(in crate::platforms) fn yaml(document: &Value) -> String {
    serde_saphyr::to_string(document).expect("JSON can be written as YAML")
}

pub(in crate::platforms) fn json_text(document: &Value) -> String {
    format!("{document:#}\n")
}

/// One word of a command, in which a shell expands nothing.
pub(in crate::platforms) fn shell(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-/".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", printable(word).replace('\'', r"'\''"))
}
