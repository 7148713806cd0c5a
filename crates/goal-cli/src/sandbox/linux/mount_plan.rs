//! Turns a policy into mounts.
//!
//! All is made read-only first. What may be written was copied before that, and is put back on
//! top. A hidden folder is covered with an empty one.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::mounts::{Step, Tree};
use super::private_tmp::{self, PrivateTmp};
use super::sockets;
use crate::sandbox::policy::{Access, Policy, Relocation, is_real};

/// Root can write these whatever its capabilities, and with them change the whole machine.
const KERNEL_CONTROLS: [&str; 4] = ["/proc/bus", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];
/// The sandbox has its own of these, so that it reaches no other program's terminal or memory.
const OWN_DEVICES: [&str; 3] = ["/dev/ptmx", "/dev/pts", "/dev/shm"];

#[derive(Default)]
struct Plan {
    /// These are taken while the file system is still as it is outside.
    copies: Vec<Step>,
    steps: Vec<Step>,
    trees: usize,
    /// The paths that have a mount so far.
    mounted: BTreeMap<PathBuf, Access>,
    /// What was made inside a covering folder.
    made: BTreeSet<PathBuf>,
    /// The steps that let devices be opened again.
    devices: Vec<Step>,
}

/// The steps for a command that is to start in `folder`, by its path inside.
pub fn steps(policy: &Policy, tmp: &PrivateTmp, folder: &Path) -> io::Result<Vec<Step>> {
    let mut plan = Plan::default();
    for (path, access) in policy.present_rules() {
        if path.starts_with("/dev") && !path.starts_with("/dev/shm/") {
            plan.device(path, access);
        } else {
            plan.rule(path, access);
        }
    }
    plan.steps.extend(sockets::to_block(policy).iter().map(|socket| Step::Block(c_path(socket))));
    if let Some(relocation) = &policy.relocation {
        plan.make_room(&relocation.view, true);
    }
    plan.seal_covers();
    if let Some(relocation) = &policy.relocation {
        plan.relocate(relocation)?;
    }
    plan.own_processes_and_devices(policy);
    plan.own_tmp(policy, tmp, folder)?;

    let mut steps = vec![Step::Begin];
    steps.extend(plan.copies);
    steps.push(Step::Seal(c"/".into()));
    steps.extend(plan.steps);
    steps.push(Step::Enter(c_path(folder)));
    Ok(steps)
}

impl Plan {
    fn rule(&mut self, path: &Path, access: Access) {
        // No mount keeps a command from a socket, so those are blocked one by one.
        let access = if access == Access::Connect { Access::Read } else { access };
        let (top, around) = self.mount_above(path);
        if access == around {
            return;
        }
        match around {
            Access::Hidden => self.make_room(path, path.is_dir()),
            Access::Write => self.pin_folders_between(&top, path),
            Access::Read | Access::Connect => {}
        }
        match access {
            Access::Hidden if path.is_dir() => self.mount(c"tmpfs", path, c"mode=0111"),
            Access::Hidden => self.steps.push(Step::Block(c_path(path))),
            Access::Read | Access::Connect => {
                self.show_original(path, path);
                self.steps.push(Step::Seal(c_path(path)));
            }
            Access::Write => self.show_original(path, path),
        }
        self.mounted.insert(path.to_owned(), access);
    }

    /// The seal keeps every device from being opened, so `/dev` needs no cover.
    fn device(&mut self, path: &Path, access: Access) {
        if access == Access::Write && !OWN_DEVICES.iter().any(|own| path == Path::new(own)) {
            let tree = self.copy_original(path);
            self.devices.push(Step::Attach { tree, path: c_path(path) });
        }
    }

    fn mount_above(&self, path: &Path) -> (PathBuf, Access) {
        let found = path.ancestors().find_map(|above| self.mounted.get_key_value(above));
        found.map_or(("/".into(), Access::Read), |(top, access)| (top.clone(), *access))
    }

    /// A folder with a mount on it cannot be moved, and so cannot make way for a copy without it.
    fn pin_folders_between(&mut self, top: &Path, path: &Path) {
        let between: Vec<&Path> = path.ancestors().skip(1).take_while(|it| *it != top).collect();
        for folder in between.into_iter().rev() {
            self.bind(folder, folder);
            self.mounted.insert(folder.to_owned(), Access::Write);
        }
    }

    /// Makes something to mount on at `path`, which lies in a covering folder.
    fn make_room(&mut self, path: &Path, is_folder: bool) {
        let (cover, _) = self.mount_above(path);
        let way: Vec<&Path> = path.ancestors().take_while(|it| *it != cover).collect();
        for entry in way.into_iter().rev() {
            if self.made.insert(entry.to_owned()) {
                let is_file = entry == path && !is_folder;
                let make = if is_file { Step::MakeFile } else { Step::MakeFolder };
                self.steps.push(make(c_path(entry)));
            }
        }
    }

    fn seal_covers(&mut self) {
        let hidden = self.mounted.iter().filter(|(_, access)| **access == Access::Hidden);
        let covers = hidden.map(|(path, _)| path).filter(|path| path.is_dir());
        self.steps.extend(covers.map(|cover| Step::SealOnly(c_path(cover))));
    }

    fn relocate(&mut self, relocation: &Relocation) -> io::Result<()> {
        let Relocation { checkout, project, view, carried, stand_in } = relocation;
        if let Some((file, stand_in)) = stand_in.as_ref().filter(|(file, _)| is_real(file)) {
            self.show_original(stand_in, file);
            self.steps.push(Step::Seal(c_path(file)));
        }
        self.bind(project, view);
        self.bind(checkout, project);
        for folder in carried.iter().filter_map(|folder| folder.strip_prefix(project).ok()) {
            let own = checkout.join(folder);
            if own.symlink_metadata().is_err() && own.parent().is_some_and(is_real) {
                std::fs::create_dir(&own)?;
            }
            if is_real(&own) && own.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
                self.bind(&view.join(folder), &project.join(folder));
            }
        }
        Ok(())
    }

    fn own_processes_and_devices(&mut self, policy: &Policy) {
        self.mount(c"proc", Path::new("/proc"), c"");
        if rustix::process::geteuid().is_root() {
            for control in KERNEL_CONTROLS.iter().map(Path::new).filter(|path| path.exists()) {
                self.bind(control, control);
                self.steps.push(Step::Seal(c_path(control)));
            }
        }
        // Last, since the steps that hide a file rely on the sealed `/dev/null`.
        self.steps.append(&mut self.devices);
        let [master, terminals, memory] = OWN_DEVICES.map(Path::new);
        if terminals.is_dir() {
            self.mount(c"devpts", terminals, c"newinstance,ptmxmode=0666,mode=0620");
            self.bind(&terminals.join("ptmx"), master);
        }
        if policy.present_rules().any(|(path, _)| path.starts_with(memory) && path != memory) {
            return;
        }
        if is_real(memory) {
            self.mount(c"tmpfs", memory, c"mode=1777");
        }
    }

    fn own_tmp(&mut self, policy: &Policy, tmp: &PrivateTmp, folder: &Path) -> io::Result<()> {
        let path = Path::new(private_tmp::PATH);
        if policy.access(path) != Access::Read || !is_real(path) {
            return Ok(());
        }
        // A path that is worked in must stay what it is, with no link on the way to it.
        let used = self.mounted.iter().filter(|(_, access)| **access == Access::Write);
        let used = used.map(|(path, _)| path.as_path()).chain([folder]);
        let kept: BTreeSet<PathBuf> = used.filter_map(private_tmp::top_folder).collect();
        tmp.update(&kept)?;

        let outside = path.join(private_tmp::OUTSIDE);
        let tree = self.next_tree();
        self.steps.push(Step::Copy { path: c_path(path), tree });
        self.show_original(tmp.folder(), path);
        self.steps.push(Step::Attach { tree, path: c_path(&outside) });
        for name in kept {
            self.bind(&outside.join(&name), &path.join(name));
        }
        Ok(())
    }

    /// Shows at `to` what is at `from` outside the sandbox.
    fn show_original(&mut self, from: &Path, to: &Path) {
        let tree = self.copy_original(from);
        self.steps.push(Step::Attach { tree, path: c_path(to) });
    }

    fn copy_original(&mut self, path: &Path) -> Tree {
        let tree = self.next_tree();
        self.copies.push(Step::Copy { path: c_path(path), tree });
        tree
    }

    fn next_tree(&mut self) -> Tree {
        self.trees += 1;
        Tree(self.trees - 1)
    }

    fn bind(&mut self, from: &Path, to: &Path) {
        self.steps.push(Step::Bind { from: c_path(from), to: c_path(to) });
    }

    fn mount(&mut self, kind: &'static CStr, path: &Path, options: &'static CStr) {
        self.steps.push(Step::Mount { kind, path: c_path(path), options });
    }
}

/// No path holds a NUL. If one did, its step would fail on the empty path.
fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}
