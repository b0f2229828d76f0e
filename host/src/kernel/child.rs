//! A throw-away process, for calls that a filter may kill or that would change their caller.

use libc::c_int;
use rustix::io::Errno;

pub(crate) fn last_errno() -> c_int {
    std::io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

/// Runs `work` in a fork, and gives its exit code. Nothing if it was killed.
///
/// # Safety
///
/// Other threads may hold locks, so `work` must only make system calls. It may neither allocate nor panic.
pub(crate) unsafe fn in_child(work: impl FnOnce() -> c_int) -> Result<Option<c_int>, Errno> {
    // SAFETY: the caller vouches for `work`, after which the child exits. It sends no signal at its end, so nothing
    // that waits for the agent's processes takes its status.
    let child = unsafe {
        let child = libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0);
        if child == 0 {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::_exit(work());
        }
        child
    };
    let mut status: c_int = 0;
    // SAFETY: `status` outlives the call.
    while child < 0 || unsafe { libc::waitpid(child as c_int, &mut status, libc::__WALL) } < 0 {
        if child < 0 || last_errno() != libc::EINTR {
            return Err(Errno::from_raw_os_error(last_errno().max(1)));
        }
    }
    Ok(libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)))
}
