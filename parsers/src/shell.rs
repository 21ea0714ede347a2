//! Errors that the shell, `sudo` or the kernel print in place of any tool's output.

use crate::format::Vendor;

pub(crate) const VENDOR: Vendor = Vendor { formats: &[], error_in };

fn error_in(text: &str) -> Option<String> {
    let error = regex!(
        r"(?im)^(sudo: .*|Sorry, user .*|.*is not in the sudoers file.*|.*: (command )?not found.*|Command '.*' not found.*|.*(No such file or directory|No such device|Permission denied|Operation not (permitted|supported)).*)$"
    );
    error.find(text).map(|found| found.as_str().trim().to_owned())
}
