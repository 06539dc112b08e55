//! Rewrites the IR that a compile leaves behind.
//!
//! The process forks while the plugin is being loaded. The child goes on as the compiler. The
//! parent waits with LLVM ready and unused, rewrites the child's output and ends in its place.

use super::{Job, Product, exit};
use crate::llvm::Module;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;

/// Returns in the child, and in the parent only on an error.
pub(super) fn rewrite_after_compile(job: &Job) -> Result<(), String> {
    let named = |error: io::Error| {
        let output = job.output.as_deref().unwrap_or(Path::new("-"));
        format!("cannot rewrite {}: {error}", output.display())
    };
    let captured = job.output.is_none().then(memory_file);
    let captured = captured.transpose().map_err(named)?;
    let Some(child) = fork_compiler(captured.as_ref()).map_err(named)? else {
        return Ok(());
    };
    end_if_failed(child).map_err(named)?;

    let mut ir = Vec::new();
    let read = match (&job.output, captured) {
        (_, Some(mut file)) => file.rewind().and_then(|()| file.read_to_end(&mut ir)),
        (Some(path), _) if path.is_file() => {
            File::open(path).and_then(|mut file| file.read_to_end(&mut ir))
        }
        // A device or a pipe has already taken it.
        _ => exit(0),
    };
    read.map_err(named)?;
    let module = Module::parse(&ir)?;
    crate::rewrite(module, None, job)?;
    let ir = match job.product {
        Product::Text => module.to_text().into_bytes(),
        _ => module.to_bitcode(),
    };
    let written = match &job.output {
        Some(path) => fs::write(path, &ir),
        None => (io::stdout().write_all(&ir)).and_then(|()| io::stdout().flush()),
    };
    written.map_err(named)?;
    exit(0)
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(result),
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is terminated, and the new descriptor has no other owner.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_memfd_create, c"ir".as_ptr(), 0);
        Ok(File::from_raw_fd(checked(descriptor as libc::c_int)?))
    }
}

/// The child's id in the parent, and nothing in the child.
fn fork_compiler(standard_output: Option<&File>) -> io::Result<Option<libc::pid_t>> {
    // SAFETY: the compiler has one thread while it loads plugins, and the rest are plain calls.
    unsafe {
        // An inherited "ignore" would make the child's status unobtainable.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let child = checked(libc::fork())?;
        if child != 0 {
            return Ok(Some(child));
        }
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
        if let Some(file) = standard_output {
            checked(libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO))?;
        }
    }
    Ok(None)
}

/// Waits for the child, and shares its fate unless it succeeded.
fn end_if_failed(child: libc::pid_t) -> io::Result<()> {
    let mut status = 0;
    // SAFETY: `status` is a valid place to write to.
    while let Err(error) = checked(unsafe { libc::waitpid(child, &mut status, 0) }) {
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    if libc::WIFSIGNALED(status) {
        let signal = libc::WTERMSIG(status);
        // SAFETY: plain calls.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        exit(128 + signal);
    }
    match libc::WEXITSTATUS(status) {
        0 => Ok(()),
        code => exit(code),
    }
}
