//! For `#[serde(with)]`: notes with all their fields, in a file that poolsim reads back.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{AssumedKey, Code, Note};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Note")]
struct NoteFields {
    code: Code,
    subject: Option<String>,
    origin: Option<String>,
    assumed: Vec<AssumedKey>,
    details: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredNote {
    Whole(#[serde(with = "NoteFields")] Note),
    Words(String),
}

pub(crate) fn serialize<S: Serializer>(notes: &[Note], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(notes.iter().cloned().map(StoredNote::Whole))
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Vec<Note>, D::Error> {
    let note = |stored| match stored {
        StoredNote::Whole(note) => note,
        StoredNote::Words(words) => Note::new(Code::Unknown, words),
    };
    Ok(Vec::deserialize(input)?.into_iter().map(note).collect())
}
