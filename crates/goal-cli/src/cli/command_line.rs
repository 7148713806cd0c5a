//! Takes hidden checks and passwords out of what `ps` shows of this process.
//!
//! Namespaces hide the whole process, but under Landlock any command can read its arguments.

pub fn blank_hidden_checks() -> std::io::Result<()> {
    blank_values_of(goal_settings::Key::HiddenChecks.flag().unwrap_or_default())
}

/// Overwrites the values of `flag` in this process's memory. Nothing may read its arguments afterwards.
#[cfg(target_os = "linux")]
pub fn blank_values_of(flag: &str) -> std::io::Result<()> {
    use std::os::unix::fs::FileExt;

    let flag = format!("--{flag}");
    let mut line = std::fs::read("/proc/self/cmdline")?;
    let mut follows_flag = false;
    let mut has_blanked = false;
    for argument in line.split_mut(|byte| *byte == 0) {
        let kept = match argument.strip_prefix(flag.as_bytes()) {
            _ if follows_flag => 0,
            Some([b'=', ..]) => flag.len() + 1,
            _ => argument.len(),
        };
        follows_flag = argument == flag.as_bytes();
        has_blanked |= kept < argument.len();
        argument[kept..].fill(b'*');
    }
    if !has_blanked {
        return Ok(());
    }
    let start = crate::sandbox::command_line_address()?;
    std::fs::File::options().write(true).open("/proc/self/mem")?.write_all_at(&line, start)
}

/// Seatbelt lets no confined command read another process's arguments.
#[cfg(not(target_os = "linux"))]
pub fn blank_values_of(_flag: &str) -> std::io::Result<()> {
    Ok(())
}
