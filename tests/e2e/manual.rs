//! Writes the pages that are generated from the runbooks.

use std::fmt::Write;

use runbooks::{InSweep, Platform, Privilege, Read, Role, Runbooks, Topic};

/// The generated part of `docs/platforms.md`.
pub fn platforms_manual(runbooks: &Runbooks) -> String {
    let mut manual = String::from(
        "## Probes\n\nThese go one at a time until an answer names the OS.\n\n| Command | Sent to |\n|---|---|\n",
    );
    for probe in &runbooks.probes {
        let to = probe.only_to.map_or_else(|| "any device".to_owned(), |role| format!("a {role}"));
        writeln!(manual, "| {} | {to} |", code(&probe.command)).ok();
    }
    let variants: Vec<&str> = runbooks
        .platforms
        .values()
        .filter_map(|platform| Some(platform.wrapped.as_ref()?.name.as_str()))
        .collect();
    let mut platforms: Vec<_> =
        runbooks.platforms.iter().filter(|(name, _)| !variants.contains(&name.as_str())).collect();
    platforms.sort_by_key(|(_, platform)| platform.role != Role::Host);
    for (name, platform) in platforms {
        write_platform(&mut manual, name, platform).ok();
    }
    manual
}

fn write_platform(page: &mut String, name: &str, platform: &Platform) -> std::fmt::Result {
    writeln!(page, "\n## {}\n\n- **Runbook:** `runbooks/platforms/{name}.toml`", platform.title)?;
    for (label, text) in [("Account", &platform.account), ("Checked", &platform.checked)] {
        if let Some(text) = text {
            writeln!(page, "- **{label}:** {text}")?;
        }
    }
    if let Some(asking) = &platform.preflight {
        let (user, locate) = (code(&asking.user), code(asking.locate.as_str()));
        writeln!(page, "- **Sent by `check` alone:** {user} and {locate}")?;
    }
    if let Some(wrapped) = &platform.wrapped {
        writeln!(
            page,
            "- **{}:** each command goes as `{}`",
            wrapped.title,
            wrapped.line.as_str()
        )?;
    }
    page.push_str(
        "\n| Gives | When | Privilege | Commands, in the order tried |\n|---|---|---|---|\n",
    );
    for read in &platform.read {
        let commands: Vec<String> = read.commands.iter().map(|it| code(it.as_str())).collect();
        let privilege = match read.privilege {
            Privilege::None => "none",
            Privilege::IfRefused => "`sudo -n` if refused",
            Privilege::Root => "`sudo -n`, unless root",
        };
        writeln!(
            page,
            "| {} | {} | {privilege} | {} |",
            read.gives,
            when(read),
            commands.join("<br>")
        )?;
    }
    if !platform.lacks.is_empty() {
        page.push_str("\n| Not read | Why | What to do |\n|---|---|---|\n");
    }
    for lack in &platform.lacks {
        let sometimes = if lack.metric.is_some() { " (on some switches)" } else { "" };
        writeln!(page, "| {}{sometimes} | {} | {} |", lack.what, lack.why, lack.how)?;
    }
    Ok(())
}

fn when(read: &Read) -> String {
    let conditions = [
        read.layer.as_ref().map(|layer| format!("{layer} ports")),
        read.driver.as_ref().map(|driver| format!("{driver} NICs")),
        (read.about == Topic::Host).then(|| "once a host".to_owned()),
        (read.about == Topic::Bridge).then(|| "each such bridge".to_owned()),
        read.unless
            .as_ref()
            .filter(|_| read.about != Topic::Bridge)
            .map(|_| "as a fallback".to_owned()),
        read.uplinks.then(|| "uplinks".to_owned()),
        read.every_port.then(|| "every port on a path".to_owned()),
        match read.sweep {
            InSweep::No => None,
            InSweep::Also => Some("in a sweep too".to_owned()),
            InSweep::Only => Some("only in a sweep".to_owned()),
        },
        read.resets_peaks.then(|| "**only with `--buffer-peaks`**".to_owned()),
    ];
    let parts = std::iter::once(read.stage.to_string()).chain(conditions.into_iter().flatten());
    parts.collect::<Vec<_>>().join(", ")
}

/// A bar would end a table's cell, even inside code.
fn code(command: &str) -> String {
    format!("`{}`", command.replace('|', "\\|"))
}
