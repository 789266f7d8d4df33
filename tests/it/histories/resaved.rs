//! A file as people save it gives the same table as a clean one.

use std::io::Write;

use super::*;

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn encodings_line_ends_and_gzip_change_nothing() {
    for text in EVERY_FORMAT {
        let marked = format!("\u{feff}{text}");
        let forms: [(&str, Vec<u8>); 8] = [
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("CR", text.replace('\n', "\r").into()),
            ("no last line end", text.trim_end().into()),
            ("byte-order mark", marked.clone().into()),
            ("UTF-16LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("UTF-16BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            ("Windows-1252", encoding_rs::WINDOWS_1252.encode(text).0.into()),
            ("gzip", gzip(text.as_bytes())),
        ];
        let clean = import(text).ok().stdout;
        for (form, bytes) in forms {
            assert_eq!(import(bytes).ok().stdout, clean, "{form} of {text}");
        }
    }
}

#[test]
fn separators_titles_and_spacing_change_nothing() {
    for (text, separator) in [(NEXTFLOW, '\t'), (SACCT, '|'), (CSV, ',')] {
        let (header, rows) = text.split_once('\n').unwrap();
        let each_line = |change: &dyn Fn(&str) -> String| {
            text.lines().map(|line| change(line) + "\n").collect::<String>()
        };
        let forms = [
            format!("sep=;\n{}", text.replace(separator, ";")),
            text.replace(separator, " , "),
            format!("Our jobs, by run time\nExported{separator}2024-03-20\n\n{text}"),
            format!("{}\n{rows}", header.to_uppercase().replace('_', " ")),
            format!("{}{separator}{separator}\nTotal{separator}12\n", text.replace('\n', "\n\n")),
            format!("```\n{header}\n{text}```\n"),
            each_line(&|line| format!("\"{}\"", line.replace(separator, "\",\""))),
            each_line(&|line| format!("{line}{separator}")),
            each_line(&|line| line.rsplit(separator).collect::<Vec<_>>().join("\t")),
        ];
        let clean = import(text).ok().stdout;
        for form in forms {
            assert_eq!(import(&form).ok().stdout, clean, "{form}");
        }
    }
}

#[test]
fn local_dates_and_decimal_commas_change_nothing() {
    for date in ["14/03/2024", "3/14/2024", "14.03.2024", "14 Mar 2024"] {
        let local = NEXTFLOW.replace('\t', ";").replace('.', ",").replace("2024-03-14", date);
        assert_eq!(import(local).ok().stdout, import(NEXTFLOW).stdout, "{date}");
    }
    assert_eq!(
        import("task;run_s\na;1.234,5\nb;2.000\n").task_rows(),
        import("task,run_s\na,1234.5\nb,2000\n").task_rows()
    );
}

#[test]
fn a_date_far_down_a_long_file_settles_the_first() {
    let rows = "01/02/2024 00:00,1,\"Zoë\r\nB\"\r\n".repeat(20_000);
    let output = import(format!("submit,run_s,node\r\n{rows}13/02/2024 00:00,1,\r\n"));
    let table = output.task_rows();
    assert!(table[..20_000].iter().all(|row| row.ends_with(",0,,1,,,succeeded,Zoë  B,,")));
    assert_eq!(table[20_000], "20001,,,1036800,,1,,,succeeded,,,");
}
