//! `try-syscalls`: which of the calls that widen the kernel's surface get through. None of them does anything.

use libc::{c_int, c_long};

use crate::kernel::Kernel;
use crate::kernel::child::{in_child, last_errno};

pub struct Attempt {
    name: &'static str,
    number: c_long,
    arguments: [c_long; 2],
}

pub const KEYCTL: Attempt = Attempt { name: "keyctl", number: libc::SYS_keyctl, arguments: [-1, 0] };
const USER_NAMESPACE: &str = "new user namespaces";
const NEW_USER: c_long = libc::CLONE_NEWUSER as c_long;

/// A namespace is made for a child that exits at once. Each other call has an argument that the kernel rejects.
const ATTEMPTS: [Attempt; 9] = [
    Attempt { name: USER_NAMESPACE, number: libc::SYS_unshare, arguments: [NEW_USER, 0] },
    Attempt { name: USER_NAMESPACE, number: libc::SYS_clone, arguments: [NEW_USER, 0] },
    // A filter cannot see this one's flags, which lie behind a pointer.
    Attempt { name: USER_NAMESPACE, number: libc::SYS_clone3, arguments: [NEW_USER, 0] },
    Attempt { name: "io_uring", number: libc::SYS_io_uring_setup, arguments: [0, 0] },
    Attempt { name: "bpf", number: libc::SYS_bpf, arguments: [-1, 0] },
    Attempt { name: "perf_event_open", number: libc::SYS_perf_event_open, arguments: [0, 0] },
    Attempt { name: "userfaultfd", number: libc::SYS_userfaultfd, arguments: [-1, 0] },
    KEYCTL,
    // No socket comes of it, so none can be connected.
    Attempt { name: "AF_VSOCK sockets", number: libc::SYS_socket, arguments: [libc::AF_VSOCK as c_long, -1] },
];

pub fn try_syscalls(kernel: &Kernel) -> Vec<String> {
    let mut names: Vec<String> =
        ATTEMPTS.iter().filter(|attempt| gets_through(kernel, attempt)).map(|attempt| attempt.name.into()).collect();
    names.dedup();
    names
}

/// Makes the call in a child, since a filter may kill the caller.
pub fn gets_through(kernel: &Kernel, attempt: &Attempt) -> bool {
    let clone_arguments: [c_long; 8] = [NEW_USER, 0, 0, 0, 0, 0, 0, 0];
    let [first, second] = match attempt.number {
        libc::SYS_clone3 => [clone_arguments.as_ptr() as c_long, size_of_val(&clone_arguments) as c_long],
        _ => attempt.arguments,
    };
    // SAFETY: the child makes only raw system calls. The one pointer is to `clone_arguments`, which outlives them.
    let ended = unsafe {
        in_child(|| {
            let answer = libc::syscall(attempt.number, first, second, 0, 0, 0);
            if answer > 0 && attempt.name == USER_NAMESPACE {
                libc::waitpid(answer as c_int, std::ptr::null_mut(), libc::__WALL);
            }
            if answer < 0 { last_errno() } else { 0 }
        })
    };
    let Ok(Some(code)) = kernel.must(&format!("starting a process to try {}", attempt.name), ended) else {
        return false;
    };
    match code {
        0 => true,
        // Anything but success means that the kernel makes no namespace for this user.
        _ if attempt.name == USER_NAMESPACE => false,
        errno => ![libc::EPERM, libc::EACCES, libc::ENOSYS, libc::EAFNOSUPPORT].contains(&errno),
    }
}
