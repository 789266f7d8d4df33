//! Aligned text that fits the terminal.

use std::fmt::Write;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::error::printable;

pub(super) const WIDTH: usize = 100;
const GAP: usize = 3;

/// The first row is the header.
/// Columns that do not fit go on in a block below, which repeats the first `labels`.
pub(crate) fn table(rows: &[Vec<String>], labels: usize) -> String {
    let most = |column| if column < labels { (54 / labels).saturating_sub(GAP).max(4) } else { 44 };
    let fit = |row: &Vec<String>| {
        row.iter().enumerate().map(|(column, cell)| clipped(cell, most(column))).collect()
    };
    let rows: Vec<Vec<String>> = rows.iter().map(fit).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let mut blocks: Vec<Vec<usize>> = vec![(0..labels).collect()];
    for column in labels..widths.len() {
        let room =
            |block: &[usize]| block.iter().map(|column| widths[*column] + GAP).sum::<usize>();
        match blocks.last_mut() {
            Some(block) if block.len() == labels || room(block) + widths[column] <= WIDTH => {
                block.push(column)
            }
            _ => blocks.push((0..labels).chain([column]).collect()),
        }
    }
    let line = |row: &[String], block: &[usize]| {
        let mut line = String::new();
        for column in block {
            let cell = row.get(*column).map_or("", String::as_str);
            let _ = write!(line, "{cell}{}", " ".repeat(widths[*column] - cell.width() + GAP));
        }
        line.trim_end().to_owned() + "\n"
    };
    let block = |block: &Vec<usize>| rows.iter().map(|row| line(row, block)).collect::<String>();
    blocks.iter().map(block).collect::<Vec<_>>().join("\n")
}

/// Text broken between words. Its lines start with `first`, and then with as many spaces.
pub(crate) fn wrapped(first: &str, text: &str) -> String {
    let mut lines = vec![first.to_owned()];
    for (index, word) in printable(text).split(' ').enumerate() {
        match lines.last_mut() {
            Some(line) if index == 0 => line.push_str(word),
            Some(line) if line.width() + 1 + word.width() <= WIDTH => line.extend([" ", word]),
            _ => lines.push(" ".repeat(first.width()) + word),
        }
    }
    lines.join("\n") + "\n"
}

/// At most `most` columns. The middle goes, because names that start alike differ at their ends.
fn clipped(text: &str, most: usize) -> String {
    let text = printable(text);
    if text.width() <= most {
        return text;
    }
    let half = || {
        let mut used = 0;
        move |c: &char| {
            used += c.width().unwrap_or(0);
            used <= (most - 1) / 2
        }
    };
    let end: Vec<char> = text.chars().rev().take_while(half()).collect();
    text.chars().take_while(half()).chain(['…']).chain(end.into_iter().rev()).collect()
}
