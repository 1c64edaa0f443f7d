//! The system calls that a sandboxed program may not make.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

/// The same on every architecture.
const FCHMODAT2: i64 = 452;

/// These fail as on a kernel that lacks them, so that programs fall back on calls which can be checked.
const ABSENT: &[i64] = &[
    // A filter cannot see their arguments.
    libc::SYS_clone3,
    libc::SYS_openat2,
    libc::SYS_io_uring_setup,
    // Memory that no process would be charged for.
    libc::SYS_memfd_create,
    libc::SYS_shmget,
    libc::SYS_msgget,
    // The user's keys, which no namespace covers.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Other processes, mounts, and the usual ways into the kernel.
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_setns,
    libc::SYS_unshare,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_open_by_handle_at,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
];

/// Each call that sets a file's mode, and which argument that is.
const MODES: &[(i64, u8)] = &[
    (libc::SYS_fchmod, 1),
    (libc::SYS_fchmodat, 2),
    (FCHMODAT2, 2),
    (libc::SYS_openat, 3),
    (libc::SYS_mknodat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, 1),
];

pub fn filter() -> Result<Vec<u8>, BackendError> {
    let has_bit = |argument, bit: u64| rule([(argument, MaskedEq(bit), bit)]);
    let is_not = |value: i32| (0, Ne, value as u64);
    let pair_of = |kind: i32| rule([(1, MaskedEq(0xf), kind as u64)]);
    let mut refused = BTreeMap::from([
        // A Unix socket's path and a VM's socket both lead out of the network namespace.
        (libc::SYS_socket, vec![rule([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(is_not))?]),
        // One of a pair of datagram sockets can still send to any path.
        (
            libc::SYS_socketpair,
            vec![rule([is_not(libc::AF_UNIX)])?, pair_of(libc::SOCK_DGRAM)?, pair_of(libc::SOCK_RAW)?],
        ),
        (libc::SYS_clone, vec![has_bit(0, libc::CLONE_NEWUSER as u64)?]),
        (libc::SYS_ioctl, vec![rule([(1, Eq, libc::TIOCSTI as _)])?, rule([(1, Eq, libc::TIOCLINUX as _)])?]),
    ]);
    // Outside the sandbox, a set-id file would lend its owner's rights to whoever ran it.
    for &(call, mode) in MODES {
        refused
            .insert(call, vec![has_bit(mode, libc::S_ISUID.into())?, has_bit(mode, libc::S_ISGID.into())?]);
    }
    let absent = ABSENT.iter().map(|call| (*call, Vec::new())).collect();
    Ok(joined(compile(refused, libc::EPERM)?, compile(absent, libc::ENOSYS)?))
}

fn rule(all: impl IntoIterator<Item = (u8, SeccompCmpOp, u64)>) -> Result<SeccompRule, BackendError> {
    let condition = |(index, test, value)| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value);
    SeccompRule::new(all.into_iter().map(condition).collect::<Result<_, _>>()?)
}

fn compile(rules: BTreeMap<i64, Vec<SeccompRule>>, error: i32) -> Result<BpfProgram, BackendError> {
    let (refuse, architecture) = (SeccompAction::Errno(error as u32), std::env::consts::ARCH.try_into()?);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture)?.try_into()
}

/// One program, since the kernel is slow to load each. Where the first would allow, the second decides.
fn joined(first: BpfProgram, second: BpfProgram) -> Vec<u8> {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    // The x32 interface has the same architecture and other numbers, so it would pass every rule.
    let no_x32 = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0x4000_0000),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ];
    let allow = step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW);
    let steps_left = (0..first.len() as u32).rev();
    let first = first
        .into_iter()
        .zip(steps_left)
        .map(|(own, left)| if own == allow { step(libc::BPF_JMP | libc::BPF_JA, 0, left) } else { own });
    let bytes = |step: sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    no_x32.into_iter().chain(first).chain(second).flat_map(bytes).collect()
}
