use std::fs;
use std::os::unix::fs::PermissionsExt;

use remit_auth::{KEY_FILE, RootKey};

#[test]
fn f15_processes_that_start_together_make_one_private_key_file() {
    let folder = tempfile::tempdir().unwrap();
    let keys: Vec<_> = std::thread::scope(|scope| {
        let make = || RootKey::in_folder(folder.path()).unwrap().derive("a");
        let threads: Vec<_> = (0..8).map(|_| scope.spawn(make)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(keys.iter().all(|key| *key == keys[0]));
    assert_ne!(RootKey::in_folder(folder.path()).unwrap().derive("b"), keys[0]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    let path = folder.path().join(KEY_FILE);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    assert!(RootKey::in_folder(folder.path()).err().unwrap().contains("chmod 600"));
}

#[test]
fn a_short_key_is_refused() {
    assert!(RootKey::new("x".repeat(31).into()).is_err());
    assert!(RootKey::new("x".repeat(32).into()).is_ok());
}
