//! Words a tool's errors in the session's language, as `strerror` does after `setlocale`.

/// From glibc's German catalogue.
const GERMAN: [(&str, &str); 3] = [
    ("Permission denied", "Keine Berechtigung"),
    ("Operation not permitted", "Die Operation ist nicht erlaubt"),
    ("No such file or directory", "Datei oder Verzeichnis nicht gefunden"),
];

pub(super) fn translated(errors: String) -> String {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(set);
    if !locale.is_some_and(|locale| locale.starts_with("de")) {
        return errors;
    }
    GERMAN.iter().fold(errors, |text, (english, german)| text.replace(english, german))
}
